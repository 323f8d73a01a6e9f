"""Choose among facts that have outgrown their share of the prompt.

What would be harmful or rude to forget goes first: the application's facts, health and the name to
be called by, in up to half of the room. Rules follow, then the rest by 0.6 relevance + 0.3 confidence +
0.1 freshness. What is left out is still found, turn by turn, for the questions that it bears on.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property

from ..base.text_caches import text_cache
from ..text.terms import terms
from .cues import LIKELY
from .fact import Fact
from .gist import gist
from .keys import TASK, single_valued

_RELEVANCE, _CONFIDENCE, _FRESHNESS = 0.6, 0.3, 0.1
_HALF_LIFE = timedelta(days=30)
_LIFE_OF_A_TASTE = timedelta(days=365)
_LIFE_OF_A_TASK = timedelta(days=14)
_READ = 2000  # characters of a topic or question, from each end
_COMMON = 64  # a word in more facts than this tells none of them apart
_ONE_CHARACTER = 0.3  # what a shared Chinese character counts for, beside a shared word
_NEAR_BEST = 0.5  # the share of the best relevance that a fact needs to bear on a question


class FactPool:
    """The facts in force, oldest first. Build one when they change, and keep it across turns."""

    def __init__(self, facts: Sequence[Fact], cost: Callable[[Fact], int]) -> None:
        self._facts = list(facts)
        self._costs = [cost(fact) for fact in self._facts]
        self._threads: dict[str, list[int]] = defaultdict(list)
        for n, fact in enumerate(self._facts):
            self._threads[fact.thread].append(n)

    def choose(self, max_tokens: int, topic: str, now: datetime) -> list[Fact]:
        """The facts for the head of the prompt, oldest first: all of them if they fit."""
        if sum(self._costs) <= max_tokens:
            return list(self._facts)
        relevance = self._relevance(topic)
        rules = [n for n, fact in enumerate(self._facts) if fact.kind == "rule"]
        # A chat's ground rules come at its start and its current ones at its end; the middle gives way.
        depth = {n: min(rank, len(rules) - 1 - rank) for rank, n in enumerate(rules)}

        def score(n: int) -> float:
            return self._score(n, relevance.get(n, 0), now)

        vital = sorted((n for n, fact in enumerate(self._facts) if is_vital(fact)), key=score, reverse=True)
        before_rules = {fact.id for fact in self._fitting(vital, max_tokens // 2)}

        def rank(n: int) -> tuple[float, ...]:
            fact = self._facts[n]
            if fact.origin == "application":
                return (0, n)
            if fact.id in before_rules:
                return (1, -score(n))
            if n in depth:
                return (2, fact.confidence < 0.8, depth[n])
            return (3, not is_vital(fact), -score(n), -n)

        return self._fitting(sorted(range(len(self._facts)), key=rank), max_tokens)

    def relevant(self, question: str, max_tokens: int, now: datetime, skip: Collection[str]) -> list[Fact]:
        """The facts outside `skip` that bear on the question, oldest first."""
        if len(skip) >= len(self._facts) and all(fact.id in skip for fact in self._facts):
            return []
        scores = {
            n: self._score(n, relevance, now)
            for n, relevance in self._relevance(question).items()
            if relevance >= _NEAR_BEST and self._facts[n].id not in skip and not _has_faded(self._facts[n], now)
        }
        return self._fitting(sorted(scores, key=scores.__getitem__, reverse=True), max_tokens)

    def _score(self, n: int, relevance: float, now: datetime) -> float:
        fact = self._facts[n]
        freshness = 0.5 ** max(0.0, (now - fact.mentioned) / _HALF_LIFE)
        return float(_RELEVANCE * relevance + _CONFIDENCE * fact.confidence + _FRESHNESS * freshness)

    def _relevance(self, text: str) -> dict[int, float]:
        """The rarity of the words that each fact shares with the text, as a share of the best fact's."""
        if len(text) > 2 * _READ:
            text = f"{text[:_READ]} {text[-_READ:]}"
        shared: dict[int, float] = defaultdict(float)
        for term in sorted(self._holders.keys() & terms(text)):
            holders = self._holders[term]
            rarity = math.log(1 + len(self._facts) / len(holders)) * (1 if len(term) > 1 else _ONE_CHARACTER)
            for n in holders:
                shared[n] += rarity
        best = max(shared.values(), default=1)
        return {n: weight / best for n, weight in shared.items()}

    @cached_property
    def _holders(self) -> dict[str, list[int]]:
        holders = defaultdict(list)
        for n, fact in enumerate(self._facts):
            for term in _keywords(fact.text, fact.key):
                holders[term].append(n)
        return {term: found for term, found in holders.items() if len(found) <= _COMMON}

    def _fitting(self, best_first: Iterable[int], max_tokens: int) -> list[Fact]:
        """Whole threads if they fit. Otherwise a line comes with all its later ones."""
        chosen: set[int] = set()
        for n in best_first:
            thread = [line for line in self._threads[self._facts[n].thread] if line not in chosen]
            for lines in (thread, [line for line in thread if line >= n]):
                if (cost := sum(self._costs[line] for line in lines)) <= max_tokens:
                    max_tokens -= cost
                    chosen.update(lines)
                    break
        return [self._facts[n] for n in sorted(chosen)]


@text_cache(16_384)
def _keywords(text: str, key: str | None) -> frozenset[str]:
    return frozenset([*gist(text).words, *terms(key or "")])


def is_vital(fact: Fact) -> bool:
    return fact.key in ("health", "diet") or single_valued(fact.key) == "name" or gist(fact.text).vital


def is_taste(fact: Fact) -> bool:
    """A mild one, or a guess at a passing remark. It enters a prompt only where it bears on the question."""
    about, is_doubtful = gist(fact.text), fact.kind != "rule" and fact.confidence <= LIKELY
    is_minor = is_doubtful or (fact.kind == "preference" and not is_vital(fact))
    return is_minor and fact.origin == "user" and not (about.vital or about.subject)


def is_of_an_old_task(fact: Fact, now: datetime) -> bool:
    """A session may go on for months after the task that a rule was for. Such a rule then waits, like a taste."""
    return fact.key == TASK and fact.origin == "user" and now - fact.mentioned > _LIFE_OF_A_TASK


def _has_faded(fact: Fact, now: datetime) -> bool:
    return now - fact.mentioned > _LIFE_OF_A_TASTE and is_taste(fact)
