"""Which fact a short message follows up, though it may state nothing by itself: "Oops, Leeds", "We split up"."""

from collections.abc import Callable, Sequence

from ..text.sentences import is_question
from .change import Change, Statement
from .classifier import NEWS, SUBJECTS, SURE, VERY_SURE, Odds, classify, glance, hints, likeliest_subject
from .cues import IMPLIED
from .detect import Sentence
from .fact import Fact
from .gist import gist
from .threads import continued_by, nearest, subjects_of
from .whose import FIRST_PERSON, may_continue

_FAINT, _SOME_SIGN, _LIKELY = 0.05, 0.07, 0.25
_NEAR_AND_RECENT, _NEAR = 0.25, 0.65
_TERSE = 1 / 8  # of the longest sentence that is locked


def may_be_news(text: str) -> bool:
    return _of_news(glance(text)) >= _SOME_SIGN


def is_surely_news(text: str) -> bool:
    return may_be_news(text) and _of_news(classify(text)) >= SURE


def followed(sentence: Sentence, facts: Sequence[Fact], was_just_said: Callable[[Fact], bool]) -> Fact | None:
    """The nearer the sentence and the fact are, in time or in meaning, the fainter the news may be."""
    text, odds = sentence.text, classify(sentence.text)
    is_a_rule = sentence.statement and sentence.statement.kind == "rule"
    if likeliest_subject(odds)[1] >= VERY_SURE and not is_a_rule:  # It is locked, and its subject finds the thread.
        return None
    is_terse = len(text) <= _TERSE * sentence.language.longest and not is_question(text)
    of_news, hinted = _of_news(odds), [] if is_question(text) else _hinted_subjects(text)
    is_news = of_news >= (_FAINT if is_terse else _LIKELY)
    if not (is_news or hinted):
        return None
    is_a_slip = odds["fix"] >= SURE  # The "I" of "I mean" tells nothing of whom it is about.
    facts = [fact for fact in facts if fact.origin != "application" and (is_a_slip or may_continue(text, fact))]
    recent = [fact for fact in facts if is_news and was_just_said(fact)]
    if near := nearest(text, recent, _NEAR_AND_RECENT) or nearest(text, facts if of_news >= 2 * _FAINT else (), _NEAR):
        return near
    for subject in ["rule"] if odds["rule+"] >= SURE else hinted:
        if fact := continued_by(text, subject, facts, is_news=True):
            return fact
    if not recent:
        return None
    of_last = odds["fix"] + sum(odds[f"{each}+"] for each in subjects_of(recent[-1]))
    return recent[-1] if of_last >= _LIKELY or (of_news >= SURE and not FIRST_PERSON.search(text)) else None


def line_after(fact: Fact, text: str) -> Change | None:
    if gist(text).spelling == gist(fact.text).spelling:
        return Change(None, mentions=(fact.id,), said=text)
    line = Statement(text, fact.kind, fact.scope, fact.key, min(fact.confidence, IMPLIED))
    return Change(line, joins=fact.id, is_doubtful=classify(text)["none"] > 1 - VERY_SURE, said=text)


def _of_news(odds: Odds) -> float:
    return sum(odds[label] for label in NEWS)


def _hinted_subjects(text: str) -> list[str]:
    """A stale core fact costs more than a needless line after it, so one network's word is enough for these."""
    odds = hints(text)
    # "I retired" is surely news, though it is open whether of work or of age.
    least = _LIKELY if _of_news(classify(text)) >= VERY_SURE else SURE
    changed = [subject for subject in SUBJECTS if subject != "taste" and odds[f"{subject}+"] >= least]
    changed.sort(key=lambda subject: odds[f"{subject}+"], reverse=True)
    return changed + [subject for subject in ("home", "work") if odds[subject] >= VERY_SURE]
