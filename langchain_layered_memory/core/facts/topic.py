"""What a request to forget names, and which facts and sentences that is."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from heapq import nlargest

from ..text.static import sentence_vector, word_vector, words_in
from ..text.terms import spaced_and_unspaced, terms, words_and_characters
from .choose import is_vital
from .classifier import SURE, classify, likeliest_subject
from .details import detail_of, details_in
from .fact import Fact
from .threads import subject_of, subjects_of, threads_of
from .whose import relations_named, whose

# The words of the request itself, and those that only pad it.
_ASKING_WORDS = """
    forget forgt remove delete erase wipe clear reset drop scrub purge scratch strike ignore disregard unlearn remember
    unremember memorise memorize discard scrap dump lose leave let go stay record log note file profile history retain
    hold mind memory please pls plz kindly want need like rather prefer preference store keep say tell mention share
    give hear learn ask regret earlier previous previously last ever never anymore anywhere longer thing stuff info
    information detail data part bit fact message everything anything whatever whole related know actually ok okay hey
    sorry off out pretend private stop bring up regarding abt one u ur dont wait oh thanks thx future chat conversation
    shouldnt didnt id ive youve im thats take get rid overshared mistake personal oops lol much now um ugh yeah btw
    ought mean current title myself
"""
_ASKING = frozenset(terms(_ASKING_WORDS))
_SAVE = re.compile("sav(?:e|ed|ing)", re.IGNORECASE)  # Its stem is also that of "savings".
_ASKING_IN_CHINESE = re.compile(
    "(?:[删清移撤解]除|保[存留]|记[忆录住]|清空|关于|有关|相关|刚才|[之以][前后]|前面|现在|告诉|知道|信息|内容|东西|[情状]况|事[情儿]|资料"
    "|偏好|所有|全部|一切|任何|统统|彻底|干净|赶紧|直接|麻烦|能否|可以|方便|属于|希望|后悔|个人|本人|隐私|私[人事]|方面|谢谢|什么|脑子"
    "|不好意思|抱歉|多少"
    "|[忘删清抹撤拿记存留掉去说提讲听发过得着下来进不别勿没要用再该能想被当刚这那句个件条段些话事一里中上面边儿哪啥干做还太多"
    "请帮把给吧啊哈吗嗯哎你您我的对在先跟从就是了全都让])+"
)
# What comes before these is the request, however it is worded.
_LEAD = re.compile(r"^(?:(?!\b(?:the|from|in)\b).)*?\b(?:about|my) |^.*?(?:把|关于)", re.IGNORECASE)
_GLUING = re.compile("关于|[我你把的]")  # These would be read as one word with their neighbours.
_SUBJECT_WORDS = {
    "home": "live address home location city based hometown town 住 住在 地址 住址 城市",
    "work": "work job employer company career occupation profession school university 学校 工作 公司 职业 单位 上班",
    "name": "name nickname 名字 姓名 称呼",
    "health": "health medical 健康 病史 身体",
    "allergy": "allergy allergic 过敏",
    "medicine": "medication meds pills 药 吃药 用药",
    "illness": "illness condition diagnosis 病 病情 生病",
    "diet": "diet dietary 饮食 忌口",
    "family": "family 家人 家庭",
}
_SUBJECT_OF = {
    terms(word)[0] if word.isascii() else word: subject
    for subject, words in _SUBJECT_WORDS.items()
    for word in words.split()
}
_ALLERGY = re.compile("allerg|intoleran|过敏", re.IGNORECASE)
_MEDICINE = re.compile(r"\b(?:tak(?:e|ing)|on|pills?|meds|\d*mg)\b|[药吃服]", re.IGNORECASE)
# A person may have several of these, so a request for one is not a request for all.
_SEVERAL = frozenset({"password", "id", "bank", "pet", "hobby", "language", "device", "diet", "medicine", "illness"})
_SUBJECT_OF_DETAIL = {"name": "name", "home": "home", "job": "work"}
_IF_JUST_SAID, _OF_A_FACT, _OF_A_REMARK = 0.1, 0.4, 0.9  # the least odds of the topic's kind
_MOST_REMARKS = 3
_NEAR, _FAINTLY_NEAR = 0.3, 0.15
_SAYS_LITTLE = 0.2
_ROOT = 5  # letters, by which "allergy" is "allergic" and "weight" is "weigh"


@dataclass(frozen=True, slots=True)
class Topic:
    """One thing to forget. "My son's nut allergy" has a relative, a particular word and a subject."""

    words: tuple[str, ...]
    relations: frozenset[str]
    detail: str | None

    @property
    def subjects(self) -> set[str]:
        return {_SUBJECT_OF[term] for term in map(_term, self.words) if term in _SUBJECT_OF}

    @property
    def _particulars(self) -> list[str]:
        return [word for word in self.words if _term(word) not in _SUBJECT_OF and not _relations_in(word)]

    @property
    def is_one_word(self) -> bool:
        """In Chinese, a word of three characters is mostly a compound."""
        return sum(1 if word.isascii() else len(word) / 2 for word in self.words) <= 1

    def share_in(self, sentence: str) -> float:
        """How much of the topic the sentence holds. Half is too little: a gate code is not a locker code."""
        wanted = self._particulars or self.words
        share = sum(_holds(sentence, word) for word in wanted) / max(1, len(wanted))
        return share if share > 0.5 and self._is_about_them(sentence) else 0.0

    def facts_among(self, facts: Sequence[Fact]) -> list[Fact]:
        """Those that it names in their own words or by their subject."""
        if self.subjects and not self._particulars:
            # What tells of a relative's name has the subject "family".
            wanted = self.subjects | {"family"} if self.relations and "name" in self.subjects else self.subjects
            if "home" in wanted:  # 家庭住址 is an address, and not the family.
                wanted -= {"family"}
            return [fact for fact in facts if wanted & _subjects_of(fact) and self._is_about_them(fact.text)]
        shares = [self.share_in(fact.text) for fact in facts]
        if self.relations and not (self._particulars or any(shares)):  # "My children" names "I have two kids".
            return [fact for fact in facts if self.relations & relations_named(fact.text) and not is_vital(fact)]
        return [fact for fact, share in zip(facts, shares, strict=True) if share and share == max(shares)]

    @property
    def is_one_of_several(self) -> bool:
        return self.detail is None or self.detail in _SEVERAL

    def in_other_words(self, facts: Sequence[Fact], just_said: Sequence[str], remarks: Iterable[str]) -> list[str]:
        """The sentences that say it without its words, as "I earn 47k" says "my income".

        `remarks` are the user's recent sentences. One allergy is too near to another to be guessed at.
        """
        if self.detail in (None, "hobby"):
            return self._nearest(facts, just_said)
        if self.detail == "allergy":
            return []
        likely = [each for each in just_said if self._odds_in(each) >= _IF_JUST_SAID]
        likely = [each for each in likely if detail_of(each) in (None, self.detail) or self._odds_in(each) >= SURE]
        stated = [fact.text for fact in facts if self._is_kind_of(fact, any(fact.text in each for each in likely))]
        likely += nlargest(
            _MOST_REMARKS, (text for text in remarks if self._odds_in(text) >= _OF_A_REMARK), self._odds_in
        )
        found = [*stated, *(text for text in likely if not any(fact.text in text for fact in facts))]
        found = [text for text in found if self._is_about_them(text)]
        if not self.is_one_of_several:
            return found or self._nearest(facts, just_said)
        least = _FAINTLY_NEAR if self.detail in ("illness", "diet") and not self.subjects else -1
        near = {text: nearness for text in found if (nearness := self._nearness(text)) and nearness >= least}
        return nlargest(1, near, near.__getitem__) or self._nearest(facts, just_said)

    def _is_kind_of(self, fact: Fact, was_just_said: bool) -> bool:
        is_keyed = self.detail in _SUBJECT_OF_DETAIL and subject_of(fact.key) == _SUBJECT_OF_DETAIL[self.detail]
        is_spared = _ALLERGY.search(fact.text) or (fact.kind == "rule" and fact.key != "name")
        return not is_spared and (is_keyed or was_just_said or self._odds_in(fact.text) >= _OF_A_FACT)

    def _odds_in(self, sentence: str) -> float:
        return details_in(sentence).get(self.detail or "", 0)

    def _nearest(self, facts: Sequence[Fact], just_said: Sequence[str]) -> list[str]:
        """By word vectors alone, which are too rough for a vital fact or for one that is surely of another kind."""
        phrase = "my " + " ".join(self.words) if "".join(self.words).isascii() else "我的" + "".join(self.words)
        subject, odds = likeliest_subject(classify(phrase))
        bars = dict.fromkeys(just_said, _FAINTLY_NEAR)
        for fact in facts:
            fits = odds < SURE or subject in subjects_of(fact)
            bars = {text: bar for text, bar in bars.items() if fact.text not in text}
            if self._particulars and fact.kind != "rule" and not is_vital(fact) and (fits or not fact.key):
                is_clear = fits and (odds >= SURE or any(fact.text in each for each in just_said))
                bars[fact.text] = _FAINTLY_NEAR if is_clear else _NEAR
        bars = {text: bar for text, bar in bars.items() if not self._is_of_another_kind(text)}
        near = {text: nearness for text, bar in bars.items() if (nearness := self._nearness(text)) >= bar}
        return nlargest(1, near, near.__getitem__)

    def _is_of_another_kind(self, sentence: str) -> bool:
        shares_a_word = any(_holds(sentence, word) for word in self._particulars)
        return bool(self.detail) and not shares_a_word and detail_of(sentence) not in (None, self.detail)

    def _nearness(self, sentence: str) -> float:
        """Shared words are left out, since it is the others that tell two codes apart."""
        if not self._is_about_them(sentence):
            return 0.0
        own = [word for word in self.words if not _holds(sentence, word) and not _relations_in(word)]
        shares_a_word = any(_holds(sentence, word) for word in self._particulars)
        shared = " ".join(word for word in self.words if word not in own)
        if shares_a_word and all(0 < word_vector(word)[1] < _SAYS_LITTLE for word in own):  # "my passport number"
            return 1.0
        other = [word for word in words_in(sentence[:400]) if not _holds(shared, word)]
        nearness = float(sentence_vector(" ".join(own)) @ sentence_vector(" ".join(other)))
        return 0.0 if shares_a_word and nearness < _NEAR else nearness

    def _is_about_them(self, sentence: str) -> bool:
        """The name of the user's son is not the user's name, and his allergy is not his sister's."""
        if not self.relations:
            if not all(_holds(sentence, word) for word in self.words if word.endswith("'s")):  # "my dog's pills"
                return False
            return bool(self._particulars) or not whose(sentence).is_another or whose(sentence).is_a_thing
        if _ALLERGY.search(sentence):
            return all(_holds(sentence, word) for word in self.words if _relations_in(word))
        return not self.relations.isdisjoint(whose(sentence).mentioned)


