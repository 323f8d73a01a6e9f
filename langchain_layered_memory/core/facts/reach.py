"""How far a rule reaches: to all of the user's chats, to its own chat, or to one task in it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from .change import Statement
from .classifier import NEEDS, SURE, classify
from .detect import Sentence
from .fact import Fact
from .gist import PERSONA, gist
from .keys import TASK
from .pretence import games
from .revise import bare_clauses
from .whose import FIRST_PERSON

_ALWAYS = re.compile(
    r"\b(?:(?<!\bas )(?<!can )(?<!could )always|never|every time|whenever|^when i)\b|一律|每次|永远|凡是"
)
_ALL_CHATS = re.compile(
    r"\b(?:all|every|any|future)\b.{0,16}\b(?:chats?|conversations?|sessions?)\b|(?:所有|任何|每[个次]).{0,3}(?:对话|聊天|会话)",
    re.IGNORECASE,
)


def follows_the_user(sentence: Sentence, facts: Sequence[Fact]) -> bool:
    """It does if it is about manner or their needs, or is said to last. A persona does not."""
    if _ALL_CHATS.search(sentence.text):
        return True
    language, plain, odds, about = sentence.language, sentence.plain, classify(sentence.text), gist(sentence.text)
    is_for_now = language.clauses.PASSING.search(plain) and not language.signs.ONWARD.search(plain)
    if about.subject == PERSONA or language.signs.THIS_CHAT.search(plain) or is_for_now or sentence.in_task:
        return False
    is_manner = odds["manner"] >= SURE or (about.subject and not about.applies_to and odds["role"] < SURE)
    is_standing = is_said_to_last(sentence) and odds["manner"] + odds["rule"] + odds["rule+"] >= SURE
    return bool(is_manner or is_standing or _states_a_need(sentence.text)) and not games(facts)


def marked_if_for_a_task(rule: Statement, sentence: Sentence, comes_with_work: bool, is_an_aside: bool) -> Statement:
    """A hold on the work at hand is for that work. So is a persona that is given together with it."""
    if rule.scope == "user" or is_said_to_last(sentence):
        return rule
    about = gist(rule.text)
    is_a_part = about.subject == PERSONA or about.begins_game
    is_an_aside = is_an_aside and not about.subject  # A setting, such as the language, outlasts the task.
    is_for_a_task = comes_with_work if is_a_part else is_an_aside or classify(rule.text)["role"] >= SURE
    return replace(rule, key=TASK) if is_for_a_task else rule


def asks_for_work(sentence: Sentence) -> bool:
    rules = sentence.language.rules
    return any(rules.TASK.match(clause) or rules.ONE_OFF.match(clause) for clause in bare_clauses(sentence))


def casts_for_one_request(sentence: Sentence) -> bool:
    """As in "Act as an editor and fix this"."""
    return bool(sentence.language.pretence.CASTS.search(sentence.plain)) and asks_for_work(sentence)


def is_said_to_last(sentence: Sentence) -> bool:
    return bool(sentence.language.signs.ONWARD.search(sentence.plain) or _ALWAYS.search(sentence.plain))


def _states_a_need(text: str) -> bool:
    clauses = re.split("[,;，；]", text)
    own = filter(FIRST_PERSON.search, clauses) if len(clauses) > 1 else ()
    return any(sum(classify(clause)[need] for need in NEEDS) >= SURE for clause in own)
