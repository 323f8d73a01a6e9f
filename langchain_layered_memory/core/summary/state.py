"""A summary is a list of dated items."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from ..tokens import TokenCounter


class Line(NamedTuple):
    position: int
    role: str
    speaker: str
    time: datetime
    text: str


class Item(NamedTuple):
    kind: str
    day: str
    text: str


@dataclass(frozen=True)
class Summary:
    items: tuple[Item, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.items)

    def to_json(self) -> Any:
        return {"items": [item._asdict() for item in self.items]}

    @classmethod
    def from_json(cls, data: Any) -> "Summary":
        return cls(tuple(Item(**item) for item in data["items"]))

    def render(self, max_tokens: int, count: TokenCounter) -> str:
        rows = [f"{item.day} {item.text}" for item in self.items]
        while rows and count("\n".join(rows)) > max_tokens:
            del rows[0]
        return "\n".join(rows)
