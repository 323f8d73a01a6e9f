"""Which facts share a subject. Whether one replaces another is left to the model that reads them in order."""

import re
from collections.abc import Iterable, Sequence

from ..base.text_caches import text_cache
from ..text.static import sentence_vector
from .classifier import SUBJECTS, SURE, classify, glance, hints
from .cues import LIKELY
from .fact import Fact
from .gist import gist, singles
from .keys import single_valued

# A person has one of each of these at a time, so all that they say of it is one story.
_ONE_AT_A_TIME = frozenset({"name", "home", "work"})
_SUBJECT_OF_KEY = {"job": "work", "role": "work", "age": "detail", "own name": "name"}
_LIKELY_SUBJECT = 0.3
_OF_THE_BODY = frozenset({"diet", "health"})
_SURE_NEWS = 0.6
_FEW = 0.3
_NEAR = 0.45
_OTHER_WORDS = 0.6
_SAME_DETAIL = 0.85
_SHARED_WORD = 0.3


def threads_of(facts: Iterable[Fact]) -> list[tuple[Fact, ...]]:
    threads: dict[str, list[Fact]] = {}
    for fact in facts:
        threads.setdefault(fact.thread, []).append(fact)
    return list(map(tuple, threads.values()))


def subject_of(key: str | None) -> str | None:
    key = single_valued(key) or key or ""
    return key if key in SUBJECTS else _SUBJECT_OF_KEY.get(key)


def subjects_of(fact: Fact) -> set[str]:
    """One sentence may have several, as "I'm a nurse in Leeds" does."""
    odds = glance(fact.text)
    found = {subject for subject in SUBJECTS if odds[subject] + odds[f"{subject}+"] >= _LIKELY_SUBJECT}
    if subject := subject_of(fact.key):
        return found | {subject}
    return {"rule"} if fact.kind == "rule" else found or {"taste" if fact.kind == "preference" else "detail"}


def is_about_health(fact: Fact) -> bool:
    return fact.key == "health" or gist(fact.text).vital


def continued_by(sentence: str, subject: str, facts: Sequence[Fact], *, is_news: bool) -> Fact | None:
    """The fact whose thread a sentence on this subject continues. `is_news` says that it tells of a change."""
    if not is_news and subject not in _ONE_AT_A_TIME and subject != "detail":
        return None
    facts = [fact for fact in facts if fact.origin != "application"]
    alike = [fact for fact in facts if subject in subjects_of(fact)]
    if alike and subject in _ONE_AT_A_TIME:
        return alike[-1]
    if not is_news:  # A weight or a salary is often given again with no sign that it has changed.
        return nearest(sentence, alike, _SAME_DETAIL)
    # The subjects of the person overlap: "I can eat nuts again" is about diet, and its fact about health.
    near = alike if subject == "rule" else [fact for fact in facts if fact.kind != "rule"]
    best = max(reversed(near), key=lambda fact: closeness(sentence, fact) + 0.15 * (fact in alike), default=None)
    if best and closeness(sentence, best) + 0.15 * (best in alike) >= _NEAR:
        return best
    is_sure = (classify if subject == "rule" else hints)(sentence)[f"{subject}+"] >= _SURE_NEWS
    return alike[-1] if len(threads_of(alike)) == 1 and (subject in _OF_THE_BODY or is_sure) else None


def nearest(sentence: str, facts: Sequence[Fact], least: float) -> Fact | None:
    best = max(reversed(facts), key=lambda fact: closeness(sentence, fact), default=None)
    return best if best and closeness(sentence, best) >= least else None


def restated_by(sentence: str, subject: str, facts: Sequence[Fact]) -> Fact | None:
    """The last line of a thread, if it already holds all that the sentence says of the person."""
    words = singles(gist(sentence).words)
    for *_, last in threads_of(facts) if words else ():
        old = gist(last.text)
        if words <= singles(old.words) and old.negative == gist(sentence).negative and subject in subjects_of(last):
            return last
    return None


def echoed_by(clause: str, fact: Fact, facts: Sequence[Fact]) -> Fact | None:
    """The line of a fact's thread that a passing remark only brings up again, unless news has come after it."""
    words, figures = singles(gist(clause).words), _figures(clause)
    for line in reversed([each for each in facts if each.thread == fact.thread]):
        if _tells_news(line.text):
            break
        has_its_words = len(words.difference(gist(line.text).words)) < _FEW * len(words)
        # Of a detail such as a height, the figure is what counts.
        is_alike = has_its_words or (figures and closeness(clause, line) >= _SAME_DETAIL)
        if is_alike and not gist(clause).negative and figures <= _figures(line.text):
            return line
    return None


def rewords(clause: str, fact: Fact, facts: Sequence[Fact]) -> bool:
    """Whether a passing remark seems to give a job or home in other words. It may be news, so it is not dropped."""
    lines = [each for each in facts if each.thread == fact.thread]
    return subject_of(fact.key) in _ONE_AT_A_TIME and bool(nearest(clause, lines, _OTHER_WORDS))


def _figures(text: str) -> set[str]:
    return set(re.findall(r"\d+(?:\.\d+)?", text))


def is_an_aside(fact: Fact) -> bool:
    """A guess at a name, home or job that was only mentioned in passing. Any later line says it better."""
    is_a_guess = fact.origin == "user" and fact.kind != "rule" and fact.confidence <= LIKELY
    return is_a_guess and subject_of(fact.key) in _ONE_AT_A_TIME and not _tells_news(fact.text)


def states_a_subject(text: str) -> bool:
    """Whether the sentence tells how things are by itself, and not how they have changed."""
    return not _tells_news(text) and classify(text)["none"] < SURE


def _tells_news(text: str) -> bool:
    odds = classify(text)
    return odds["fix"] + sum(odds[f"{subject}+"] for subject in SUBJECTS) >= _LIKELY_SUBJECT


def closeness(sentence: str, fact: Fact) -> float:
    """The cosine of the two, and more if they share a content word."""
    shared = any(len(word) > 1 for word in set(gist(sentence).words).intersection(gist(fact.text).words))
    return float(_vector(sentence) @ _vector(fact.text[:400])) + _SHARED_WORD * shared


_vector = text_cache(8192)(sentence_vector)
