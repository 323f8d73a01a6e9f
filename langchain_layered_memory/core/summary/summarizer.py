"""The summary that an LLM writes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import json_repair

from ..tokens import TokenCounter
from .state import Item, Line, Summary

if TYPE_CHECKING:
    from ..facts.detect import Statement

KEYS = ("user_goal", "constraints", "confirmed_facts", "unresolved_questions", "pending_actions")


@dataclass(frozen=True)
class Outcome:
    summary: Summary | None
    proposals: tuple[tuple[int, Statement], ...] = ()
    calls: int = 0
    refused: int = 0
    dropped: int = 0


class Summarizer:
    def __init__(
        self, llm: Callable[[str], str], count: TokenCounter, *, input_tokens: int, prompt: str | None = None
    ) -> None:
        self._llm, self._count, self._room = llm, count, input_tokens - 200
        self._prompt = prompt or f"Summarize as JSON with the lists {', '.join(KEYS)}."

    def batches(self, lines: Sequence[Line]) -> Iterator[list[Line]]:
        batch: list[Line] = []
        used = 0
        for line in lines:
            cost = self._count(line.text) + 4
            if batch and used + cost > self._room:
                yield batch
                batch, used = [], 0
            batch.append(line)
            used += cost
        if batch:
            yield batch

    def step(self, previous: Summary, batch: list[Line], max_tokens: int) -> Outcome:
        day = batch[-1].time.date().isoformat()
        for calls in (1, 2):
            reply = json_repair.loads(self._llm("\n".join([self._prompt, *(f"{x.role}: {x.text}" for x in batch)])))
            state = reply if isinstance(reply, dict) else {}
            lists = {key: state[key] if isinstance(state.get(key), list) else [state.get(key)] for key in KEYS}
            items = [Item(key, day, str(text)) for key, texts in lists.items() for text in texts if text]
            if items:
                return Outcome(Summary((*previous.items, *items)[-30:]), (), calls, calls - 1)
        return Outcome(None, (), 2, 2)
