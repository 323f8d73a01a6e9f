"""What only the classifier sees in a sentence: a rule, a fact, or news of one. A guess never ends a fact."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..text.sentences import is_question
from .change import Change, Statement
from .classifier import (
    NEEDS,
    RULES,
    SUBJECTS,
    SURE,
    VERY_SURE,
    classify,
    glance,
    likeliest_subject,
    of_person,
    stating_part,
)
from .cues import IMPLIED, LIKELY, STATED
from .detect import Sentence
from .fact import Fact, Kind, Scope
from .following import followed, line_after, may_be_news
from .gist import gist
from .pretence import games
from .reach import casts_for_one_request, follows_the_user, is_said_to_last
from .remembering import asks_to_remember, mentions_remembering
from .revise import bare_clauses, place
from .threads import continued_by, echoed_by, restated_by, rewords
from .whose import FIRST_PERSON, is_clear_alone, may_continue, whose

_LIKELY_A_FACT, _SURELY_HOME, _CERTAIN = 0.7, 0.9, 0.97
_FAINT_DOUBT, _SURELY_ORDINARY, _SURELY_NOTHING = 0.15, 0.7, 0.9
_KINDS: dict[str, Kind] = {"taste": "preference", "diet": "preference"}
_KEYS = {"name": "name", "health": "health", "diet": "diet", "home": "home", "work": "job"}
_CARRIES_ON = re.compile(r"(?:but|so|because|since|well|u[hm])\b", re.IGNORECASE)  # an argument, most often
_BINDS = re.compile(r"\b(?:only|must)\b|只|必须|禁止|严禁|不[许准得]")
_NAMES_ONESELF = re.compile(
    rf"{FIRST_PERSON.pattern}|\b(?:this is|it['’]?s|here|just)\b|name|call|[姓名叫喊称]", re.IGNORECASE
)


class Bar(NamedTuple):
    """The least probabilities to keep what the grammar locks, to lock by the classifier alone, and to join a thread."""

    keep: float
    rule: float
    fact: float
    join: float
    doubt: float
    """The quick network vetoes a guessed fact if its odds of "none" are higher."""


# A sentence of a long message is most often a detail of its task.
IN_A_SHORT_MESSAGE = Bar(keep=0.4, rule=0.7, fact=0.55, join=0.3, doubt=0.45)
IN_A_LONG_MESSAGE = Bar(keep=0.8, rule=0.95, fact=0.85, join=0.85, doubt=0.35)


def guess(sentence: Sentence, facts: Sequence[Fact], was_just_said: Callable[[Fact], bool], bar: Bar) -> Change | None:
    text = sentence.text
    if not _may_last(text, bar):
        return None
    if not (
        _may_be_guessed(text) or _BINDS.search(text) or mentions_remembering(text) or (facts and may_be_news(text))
    ):
        return None
    odds, is_asked = classify(sentence.plain if '"_"' in sentence.plain else text), _is_a_request(text, bar)
    if bar is IN_A_SHORT_MESSAGE and not is_asked and (fact := followed(sentence, facts, was_just_said)):
        return line_after(fact, text)
    if odds["none"] + odds["intro"] > 1 - min(bar.join, SURE) and not is_asked:
        return None
    of_rule = sum(odds[label] for label in RULES)
    if (is_asked and of_rule >= SURE) or (_is_a_rule(sentence, of_rule, bar) and _directs(sentence)):
        reaches_far = (is_asked or not is_bare(sentence, LIKELY, bar)) and follows_the_user(sentence, facts)
        statement = Statement(text, "rule", "user" if reaches_far else "session", None, LIKELY)
        return replace(place(statement, facts), said=text)
    if games(facts) and not gist(text).vital:
        return None
    return _about_the_person(sentence, facts, bar, is_asked)


def tells_of_a_change(sentence: Sentence, bar: Bar) -> bool:
    language = sentence.language
    if language.changes.MAY_CHANGE.search(sentence.plain) and any(
        map(language.changes.RESET.match, bare_clauses(sentence))
    ):
        return True
    return bool(sentence.plain) and _may_last(sentence.text, bar) and may_be_news(sentence.text)


def is_bare(sentence: Sentence, confidence: float, bar: Bar) -> bool:
    """A mere "Answer in English" at the end of a long message may be meant for that message alone."""
    return bar is IN_A_LONG_MESSAGE and confidence < IMPLIED and not is_said_to_last(sentence)


def _may_last(text: str, bar: Bar) -> bool:
    if text.endswith((":", "：")) or text.startswith("【"):  # a heading, or a forwarded notice
        return False
    if bar is IN_A_SHORT_MESSAGE or (mentions_remembering(text) and _is_a_request(text, bar)):
        return True
    return bool(FIRST_PERSON.search(text)) and glance(text)["none"] + glance(text)["taste"] < SURE


def _is_a_request(text: str, bar: Bar) -> bool:
    """In a brief or an article, "Remember that…" is a manner of speaking."""
    most = _SURELY_NOTHING if FIRST_PERSON.search(text) else SURE
    return asks_to_remember(text) and (bar is IN_A_SHORT_MESSAGE or classify(text)["none"] < most)


def _may_be_guessed(text: str) -> bool:
    """The two networks seldom make the same mistake, so the quick one has a veto."""
    return glance(text)["none"] < _SURELY_ORDINARY


def _is_a_rule(sentence: Sentence, odds: float, bar: Bar) -> bool:
    """A rule is in every prompt, so both networks must see it. The less its wording shows, the surer they must be."""
    lasts, binds = is_said_to_last(sentence), _BINDS.search(sentence.plain)
    if lasts and binds and bar is IN_A_SHORT_MESSAGE:
        return odds >= SURE
    if _CARRIES_ON.match(sentence.text) and not lasts:
        doubt = _FAINT_DOUBT
    else:
        doubt = _SURELY_ORDINARY if lasts or binds else SURE
    return odds >= bar.rule and glance(sentence.text)["none"] < doubt


def _about_the_person(sentence: Sentence, facts: Sequence[Fact], bar: Bar, is_asked: bool) -> Change | None:
    if whose(sentence.text).is_a_thing and not is_asked:
        return None
    odds = classify(sentence.text)
    subject, of_subject = likeliest_subject(odds)
    is_news, is_sure = sum(odds[f"{each}+"] for each in SUBJECTS) >= bar.join, of_subject >= SURE
    if odds[f"{subject}+"] > odds[subject]:  # News with nothing to follow seldom makes sense alone.
        stands_alone = of_subject >= (1 + bar.fact) / 2 and subject != "taste"
    else:
        # A fact that comes with a direction shares its odds with the rules.
        lasting = of_person(odds) + (odds["rule"] if subject != "taste" else 0)
        # Without "I" or "my", only the classifier says that it is the user's own.
        least = bar.fact if FIRST_PERSON.search(sentence.text) else max(bar.fact, VERY_SURE)
        stands_alone = lasting >= least and of_subject >= least * 0.45
    stands_alone = stands_alone and glance(sentence.text)["none"] < bar.doubt
    if not (is_asked or stands_alone or is_news):
        return None
    text = sentence.text if is_asked else _words_to_lock(sentence, bar)
    of_fact = 1 - classify(text)["none"]
    is_a_fact = of_fact >= (VERY_SURE if is_question(text) else _LIKELY_A_FACT)
    stands_alone = stands_alone and is_a_fact and is_clear_alone(text, sentence.text)
    if subject == "name" and not is_asked:  # Any greeting has a name in it.
        if bar is not IN_A_SHORT_MESSAGE or not _NAMES_ONESELF.search(text):
            return None
        stands_alone, is_news = stands_alone and not sentence.statement and odds["name"] >= SURE, odds["name+"] >= SURE
    elif subject == "taste":  # "I love it" is none, and recall finds one that a long message drops in passing.
        is_plain = bar is IN_A_SHORT_MESSAGE and odds["taste"] >= VERY_SURE
        stands_alone = stands_alone and is_plain and len(gist(text).words) > 1
    facts = [fact for fact in facts if may_continue(text, fact)]
    joined = continued_by(text, subject, facts, is_news=is_news)
    if not (is_asked or stands_alone):
        return line_after(joined, text) if joined and is_news and not is_question(text) else None
    # A wrong home would be taken for the present one.
    is_certain = bar is IN_A_SHORT_MESSAGE or (
        of_fact >= _CERTAIN and (subject != "home" or of_subject >= _SURELY_HOME)
    )
    is_in_passing = not (is_asked or is_news) and bar is IN_A_LONG_MESSAGE
    known = None if is_asked or is_news else restated_by(text, subject, facts)
    if joined and is_in_passing:
        known = known or echoed_by(text, joined, facts)
        is_certain = is_certain and not rewords(text, joined, facts)  # The next such remark then takes its place.
    if known:
        return Change(None, mentions=(known.id,), said=text)
    scope: Scope = "session" if sentence.language.signs.THIS_CHAT.search(sentence.plain) else "user"
    kind = "fact" if is_asked else _KINDS.get(subject, "fact")
    confidence = STATED if is_asked else IMPLIED if is_certain else LIKELY
    is_own = subject in NEEDS or not whose(text).is_another  # A colleague's name is not the user's.
    statement = Statement(text, kind, scope, _KEYS.get(subject) if is_sure and is_own else None, confidence)
    placed = place(statement, facts)
    # Notes that the user asks for are often alike, and none may push another out of a thread.
    may_join = is_news or (is_sure and not (is_asked and subject == "detail"))
    joins = joined.id if joined and may_join and scope == "user" else None
    return Change(
        placed.lock and statement, (), placed.mentions, joins, is_doubtful=is_in_passing and not is_certain, said=text
    )


def _words_to_lock(sentence: Sentence, bar: Bar) -> str:
    """Of a question or a long message, only the part that states the fact. The rest is soon out of date."""
    is_whole = bar is IN_A_SHORT_MESSAGE and not is_question(sentence.text)
    return sentence.text if is_whole else stating_part(sentence.text)


def _directs(sentence: Sentence) -> bool:
    rules = sentence.language.rules
    is_one_off = (
        rules.TASK.match(sentence.plain) or rules.ONE_OFF.match(sentence.plain) or rules.POLITE.search(sentence.plain)
    )
    return not (is_one_off or casts_for_one_request(sentence) or is_question(sentence.text))
