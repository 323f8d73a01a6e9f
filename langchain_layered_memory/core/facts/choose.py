"""Choose among facts that have outgrown their share of the prompt."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime

from langchain_layered_memory.core.facts.fact import Fact


class FactPool:
    def __init__(self, facts: Sequence[Fact], cost: Callable[[Fact], int]) -> None:
        self._facts = list(facts)
        self._cost = cost

    def choose(self, max_tokens: int, topic: str, now: datetime) -> list[Fact]:
        chosen = set()
        for fact in sorted(self._facts, key=lambda fact: fact.kind != "rule"):
            if self._cost(fact) <= max_tokens:
                max_tokens -= self._cost(fact)
                chosen.add(fact.id)
        return [fact for fact in self._facts if fact.id in chosen]

    def relevant(self, question: str, max_tokens: int, now: datetime, skip: Collection[str]) -> list[Fact]:
        words = set(question.lower().split())
        near = [f for f in self._facts if f.id not in skip and words & set(f.text.lower().split())]
        return FactPool(near, self._cost).choose(max_tokens, question, now)
