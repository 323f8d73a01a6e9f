"""Whom a sentence is about. An aunt's home town is no news of where the user lives, however alike the two read."""

import re
from typing import NamedTuple

from ..base.text_caches import text_cache
from ..text.wording import HAN
from .classifier import glance, likeliest_subject
from .fact import Fact

FIRST_PERSON = re.compile(r"\b(?:i|im|ive|my|me|mine|our|we|us)\b|[我俺咱]|本人", re.IGNORECASE)

# Each line names one relation in its several words.
_RELATIONS = """
    mother mom mum mama 妈 母亲
    father dad papa 爸 父亲
    parents folks 父母 爸妈
    wife husband partner spouse girlfriend boyfriend fiance gf bf 老婆 老公 妻子 丈夫 太太 媳妇 爱人 对象 女友 男友
    son daughter kid kids child children baby 儿子 女儿 孩子 娃 宝宝
    brother bro 哥 弟
    sister sis 姐 妹
    cousin 表哥 表姐 表弟 表妹 堂哥 堂姐 堂弟 堂妹
    uncle 叔 舅 伯父 大伯 姑父 姨父
    aunt auntie 婶 姨 姑 舅妈 姑妈 姨妈
    grandma grandmother granny 奶奶 外婆 姥姥
    grandpa grandfather 爷爷 外公 姥爷
    niece nephew 侄 外甥
    friend mate 朋友 闺蜜 同学
    boss manager 上司 领导 老板
    colleague coworker 同事
    assistant intern 下属 手下
    client customer 客户
    neighbour neighbor roommate flatmate landlord 邻居 室友 房东
"""
_RELATION_OF = {word: words[0] for words in map(str.split, _RELATIONS.strip().splitlines()) for word in words}
_ENGLISH, _CHINESE = (
    "|".join(sorted((word for word in _RELATION_OF if word.isascii() == is_english), key=len, reverse=True))
    for is_english in (True, False)
)
_RELATED = re.compile(
    rf"\b(?:my|our) (?:\w+ )??({_ENGLISH})(?:'?s)?\b"
    rf"|(?:我们?家?的?(?:那[个位])?[大小二三老亲男女前]?|^|(?<=[，：]))({_CHINESE})"
)
_NAMED = re.compile(rf"\b({_ENGLISH})s?\b|({_CHINESE})")
# Chinese leaves out "I", so a sentence without it is about the user unless it has a subject of its own.
_OWN_SUBJECT = re.compile(r"^([^，。]{2,16}?)的[^，。]{1,6}是")
_OF_NOW = re.compile("现在|目前|以前|之前|原来|[新旧老]|常用|平时|[住用开吃做说给]")
# The subject of "They call me Sam" does not matter.
_LEANS_BACK = re.compile(
    r"(?:(?:and|but|so|well|yeah),? )?(?:he|she|they|that|these|those)\b(?!.*\bme\b)|[他她它](?!.*[^是]我)",
    re.IGNORECASE,
)
_SPEAKS_AS = re.compile(rf"\b(?:as an?|being)\b|{HAN.pattern}", re.IGNORECASE)  # Chinese needs no word for it.
_READ = 400


class Whose(NamedTuple):
    mentioned: frozenset[str]
    """The relations that it names, or else the thing that it describes."""
    has_speaker: bool
    is_a_thing: bool

    @property
    def is_another(self) -> bool:
        return bool(self.mentioned) and not self.has_speaker


@text_cache(8192)
def whose(sentence: str) -> Whose:
    text = sentence[:_READ].lower().replace("’", "'")
    mentioned = frozenset(_RELATION_OF[english or chinese] for english, chinese in _RELATED.findall(text))
    has_speaker = bool(FIRST_PERSON.search(_RELATED.sub(" ", text)))
    thing = None if mentioned or has_speaker else _OWN_SUBJECT.match(text)
    if thing and not _OF_NOW.fullmatch(thing[1][-2:]) and not _OF_NOW.fullmatch(thing[1][-1]):
        return Whose(frozenset([thing[1]]), False, True)
    return Whose(mentioned, has_speaker, False)


def is_clear_alone(part: str, sentence: str) -> bool:
    """Whether a reader can tell whom this part of the sentence is about, without the words before it."""
    has_lost_the_speaker = part != sentence and not (FIRST_PERSON.search(part) or _SPEAKS_AS.search(part))
    return not (has_lost_the_speaker or _LEANS_BACK.match(part))


def relations_named(sentence: str) -> set[str]:
    """Whoever they are related to."""
    return {_RELATION_OF[english or chinese] for english, chinese in _NAMED.findall(sentence[:_READ].lower())}


def may_continue(sentence: str, fact: Fact) -> bool:
    """Whether the two can be about the same person or thing."""
    new, old = whose(sentence), whose(fact.text)
    if fact.kind == "rule" and fact.key != "name":  # A boss may change a rule about customers.
        return True
    if new.mentioned & old.mentioned or not (new.is_another or old.is_another):
        return True
    if not (new.mentioned or new.has_speaker):  # "She moved" or "No, 35" takes its subject from what it follows.
        return True
    if new.is_another == old.is_another or new.is_a_thing or old.is_a_thing:
        return False
    # "I'm single again" bears on "My girlfriend is Ana".
    return likeliest_subject(glance(fact.text if new.is_another else sentence))[0] == "family"
