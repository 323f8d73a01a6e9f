"""Scores that compare texts word by word, whatever their case, spacing and punctuation.

Where a script puts no spaces between words, each character counts as one.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from statistics import fmean

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ARTICLES = frozenset({"a", "an", "the"})
# Shorter runs turn up by chance.
_RUN_OF_WORDS = 5
_RUN_OF_CHARACTERS = 8


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def searchable(text: str) -> str:
    return f" {' '.join(words(text))} "


def retention(wanted: Iterable[str], shown: str) -> float:
    """The mean share of each wanted text's words that stand, in unbroken runs, in `shown`, which is `searchable`."""
    return fmean(_share(words(text), shown) for text in wanted)


def _share(wanted: list[str], shown: str) -> float:
    if not wanted or f" {' '.join(wanted)} " in shown:
        return 1.0
    is_unspaced = sum(map(len, wanted)) < 2 * len(wanted)
    run = _RUN_OF_CHARACTERS if is_unspaced else _RUN_OF_WORDS
    starts = (at for at in range(len(wanted) - run + 1) if f" {' '.join(wanted[at : at + run])} " in shown)
    return len({start + offset for start in starts for offset in range(run)}) / len(wanted)


def answer_scores(reply: str, answer: str) -> tuple[float, float]:
    """The F1 of the reply's words against the answer's, and the share of the answer's that the reply has."""
    given, right = (
        Counter([word for word in found if word not in _ARTICLES] or found) for found in (words(reply), words(answer))
    )
    if not (shared := (given & right).total()):
        return 0.0, 0.0
    return 2 * shared / (given.total() + right.total()), shared / right.total()
