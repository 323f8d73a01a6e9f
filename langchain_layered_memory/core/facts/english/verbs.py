"""The verbs of English directives."""

from ..cues import words

# Verbs that say how to answer, and the other things asked of an assistant. The rest are known by their place.
MANNER = words("""
    abbreviate acknowledge address adhere adopt alternate answer apologise apologize append ask assume avoid base
    begin bold capitalise capitalize censor challenge cite close communicate conclude converse define distinguish
    emphasise emphasize employ end err exclude favor favour finish flag focus format frame greet highlight imitate
    include incorporate indicate italicise italicize keep label lead leave limit maintain mark mention mimic nudge
    number omit phrase preface prefer prefix present prioritise prioritize put quote rate refer refrain relate reply
    respond restate restrict rhyme round score separate sign skip sound speak specify spell sprinkle stay steer stick
    structure tailor talk tie treat underline use warn weave word wrap
""")
VERBS = MANNER | words("""
    act add aim apply approach attach be break bring call check clarify comment compare confirm consider continue
    convert correct cut default deliver describe discuss display do double-check draw drop embed ensure explain
    express follow give go guess handle hold ignore insert integrate let link list make note offer open organise
    organize output pick play point pretend print process propose provide push quiz rank recommend refuse remain
    remember remind repeat replace report return reveal say send share show simplify start state stop substitute
    suggest summarise summarize swap swear switch take tell throw translate try type verify work write
""")
NOT_VERBS = words("""
    a about after against all am among an and any are around as at been before being between both but by can could did
    during each even ever every felt for found from gave good got great had has have he her here his how i if in into is
    it just knew like love made me mind more my never no not of on once one or our over said saw she since so such than
    thank that the their them then there these they this those though thought through throughout to told took under
    unless until up was we went were what when whenever where whether which while who why will with within without would
    you your every some most many much few other another people everyone everything nothing something anything
    sometimes today yesterday sure yep wow maybe gotta gonna wanna life it's that's despite unlike as glad happy nice
    hope wish appreciate cherish enjoy believe given anytime whatever fun cool awesome heard seen
""")
# "I'd appreciate it if you avoided…"
PRESENT = {"kept": "keep", "gave": "give", "wrote": "write", "spoke": "speak", "stuck": "stick", "left": "leave"} | {
    verb.removesuffix("e") + "ed": verb for verb in VERBS
}
# A word before one of these is a subject, not an imperative.
_FINITE = words("""
    is are was were has have had will would can could must should may might shall does did do don't doesn't isn't aren't
    won't can't of needs need said says wants keeps gets seems goes comes makes only
""")


def could_be_verb(word: str, following: str) -> bool:
    inflected = word.endswith(("ed", "ing", "s")) and not word.endswith("ss")
    if word in NOT_VERBS or inflected or not word.isalpha():
        return False
    return bool(following) and following not in _FINITE and not following.endswith("ed")
