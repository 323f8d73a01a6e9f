"""Find the sentences of a user's message that state a standing rule or a lasting fact."""

import re
from dataclasses import dataclass

from langchain_layered_memory.core.facts.fact import Kind, Scope

_SENTENCE = re.compile(r"[^.!?。！？\n]+[.!?。！？]*")
_CUES: tuple[tuple[re.Pattern[str], Kind, Scope, str | None], ...] = (
    (re.compile(r"call me|叫我", re.I), "rule", "user", "name"),
    (re.compile(r"allergic to|过敏", re.I), "fact", "user", None),
    (re.compile(r"^(?:always|never|only|from now on|keep every|只|以后|默认)|必须", re.I), "rule", "session", None),
    (re.compile(r"^(?:I prefer|我喜欢)", re.I), "preference", "user", None),
)


@dataclass(frozen=True, slots=True)
class Statement:
    """A sentence worth locking, word for word."""

    text: str
    kind: Kind
    scope: Scope
    key: str | None
    confidence: float


def detect(text: str) -> list[Statement]:
    found = []
    for sentence in map(str.strip, _SENTENCE.findall(text[:4000])):
        for cue, kind, scope, key in _CUES:
            if cue.search(sentence) and not sentence.endswith(("?", "？")):
                found.append(Statement(sentence, kind, scope, key, 0.9))
                break
    return found
