import sqlite3
from contextlib import closing

import pytest

from tests.support import all_text, assert_valid, assistant, call, result, small_talk, user


def thinking(n):
    return [{"type": "thinking", "thinking": f"Step {n}: I should look further. " * 4, "signature": f"signed-{n}"}]


def signatures(messages):
    blocks = [block for message in messages if isinstance(message["content"], list) for block in message["content"]]
    return [block["signature"] for block in blocks if "signature" in block]


@pytest.mark.parametrize("budget", [300, 500, 900, 2000, 6000, 30000])
def test_parallel_calls_are_whole_or_absent(open_memory, budget):
    chat = open_memory(max_prompt_tokens=budget).session("s")
    chat.add([user("Check both."), call("a", "b"), result("a", "row of data " * 3000), result("b", "tiny")])
    messages = chat.context().messages
    assert_valid(messages, budget)
    assert messages[0] == user("Check both.") and messages[-1] == result("b", "tiny")
    chat.add(assistant("Both are fine."))
    assert_valid(chat.context("Thanks.").messages, budget)


@pytest.mark.parametrize(
    "history",
    [
        [user("Hi"), assistant("Hello"), result("never-made", "stray")],
        [user("Book it."), call("a")],
        [user("Book it."), call("a", "b"), result("b", "done")],
        [user("Book it."), call("a"), user("Wait."), result("a", "stray")],
        [assistant("Welcome!"), assistant("Anyone there?"), user("Yes"), assistant("")],
    ],
    ids=["orphan", "cancelled", "half answered", "late result", "no alternation"],
)
def test_the_prompt_is_repaired_and_the_transcript_is_not(open_memory, history):
    chat = open_memory().session("s")
    chat.add(history)
    assert_valid(chat.context().messages)
    context = chat.context("Never mind.")
    assert_valid(context.messages)
    assert context.messages[-1]["content"].endswith("Never mind.") and "stray" not in all_text(context.messages)
    assert chat.transcript() == history and {item.action for item in context.report.items} != {"kept"}


def test_repeated_call_ids_pair_by_position(open_memory):
    chat = open_memory().session("s")
    history = [
        user("Go."),
        call("a"),
        result("a", "first"),
        call("a", "a"),
        result("a", "second"),
        result("a", "third"),
    ]
    chat.add(history)
    assert chat.context().messages == history


def test_a_long_loop_keeps_its_request_and_only_reasoning_whose_prefix_stands(open_memory):
    chat = open_memory(max_prompt_tokens=2500).session("s")
    chat.add([user("The depot code is 5512."), assistant("Noted."), *small_talk(60), user("Audit the depot.")])
    written_after, unchanged = {}, 0
    for n in range(40):
        messages = chat.context().messages
        assert_valid(messages, 2500)
        assert "Audit the depot." in all_text(messages) and (n == 0 or f"shelf {n - 1} " in messages[-1]["content"])
        for index, message in enumerate(messages):
            for signature in signatures([message]):
                assert messages[:index] == written_after[signature]
        unchanged += f"signed-{n - 1}" in signatures(messages)
        written_after[f"signed-{n}"] = messages
        chat.add([call(f"c{n}", content=thinking(n)), result(f"c{n}", f"shelf {n} holds crates. " * 12)])
    assert 28 <= unchanged < 39 and "<memory_steps>" in all_text(messages)


def test_the_head_and_recall_are_frozen_within_a_loop(open_memory):
    memory = open_memory(max_prompt_tokens=2000)
    chat = memory.session("s", "u")
    chat.add([user("The depot code is 5512."), assistant("Noted."), *small_talk(60), user("What is the depot code?")])
    first = chat.context().messages
    chat.add([call("a"), result("a", "depot code depot code")])
    memory.session("elsewhere", "u").add(user("I'm allergic to shellfish. The other depot code is 9000."))
    assert "5512" in first[-1]["content"] and chat.context().messages[: len(first)] == first
    chat.add(assistant("5512."))
    assert "shellfish" in chat.context("Thanks.").messages[0]["content"]


def test_reasoning_of_finished_turns_stays_only_while_the_prompt_is_plain(open_memory):
    chat = open_memory().session("s")
    chat.context("Think.")
    chat.add([user("Think."), assistant([*thinking(0), {"type": "text", "text": "Done."}])])
    assert signatures(chat.context("More.").messages) == ["signed-0"]
    chat.lock("Be brief")
    messages = chat.context("More.").messages
    assert signatures(messages) == [] and "Done." in all_text(messages)


def test_older_results_shrink_before_anything_that_the_user_said(open_memory):
    chat = open_memory(max_prompt_tokens=2000).session("s")
    talk = small_talk(8)
    chat.add([*talk, user("Check all.")])
    for n in range(4):
        chat.add([call(f"c{n}"), result(f"c{n}", f"entry {n} is fine. " * 90)])
    messages = chat.context().messages
    assert_valid(messages, 2000)
    assert messages[: len(talk)] == talk and messages[-1]["content"] == "entry 3 is fine. " * 90


def test_a_loop_stays_frozen_when_processes_take_turns_at_it(open_memory, tmp_path):
    def chat():
        return open_memory(tmp_path / "m.db", max_prompt_tokens=4000).session("s", "u")

    chat().add(
        [user("The depot code is 5512."), assistant("Noted."), *small_talk(120), user("What is the depot code?")]
    )
    previous = []
    for n in range(3):
        serving = chat()
        messages = serving.context().messages
        assert messages[: len(previous)] == previous and signatures(messages) == [f"signed-{k}" for k in range(n)]
        assert "5512" in all_text(messages) and any(item.layer == "recall" for item in serving.context().report.items)
        serving.add([call(f"c{n}", content=thinking(n)), result(f"c{n}", "The depot by the garden has a code.")])
        previous = messages
    chat().add(assistant("5512."))
    with closing(sqlite3.connect(tmp_path / "m.db")) as store:
        assert store.execute("SELECT * FROM layered_memory_plans").fetchall() == []


@pytest.mark.parametrize(("budget", "shown"), [(16000, 5), (6000, 3), (2000, 1), (1000, 0)])
def test_the_newest_result_keeps_the_images_that_fit(open_memory, budget, shown):
    chat = open_memory(max_prompt_tokens=budget).session("s")
    image = {"type": "image_url", "image_url": {"url": "https://example.org/screen.png"}}
    chat.add([user("Look."), call("a"), result("a", [image] * 5)])
    context = chat.context()
    assert context.tokens <= budget and repr(context.messages).count("screen.png") == shown
