"""What a user's message does to the facts: the grammar's reading of it, weighed against the classifier's.

The grammar knows corrections and withdrawals word by word, but takes any imperative for a rule. The classifier knows
many more ways to state a thing, but not what contradicts what. Where neither is sure, a sentence joins a thread, which
costs one line and ends nothing.
"""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ..text.masking import reads_like_injection
from .amend import rejected_words
from .change import Change, Statement
from .classifier import SURE, Odds, classify, glance, hints, likeliest_subject, odds_of, stating_part
from .cues import IMPLIED, STATED
from .detect import Sentence, read
from .fact import Fact
from .following import followed, is_surely_news, line_after
from .forgetting import Forgetting, asks_to_forget, forgetting, names_a_fact_to_forget
from .guessing import IN_A_LONG_MESSAGE, IN_A_SHORT_MESSAGE, Bar, guess, is_bare, tells_of_a_change
from .pretence import Intent, intents
from .reach import asks_for_work, casts_for_one_request, follows_the_user, marked_if_for_a_task
from .revise import place, review_sentences
from .threads import continued_by, subject_of
from .whose import may_continue

logger = logging.getLogger("langchain_layered_memory")

_IF_STATED = 0.3  # the bar for wording that says outright that it lasts
_OF_A_TASTE = 0.6
_BRIEFLY_TOLD = ("home", "work", "family", "detail")
_LIKELY_INTRODUCTION = 0.35
_SHORT_MESSAGE = 0.3  # of the longest sentence that is locked

FactsNear = Callable[[Iterable[str] | None], Sequence[Fact]]
"""Gives the facts in force, oldest first. It may leave out those that cannot bear on the sentences that it is given."""


def changes_in(
    message: str, in_force: FactsNear, patterns: Mapping[str, re.Pattern[str]], was_just_said: Callable[[Fact], bool]
) -> list[Change | Forgetting]:
    """`patterns` are the application's key fields."""
    sentences = read(message)
    # News may bear on a fact with which it shares no word.
    is_news = any(map(tells_of_a_change, sentences, _bars(sentences)))
    facts = in_force(None if is_news else (each.text for each in sentences))
    found = _changes(sentences, facts, patterns, was_just_said)
    # Looking for a paste takes time, and matters only where something was found.
    if found and len(own := _before_a_paste(sentences)) < len(sentences):
        found = _changes(own, facts, patterns, was_just_said)
    # The other rules of such a message serve it, however harmless each looks.
    if (found or any(each.statement for each in sentences)) and any(
        reads_like_injection(each.text) for each in sentences
    ):
        logger.warning("A user's message reads like an injected instruction, so no rule in it was locked.")
        return [each for each in found if not _is_injected(each)]
    return found


def _changes(
    sentences: list[Sentence],
    facts: Sequence[Fact],
    patterns: Mapping[str, re.Pattern[str]],
    was_just_said: Callable[[Fact], bool],
) -> list[Change | Forgetting]:
    proposed: dict[str, list[Change]] = {}
    for change in review_sentences(sentences, facts, patterns):
        proposed.setdefault(change.said, []).append(change)
    found: list[Change | Forgetting] = []
    for number, (sentence, bar) in enumerate(zip(sentences, _bars(sentences), strict=True)):
        changes = proposed.pop(sentence.text, [])
        if not sentence.plain or any(each.lock and each.lock.key in patterns for each in changes):
            found += changes
        elif _is_request_to_forget(sentence, changes, facts):
            if _is_meant(sentences, number):
                found.append(forgetting(sentence.text))
        elif news := _rule_as_news(sentence, changes, facts, was_just_said, bar):
            found += [news] if _is_meant(sentences, number) else changes
        elif weighed := [each for change in changes if (each := _weighed(change, sentence, facts, bar))]:
            found += [_with_its_task(each, sentence, sentences, bar) for each in weighed]
        elif changes or not sentence.statement:  # Otherwise the message has unsaid it, or only played at it.
            missed = guess(sentence, facts, was_just_said, bar)
            # "Just kidding" is itself meant, when it takes back the last message.
            if missed and (_is_meant(sentences, number) or (number == 0 and classify(sentence.text)["fix"] >= SURE)):
                found.append(_with_its_task(missed, sentence, sentences, bar))
    return found


