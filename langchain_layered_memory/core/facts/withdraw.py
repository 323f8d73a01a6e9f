"""Find the facts that a sentence takes back.

Every content word of what is named must stand in the fact, so "cancel my order" cannot end a rule
about orders, and a fact that states several things stays.
"""

from collections.abc import Collection
from typing import NamedTuple

from .cues import Cue
from .detect import Sentence
from .fact import Fact
from .gist import content, gist, singles, states
from .language import Language


class Withdrawal(NamedTuple):
    ends: tuple[str, ...]
    is_all: bool  # the sentence does nothing but take back, so it is not itself locked


def withdrawn(sentence: Sentence, in_force: Collection[Fact]) -> Withdrawal:
    language = sentence.language
    clauses = [language.clauses.bare(clause) for clause in language.clauses.clauses(sentence.plain)]
    named = {clause: facts for clause in clauses if (facts := _named(clause, language, in_force)) is not None}
    if not named or sentence.in_task or language.changes.FOR_NOW.search(sentence.plain):
        return Withdrawal((), is_all=False)
    if any(map(language.changes.CONDITION.match, clauses)):
        return Withdrawal((), is_all=False)
    ends = {fact.id: None for facts in named.values() for fact in facts if fact.origin != "application"}
    return Withdrawal(
        tuple(ends), is_all=not any(states(clause, language) for clause in clauses if clause not in named)
    )


def _named(clause: str, language: Language, in_force: Collection[Fact]) -> list[Fact] | None:
    """The facts that the clause takes back, or None if it is no withdrawal."""
    changes = language.changes
    if changes.RESET.match(clause):
        return _rules(in_force)
    if changes.DROP_LAST.match(clause):
        return _rules(in_force)[-1:]
    if what := _what(changes.WITHDRAWALS, clause):
        return _matching(what, language, in_force, negative=None)
    for patterns, kinds, negative in (
        (changes.CEASINGS, ("rule",), False),
        (changes.OUTGROWN, ("preference", "fact"), False),
        (changes.PERMISSIONS, ("rule", "preference"), True),
    ):
        if (what := _what(patterns, clause)) and (
            facts := _matching(what, language, [fact for fact in in_force if fact.kind in kinds], negative)
        ):
            return facts
    return None


def _rules(in_force: Collection[Fact]) -> list[Fact]:
    return [fact for fact in in_force if fact.kind == "rule" and fact.origin != "application"]


def _what(patterns: list[Cue], clause: str) -> str | None:
    return next((found["what"] for pattern in patterns if (found := pattern.match(clause))), None)


def _matching(what: str, language: Language, in_force: Collection[Fact], negative: bool | None) -> list[Fact]:
    subject = None
    for name, pattern in language.changes.SETTING_NAMES.items():
        if pattern.search(what):
            subject, what = name, pattern.sub(" ", what)
            break
    named = singles(content(what, language))
    if not (named or subject):
        return []
    found = []
    for fact in in_force:
        old = gist(fact.text)
        if old.several or negative not in (None, old.negative) or not named.issubset(old.words):
            continue
        if old.vital and fact.kind == "fact" and not language.person.VITAL.search(what):
            continue  # "I don't like peanuts anymore" says nothing of the allergy
        # Short of naming a rule outright, one shared word is not enough: it must be most of the fact.
        covers = negative is None or old.subject or 2 * len(content(what, language)) >= len(set(old.words))
        if covers and (subject in (None, old.subject) or (named and not old.subject)):
            found.append(fact)
    if len(found) > 1:
        found = [fact for fact in found if not gist(fact.text).applies_to and gist(fact.text).subject]
    return found if len(found) == 1 else []