def topic_of(phrase: str) -> Topic | None:
    """What is left of the phrase without the words of the request, if anything is."""
    words = _naming_words(_LEAD.sub("", phrase, 1)) or _naming_words(phrase)
    relations = frozenset(relation for word in words for relation in _relations_in(word))
    detail = detail_of(phrase)
    return Topic(tuple(words), relations, detail) if words or detail else None


def with_their_threads(named: Sequence[Fact], facts: Sequence[Fact]) -> list[Fact]:
    """A later line gives an earlier one away."""
    return [line for lines in threads_of(facts) if any(each in named for each in lines) for line in lines]


def _naming_words(phrase: str) -> list[str]:
    spaced, runs = spaced_and_unspaced(_GLUING.sub(" ", phrase).replace("健康", " 健康"))
    words, _ = words_and_characters(spaced)
    return [
        *(word for word in words if not _ASKING.issuperset(terms(word)) and not _SAVE.fullmatch(word)),
        *(
            word
            for run in runs
            for word, says in words_in(run).items()
            if says and not _ASKING_IN_CHINESE.fullmatch(word)
        ),
    ]


def _subjects_of(fact: Fact) -> set[str]:
    """Health is divided, so that forgetting a diagnosis spares an allergy."""
    subjects = subjects_of(fact)
    if _ALLERGY.search(fact.text):
        return subjects - {"diet"} | {"allergy", "health"}
    if "health" in subjects:
        return subjects | {"illness"} | ({"medicine"} if _MEDICINE.search(fact.text) else set())
    return subjects


def _relations_in(word: str) -> frozenset[str]:
    return whose(f"my {word}" if word.isascii() else word).mentioned


def _term(word: str) -> str:
    return (terms(word) or [word])[-1] if word.isascii() else word


def _holds(sentence: str, word: str) -> bool:
    if not word.isascii():
        return word.casefold() in sentence.casefold()
    own = _term(word)
    return any(
        own == term or (min(len(own), len(term)) >= _ROOT and (own.startswith(term) or term.startswith(own)))
        for term in terms(sentence)
    )
