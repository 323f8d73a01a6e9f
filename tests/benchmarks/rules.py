"""What is locked from user messages, and how fast.

python -m tests.benchmarks.rules                 # the model-labelled sets, and speed
python -m tests.benchmarks.rules --data FOLDER   # also public data: rules.jsonl.gz and conversations

The labelled sets hold a message a line under `# group` headings. ⟦Brackets⟧ mark the sentence to lock;
a message without them must lock nothing. Read no failure of the unseen set while changing the grammar.
"""

import argparse
import gzip
import json
import re
import time
import timeit
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from langchain_layered_memory.core.facts import classifier
from langchain_layered_memory.core.facts.choose import FactPool
from langchain_layered_memory.core.facts.fact import Fact
from langchain_layered_memory.core.facts.weighing import changes_in

CONVERSATIONS = ["locomo", "lifebench", "realmem", "beam", "taubench"]
NOW = datetime(2026, 1, 1, tzinfo=UTC)


def labelled(name):
    """Each message with its group and the sentence to lock, if any."""
    for line in Path(__file__).with_name(f"rules_{name}.txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            group = line[2:]
        else:
            marked = re.search("⟦(.*)⟧", line)
            yield group, re.sub("[⟦⟧]", "", line).replace("\\n", "\n"), marked and marked[1]


def review(message, facts):
    return changes_in(message, lambda _: facts, {}, lambda fact: False)


def locked(message):
    return [change.lock.text for change in review(message, ()) if getattr(change, "lock", None)]


def scores(name):
    right = defaultdict(list)
    for group, message, wanted in labelled(name):
        found = locked(message)
        right[group].append(any(wanted in text or text in wanted for text in found) if wanted else not found)
    return {group: (sum(flags), len(flags)) for group, flags in right.items()}


def rows(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def show_share(name, messages):
    count = sum(bool(locked(message)) for message in messages)
    print(f"{name}: {count} of {len(messages)} lock something ({count / len(messages):.3f})")


def public(folder):
    turns = rows(folder / "rules.jsonl.gz")
    for name in sorted({turn["set"] for turn in turns}):
        for half, part in (("tuning half", turns[::2]), ("other half", turns[1::2])):
            show_share(f"{name}, {half}", [turn["text"] for turn in part if turn["set"] == name])
    for name in CONVERSATIONS:
        messages = (message for chat in rows(folder / f"{name}.jsonl.gz") for message in chat["messages"])
        show_share(name, list({message["content"] for message in messages if message["role"] == "user"}))


def show_time(name, call, each=1, number=5):
    best = min(timeit.repeat(call, timer=time.process_time, number=number, repeat=7))
    print(f"{name}: {best / number / each * 1e6:,.0f} µs")


def speed():
    messages = list(labelled("tuning"))
    ordinary = [message for _, message, wanted in messages if not wanted]
    wanted = [wanted for _, _, wanted in messages if wanted]
    facts = [Fact(str(n), text, "user", "user", NOW, NOW) for n, text in enumerate(wanted[:500])]
    pool = FactPool(facts, lambda fact: 15)
    huge = "lorem ipsum. " * 800_000

    def read_afresh():
        classifier.glance.cache_clear()
        classifier._verdict.cache_clear()
        return [review(message, facts[:20]) for message in ordinary]

    show_time("an ordinary message against 20 facts", read_afresh, len(ordinary))
    show_time("a new rule against 500 facts", lambda: review("Always answer in Danish.", facts), number=50)
    show_time("a 10 MB message", lambda: review(huge, facts))
    show_time("choosing among 500 facts", lambda: pool.choose(1600, "a recipe for dinner", NOW))
    show_time(
        "finding those that bear on a question",
        lambda: [pool.relevant(message, 200, NOW, ()) for message in ordinary],
        len(ordinary),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    folder = parser.parse_args().data
    for name in ("tuning", "unseen"):
        for group, (right, total) in scores(name).items():
            print(f"{name}, {group}: {right} of {total} right ({right / total:.2f})")
    if folder:
        public(folder)
    speed()


if __name__ == "__main__":
    main()
