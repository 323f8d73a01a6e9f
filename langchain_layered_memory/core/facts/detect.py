"""Find the sentences of a user's message that state a standing rule or a lasting fact.

`sentences` leaves out what is pasted or quoted, and the grammar of each sentence's language reads it.
"""

from dataclasses import dataclass
from typing import NamedTuple

from langchain_layered_memory.core.facts.cues import IMPLIED, Reading
from langchain_layered_memory.core.facts.fact import Kind, Scope
from langchain_layered_memory.core.facts.language import Language, language_of
from langchain_layered_memory.core.facts.sentences import own_sentences

_ASKING = ("?", "？", "吗", "吗。", "呢", "嗎")


@dataclass(frozen=True, slots=True)
class Statement:
    """A sentence worth locking, word for word. `key` is its subject, such as "name" or "language"."""

    text: str
    kind: Kind
    scope: Scope
    key: str | None
    confidence: float


class Sentence(NamedTuple):
    """One of the user's own sentences, and what it states, if anything."""

    text: str
    plain: str
    language: Language
    statement: Statement | None
    in_task: bool


def read(message: str) -> list[Sentence]:
    found: list[Sentence] = []
    in_task = asked = listing = False
    for text, blanked in own_sentences(message):
        language = language_of(blanked)
        if len(text) > language.longest:
            found.append(Sentence(text, "", language, None, in_task))
            continue
        if found and not (in_task or found[-1].statement):
            in_task = bool(found[-1].language.rules.TASK.match(found[-1].plain))
        plain = language.clauses.plain(blanked)
        rules = language.rules
        if blanked.endswith(_ASKING):
            statement = _in_question(text, blanked, plain, language, in_task)
            asked, listing = True, False
        else:
            statement = _statement(text, plain, language, in_task, asked)
            # "Some ground rules:" or "From now on:" makes rules of the directives that follow.
            heading = blanked.endswith((":", "："))
            if not statement and found and (listing or _announces(found[-1])):
                listing = rules.is_directive(plain) and not rules.TASK.match(plain)
                statement = _rule(text) if listing and not heading else None
            elif found and _announces(found[-1]):
                listing = True
            if heading:
                statement = None
        if statement and found and rules.REFERS_BACK.match(plain) and _may_be_rule(found[-1]):
            found[-1] = found[-1]._replace(statement=found[-1].statement or _rule(found[-1].text))
            statement = None
        found.append(Sentence(text, plain, language, statement, in_task))
    return found


def _rule(text: str) -> Statement:
    return Statement(text, "rule", "session", None, IMPLIED)


def _announces(sentence: Sentence) -> bool:
    rules = sentence.language.rules
    if sentence.text.endswith((":", "：")) and rules.ONWARD.search(sentence.plain):
        return True
    return (
        not sentence.statement and bool(rules.ANNOUNCED.search(sentence.plain)) and not sentence.text.endswith(_ASKING)
    )


def _may_be_rule(sentence: Sentence) -> bool:
    return any(map(sentence.language.rules.is_directive, sentence.language.clauses.clauses(sentence.plain)))


def _statement(text: str, plain: str, language: Language, in_task: bool, asked: bool) -> Statement | None:
    parts = language.clauses.clauses(plain)
    reading = language.person.person(plain, parts)
    if confidence := language.rules.rule(plain, parts, in_task=in_task, asked=asked):
        scope: Scope = "user" if reading else "session"
        reading = Reading("rule", scope, max(confidence, reading.confidence if reading else 0), reading and reading.key)
    if not reading:
        return None
    scope = "session" if language.rules.THIS_CHAT.search(plain) else reading.scope
    return Statement(text, reading.kind, scope, reading.key, reading.confidence)


def _in_question(text: str, blanked: str, plain: str, language: Language, in_task: bool) -> Statement | None:
    """A question may follow a statement ("I'm vegan, what can I order?") or be a polite rule."""
    question = language.clauses.QUESTION.search(blanked)
    if question and (end := question.start()):
        before = _statement(text[:end], language.clauses.plain(blanked[:end]), language, in_task, asked=True)
        if before and before.confidence >= IMPLIED:
            return before
    if language.rules.POLITE.search(plain):
        whole = _statement(text, plain, language, in_task, asked=True)
        if whole and whole.kind == "rule" and whole.confidence >= IMPLIED:
            return whole
    return None
