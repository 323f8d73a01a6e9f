"""A first, plain engine: keywords only."""

import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import numpy as np

from ..tokens import TokenCounter, count_tokens
from .splitting import spans
from .terms import terms
from .types import Entry, Hit, Query, Recalled, Rerank

FORMAT = 1


def prepare(texts: Sequence[str], *, size: int | None = None, overlap: int = 0) -> list[bytes]:
    return [json.dumps([(t[a:b], n) for a, b, n in spans(t, size or 110, overlap)]).encode() for t in texts]


def passages_of(prepared: bytes) -> list[str]:
    return [text for text, _ in json.loads(prepared)]


def pack_vectors(vectors: np.ndarray) -> bytes:
    return np.asarray(vectors, np.float16).tobytes()


class Index:
    def __init__(self) -> None:
        self.entries: dict[int, tuple[Entry, list[tuple[str, int]]]] = {}
        self.postings: dict[str, list[tuple[int, int]]] = {}
        self.lacking: dict[int, None] = {}
        self.nbytes = 500

    def extend(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            passages = json.loads(entry.prepared)
            self.entries[entry.key] = entry, passages
            self.nbytes += 20 * len(entry.prepared)
            for n, (text, _) in enumerate(passages):
                self.lacking[entry.key] = None
                for term in set(terms(text)):
                    self.postings.setdefault(term, []).append((entry.key, n))

    def remove(self, keys: Collection[int]) -> None:
        for key in keys:
            self.entries.pop(key, None)
            self.lacking.pop(key, None)

    def without_vectors(self, limit: int) -> list[tuple[int, list[str]]]:
        found = []
        for key in reversed(self.lacking):
            if limit <= 0:
                break
            found.append((key, [text for text, _ in self.entries[key][1]]))
            limit -= len(found[-1][1])
        return found

    def set_vectors(self, packed: Sequence[tuple[int, bytes]]) -> None:
        for key, _ in packed:
            self.lacking.pop(key, None)


@dataclass(frozen=True, slots=True)
class Candidates:
    question: str
    hits: tuple[Hit, ...]


def rank(query: Query, indexes: Sequence[Index]) -> Candidates:
    hits = []
    for index in indexes:
        scores: Counter[tuple[int, int]] = Counter()
        for term in set(terms(query.text)):
            places = index.postings.get(term, [])
            for place in places:
                scores[place] += math.log(1 + len(index.entries) / len(places))  # type: ignore[assignment]
        room = len(hits) + 60
        for (key, n), score in scores.most_common():
            if len(hits) >= room:
                break
            if key not in index.entries:
                continue
            e, passages = index.entries[key]
            if e.kind == "document":
                if e.session not in (0, query.session):
                    continue
            elif e.session == query.session and query.window_start is not None:
                if e.position >= query.window_start and e.position not in query.clipped:
                    continue
            if query.visible is None or query.visible(e.kind, e.label, e.tags):
                time = datetime.fromtimestamp(e.time, timezone(timedelta(seconds=e.utc_offset)))
                text, tokens = passages[n]
                hits.append(Hit(text, e.kind, e.label or e.kind, time, score, tokens, e.session, e.position))
    return Candidates(query.text, tuple(sorted(hits, key=lambda hit: -hit.score)))


def select(
    candidates: Candidates,
    max_tokens: int,
    *,
    count: TokenCounter = count_tokens,
    chat_tokens: int | None = None,
    document_tokens: int | None = None,
    rerank: Rerank | None = None,
    floor: float | None = None,
    keep: Callable[[Hit], bool] | None = None,
    thrifty: bool = False,
) -> Recalled:
    chosen, spent = [], 0
    for hit in candidates.hits:
        if spent + hit.tokens + 10 <= max_tokens and (keep is None or keep(hit)):
            chosen.append(hit)
            spent += hit.tokens + 10
    while chosen:
        hits = tuple(sorted(chosen, key=lambda hit: (hit.time, hit.position)))
        text = "\n".join(f"[{h.time:%Y-%m-%d}] {' '.join(f'{h.source}: {h.text}'.split())}" for h in hits)
        if (tokens := count(text)) <= max_tokens:
            return Recalled(text, hits, tokens)
        chosen.pop()
    return Recalled()
