"""A view of a text that is too large for its share of the prompt."""

import re

from ..tokens import TokenCounter

_NOTE = re.compile(r"\[Clipped: the full text is (.{1,80}?)\.\]")


def clip(text: str, max_tokens: int, count: TokenCounter, *, question: str, reference: str) -> str:
    size = max_tokens * 2
    while size:
        result = f"{text[:size]}\n[Clipped: the full text is {reference}.]\n{text[-size:]}"
        if count(result) <= max_tokens:
            return result
        size = size * 3 // 4
    return ""


def was_clipped(text: str) -> str | None:
    return found[1] if (found := _NOTE.search(text)) else None
