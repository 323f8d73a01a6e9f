"""The grammar of rules and lasting facts in Chinese."""

from . import changes, clauses, person, pretence, rules, signs

__all__ = ["changes", "clauses", "person", "pretence", "rules", "signs"]
