"""Which kinds of personal detail a sentence gives, changes or names: "I'm on 47k" and "what I earn" are both income.

`tests/benchmarks/details/README.md` defines the kinds.
"""

from collections.abc import Mapping

import numpy as np

from ..base.text_caches import text_cache
from .networks.convolution import OF_DETAILS, convolve

DETAILS = (
    *("name", "age", "birthday", "home", "origin", "job", "school", "language", "hobby", "visa", "crime"),
    *("income", "savings", "debt", "budget", "phone", "email", "id", "bank", "password", "vehicle", "device"),
    *("religion", "politics", "orientation", "partner", "children", "pet", "weight", "height", "blood", "diet"),
    *("allergy", "medicine", "mental", "disability", "addiction", "illness", "pregnancy"),
)
JUST_SAID = "last"  # what a request to forget means when it names no detail
KINDS = (*DETAILS, JUST_SAID)

_LONGEST = 400  # characters
_FAINT, _LIKELY = 0.02, 0.5


@text_cache(4096)
def details_in(sentence: str) -> Mapping[str, float]:
    """The probability of each kind that has some. They need not add up to one, as a sentence may give several."""
    odds = 1 / (1 + np.exp(-convolve(sentence[:_LONGEST], OF_DETAILS).clip(-30, 30)))
    return {KINDS[number]: float(odds[number]) for number in np.flatnonzero(odds >= _FAINT)}


def detail_of(sentence: str) -> str | None:
    """The likeliest detail, if any is likely."""
    odds = details_in(sentence)
    return max((kind for kind in odds if kind in DETAILS and odds[kind] >= _LIKELY), key=odds.__getitem__, default=None)