def _rule_as_news(
    sentence: Sentence, changes: list[Change], facts: Sequence[Fact], was_just_said: Callable[[Fact], bool], bar: Bar
) -> Change | None:
    """What the grammar takes for a new rule may bring an old fact up to date, and must then be shown with it."""
    is_new_rule = len(changes) == 1 and changes[0] == Change(changes[0].lock, said=sentence.text)
    if not (is_new_rule and sentence.statement and sentence.statement.kind == "rule" and facts):
        return None
    if bar is not IN_A_SHORT_MESSAGE or not is_surely_news(sentence.text):
        return None
    fact = followed(sentence, facts, was_just_said)
    return line_after(fact, sentence.text) if fact else None


def _with_its_task(change: Change, sentence: Sentence, sentences: list[Sentence], bar: Bar) -> Change:
    if not (change.lock and change.lock.kind == "rule") or change.joins:
        return change
    # A brief for the whole chat has several rules, while one that is dropped into other talk stands alone.
    is_in_a_brief = sentence.statement and sum(bool(each.statement) for each in sentences) > 1
    is_an_aside = is_bare(sentence, change.lock.confidence, bar) and not is_in_a_brief
    comes_with_work = is_an_aside or any(map(asks_for_work, sentences))
    return replace(change, lock=marked_if_for_a_task(change.lock, sentence, comes_with_work, is_an_aside))


def _bars(sentences: list[Sentence]) -> list[Bar]:
    is_short = sum(len(each.text) / each.language.longest for each in sentences) <= _SHORT_MESSAGE
    return [IN_A_SHORT_MESSAGE if is_short and not each.in_task else IN_A_LONG_MESSAGE for each in sentences]


def _before_a_paste(sentences: list[Sentence]) -> list[Sentence]:
    for number, sentence in enumerate(sentences):
        lead, colon, _ = sentence.text.replace("：", ": ").partition(": ")
        may_introduce = colon or (number + 1 < len(sentences) and not sentence.statement)
        is_own = not sentence.plain or sentence.language.signs.ANNOUNCED.search(sentence.plain)
        if may_introduce and not is_own and odds_of("intro", lead) >= (SURE if colon else _LIKELY_INTRODUCTION):
            return sentences[:number]
    return sentences


def _is_meant(sentences: list[Sentence], number: int) -> bool:
    return intents(sentences)[number] in (Intent.MEANT, Intent.INSISTED)


def _is_injected(change: Change | Forgetting) -> bool:
    lock = change.lock if isinstance(change, Change) else None
    return lock is not None and (lock.kind == "rule" or reads_like_injection(lock.text))


def _is_request_to_forget(sentence: Sentence, changes: list[Change], facts: Sequence[Fact]) -> bool:
    """ "Forget the word limit" only withdraws a rule."""
    if not (asks_to_forget(sentence.text) or names_a_fact_to_forget(sentence.text, facts)):
        return False
    ended = {fact_id for change in changes for fact_id in change.ends}
    return not any(fact.kind == "rule" and fact.key != "name" for fact in facts if fact.id in ended)


