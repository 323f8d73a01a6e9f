"""The keywords of a text: stems without stop words, whole identifiers, and CJK characters with their bigrams."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"
)
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(r"\w{1,64}")
_STOP = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could d did
    didn do does doesn doing don for from had has have having he her here hers him his how i if in into is isn it its
    just ll m me more most my no nor not of on or other our ours re s she should so some such t than that the their
    theirs them then there these they this those to too us ve very was wasn we were what when where which while who
    whom why will with would you your yours""".split()  # noqa: SIM905
)
_local = threading.local()


def terms(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold()
    found = [_stem(word) for word in _WORD.findall(_RUN.sub(" ", text)) if word not in _STOP]
    for run in _RUN.findall(text):
        found.extend(run)
        found.extend(map(str.__add__, run, run[1:]))
    return found


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return str(_local.stemmer.stemWord(word))
