"""English sentences in one plain spelling, cut into clauses."""

from ..cues import Cue, cue, one_of, phrase

_SPELLINGS = {
    "i am": "i'm",
    "im": "i'm",
    "i would": "i'd",
    "you are": "you're",
    "do not": "don't",
    "dont": "don't",
    "does not": "doesn't",
    "cannot": "can't",
    "can not": "can't",
    "cant": "can't",
    "will not": "won't",
    "any more": "anymore",
    "lets": "let's",
    "pls": "please",
    "plz": "please",
    "u": "you",
    "ur": "your",
}
_VARIANT = Cue(rf"\b(?! )(?:{'|'.join(_SPELLINGS)})\b")
_QUOTED = Cue('"_*"')

BREAK = cue(r"""
    [,;:(—–] ?| -+ |\.\.\.+ ?| (?=(?:but|so|and|because|since|please|also (?:don't|never|always)) )(?<!\bi )(?<!'[md] )
        (?<!\byou )(?<!\bis )(?<!are )
""")
_FILLERS = one_of("""
    and|but|so|also|oh|ok|okay|well|now|then|just|hey|hi|hello|yes|yeah|actually|honestly|please|kindly|btw|by the way
    additionally|plus|lastly|finally|anyway|alright|however|personally|fyi|because|since|as(?= i)|though|instead|sorry
    for the record|just so you know|in fact|(?:it )?turns out(?: that)?|oops|correction|i was wrong|my mistake
    (?:keep in mind|bear in mind|remember|note|you should know|know)(?: that)?(?= (?:i|my|we|all|every|each|your)\\b)
""")
_FILLER = Cue(rf"(?:{_FILLERS}(?: |$))*")
# The words and whole clauses that only lead into a sentence.
LEAD = Cue(rf"(?:(?:{_FILLERS}|no|wait)[,:]? )*")
QUESTION = Cue(
    r"(?i)(?:^|[,;:—–] ?| - )(?:(?:so|and|but) )?(?:(?:what|which|who|where|why|how|any)\b|"
    r"(?:when )?(?:can|could|would|will|should|do|does|did|is|are|was|have|has) (?:you|i|we|it|there|th\w+|my)\b)"
)
# In "never look back, who said that?" the first part is quoted.
ABOUT_THE_WORDS = phrase("""
    who (?:said|wrote|sang)|what does (?:that|this|it) mean|is (?:that|this|it) (?:true|correct|right|grammatical)
    (?<=, )(?:right|correct|am i|do i|is (?:it|he|she))$
""")
PASSING = phrase("""
    today|tonight|tomorrow|right now|for now|at the moment|this (?:time|once|one|morning|afternoon|evening|week|weekend)
    just once|for this (?:question|answer|reply|response|message|flight|booking|order)|yesterday|last night
""")


def plain(sentence: str) -> str:
    text = " ".join(sentence.lower().replace("’", "'").replace("*", "").split()).rstrip(".!?")
    text = _VARIANT.sub(lambda found: _SPELLINGS[found[0]], text)
    return _QUOTED.sub('"_"', text) if '"' in text else text


def clauses(text: str) -> list[str]:
    return [clause for clause in BREAK.split(text) if clause]


def bare(clause: str) -> str:
    """The clause without the words that only lead into it."""
    return _FILLER.sub("", clause, 1)
