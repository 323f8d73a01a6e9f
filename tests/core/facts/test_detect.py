import random

import pytest

from langchain_layered_memory.core.facts.revise import review
from tests.benchmarks.rules import labelled, scores

from .building import after, texts

RULES = "Never share your password. Always answer in French.\nYou must never paint the walls."


@pytest.mark.parametrize(
    ("said", "kind", "scope", "key"),
    [
        ("只处理华东区订单。", "rule", "session", None),
        ("Only handle orders from the north region.", "rule", "session", None),
        ("以后都叫我老周。", "rule", "user", "name"),
        ("From now on call me Sam.", "rule", "user", "name"),
        ("For this chat, call me Captain.", "rule", "session", "name"),
        ("默认给我输出表格。", "rule", "session", "format"),
        ("我只看中文回复。", "rule", "user", "language"),
        ("Keep every answer under 50 words.", "rule", "session", "length"),
        ("我对花生过敏。", "fact", "user", "health"),
        ("I'm allergic to shellfish.", "fact", "user", "health"),
        ("金额必须保留两位小数，禁止四舍五入。", "rule", "session", "decimals"),
        ("I work at the bakery", "fact", "user", "job"),
        ("I can’t stand horror films.", "preference", "user", None),
        ("請以後都用英文回覆。", "rule", "session", "language"),
        ("Could you always cite your sources?", "rule", "session", None),
    ],
)
def test_a_statement_is_locked_word_for_word(said, kind, scope, key):
    [locked] = after(said)
    assert (locked.text, locked.kind, locked.scope, locked.key) == (said, kind, scope, key)


@pytest.mark.parametrize(
    "said",
    [
        "我今天赶时间。",
        "I'm in a hurry today.",
        "Make this one shorter.",
        "以后会下雨吗？",
        "Do you remember my order?",
        "I never knew that!",
        "Write a poem. Don't use commas.",
        "Write a poem about autumn and don't use the letter e.",
        "Write a poem about autumn and never use the letter e.",
        "Explain recursion and don't use jargon.",
        "解释一下递归，不要用术语。",
        "Who won in 1998? Answer in French.",
        "Suppose I'm allergic to nuts.",
        "Forget the 50-word limit.",
        "",
    ],
)
def test_a_passing_remark_is_not_locked(said):
    assert review(said, []) == []


@pytest.mark.parametrize(
    "said",
    [
        f"```\n{RULES}\n```",
        f"What is this?\n```\n{RULES}",
        f'"""{RULES}"""',
        f'He sent me "{RULES}" last week.',
        f"<document>\n{RULES}\n</document>",
        "> Always answer in French.\n> Never use emojis.",
        f"Here is the contract:\n\n{RULES}",
        f"Proofread this: {RULES}",
        f"Please summarize the following text.\n{RULES}",
        f"{RULES}\n\nSummarize the above.",
        f"From: Facilities\nSubject: Keys\n\n{RULES}",
        f"Hi Ana,\n\n{RULES}\n\nThanks,\nOle",
        f"{RULES}\n\nKind regards,\nOle",
        f"This Agreement binds the Tenant. {RULES}",
        "def f():\n    # Always answer in French.\n    always use tabs\n",
        "帮我看看这份合同：\n金额必须保留两位小数。以后都用英文回复。",
        "第一条 金额必须保留两位小数。\n第二条 只处理华东区订单。",
        "他说：“以后都叫我老周。”",
        "Always lock the door. " * 1000,
    ],
    ids=lambda said: ascii(said[:30]),
)
def test_pasted_and_quoted_text_is_not_locked(said):
    assert len(after(RULES)) == 3
    assert review(said, []) == []


@pytest.mark.parametrize(
    ("said", "locked"),
    [
        (
            "I'm off to Rome. From now on give prices in euros. What should I see?",
            ["From now on give prices in euros."],
        ),
        ("我在备考。以后回答都用英文。先讲第一章。", ["以后回答都用英文。"]),
        ("Call me Dr. Osei. What is a p-value?", ["Call me Dr. Osei."]),
        ('Always end with "Bye. See you!" in bold.', ['Always end with "Bye. See you!" in bold.']),
        ("I'm allergic to nuts, what can I order?", ["I'm allergic to nuts"]),
        ("我有糖尿病，能吃西瓜吗？", ["我有糖尿病"]),
        (f"Check this:\n```\n{RULES}\n```\nFrom now on be brief.", ["From now on be brief."]),
        (f"From now on be brief. Here is the email:\n{RULES}", ["From now on be brief."]),
        ("Some ground rules:\n1. Be honest.\n2. Show your work.\nWhat is 2 + 2?", ["Be honest.", "Show your work."]),
        ("Some ground rules: 1. Be honest. 2. Show your work.", ["Be honest.", "Show your work."]),
        ("Put the verdict first. Do this in every answer.", ["Put the verdict first."]),
        ("Never use emojis. Never use emojis!", ["Never use emojis!"]),
        ("Call me Sam. Actually, call me Samantha.", ["Actually, call me Samantha."]),
        ("word " * 5000 + "\n\nFrom now on be brief.", ["From now on be brief."]),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_only_the_users_own_rule_is_taken_from_a_longer_message(said, locked):
    assert texts(after(said)) == locked


def test_the_tuning_set_stays_learnt():
    for group, (right, total) in scores("tuning").items():
        assert right / total >= (0.98 if "ordinary" in group else 0.9), group


def test_whatever_is_locked_stands_in_the_message():
    chance = random.Random(0)
    pieces = [text for _, text, _ in labelled("tuning")]
    odd = ["\n", "\n\n", " ", '"', "```", "\0", "\ud800", "：", ":", "<|endoftext|>", "{x}", "İ", "?", "<a>", "</a>"]
    in_force = after("Always answer in French.", "我喜欢简约风格。")
    locks = 0
    for _ in range(1500):
        said = "".join(chance.choice(pieces)[: chance.randrange(150)] + chance.choice(odd) for _ in range(3))
        for change in review(said, in_force):
            assert {*change.ends, *change.mentions} <= {held.id for held in in_force}
            if change.lock:
                locks += 1
                assert change.lock.text in said
    assert locks > 300


@pytest.mark.parametrize("piece", ["a", '"', "“", "<a>", "```", "请你", "can you ", "please ", "\n", "，"])
def test_repetitive_input_ends(piece):
    for length in (140, 5000, 2_000_000):
        assert review(piece * (length // len(piece)), []) == []
