"""Time the recall engine alone, on real messages: python -m tests.benchmarks.recall_speed DATA

Times are the thread's own processor time. Longer histories than the data holds join sentences of different messages.
"""

import argparse
import random
import re
from pathlib import Path
from statistics import median
from time import thread_time

from langchain_layered_memory.core.recall import Entry, Index, Query, prepare, rank, select

from .recall_data import NOW, cases_of

TURNS = 300


def messages_from(cases, count):
    texts = [message["content"] for case in cases for message in case["messages"]]
    sentences = [re.split(r"(?<=[.!?。！？])", text, maxsplit=1) for text in texts]
    rng = random.Random(0)
    made = (rng.choice(sentences)[0] + rng.choice(sentences)[-1] for _ in range(count - len(texts)))
    return [*texts, *made][:count]


def entry(n, prepared):
    return Entry(n, 1, n, ("user", "assistant")[n % 2], "", NOW - 1e8 + n // 24 * 20_000, 0, (), prepared)


def timed(function, *arguments, **options):
    start = thread_time()
    result = function(*arguments, **options)
    return result, thread_time() - start


def measure(texts, size):
    blobs, preparing = timed(prepare, texts[:size])
    index = Index()
    _, loading = timed(index.extend, [entry(n, blob) for n, blob in enumerate(blobs)])
    adding, ranking, selecting = [], [], []
    for n in range(size, size + TURNS):
        query = Query(texts[n], 1, NOW, tuple(texts[n - 4 : n]), window_start=n - 40)
        candidates, seconds = timed(rank, query, [index])
        ranking.append(seconds)
        selecting.append(timed(select, candidates, 2000, thrifty=True)[1])
        adding.append(timed(lambda n=n: index.extend([entry(n, prepare([texts[n]])[0])]))[1])
    return (
        f"prepare {size / preparing:,.0f}/s, {sum(map(len, blobs)) / size:.0f} bytes each; load {loading:.2f} s,"
        f" {index.nbytes / 1e6:.1f} MB; add {median(adding) * 1e3:.2f}, rank {median(ranking) * 1e3:.2f},"
        f" select {median(selecting) * 1e3:.2f} ms"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[5_000, 100_000])
    arguments = parser.parse_args()
    prepare(["Load the models."])
    for language, name in (("English", "locomo"), ("Chinese", "lifebench")):
        for size in arguments.sizes:
            texts = messages_from(cases_of(arguments.data, name), size + TURNS)
            print(f"{language} {size:>7,}: {measure(texts, size)}", flush=True)


if __name__ == "__main__":
    main()
