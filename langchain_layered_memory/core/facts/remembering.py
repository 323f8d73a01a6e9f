"""Reading a request to remember something, which always locks it."""

import re

from ..text.sentences import is_question
from .classifier import SURE, VERY_SURE, classify, of_person
from .gist import gist, singles
from .whose import FIRST_PERSON

_UNLIKELY = 0.35
_WORDS_OF_A_NOTE = 4  # with those of the request
_OF_REMEMBERING = re.compile("remember|in mind|forget|记|記")
# Asking whether the assistant remembers, or saying that one will do so oneself.
_REMINDS = re.compile(
    r"(?:you|u) remember|remembering|\bi ?(?:'ll|'m|will) (?:\w+ ){0,3}(?:keep|note|remember)\b"
    r"|你还?记得|(?<![帮给替])我[^，你]{0,4}记",
    re.IGNORECASE,
)
_PAUSE = re.compile(r"[,:] |[，：]|(?<=[\u4e00-\u9fff]) ")
_GIVES_A_FIGURE = re.compile(r"(?:\b(?:is|are) |是)\S*\d")
# The request, followed by the thing itself.
_REMEMBER = re.compile(
    r"^\W*(?:\w+[ ,]+){0,3}?(?<!\bi )(?<!you )(?<!n't )(?<!nt )(?:remember|keep in mind|don'?t forget)"
    r"(?: that\b| this:|:| my\b| i\b| i'?m\b| we\b| our\b).{6}"
    r"|^.{0,5}(?<!我)(?<!没)(?:记住|记一下|記住)(?!了).{4}|帮我记[住一下].{4}|.{4}[，, ](?:你|帮我)?记(?:住|一下)\W*$",
    re.IGNORECASE,
)


def mentions_remembering(text: str) -> bool:
    return bool(_OF_REMEMBERING.search(text.lower()))


def asks_to_remember(text: str) -> bool:
    """The request must come with the thing itself, which a bare "Keep that in mind" does not."""
    if mentions_remembering(text) and _REMEMBER.search(text):
        return not is_question(text)
    parts, odds = _PAUSE.split(text), classify(text)
    # The thing itself takes some of the odds.
    is_sure = odds["remember"] >= SURE and of_person(odds) >= VERY_SURE
    if not is_sure and odds["none"] < _UNLIKELY and mentions_remembering(text):
        is_sure = bool(FIRST_PERSON.search(text)) and any(classify(each)["remember"] >= SURE for each in parts)
    if not is_sure or _REMINDS.search(text):
        return False
    if len(parts) == 1 and not is_question(text):
        is_full = len(singles(gist(text).words)) >= _WORDS_OF_A_NOTE * (1 if text.isascii() else 2)
        return bool(_GIVES_A_FIGURE.search(text) or (is_full and FIRST_PERSON.search(text)))
    return any(classify(part)["remember"] < SURE and len(gist(part).words) > 1 for part in parts)
