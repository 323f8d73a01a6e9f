"""Obeying "forget that": the facts end, and the sentences that state or repeat them leave the index.

Nothing is erased, since a guess about what the user meant must be cheap to get wrong. All of it runs inside a write.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from ..facts.choose import is_vital
from ..facts.fact import Fact
from ..facts.forgetting import Forgetting, forgetting, states_something
from ..facts.secret import Secret, spellings
from ..facts.stored import NOWHERE, Location
from ..facts.topic import Topic, with_their_threads
from ..state.audience import WHOLE_SESSION
from ..state.details import Hidden
from ..state.records import Record
from ..state.writer import Writer
from ..text.sentences import is_question, sentences
from ..text.terms import terms

_MOST_SOURCES = 20
_MOST_REMARKS = 500  # messages
_REPLY_LENGTH = 6  # messages, so that a few tool steps may come first


class _Said(NamedTuple):
    place: Location
    role: str
    sentences: list[str]


def obey(writer: Writer, request: Forgetting, place: Location, time: datetime, facts: Sequence[Fact]) -> bool:
    """Forget what a request at this place names, of these facts and of all that was said. Returns whether any was."""
    earlier = list(takewhile(lambda sentence: request.said not in sentence, _sentences_at(writer, place)))
    # The sentence before a request may say what it means.
    request = forgetting(request.said, earlier)
    if request.everything:
        for session, (length, hidden) in _sessions(writer).items():
            writer.save_hidden(session, replace(hidden, before=place.position if session == place.session else length))
        facts = [each.fact for each in writer.owner.ledger.by_id.values() if each.fact.status == "in force"]
        _end(writer, [fact for fact in facts if fact.origin != "application"], time)
        found = True
    else:
        facts = [fact for fact in facts if fact.origin != "application"]
        just_said = request.beside or _last_said(writer, place)
        named: list[Fact] = []
        said = list(just_said) if request.points_back else []
        if request.points_back and not any(map(states_something, request.beside)):
            # In "Oops, wrong window. Forget that", it is open which is meant.
            vital = [fact.text for fact in facts if request.beside and is_vital(fact)]
            said += [each for each in _last_said(writer, place) if not any(text in each for text in vital)]
        for topic in request.topics:
            on_topic = _sentences_on_topic(writer, topic, request, place)
            facts_on_topic = topic.facts_among(facts)
            said += on_topic
            if not (facts_on_topic or (on_topic and topic.is_one_of_several)):
                said += topic.in_other_words(facts, just_said, _remarks(writer, place))
            named += facts_on_topic
        stated = [fact for fact in facts if any(fact.text in each for each in said)]
        named = stated if request.points_back else with_their_threads([*named, *stated], facts)
        forget(writer, named, time, said)
        found = bool(named or said)
    if found or request.topics:
        hide_request(writer, place, request.said)
    return found


def forget(writer: Writer, facts: Sequence[Fact], time: datetime, said: Sequence[str] = ()) -> None:
    """End the facts, and hide their sentences, the sentences in `said`, and all that repeats either."""
    ledger, facts = writer.owner.ledger, list({fact.id: fact for fact in facts}.values())
    texts = dict.fromkeys(said, True)
    for fact in facts:
        repeats = (repeat.text for repeat in ledger.by_id[fact.id].repeats if repeat.text)
        # A rule's words are everyday ones, which give nothing away outside its own exchange.
        texts |= dict.fromkeys([fact.text, *repeats], fact.kind != "rule" or fact.key == "name")
    secrets = {Secret(text): is_personal for text, is_personal in texts.items()}
    notes = [
        each.fact
        for each in ledger.by_id.values()
        if (each.fact.origin, each.fact.status) == ("model", "in force")
        and any(
            is_personal and secret.is_repeated_by(each.fact.text, is_reply=False)
            for secret, is_personal in secrets.items()
        )
    ]
    _end(writer, [*facts, *notes], time)
    stated_at: dict[Secret, Location] = {}
    found: dict[Location, list[str]] = {}
    for message in _messages_with(writer, [spelling for secret in secrets for spelling in secret.spellings]):
        session, position = message.place
        for secret, is_personal in secrets.items():
            source = stated_at.get(secret, NOWHERE)
            is_reply = (
                message.role != "user" and source.session == session and position <= source.position + _REPLY_LENGTH
            )
            for sentence in message.sentences:
                states_it = secret.text in sentence or (len(sentence) > 3 and sentence in secret.text)
                if states_it and message.role == "user":
                    stated_at[secret] = message.place
                if states_it or ((is_personal or is_reply) and secret.is_repeated_by(sentence, is_reply=is_reply)):
                    found.setdefault(message.place, []).append(sentence)
    hidden = {session: _hidden(writer, session) for session, _ in found}
    for (session, position), repeating in found.items():
        hidden[session] = hidden[session].with_sentences(position, repeating)
    for session, each in hidden.items():
        writer.save_hidden(session, each)


def forget_words(writer: Writer, session: str, quoted: str, time: datetime) -> bool:
    """Hide the user's sentences that hold these words, though none was locked. Returns whether there were any."""
    wanted = quoted.casefold()
    messages = [each for each in _messages_with(writer, [wanted]) if each.role == "user"]
    said = [sentence for message in messages for sentence in message.sentences if wanted in sentence.casefold()]
    facts = writer.owner.ledger.facts_in_force(session)
    forget(writer, [fact for fact in facts if fact.origin != "application" and fact.text in said], time, said)
    return bool(said)


