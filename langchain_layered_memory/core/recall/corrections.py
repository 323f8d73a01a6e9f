"""Keep a statement from outranking the later one that corrects it."""

import numpy as np

from .cues import CHANGE, ENDS_ASKING
from .index import CUES, KIND, MICROSECONDS, NEXT, PART, TOKENS, TOOL, VOICE, Index
from .network import Signals
from .terms import terms

_CHECKED = 4  # of the best rows
_COMPARED = 3  # later rows for each
_AHEAD = 1.05


def put_corrections_first(scores: np.ndarray, rows: np.ndarray, index: Index, signals: Signals) -> None:
    """Raise the scores of rows that revise one of the best.

    A later row by the same speaker revises a statement if it speaks of a change and bears on the question about as
    much, or is the speaker's next message; or if it says nearly the same, as one does to give a new value.
    """
    table, cover, rough = index.table, np.asarray(signals["cover"]), np.asarray(signals["rough"])
    voice, time, marks = table[VOICE].take(rows), table[MICROSECONDS].take(rows), table[CUES].take(rows)
    part, changes = table[PART].take(rows), marks & CHANGE > 0
    states = marks & ENDS_ASKING == 0
    for old in (-scores).argsort()[:_CHECKED].tolist():
        if table[KIND, rows[old]] >= TOOL or not states[old] or scores[old] < 0.2 * scores.max():
            continue
        later = (voice == voice[old]) & (time >= time[old]) & ((time > time[old]) | (part > part[old]))
        later &= scores < scores[old] * _AHEAD
        following = table[NEXT, part[old]]
        next_said = following if table[VOICE, following] == voice[old] else table[NEXT, following]
        revises = later & changes & ((rough >= 0.5 * rough[old]) | (rows == next_said))
        alike = (later & states & ~revises & (cover >= cover[old]) & (rough >= 0.6 * rough[old])).nonzero()[0]
        if len(alike):
            said = set(terms(index.passage(rows[old])))
            for new in alike[-_COMPARED:].tolist():
                if table[TOKENS, rows[new]] <= 2 * table[TOKENS, rows[old]]:
                    other = set(terms(index.passage(rows[new])))
                    revises[new] = len(said & other) >= 0.5 * max(len(said), len(other))
        newest = revises.nonzero()[0][-2:]
        scores[newest] = scores[old] * _AHEAD ** np.arange(1, len(newest) + 1)
