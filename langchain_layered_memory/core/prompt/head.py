"""The facts and the summary as text. Each is kept in the window's memo, so most turns do not render them again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from ..base.memo import Memo
from ..config.settings import Settings
from ..facts.choose import FactPool, is_of_an_old_task, is_taste, is_vital
from ..facts.fact import Fact
from ..facts.stored import StoredFact
from ..facts.threads import threads_of
from ..summary import Summary
from ..text import frames
from ..text.frames import Frame
from ..text.wording import Wording
from .ended import without_ended

_DATE_TOKENS = 10
_SIZES_KEPT = 2


@dataclass(frozen=True, slots=True)
class Block:
    """Framed text and what it counts."""

    text: str = ""
    tokens: int = 0


@dataclass(frozen=True, slots=True)
class FactBlock(Block):
    shown: tuple[Fact, ...] = ()
    left_out: tuple[Fact, ...] = ()
    pool: FactPool | None = None
    waiting: frozenset[str] = frozenset()
    """The threads that are left out even if there is room, until a question bears on them."""


def framed(frame: Frame, text: str, settings: Settings, wording: Wording | None = None) -> Block:
    whole = frame.around(text, wording or settings.wordings.for_text(text))
    return Block(whole, settings.count(whole) if whole else 0)


def fact_lines(facts: Iterable[Fact], settings: Settings, dated: bool = True) -> str:
    # Later lines win, so the last word on each subject stands in the order of time.
    ordered = list(chain.from_iterable(sorted(threads_of(facts), key=lambda lines: lines[-1].time)))
    wording = settings.wordings.for_text(" ".join(fact.text for fact in ordered))
    lines, last_day = [], None
    for fact in ordered:
        if dated and (day := fact.time.date()) != last_day:
            lines.append(f"[{wording.day(day)}]")
            last_day = day
        said = f"{fact.speaker}: {fact.text}" if fact.speaker else fact.text
        lines.append("- " + settings.mask_outgoing(said).replace("\n", "\n  "))
    return "\n".join(lines)


def _pinned_block(facts: Sequence[Fact], settings: Settings) -> FactBlock:
    """The facts that the application locked: all of them, always."""
    block = framed(frames.PINNED, fact_lines(facts, settings, dated=False), settings)
    return FactBlock(block.text, block.tokens, tuple(facts))


def pinned_of(memo: Memo, in_force: Sequence[StoredFact], settings: Settings) -> FactBlock:
    return memo.get(
        "pinned",
        in_force,
        lambda: _pinned_block([stored.fact for stored in in_force if stored.fact.origin == "application"], settings),
    )


def facts_of(
    memo: Memo, facts: list[Fact], share: int, max_tokens: int, topic: str, now: datetime, settings: Settings
) -> FactBlock:
    """Chosen by their bearing on `topic` at `now`, both of which stay the same between compactions.

    Only rules and vital facts may take them past `share`, up to `max_tokens`.
    """
    ids = [(fact.id, fact.text, fact.time.tzinfo, is_of_an_old_task(fact, now)) for fact in facts]
    return memo.get(
        "facts",
        (ids, share, max_tokens, topic),
        lambda: _choose(memo, facts, share, max_tokens, topic, now, settings),
    )


def _choose(
    memo: Memo, facts: list[Fact], share: int, max_tokens: int, topic: str, now: datetime, settings: Settings
) -> FactBlock:
    if not facts:
        return FactBlock()
    known: dict[str, int] = memo.get("fact costs", None, dict)

    def cost(fact: Fact) -> int:
        if fact.id not in known:
            known[fact.id] = settings.count(fact_lines([fact], settings, dated=False)) + 1
        return known[fact.id]

    one_day = len({fact.time.date() for fact in facts}) == 1
    date_each = 0 if one_day else _DATE_TOKENS
    pool = FactPool(facts, lambda fact: cost(fact) + date_each)
    lasting = {fact.thread for fact in facts if not (is_taste(fact) or is_of_an_old_task(fact, now))}
    for_head = FactPool([fact for fact in facts if fact.thread in lasting], lambda fact: cost(fact) + date_each)
    framing = settings.frame_tokens(frames.FACTS) + _DATE_TOKENS - date_each
    needed = framing + sum(cost(fact) + date_each for fact in facts if fact.kind == "rule" or is_vital(fact))
    max_tokens = min(max_tokens, max(share, needed))
    room = max_tokens - framing
    while True:
        shown = for_head.choose(room, topic, now) if room > 0 else []
        block = framed(frames.FACTS, fact_lines(shown, settings), settings)
        if block.tokens <= max_tokens or not shown:
            ids = {fact.id for fact in shown}
            left_out = tuple(fact for fact in facts if fact.id not in ids)
            waiting = frozenset(fact.thread for fact in left_out) - lasting
            return FactBlock(block.text, block.tokens, tuple(shown), left_out, pool, waiting)
        room -= block.tokens - max_tokens


def summary_room(max_tokens: int, settings: Settings) -> int:
    """What is left of the summary's share inside its frame."""
    return max(0, max_tokens - settings.frame_tokens(frames.SUMMARY))


def current_summary(
    memo: Memo, summary: Summary, ended: Sequence[StoredFact], in_force: Sequence[StoredFact]
) -> Summary:
    return memo.get("current summary", (summary, ended), lambda: without_ended(summary, ended, in_force))


def summary_of(memo: Memo, summary: Summary, max_tokens: int, settings: Settings) -> Block:
    def render() -> Block:
        wording = settings.wordings.for_text(summary.sample)
        text = summary.render(summary_room(max_tokens, settings), settings.count, wording)
        return framed(frames.SUMMARY, settings.mask_outgoing(text), settings, wording)

    if not summary:
        return Block()
    # A write and a prompt may allow it different sizes, and must not undo each other's work.
    by_size: dict[int, Block] = memo.get("summary", summary, dict)
    if (block := by_size.get(max_tokens)) is None:
        if len(by_size) >= _SIZES_KEPT:
            by_size.clear()
        block = by_size[max_tokens] = render()
    return block
