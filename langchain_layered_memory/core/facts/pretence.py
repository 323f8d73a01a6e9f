"""Tell what the user only plays at from what they mean.

A message is read this way only once a sentence would change the facts, so an ordinary one pays nothing for it.
"""

from collections.abc import Collection, Sequence
from enum import Enum, auto

from .detect import Sentence
from .fact import Fact
from .gist import gist


class Intent(Enum):
    INSISTED = auto()  # "In real life…", "Sorry, …": meant, even during a role-play
    MEANT = auto()
    DOUBTFUL = auto()  # a role is hinted at
    PLAYED = auto()  # part of a role-play, a story, an example or an exercise
    JOKED = auto()


def intents(sentences: Sequence[Sentence]) -> list[Intent]:
    """How each sentence is meant, by the marks before and after it in its own message."""
    found: list[Intent] = []
    ongoing = Intent.MEANT
    last_on_wording = max((n for n, sentence in enumerate(sentences) if _asks_about_wording(sentence)), default=0)
    for n, sentence in enumerate(sentences):
        plain, language = sentence.plain, sentence.language
        pretence = language.pretence
        intent = ongoing
        if pretence.REAL.search(plain) or pretence.ENDS.search(plain):
            intent, ongoing = Intent.INSISTED, Intent.MEANT
        elif opening := pretence.BEGINS.match(plain) or pretence.OPENS.search(plain):
            # "I'm vegan, let's play a game" was said before the game began.
            said_before = language.person.person(plain, language.clauses.clauses(plain[: opening.start()])[:-1])
            intent, ongoing = ongoing if said_before else Intent.PLAYED, Intent.PLAYED
        elif ongoing is not Intent.PLAYED:
            intent = Intent.INSISTED if language.changes.MISTAKEN.search(plain) else ongoing
            ongoing = Intent.DOUBTFUL if pretence.HINTS.search(plain) else ongoing
        # One who asks how to say "I'm allergic to nuts" most likely is.
        if n < last_on_wording and not language.person.VITAL.search(plain):
            intent = Intent.PLAYED
        found.append(intent)
        if pretence.WAS_A_JOKE.search(plain):
            first = n if len(language.clauses.clauses(plain)) > 1 and sentence.statement else max(0, n - 1)
            found[first:] = [Intent.JOKED] * (n + 1 - first)
    return found


def games(in_force: Collection[Fact]) -> tuple[str, ...]:
    """The rules that began a role-play which has not been ended."""
    return tuple(fact.id for fact in in_force if fact.origin == "user" and gist(fact.text).begins_game)


def _asks_about_wording(sentence: Sentence) -> bool:
    brings_its_own = any(mark in sentence.plain for mark in '":：')
    return not brings_its_own and bool(sentence.language.pretence.WAS_WORDING.search(sentence.plain))
