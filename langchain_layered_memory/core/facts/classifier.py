"""What kind of sentence this is, and which part of it states a fact.

A quick network reads the sentence first. Where it sees nothing, as in most sentences, the slower encoder is spared.
`tests/benchmarks/sentences/README.md` defines the labels.
"""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ..base.text_caches import text_cache
from .networks.convolution import OF_LABELS, convolve
from .networks.encoder import encode

SUBJECTS = ("name", "health", "diet", "home", "work", "family", "detail", "taste")
NEEDS = ("health", "diet", "taste")
RULES = ("manner", "rule", "role")
NEWS = ("fix", "rule+", *(f"{subject}+" for subject in SUBJECTS))
LABELS = sorted([*SUBJECTS, *RULES, *NEWS, "remember", "forget", "intro", "none"])
SURE, VERY_SURE = 0.5, 0.8

_LONGEST = 400  # characters
_ORDINARY = 0.9
_SAY_OF_THE_ENCODER = 0.7
_SOME_SIGN = 0.04
_STATING = 0.35  # of a clause
_ITEM = re.compile(r"(?!.*\bI\b)[ -~]{1,18}|[^我你]{1,6}")
_CLAUSE_START = re.compile(r"(?:(?<=[,;])(?= )|(?<=[，；]))(?![^(（]*[)）])")

Odds = Mapping[str, float]


class _Verdict(NamedTuple):
    odds: Odds
    hints: Odds
    stating_part: str


def classify(sentence: str) -> Odds:
    """The probability of each label."""
    return _verdict(sentence).odds if glance(sentence)["none"] < _ORDINARY else glance(sentence)


def hints(sentence: str) -> Odds:
    """Each label's odds by the network that gives it the higher ones. They serve where a miss is the worse mistake."""
    return _verdict(sentence).hints if glance(sentence)["none"] < _ORDINARY else glance(sentence)


def odds_of(label: str, sentence: str) -> float:
    """The probability of one label. Asking for one alone spares the encoder more often."""
    quick = glance(sentence)[label]
    return classify(sentence)[label] if quick >= _SOME_SIGN else quick


def stating_part(sentence: str) -> str:
    """The run of clauses that states the sentence's fact. It is all of the sentence if no clause stands out."""
    return _verdict(sentence).stating_part


def of_person(odds: Odds) -> float:
    """The subjects overlap, so all count towards its being a lasting fact."""
    return sum(odds[each] + odds[f"{each}+"] for each in SUBJECTS) + odds["remember"]


def likeliest_subject(odds: Odds) -> tuple[str, float]:
    return max(((subject, odds[subject] + odds[f"{subject}+"]) for subject in SUBJECTS), key=lambda each: each[1])


@text_cache(4096)
def glance(sentence: str) -> Odds:
    """The odds by the quick network alone, which will do where a mistake is cheap."""
    return _labelled(_softmax(convolve(sentence[:_LONGEST], OF_LABELS)))


@text_cache(1024)
def _verdict(sentence: str) -> _Verdict:
    clauses = _CLAUSE_START.split(sentence[:_LONGEST])
    scores, shares = encode(clauses)
    quick, careful = np.fromiter(glance(sentence).values(), np.float32), _softmax(scores)
    joint = _softmax(_SAY_OF_THE_ENCODER * scores + (1 - _SAY_OF_THE_ENCODER) * np.log(quick + 1e-9))
    return _Verdict(_labelled(joint), _labelled(np.maximum(quick, careful)), _marked(clauses, shares) or sentence)


def _marked(clauses: list[str], shares: list[float]) -> str:
    if not (stating := [number for number, share in enumerate(shares) if share >= _STATING]):
        return ""
    # To stop in the middle of a list would leave a half truth.
    items = takewhile(_ITEM.fullmatch, clauses[stating[-1] + 1 :])
    return "".join([*clauses[stating[0] : stating[-1] + 1], *items]).strip(" ,;，；")


def _softmax(scores: np.ndarray) -> np.ndarray:
    odds: np.ndarray = np.exp(scores - scores.max())
    odds /= odds.sum()
    return odds


def _labelled(odds: np.ndarray) -> Odds:
    return dict(zip(LABELS, odds.tolist(), strict=True))
