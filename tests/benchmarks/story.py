"""Ten details early in a 50,000-character story, thirty rounds of chat, then a question for each.

    python -m tests.benchmarks.story

The story is generated from a seed. Its filler uses the same people and things as the details do, so that no
single word of a question finds the answer. It is given as a document, as one pasted message, and in chapters.
"""

import random
from typing import NamedTuple

from langchain_layered_memory import LayeredMemory
from tests.support import all_text, assistant, billed_tokens, user

BUDGET = 4_000
CHARACTERS = 50_000
WAYS = ("document", "pasted", "chapters")


class Tale(NamedTuple):
    people: list
    things: list
    places: list
    patterns: list
    details: list  # (sentence, question, answer)
    chat: tuple
    joiner: str


TALES = {
    "en": Tale(
        ["Mara", "the ferryman", "Old Tobin", "the abbess", "Captain Ilse", "the cook", "young Perrin", "the mapmaker"],
        ["key", "boat", "letter", "horse", "bell", "ring", "map", "lantern", "debt", "scar", "rope", "coat"],
        ["the harbour", "the mill", "the abbey", "the north road", "the market", "the lighthouse", "the cellar"],
        [
            "{a} walked down to {place} and asked {b} about the {thing}.",
            "At {place}, {a} thought of the {thing} and said nothing to {b}.",
            "Rain fell on {place} while {a} waited for {b}.",
            "Nobody at {place} knew what {a} meant to do with the {thing}.",
            "{a} had once hidden a {thing} near {place}, or so {b} liked to claim.",
            "By evening {a} and {b} were quarrelling over the {thing} again.",
            "The {thing} was old, and {a} carried word of it as far as {place}.",
        ],
        [
            ("Mara hid the brass key inside a hollow pear tree.", "Where did Mara hide the key?", "pear tree"),
            (
                "The ferryman had named his boat Second Thoughts.",
                "What is the ferryman's boat called?",
                "Second Thoughts",
            ),
            ("Old Tobin owed the miller exactly 317 crowns.", "How much money does Tobin owe?", "317"),
            ("The abbess sealed every letter with green wax.", "How does the abbess seal her letters?", "green wax"),
            ("Captain Ilse got her scar from a falling icicle.", "How did Ilse come by her scar?", "icicle"),
            ("The cook could not bear the smell of fennel.", "Which smell does the cook hate?", "fennel"),
            (
                "Young Perrin's horse answered only to the name Biscuit.",
                "What is the name of Perrin's horse?",
                "Biscuit",
            ),
            ("The abbey bell had been cast in the year 1462.", "When was the abbey's bell made?", "1462"),
            ("The mapmaker was born on the island of Veldt.", "Where was the mapmaker born?", "Veldt"),
            ("The password at the lighthouse was cormorant.", "What password opens the lighthouse?", "cormorant"),
        ],
        (
            "What do you make of {a} and the {thing}?",
            "It seems to me that {a} cares about the {thing} more than {b} does.",
        ),
        " ",
    ),
    "zh": Tale(
        ["阿禾", "船夫", "老陶", "师太", "林校尉", "厨娘", "小满", "画师"],
        ["钥匙", "小船", "书信", "马", "铜钟", "戒指", "地图", "灯笼", "欠款", "伤疤", "绳子", "斗篷"],
        ["码头", "磨坊", "古寺", "北山道", "集市", "灯塔", "地窖"],
        [
            "{a}走到{place}，向{b}打听{thing}的事。",
            "在{place}，{a}想起了{thing}，却没有告诉{b}。",
            "{place}下起了雨，{a}还在等{b}。",
            "{place}的人都不知道{a}打算拿{thing}做什么。",
            "{b}总爱说，{a}曾把{thing}藏在{place}附近。",
            "到了傍晚，{a}和{b}又为{thing}吵了起来。",
            "{thing}已经有些年头了，{a}把消息一直带到了{place}。",
        ],
        [
            ("阿禾把那把黄铜钥匙藏进了空心的梨树里。", "阿禾把钥匙藏在哪里？", "梨树"),
            ("船夫给自己的小船取名叫不系舟。", "船夫的小船叫什么名字？", "不系舟"),
            ("老陶一共欠磨坊主三百一十七两银子。", "老陶欠了多少钱？", "三百一十七"),
            ("师太的每封书信都用绿色的火漆封口。", "师太用什么给信封口？", "火漆"),
            ("林校尉的伤疤是被掉下来的冰锥划的。", "林校尉的伤疤是怎么来的？", "冰锥"),
            ("厨娘最受不了茴香的气味。", "厨娘讨厌什么气味？", "茴香"),
            ("小满的马只认得年糕这个名字。", "小满的马叫什么名字？", "年糕"),
            ("古寺的铜钟铸造于永乐十二年。", "古寺的钟是哪一年造的？", "永乐十二年"),
            ("画师出生在一个叫鹭屿的小岛上。", "画师是在哪里出生的？", "鹭屿"),
            ("进灯塔的暗号是鸬鹚。", "灯塔的暗号是什么？", "鸬鹚"),
        ],
        ("你怎么看{a}和{thing}的事？", "我觉得{a}比{b}更在意{thing}。"),
        "",
    ),
}


def filled(pattern, tale, rng):
    a, b = rng.sample(tale.people, 2)
    text = pattern.format(a=a, b=b, thing=rng.choice(tale.things), place=rng.choice(tale.places))
    return text[0].upper() + text[1:]


def paragraphs_of(tale, rng):
    paragraphs = []
    while sum(len(sentence) for paragraph in paragraphs for sentence in paragraph) < CHARACTERS:
        paragraphs.append([filled(rng.choice(tale.patterns), tale, rng) for _ in range(rng.randint(4, 8))])
    early = rng.sample(paragraphs[: len(paragraphs) // 5], len(tale.details))
    for paragraph, (detail, _, _) in zip(early, tale.details, strict=True):
        paragraph.insert(rng.randrange(len(paragraph)), detail)
    return [tale.joiner.join(paragraph) for paragraph in paragraphs]


def details_found(language, way, seed=0):
    """How many of the ten answers reach the prompt, and the size of the largest prompt."""
    tale, rng = TALES[language], random.Random(seed)
    paragraphs = paragraphs_of(tale, rng)
    with LayeredMemory(":memory:", max_prompt_tokens=BUDGET) as memory:
        chat = memory.session("story")
        if way == "document":
            chat.add_document("\n\n".join(paragraphs), source="story")
        else:
            step = len(paragraphs) if way == "pasted" else 6
            for start in range(0, len(paragraphs), step):
                chat.add([user("\n\n".join(paragraphs[start : start + step])), assistant("OK")])
        for _ in range(30):
            chat.add([user(filled(tale.chat[0], tale, rng)), assistant(filled(tale.chat[1], tale, rng))])
        found = largest = 0
        for _, question, answer in tale.details:
            messages = chat.context(question).messages
            found, largest = found + (answer in all_text(messages)), max(largest, billed_tokens(messages))
            chat.add([user(question), assistant("OK")])
    return found, largest


if __name__ == "__main__":
    for language in TALES:
        for way in WAYS:
            found, sizes = zip(*(details_found(language, way, seed) for seed in range(5)), strict=True)
            print(f"{language} {way}: {found} of 10, at most {max(sizes)} tokens")