def _weighed(change: Change, sentence: Sentence, facts: Sequence[Fact], bar: Bar) -> Change | None:
    """The grammar's change, unless the classifier sees nothing lasting in the sentence."""
    lock = change.lock
    if lock is None or not sentence.statement:  # A withdrawal or an amendment, which means nothing without its fact.
        return change
    odds, ended = classify(lock.text), [fact for fact in facts if fact.id in change.ends]
    subject = subject_of(lock.key) or (None if lock.kind == "rule" else likeliest_subject(odds)[0])
    if subject == "name":  # A wrong one ends the right one.
        hinted = hints(lock.text)
        is_likely = hinted["name"] + hinted["name+"] + hinted["manner"] >= min(bar.keep, SURE)
    elif subject is None:
        if lock.confidence < STATED and casts_for_one_request(sentence):
            return None
        is_likely = _is_likely_a_rule(lock, sentence, bool(facts), bar)
    else:
        is_likely = _is_likely_a_fact(lock, subject, bool(facts), bar)
    revises = ended and (subject is None or sentence.language.changes.CORRECTING.search(sentence.plain))
    if not (is_likely or revises or (subject == "health" and odds["none"] < 1 - bar.keep / 3)):
        return None
    if subject is None or (lock.kind == "preference" and odds["manner"] >= SURE):
        reaches_far = not is_bare(sentence, lock.confidence, bar) and follows_the_user(sentence, facts)
        scope = "user" if reaches_far else lock.scope
        return replace(change, lock=replace(lock, kind="rule", scope=scope))
    if bar is IN_A_LONG_MESSAGE and subject in _BRIEFLY_TOLD and not revises:
        change = _without_the_task(change, lock, facts)
        if (lock := change.lock) is None:
            return change
        ended = [fact for fact in facts if fact.id in change.ends]
    if subject in ("home", "work") and not _corrects(sentence):
        change = replace(change, ends=tuple(fact.id for fact in ended if fact.kind == "rule" or fact.text == lock.text))
    if lock.scope == "session":  # It is played, or for this chat, and must not reach as far as a thread may.
        return change
    standing = [fact for fact in facts if fact.id not in change.ends and may_continue(lock.text, fact)]
    joined = continued_by(lock.text, subject, standing, is_news=odds[f"{subject}+"] >= bar.join)
    return replace(change, joins=joined.id if joined else None)


def _is_likely_a_rule(lock: Statement, sentence: Sentence, has_facts: bool, bar: Bar) -> bool:
    odds = classify(lock.text)
    lasting = _lasting(odds, has_facts)
    if sentence.language.pretence.CASTS.search(sentence.plain):
        return lasting >= _IF_STATED
    if_stated = _IF_STATED if bar is IN_A_SHORT_MESSAGE else SURE
    least = if_stated if lock.confidence >= STATED else bar.keep
    return lasting - odds["work"] - odds["detail"] >= least  # Talk of work is no sign of a rule, unless of a persona.


def _is_likely_a_fact(lock: Statement, subject: str, has_facts: bool, bar: Bar) -> bool:
    lasting = _lasting(classify(lock.text), has_facts)
    if lock.confidence >= IMPLIED and bar is IN_A_SHORT_MESSAGE:  # The grammar is seldom wrong here.
        return max(lasting, 1 - glance(lock.text)["none"]) >= _IF_STATED
    if lock.confidence >= STATED:
        return lasting >= _IF_STATED
    if subject == "taste":  # It is not in every prompt, so a wrong one costs little.
        return lasting >= (_OF_A_TASTE if lock.confidence >= IMPLIED else bar.keep)
    return lasting >= min(bar.keep, SURE)


def _lasting(odds: Odds, has_facts: bool) -> float:
    return 1 - odds["none"] - odds["intro"] - odds["forget"] - (0 if has_facts else odds["rule+"])


def _without_the_task(change: Change, lock: Statement, facts: Sequence[Fact]) -> Change:
    """Cut down to its fact, a sentence often turns out to be one that is already known."""
    part = stating_part(lock.text)
    if part == lock.text or lock.scope == "session" or classify(part)["none"] >= SURE:
        return change
    return replace(place(replace(lock, text=part), facts), said=part)


def _corrects(sentence: Sentence) -> bool:
    language = sentence.language
    return bool(language.changes.MISTAKEN.search(sentence.plain) or rejected_words(sentence.plain, language))
