"""Compare what a user says with the facts in force: lock it, correct a fact, withdraw one, or repeat one.

Ending the wrong fact loses a rule, while keeping a stale one costs a line that the newer, dated one
outranks. So a fact ends only when the two cannot both hold and it states nothing else.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from .cues import IMPLIED, STATED
from .detect import Sentence, Statement, read
from .fact import Fact
from .gist import Gist, gist, singles
from .keys import single_valued
from .language import language_of
from .withdraw import withdrawn

_SWAPPED = 2  # content words, or Chinese characters, that a correction may change
_AROUND_FIELD = 60  # characters kept on each side of a key field in a sentence too long to lock


@dataclass(frozen=True, slots=True)
class Change:
    """`lock` with `ends` is a correction, `ends` alone a withdrawal, `mentions` alone a repetition."""

    lock: Statement | None
    ends: tuple[str, ...] = ()
    mentions: tuple[str, ...] = ()


def review(text: str, in_force: Collection[Fact], patterns: Mapping[str, re.Pattern[str]] = {}) -> list[Change]:
    """What one user message changes. `in_force` is oldest first; `patterns` are the application's key fields."""
    changes: list[Change] = []
    for sentence in read(text):
        change = _change(sentence, in_force)
        if patterns and not (change and (change.lock or change.ends)):
            change = _field(sentence, in_force, patterns) or change
        if change:
            _join(changes, change)
            if change.ends:
                in_force = [fact for fact in in_force if fact.id not in change.ends]
    return changes


def place(statement: Statement, in_force: Collection[Fact]) -> Change:
    """What one statement changes, whoever proposed it."""
    new = gist(statement.text)
    if same := tuple(fact.id for fact in in_force if _repeats(new, gist(fact.text))):
        return Change(None, mentions=same)
    language = language_of(statement.text)
    plain = language.clauses.plain(statement.text)
    correcting = bool(language.changes.CORRECTING.search(plain))
    statement = replace(statement, key=statement.key or new.subject)
    if language.changes.ADDING.search(plain):
        return Change(statement)
    # "For this chat, call me Bob" leaves the name that other chats use.
    for_this_chat = language.signs.THIS_CHAT.search(plain)
    ends = [
        fact.id
        for fact in in_force
        if fact.origin != "application"
        and not (for_this_chat and fact.scope == "user")
        and _contradicts(statement, new, fact, correcting)
    ]
    return Change(statement, tuple(ends))


def _change(sentence: Sentence, in_force: Collection[Fact]) -> Change | None:
    statement = sentence.statement
    if not (statement or in_force) or len(sentence.text) > sentence.language.longest:
        return None
    if not sentence.language.changes.MAY_CHANGE.search(sentence.plain):
        return place(statement, in_force) if statement else None
    withdrawal = withdrawn(sentence, in_force)
    if statement and not withdrawal.is_all:
        change = place(statement, [fact for fact in in_force if fact.id not in withdrawal.ends])
        return replace(change, ends=withdrawal.ends + change.ends)
    if withdrawal.ends:
        return Change(None, withdrawal.ends)
    return None if statement else _correction(sentence, in_force)


def _repeats(new: Gist, old: Gist) -> bool:
    if new.spelling == old.spelling:
        return True
    return bool(new.words) and (new.words, new.negative, new.stance) == (old.words, old.negative, old.stance)


def _contradicts(statement: Statement, new: Gist, fact: Fact, correcting: bool) -> bool:
    old = gist(fact.text)
    if old.several:
        return False
    same_words = new.words and len(new.words) == len(old.words) and set(new.words) == set(old.words)
    if same_words and (new.negative != old.negative or (fact.kind == "preference" and new.words != old.words)):
        return True  # the opposite, or "tea over coffee" turned round
    if new.negative or old.negative or new.applies_to != old.applies_to:
        return False
    if fact.key == "role" and fact.origin == "user" and not correcting:
        return False  # one can be a nurse and a photographer
    if new.subject and old.subject:
        return new.subject == old.subject
    if key := single_valued(statement.key):
        return key == single_valued(fact.key) and not old.vital
    # "Actually, I prefer aisle seats" replaces window seats; "Actually, I love Thai food" replaces no food.
    same_thing = bool(new.head) and new.head == old.head and not (new.subject or old.subject or old.vital)
    return correcting and new.exclusive and same_thing and statement.kind == fact.kind


def _correction(sentence: Sentence, in_force: Collection[Fact]) -> Change | None:
    """A new value that is no rule by itself: "Let's switch to German", 还是改成华丽风格吧."""
    language = sentence.language
    if sentence.in_task or language.clauses.PASSING.search(sentence.plain):
        return None
    for clause in map(language.clauses.bare, language.clauses.clauses(sentence.plain)):
        if found := language.changes.REPLACEMENT.match(clause):
            candidates = list(in_force)
        elif (found := language.changes.SECOND_THOUGHT.match(clause)) and language.changes.CORRECTING.search(
            sentence.plain
        ):
            candidates = list(in_force)[-1:]  # "Actually, make it 80 words" can only mean what was just said
        else:
            continue
        new = gist(found["value"])
        ended = [fact for fact in candidates if fact.origin != "application" and _same_slot(new, gist(fact.text))]
        if len(ended) == 1:
            old = ended[0]
            return Change(Statement(sentence.text, old.kind, old.scope, old.key, IMPLIED), (old.id,))
    return None


def _same_slot(value: Gist, old: Gist) -> bool:
    if old.several or old.negative or old.personal or value.words == old.words:
        return False
    if value.subject or old.subject:
        return value.subject == old.subject and value.applies_to == old.applies_to
    # One choice is swapped for another of its kind. Sentences that differ in more share their last noun by chance.
    before, now = singles(old.words), singles(value.words)
    return bool(value.head) and value.head == old.head and max(len(before - now), len(now - before)) <= _SWAPPED


def _field(sentence: Sentence, in_force: Collection[Fact], patterns: Mapping[str, re.Pattern[str]]) -> Change | None:
    """A sentence with a key field. A user can have two orders, so only a correction ends the last one."""
    mentions: list[str] = []
    for key, pattern in patterns.items():
        for found in pattern.finditer(sentence.text):
            held = [fact for fact in in_force if pattern.search(fact.text)]
            if same := [fact.id for fact in held if any(old[0] == found[0] for old in pattern.finditer(fact.text))]:
                mentions += same
                continue
            text = sentence.text
            if len(text) > sentence.language.longest:
                text = text[max(0, found.start() - _AROUND_FIELD) : found.end() + _AROUND_FIELD]
            last = [fact for fact in held if fact.key == key and fact.origin != "application"][-1:]
            mistaken = sentence.language.changes.MISTAKEN.search(sentence.plain)
            ends = tuple(fact.id for fact in last if mistaken and len(pattern.findall(fact.text)) == 1)
            return Change(Statement(text, "fact", "session", key, STATED), ends)
    return Change(None, mentions=tuple(dict.fromkeys(mentions))) if mentions else None


def _join(changes: list[Change], change: Change) -> None:
    """Add a change, which may repeat or overrule an earlier sentence of the same message."""
    if change.lock:
        new = gist(change.lock.text)
        for earlier in changes.copy():
            old = gist(earlier.lock.text) if earlier.lock else None
            if old and (_repeats(new, old) or (new.subject == old.subject == "name" and not old.several)):
                changes.remove(earlier)
                change = replace(change, ends=earlier.ends + change.ends)
    changes.append(change)
