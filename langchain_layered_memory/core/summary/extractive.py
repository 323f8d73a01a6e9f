"""The summary that needs no LLM."""

from collections.abc import Sequence

from ..tokens import TokenCounter
from .state import Item, Line, Summary


def extract(previous: Summary, lines: Sequence[Line], max_tokens: int, count: TokenCounter) -> Summary:
    new = [Item("excerpt", line.time.date().isoformat(), line.text[:200]) for line in lines if line.role == "user"]
    return Summary((*previous.items, *new)[-30:])
