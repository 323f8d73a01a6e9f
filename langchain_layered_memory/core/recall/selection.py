"""Fill a budget with the candidates that promise most for each token, and lay them out in time order."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..tokens import TokenCounter, count_tokens
from . import index
from .lines import body, head
from .network import softmax
from .prepared import decoded
from .ranking import Candidates, Ranked
from .types import Hit, Recalled, Rerank

# The least share of the answer that a token must promise.
_WORTH, _THRIFTY_WORTH = 3e-5, 3e-5
_HEAD_TOKENS = 4  # about; for ordering only
_DATE_TOKENS = 7
_LEAST_LINE = 5
_EXACT = 20_000  # characters; beyond it `count_tokens` counts in slices, and adds a margin
_RERANKED = 40
_OWN_WEIGHT, _RERANKER_WEIGHT = 0.8, 1.0
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_COLUMNS = [
    index.MICROSECONDS, index.KEY, index.START, index.END, index.TEXT_START, index.TOKENS, index.DAY, index.UTC_OFFSET,
    index.VOICE, index.SESSION, index.POSITION, index.FINGERPRINT,
]  # fmt: skip


class _Passage(NamedTuple):
    """Sorts in time order."""

    microseconds: int
    key: int
    start: int
    end: int
    text_start: int
    tokens: int
    day: int
    utc_offset: int
    voice: int
    session: int
    position: int
    fingerprint: int
    row: int
    score: float
    source: int  # which of the candidates' indexes


def select(
    candidates: Candidates,
    max_tokens: int,
    *,
    count: TokenCounter = count_tokens,
    chat_tokens: int | None = None,
    document_tokens: int | None = None,
    rerank: Rerank | None = None,
    floor: float | None = None,
    keep: Callable[[Hit], bool] | None = None,
    thrifty: bool = False,
) -> Recalled:
    """What is worth its tokens, within `max_tokens` by `count`. Hits come best first."""
    if not candidates.ranked or max_tokens <= 0:
        return Recalled()
    page = _Page(candidates.ranked, count)
    worth = _THRIFTY_WORTH if thrifty else _WORTH
    passages = _by_worth(candidates.ranked, worth if rerank is None or floor is None else 0)
    if rerank is not None:
        passages = iter(_reranked(candidates.question, list(passages), page, rerank, floor))
    caps = [max_tokens if cap is None else cap for cap in (chat_tokens, document_tokens)]
    # A kind that is allowed nothing gets nothing, even of the room that the other leaves.
    passages = (each for each in passages if caps[page.is_document(each)] > 0) if 0 in caps else passages
    room = min(max_tokens, sum(caps))
    passed_over = page.fill(passages, room, caps, keep)
    page.fill(iter(passed_over), room, [room, room], keep)
    return page.finished(max_tokens)


def _by_worth(ranked: tuple[Ranked, ...], least: float) -> Iterator[_Passage]:
    scores = np.concatenate([each.scores for each in ranked])
    columns = np.concatenate([np.concatenate((each.columns[_COLUMNS], each.rows[None])) for each in ranked], axis=1)
    sources = [n for n, each in enumerate(ranked) for _ in range(len(each.rows))]
    worth = scores / (columns[_COLUMNS.index(index.TOKENS)] + _HEAD_TOKENS)
    order = (-worth).argsort()[: np.count_nonzero(worth >= least)]
    for n, numbers, score in zip(order.tolist(), columns.T[order].tolist(), scores[order].tolist(), strict=True):
        yield _Passage._make((*numbers, score, sources[n]))


def _reranked(
    question: str, passages: list[_Passage], page: "_Page", rerank: Rerank, floor: float | None
) -> list[_Passage]:
    """The reranker reads one passage at a time, so its order is blended with ours, which knows the surroundings."""
    read, rest = passages[:_RERANKED], passages[_RERANKED:]
    if not read:
        return []
    texts = [f"{page.voice(each)[1]}: {page.text(each, each)}".removeprefix(": ") for each in read]
    given = np.nan_to_num(np.array(rerank(question, texts), np.float64), nan=-1e9, posinf=1e9, neginf=-1e9)
    ranks = len(given) - np.sort(given).searchsorted(given, "right")
    own = np.array([each.score for each in read], np.float64)
    scores = own.sum() * softmax(np.log(own) * _OWN_WEIGHT - _RERANKER_WEIGHT * np.log(ranks + 1))
    blended = [
        each._replace(score=score)
        for each, score, raw in zip(read, scores.tolist(), given.tolist(), strict=True)
        if floor is None or raw >= floor
    ]
    blended.sort(key=lambda each: -each.score / (each.tokens + _HEAD_TOKENS))
    return blended + rest if floor is None else blended


class _Page:
    """The passages chosen so far, in the order of choice."""

    def __init__(self, ranked: tuple[Ranked, ...], count: TokenCounter) -> None:
        self._ranked = ranked
        self._count = count
        self._chosen: list[_Passage] = []
        self._spent = [0, 0]  # on chat, on documents
        self._days: set[int] = set()
        self._said: set[int] = set()
        self._taken: set[tuple[int, int, int]] = set()

    def voice(self, passage: _Passage) -> index.Voice:
        return self._ranked[passage.source].voices[passage.voice]

    def is_document(self, passage: _Passage) -> bool:
        return self.voice(passage)[0] == "document"

    def text(self, first: _Passage, last: _Passage) -> str:
        return decoded(self._ranked[first.source].text[first.text_start + first.start : first.text_start + last.end])

    def fill(
        self, passages: Iterator[_Passage], room: int, caps: list[int], keep: Callable[[Hit], bool] | None
    ) -> list[_Passage]:
        """Take each passage that fits, and return those that only their kind's cap kept out."""
        passed_over = []
        left = room - sum(self._spent)
        for passage in passages:
            if left < _LEAST_LINE:
                break
            if passage.fingerprint in self._said or (passage.tokens > left and self._count is count_tokens):
                continue
            cost, document = self._cost(passage), self.is_document(passage)
            if cost > left:
                continue
            if self._spent[document] + cost > caps[document]:
                passed_over.append(passage)
            elif keep is None or keep(self._hit([passage], self.text(passage, passage), cost)):
                self._chosen.append(passage)
                self._days.add(passage.day)
                self._said.add(passage.fingerprint)
                self._taken.add((passage.source, passage.key, passage.row))
                self._spent[document] += cost
                left -= cost
        return passed_over

    def _cost(self, passage: _Passage) -> int:
        opening, opening_tokens = head(*self.voice(passage)[:2])
        source, key, row = passage.source, passage.key, passage.row
        joins = (source, key, row - 1) in self._taken or (source, key, row + 1) in self._taken
        if self._count is count_tokens:
            cost = passage.tokens + (0 if joins else opening_tokens)
            return cost if passage.day in self._days else cost + _DATE_TOKENS
        date = "" if passage.day in self._days else _date(passage.day)[0]
        return self._count(date + ("" if joins else opening) + body(self.text(passage, passage)))

    def finished(self, max_tokens: int) -> Recalled:
        """Costs were estimates, so the last choices give way until the real count fits."""
        while self._chosen:
            found = self._laid_out()
            if found.tokens <= max_tokens:
                return found
            excess = found.tokens - max_tokens
            while self._chosen and excess > 0:
                excess -= max(self._cost(self._chosen.pop()), 1)
        return Recalled()

    def _laid_out(self) -> Recalled:
        runs: list[list[_Passage]] = []
        for passage in sorted(self._chosen):
            last = runs[-1][-1] if runs else None
            if last and last.row + 1 == passage.row and last.key == passage.key and last.source == passage.source:
                runs[-1].append(passage)
            else:
                runs.append([passage])
        lines, hits, total, day = [], [], 0, None
        exact = self._count is count_tokens
        for run in runs:
            first = run[0]
            if first.day != day:
                day = first.day
                line, tokens = _date(day)
                lines.append(line)
                total += tokens
            text = self.text(first, run[-1])
            opening, tokens = head(*self.voice(first)[:2])
            lines.append(opening + body(text))
            tokens = tokens + first.tokens if exact and len(run) == 1 else self._count(lines[-1])
            hits.append(self._hit(run, text, tokens))
            total += tokens
        whole = "".join(lines)
        hits.sort(key=lambda hit: -hit.score)
        return Recalled(whole, tuple(hits), total if exact and len(whole) <= _EXACT else self._count(whole))

    def _hit(self, run: list[_Passage], text: str, tokens: int) -> Hit:
        first = run[0]
        kind, label, _ = self.voice(first)
        time = (_EPOCH + timedelta(0, 0, first.microseconds)).astimezone(_zone(first.utc_offset))
        score = first.score if len(run) == 1 else max(each.score for each in run)
        return Hit(text, kind, label or kind, time, min(score, 1.0), tokens, first.session, first.position)


@lru_cache(maxsize=64)
def _zone(utc_offset: int) -> timezone:
    return timezone(timedelta(seconds=utc_offset))


@lru_cache(maxsize=4096)
def _date(day: int) -> tuple[str, int]:
    line = f"{(_EPOCH + timedelta(day)).date()}\n"
    return line, count_tokens(line)
