"""Reading a request to forget: whether a sentence is one, and which of its clauses say what to forget."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..text.sentences import is_question
from .choose import is_vital
from .classifier import SURE, classify, odds_of, of_person
from .details import JUST_SAID, detail_of, details_in
from .fact import Fact
from .threads import subjects_of
from .topic import Topic, topic_of

_EVERYTHING = re.compile(
    r"\b(?:everything|all|anything|whatever|what you know)\b.*\b(?:me|i(?:'ve| have)? (?:\w+ )?(?:told|said|shared))\W*"
    r"(?:you|so far|please|\W)*$|\b(?:wipe|erase|clear|reset) (?:all )?(?:of )?your memor"
    r"|\ball (?:of )?my (?:\w+ )?(?:data|info)"
    r"|关于我的?(?:所有|一切|全部|事|信息|记忆)|我的(?:所有|一切|全部)|(?:所有|全部)(?:关于我的)?的?记忆|清[空除].{0,4}记忆"
    r"|(?:关于我|我(?:跟你|告诉你|说过))的?.{0,4}(?:都|全)",
    re.IGNORECASE,
)
# The verb must be addressed to the assistant: "I won't forget that" and "I can relax, forget my cares" ask for nothing.
_ADDRESSED = (
    r"(?:^|[,;:–—-] ?|\b(?:please|pls|plz|(?:can|could|would|will) (?:you|u)|(?:you|u) (?:to|can|should)|rather you"
    r"|prefer (?:that )?you|mind) )"
    r"(?:(?:ok|okay|actually|oh|oops|sorry|hm+|hey|wait|and|also|so|just|now|btw|um|yeah|kindly) )*"
)
_REQUEST = re.compile(
    rf"{_ADDRESSED}(?:(?:forget|delete|remove|erase|wipe|clear|scrub|purge|unlearn|drop|get rid of)(?![\w(])"
    r"|pretend (?:i|you)"
    r"|(?:do not|don['’]?t|didn['’]?t|not|stop|never) (?:remember|memori[sz]|stor|sav|keep|record|retain))"
    r"|忘(?:[掉记記]|(?=了))|[删刪]|清[除空掉了]|抹[掉去]|[去拿]掉|[当算]我没|(?:别|不要|不用|甭|停止)再?(?:记(?![错混])|保?[存留])",
    re.IGNORECASE,
)
# What comes before a verb that is narrated or feared. Chinese has no other mark of an order.
_NARRATED = re.compile(
    r"\b(?:i|we|they|he|she)(?:'ll| can| could| will| \w+ to) (?:just )?\w+(?: \w+)?$"
    r"|(?:^|[，,；; ])[^，,；; 你您把请帮]{0,4}[我他她]们?"
    r"(?:[刚已经都也就又总老是才先想要会不没能得全给]|差点|终于|准备|打算|.天)*(?:把[^，,；; 你您]*)?$"
    r"|(?:避免|以免|免得|防止|怕|容易|[别没]|(?<!能)不[要会能]|难以|无法|总是?|经常|老是|是不是|怎么|如何|已经?)[会再]?$",
    re.IGNORECASE,
)
_DONE = re.compile(r"[除掉]?了(?![吧呗嘛哈啊好行我它这那刚关]|\W|$)")
# A request that names nothing said or of the user's own may be about the task at hand.
_OF_THE_USER = re.compile(
    r"\b(?:memor|remember|said|told|mention|shared|(?:i|my|me|\w*thing|stuff)\b|forget)"
    r"|[我俺记記忘说讲提聊那这刚]|信息",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[,;，；](?! (?:my )?\w+(?:,| and ))| [-–—] |(?<=[一-鿿]) (?=[一-鿿])"
    r"| (?=(?:but|except|apart from|other than|because|cause|since|so|and (?:remember|keep)"
    r"|i (?:do not|don['’]?t))\b)|(?=但|除了|因为)",
    re.IGNORECASE,
)
_AND = re.compile(r",| and (?=my |the |where |\w+\W*$)|[、和]", re.IGNORECASE)
_SPARES = re.compile(r"\b(?:except|apart|other than)\b|除了", re.IGNORECASE)
_EXCEPTION = re.compile(rf"{_SPARES.pattern}|\b(?:but|only|just)\b|但|只", re.IGNORECASE)
# A clause with one of these says what "it" is. Any other gives a reason, whose words must not end a fact.
_NAMING = re.compile(
    r"\b(?:about|regarding|concerning|i mean|(?:told|given?|gave|sent|tell|telling) (?:you|u)|mention\w*"
    r"|shared my|is private)\b"
    r"|关于|有关|就是|告诉你|给你|你记的|[跟给和]你[说讲提]|[说提]过|隐私",
    re.IGNORECASE,
)
_OF_ONESELF = re.compile(r"\W*(?:i\b|我)", re.IGNORECASE)
_POINTS_BACK = re.compile(r"\b(?:that|this)\W*$|(?<!的)[这那][个些]\W*$", re.IGNORECASE)
# A complaint that something was forgotten reads much like a request.
_WONDERS = re.compile(
    r"^\W*(?:why|how|(?:do|did|have|are) (?:you|u))\b(?! mind)|^[^能可请，]*[^好行]吗\W*$|你(?:怎么|咋|为什么|为啥)",
    re.IGNORECASE,
)
_REMINDS = re.compile(
    r"(?:n['’]?t|not|never) (?:\w+ )?forget|(?:别|不要|(?<!能)不[能许准可]以?).{0,8}忘", re.IGNORECASE
)
_FORGET = re.compile("forget|忘|记", re.IGNORECASE)
_CODE = re.compile(r"\d{4}|[a-z]\d\d", re.IGNORECASE)
_CALL = re.compile(r"\w\(", re.ASCII)
_SOME_SIGN, _CERTAIN = 0.2, 0.85


@dataclass(frozen=True, slots=True)
class Forgetting:
    """A request to forget some topics, or everything, or what was just said."""

    said: str
    topics: tuple[Topic, ...] = ()
    everything: bool = False
    points_back: bool = False
    beside: tuple[str, ...] = ()
    """The earlier sentences of its message that state something."""


def asks_to_forget(sentence: str) -> bool:
    """Unless the classifier is certain, there must be an order too. A verb that is only narrated is never one."""
    if _REMINDS.search(sentence):
        return False
    if (odds := odds_of("forget", sentence)) < SURE or _WONDERS.search(sentence):
        return False
    if _REQUEST.search(sentence):
        return _gives_an_order(sentence) and (odds >= _CERTAIN or bool(_OF_THE_USER.search(sentence)))
    return odds >= _CERTAIN and not _CALL.search(sentence)


def names_a_fact_to_forget(sentence: str, facts: Sequence[Fact]) -> bool:
    """Alone, "wipe the door code" could be about a task. It is not, if it names nothing but a fact about the user."""
    if not _gives_an_order(sentence) or _WONDERS.search(sentence) or _REMINDS.search(sentence):
        return False
    for clause in filter(_gives_an_order, _CLAUSE_END.split(sentence)):
        topic = topic_of(clause)
        if topic and topic.detail and _FORGET.search(clause) and odds_of("forget", clause) >= _SOME_SIGN:
            return True
        # One word is too little to tell: "delete the code".
        if topic is None or topic.is_one_word:
            continue
        for fact in topic.facts_among(facts):
            # "Remove the peanut butter" is about a dish, and "clear the page cache" about work.
            is_private = _CODE.search(fact.text) and "work" not in subjects_of(fact)
            is_meant = topic.subjects if is_vital(fact) else is_private or _FORGET.search(clause)
            if is_meant and fact.kind != "rule" and topic.share_in(fact.text) == 1:
                return True
    return False


def forgetting(sentence: str, earlier: Sequence[str] = ()) -> Forgetting:
    """`earlier` are the sentences before it in its message."""
    clauses = [clause.strip() for clause in _CLAUSE_END.split(sentence) if clause.strip()]
    asking = [clause for clause in clauses if _gives_an_order(clause)]
    asking = asking or [max(clauses, key=lambda clause: classify(clause)["forget"])]
    if any(map(_SPARES.match, asking)):  # 除了过敏其他都忘掉 names only what is to be kept.
        return Forgetting(sentence)
    beside = tuple(each for each in earlier if topic_of(each) and not (is_question(each) or _POINTS_BACK.search(each)))
    reach = details_in(", ".join(each.rstrip(".。") for each in (*beside[-1:], sentence)))
    if reach.get(JUST_SAID, 0) >= _CERTAIN and not any(map(_NAMING.search, [*beside[-1:], *clauses])):
        return Forgetting(sentence, points_back=True, beside=beside)
    others = [each for each in [*beside[-1:], *clauses] if each not in asking and not _POINTS_BACK.search(each)]
    topics = _topics(asking)
    if not any(topic.detail for topic in topics):
        topics += _topics(each for each in others if _names_a_detail(each, reach))
    before = clauses[: clauses.index(asking[0])]
    topics = topics or _topics(filter(_NAMING.search, others)) or _topics(filter(states_something, before))
    if any(map(_EVERYTHING.search, asking)) and not any(topic.words for topic in topics):
        # Better to forget nothing than what was to be kept.
        return Forgetting(sentence, everything=not any(map(_EXCEPTION.search, others)))
    return Forgetting(sentence, topics, points_back=not topics, beside=beside)


def _gives_an_order(text: str) -> bool:
    return any(
        not _NARRATED.search(text, 0, verb.start()) and not _DONE.match(text, verb.end())
        for verb in _REQUEST.finditer(text)
    )


def _names_a_detail(clause: str, reach: Mapping[str, float]) -> bool:
    """The request as a whole must be about it, which it is not in "Delete that, others use this laptop"."""
    odds = reach.get(detail_of(clause) or "", 0)
    return odds >= max(SURE, reach.get(JUST_SAID, 0)) and not _EXCEPTION.search(clause)


def states_something(clause: str) -> bool:
    topic = topic_of(clause)
    return bool(topic and not topic.is_one_word and _OF_ONESELF.match(clause)) or of_person(classify(clause)) >= SURE


def _topics(clauses: Iterable[str]) -> tuple[Topic, ...]:
    return tuple(topic for clause in clauses for phrase in _AND.split(clause) if (topic := topic_of(phrase)))
