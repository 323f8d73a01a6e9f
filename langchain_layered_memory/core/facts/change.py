"""What a sentence does to the facts in force."""

from dataclasses import dataclass

from .detect import Statement


@dataclass(frozen=True, slots=True)
class Change:
    """`lock` with `ends` is a correction, `ends` alone a withdrawal, `mentions` alone a repetition."""

    lock: Statement | None
    ends: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()
