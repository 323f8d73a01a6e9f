"""The grammar of rules and lasting facts in Chinese."""

from langchain_layered_memory.core.facts.chinese import changes, clauses, person, rules

__all__ = ["changes", "clauses", "person", "rules"]
