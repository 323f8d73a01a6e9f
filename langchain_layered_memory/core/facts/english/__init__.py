"""The grammar of rules and lasting facts in English."""

from langchain_layered_memory.core.facts.english import changes, clauses, person, rules

__all__ = ["changes", "clauses", "person", "rules"]
