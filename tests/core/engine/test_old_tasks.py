"""A rule for one piece of work leaves the start of the prompt when a session has long moved on. No other rule does."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support import all_text, assistant, user

START = datetime(2026, 3, 2, tzinfo=UTC)
HOLDS = [
    ("Wait for my go-ahead before you send the invoice.", "Is the invoice ready to send?"),
    ("那份合同等我确认了再发。", "合同可以发了吗？"),
]


def after(memory, said, days):
    """A session in which the user said this, and then enough to fill the window on a later day."""
    chat, later = memory.session("s", "u"), START + timedelta(days=days)
    chat.add([{**user(said), "time": START}, {**assistant("OK."), "time": START}])
    for number in range(60):
        turn = (
            user(f"What is {number} times {number + 7}?"),
            assistant(f"The product comes to {number**2 + 7 * number}."),
        )
        chat.add([{**message, "time": later} for message in turn])
    return chat


def shown(chat, question):
    """The facts that the prompt shows as facts. The summary and recall may quote anything."""
    items = chat.context(question).report.items
    return [item.text for item in items if item.layer == "facts" and item.action != "dropped"]


@pytest.mark.parametrize(("hold", "question"), HOLDS)
def test_a_hold_stays_in_every_prompt_for_days(open_memory, hold, question):
    chat = after(open_memory(max_prompt_tokens=1000), hold, days=10)
    assert hold in all_text(chat.context("Hello.").messages[:1]) and shown(chat, "Hello.") == [hold]


@pytest.mark.parametrize(("hold", "question"), HOLDS)
def test_weeks_later_it_is_in_force_but_shown_only_where_it_matters(open_memory, hold, question):
    chat = after(open_memory(max_prompt_tokens=1000), hold, days=40)
    assert [(fact.text, fact.key) for fact in chat.facts()] == [(hold, "task")]
    assert shown(chat, "Hello.") == [] and shown(chat, question) == [hold]


@pytest.mark.parametrize(
    "rule",
    [
        "Act as my tutor.",
        "Let's roleplay.",
        "Only handle East China orders.",
        "只处理华东区订单。",
        "Don't send the invoice until I say so.",  # It says for how long it holds.
        "From now on ask one question at a time.",
    ],
)
def test_other_rules_of_a_session_stay_for_years(open_memory, rule):
    assert shown(after(open_memory(max_prompt_tokens=1000), rule, days=800), "Hello.") == [rule]


def test_a_persona_for_one_request_is_not_locked(open_memory):
    chat = open_memory().session("s", "u")
    chat.add(user("Act as a copywriter and write a slogan for a bakery."))
    assert chat.facts() == []


def test_a_lone_direction_amid_other_talk_is_for_its_task(open_memory):
    said = (
        "This is still not what I asked for, and the printer closes at five today. Don't use abbreviations. "
        "My manager wants to read it on the train tonight, and she has already asked me twice where it is."
    )
    chat = after(open_memory(max_prompt_tokens=1000), said, days=40)
    assert [(fact.text, fact.key) for fact in chat.facts()] == [("Don't use abbreviations.", "task")]
    assert shown(chat, "Hello.") == []


def test_the_rules_of_a_long_brief_stay_for_years(open_memory):
    rules = ["Only handle East China orders.", "Don't use abbreviations."]
    said = " ".join(["This chat is where the wholesale desk gets its questions, mostly from small shops.", *rules])
    assert shown(after(open_memory(max_prompt_tokens=1000), said, days=800), "Hello.") == rules


def test_a_setting_at_the_end_of_a_long_message_stays_for_years(open_memory):
    rule = "Please answer in Portuguese."
    said = f"The letter is full of legal terms, and it seems that the rent goes up twice in the very same year. {rule}"
    assert shown(after(open_memory(max_prompt_tokens=1000), said, days=800), "Hello.") == [rule]
