"""Rank the passages of some indexes for a question.

scope → matching → pool → signals → a fitted network, which gives each row of the pool the share of the answer that
it is expected to hold. A second network scales the shares down when the index seems to hold no answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import exp

import numpy as np

from .corrections import put_corrections_first
from .fusion import fusion_signals, nearest_rows, with_favourites
from .index import Index, Voice
from .matching import match
from .network import Judge, Signals, judges, overview, softmax, stacked
from .pool import gather
from .question import Question, read
from .scope import allowed_rows, days_after_asked
from .signals import signals_of
from .types import Query


@dataclass(frozen=True, slots=True)
class Ranked:
    """One index's candidates. Nothing here is changed by later changes to the index."""

    rows: np.ndarray
    scores: np.ndarray
    columns: np.ndarray  # the index's table, for these rows
    text: bytearray
    voices: list[Voice]


@dataclass(frozen=True, slots=True)
class Candidates:
    question: str
    ranked: tuple[Ranked, ...]


@dataclass(frozen=True, slots=True)
class Examined:
    rows: np.ndarray
    signals: Signals
    embedded: bool


def rank(query: Query, indexes: Sequence[Index]) -> Candidates:
    indexes = [index for index in indexes if index.rows > 1]
    question = read(query.text, query.recent) if indexes else None
    found = []
    for index in indexes:
        if question and (examined := examine(query, question, index)):
            rows, signals = examined.rows, examined.signals
            judge = judges()["built_in"]
            shares = shares_by(judge, signals, len(rows))
            if examined.embedded and query.vector is not None:
                signals |= fusion_signals(query.vector, index, rows, shares)
                judge = judges()["with_embedder"]
                shares = with_favourites(shares_by(judge, signals, len(rows)), signals)
            scores = shares * _relevance(judge, signals, shares)
            put_corrections_first(scores, rows, index, signals)
            found.append(Ranked(rows, scores, index.table.take(rows, axis=1), index.text, index.voices))
    return Candidates(query.text, tuple(found))


def examine(query: Query, question: Question, index: Index) -> Examined | None:
    days_after = days_after_asked(query, index)
    allowed = allowed_rows(query, index, days_after)
    if not allowed.any():
        return None
    nearest = nearest_rows(query.vector, index, allowed)
    matches = match(question, index, allowed)
    pool = gather(question, matches, index, allowed, days_after, nearest)
    if nearest is None and not len(pool.matched):
        return None
    return Examined(pool.rows, signals_of(question, matches, pool, index, days_after), nearest is not None)


def shares_by(judge: Judge, signals: Signals, rows: int) -> np.ndarray:
    return softmax(judge.share(stacked(signals, judge.share.names, rows)))


def _relevance(judge: Judge, signals: Signals, shares: np.ndarray) -> float:
    logit = float(judge.relevance(overview(signals, shares, judge.relevance.names))[0])
    return 1 / (1 + exp(min(-logit, 50)))