def hide_request(writer: Writer, place: Location, sentence: str | None) -> None:
    """Hide a request to forget, or with None its whole message, and the replies that it has had so far."""
    window = writer.window(place.session, WHOLE_SESSION)
    own = None if sentence is None else [each for each in _sentences_at(writer, place) if sentence in each] or None
    hidden = replace(window.details.hidden.with_sentences(place.position, own), request=place.position)
    writer.save_hidden(place.session, _with_replies(hidden, writer.records(window, place.position + 1, window.length)))


def hide_further_replies(writer: Writer, session: str, new: Sequence[Record]) -> None:
    """Hide those of the new messages that still answer a request to forget."""
    writer.save_hidden(session, _with_replies(_hidden(writer, session), new))


def _with_replies(hidden: Hidden, following: Sequence[Record]) -> Hidden:
    """The user's next message ends the replies to a request."""
    for record in following:
        if record.message.role == "user":
            return replace(hidden, request=None)
        hidden = hidden.with_sentences(record.position, None)
    return hidden


def _last_user_message(writer: Writer, session: str, before: int) -> Record | None:
    window = writer.window(session, WHOLE_SESSION)
    newest_first = reversed(writer.records(window, max(0, before - 10 * _REPLY_LENGTH), before))
    return next((record for record in newest_first if record.message.role == "user"), None)


def _end(writer: Writer, facts: Sequence[Fact], time: datetime) -> None:
    """They end at no place, so that a branch or a reset does not bring them back."""
    ledger = writer.owner.ledger
    for fact in facts:
        ledger.end_earlier_lines(ledger.by_id[fact.id], NOWHERE)
        ledger.end(fact.id, NOWHERE, "withdrawn", time)


def _last_said(writer: Writer, place: Location) -> list[str]:
    previous = _last_user_message(writer, place.session, place.position)
    return _sentences_at(writer, Location(place.session, previous.position)) if previous else []


def _sentences_on_topic(writer: Writer, topic: Topic, request: Forgetting, place: Location) -> list[str]:
    """Those that hold the most of it, so that the office's wifi password spares the one at home."""
    phrase = " ".join(topic.words)
    shares = {
        sentence: topic.share_in(sentence)
        for message in _messages_with(writer, spellings(phrase, terms(phrase)))
        if message.role == "user" and not (message.place.session == place.session and message.place > place)
        for sentence in message.sentences
        if request.said not in sentence and not is_question(sentence)
    }
    best = max(shares.values(), default=0)
    return [sentence for sentence, share in shares.items() if share and share == best][-_MOST_SOURCES:]


def _remarks(writer: Writer, before: Location) -> Iterator[str]:
    """The sentences of the user's latest messages."""
    earlier = (each for each in writer.messages_holding([""]) if each[0] != before.session or each[1] < before.position)
    for message in deque((message for *_, message in earlier if message.role == "user"), _MOST_REMARKS):
        yield from sentences(writer.settings.mask_derived(message.said))[:_MOST_SOURCES]


def _sentences_at(writer: Writer, place: Location) -> list[str]:
    records = writer.records(writer.window(place.session, WHOLE_SESSION), place.position, place.position + 1)
    return sentences(writer.settings.mask_derived(records[0].message.said)) if records else []


def _messages_with(writer: Writer, wanted: list[str]) -> Iterator[_Said]:
    for session, position, message in writer.messages_holding(wanted) if wanted else ():
        yield _Said(Location(session, position), message.role, sentences(writer.settings.mask_derived(message.said)))


def _hidden(writer: Writer, session: str) -> Hidden:
    return writer.window(session, WHOLE_SESSION).details.hidden


def _sessions(writer: Writer) -> dict[str, tuple[int, Hidden]]:
    windows = (writer.window(name, WHOLE_SESSION) for name in writer.session_names().values())
    return {window.session: (window.length, window.details.hidden) for window in windows}
