"""Which sentences give away one that is to be forgotten."""

import re
from collections.abc import Iterable

from ..text.terms import terms, terms_of_word, words_and_characters

# Any statement about oneself may have these.
_PLAIN = frozenset(
    terms("live work name call called love like hate prefer allergic year old one two three four new now get go really")
)
_PLAIN_IN_CHINESE = re.compile("[我你的了是在有住叫对很就也和]|工作|上班|过敏|喜欢|名字|现在|今年")


class Secret:
    """A sentence that is to be forgotten, and the words by which others would give it away."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._keywords = _keywords(_PLAIN_IN_CHINESE.sub(" ", text)) - _PLAIN
        words, _ = words_and_characters(text)
        self._names = {
            term for word in words[1:] if not word.islower() for term in terms_of_word(word)
        } & self._keywords
        self.spellings = spellings(text, self._keywords)

    def is_repeated_by(self, sentence: str, *, is_reply: bool) -> bool:
        """In the reply to it, one shared word is enough."""
        shared = self._keywords.intersection(terms(sentence))
        names = {term for term in shared & self._names if len(term) > 2}
        if self.text in sentence or (is_reply and shared) or (names and names - _ordinary_words(sentence)):
            return True
        return bool(shared) and 2 * len(shared) > len(self._keywords)


def spellings(text: str, keywords: Iterable[str]) -> list[str]:
    """What a message must hold, in lower case, to share one of the text's keywords. It spares reading most messages."""
    wanted, (words, characters) = set(keywords), words_and_characters(text)
    spelled = [word.casefold()[:4] for word in words if not wanted.isdisjoint(terms_of_word(word))]
    return [*spelled, *wanted.intersection(characters), *(term[:4] for term in wanted)] or [text.casefold()]


def _ordinary_words(sentence: str) -> set[str]:
    """One who types a capital and a full stop would also give a name its capital, so "green" is then a colour."""
    if not (sentence[:1].isupper() and sentence.endswith(".")):
        return set()
    words, _ = words_and_characters(sentence)
    named = {term for word in words if not (word.islower() and word.isalpha()) for term in terms_of_word(word)}
    return set(terms(sentence)) - named


def _keywords(text: str) -> set[str]:
    """Terms without lone Chinese characters, which any two sentences share, unless there is nothing else."""
    found = set(terms(text))
    return {term for term in found if len(term) > 1 or term.isascii()} or found
