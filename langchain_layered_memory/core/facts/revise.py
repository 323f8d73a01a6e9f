"""Compare what a user says with the facts in force."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from langchain_layered_memory.core.facts.detect import Statement, detect
from langchain_layered_memory.core.facts.fact import Fact


@dataclass(frozen=True, slots=True)
class Change:
    """`lock` with `ends` is a correction, `ends` alone a withdrawal, `mentions` alone a repetition."""

    lock: Statement | None
    ends: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()


def review(text: str, in_force: Collection[Fact], patterns: Mapping[str, re.Pattern[str]] = {}) -> list[Change]:
    """What one user message changes."""
    return [place(statement, in_force) for statement in detect(text)]


def place(statement: Statement, in_force: Collection[Fact]) -> Change:
    """What one statement changes."""
    if same := tuple(fact.id for fact in in_force if fact.text == statement.text):
        return Change(None, mentions=same)
    ends = (f.id for f in in_force if statement.key and f.key == statement.key and f.origin != "application")
    return Change(statement, tuple(ends))
