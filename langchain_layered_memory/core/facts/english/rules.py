"""Standing rules in English: a directive to the assistant, with a sign that it outlasts this turn.

A directive is an imperative, a request ("could you", "I'd like you to") or one of the `demands`. The
sign is one of the `signs`, or lies in the directive itself: "never", "act as", a matter of `manner`.
"""

from ..cues import IMPLIED, LIKELY, STATED, Cue, SentencePlace, cue, one_of, phrase
from .clauses import PASSING, bare
from .demands import demand
from .manner import THIS_THING, is_general, is_style_rule
from .pretence import CASTS
from .signs import FOR_THE_CHAT, FROM_NOW, signed
from .verbs import NOT_VERBS, PRESENT, VERBS, could_be_verb

# The opening of a directive: [request] [force] verb.
_REQUEST = one_of(r"""
    (?:can|could|would|will) (?:you|we)(?: mind)?|(?:would it be|is it) possible (?:for you )?to|do you think you could
    i(?:'d| will|'ll|'m going to)?(?: \w+ly| also| just| do)? (?:like|love|want|need|expect|prefer|ask|require|request|
        insist|rather|appreciate|hope|be grateful)(?: it)?(?: if| that| for)? (?:you|us|we)
        (?:'d| to| could| would| can)?
    i(?:'m| was) (?:hoping|wondering if)(?: that)? you(?: can| could| would| will)|i don't (?:ever )?want you(?: to)?
    (?:it|that)(?: would|'d| will|'s| is| helps)(?: \w+){0,4} (?:if|that|when|for) you(?: to| could| would| can)?
    my (?:\w+ ){0,2}(?:request|rule|ask|condition|requirement|preference)(?: for \w+ \w+)? is (?:that you|for you to|to)
    you (?:must|should|shall|have to|need to|will|won't|may only|can only|can't|may not|mustn't|shouldn't)|you'll
    you're (?:(?:not allowed|only allowed|forbidden|required|going|not|never) )?to|your (?:job|task|role) is to
    (?:make|be) sure(?: to| that you| you)|ensure(?: that)? you|remember to|don't forget to
    try(?: your best)?(?: not)? to
    (?:should|must) you(?! wish| want| need)|let's(?: agree (?:that|to))?|feel free to|do(?= (?:keep|use|make|try))
""")
_ADVERBS = r"(?:(?:please|kindly|just|also|\w{3,}(?<!rep)(?<!app)(?<!on)ly|maybe|try to|now|then|still|first) )*"
_OPENING = Cue(
    rf"(?:(?:{FOR_THE_CHAT}|{FROM_NOW}) (?:please )?)?(?P<request>(?:{_REQUEST}(?: |$){_ADVERBS})*){_ADVERBS}"
    rf"(?P<force>(?:always|never|only|don't|didn't|not|no longer) )?(?P<ever>(?:ever|always|only) )?{_ADVERBS}"
    r"(?P<verb>[\w'-]*) ?(?P<next>\S*)"
)
_FORBIDDING = phrase("can't|won't|not|don't|didn't|mustn't|shouldn't|forbidden|never|no longer")

# Directives in form only: encouragement and set phrases.
_IDIOM = phrase(r"""
    (?:can|will|would) you (?:always|ever|never) (?:tell|know|be|get|see|find)
    never (?:mind|say never|give up|stop|forget|lose|let (?:go|any)|underestimate|too|again$|know|gets?)
    always (?:remember(?! (?:to|that i|my))|be (?:there|here|yourself|proud)|stay (?:true|positive|strong)|keep \w+ing|
        follow your)
    don't (?:worry|forget(?! to)|give up|hesitate|let (?!me)|be (?:afraid|shy)|get me|know|think|you|
        ever (?:give up|stop|forget))
    keep (?:things \w+ing|going|
        up|it up|at|on|pushing|me (?:posted|updated)|in touch)|take care|feel free to (?:reach|call|contact)
    let me(?! know (?:whenever|every time|each time|any ?time|if (?:i|you're (?:not|un))))
    let's (?:prioriti[sz]e|catch|meet|hang|get|plan|chat|talk (?:again|soon))
    (?:let's|you (?:should|will|can't|need to|have to)) (?:keep|stay|make|go|do|be|take|remember|continue|work|try)
        (?! (?:this|our|your|all|the|it|things|responses|answers|replies|every|each|sure|my|speaking|acting|playing)\b)
""")
_ONE_THING = cue(r"""
    (?:help|review|debug|walk|look|figure|recap)\b|(?:provide|give me|show me) (?:an example|some)|(?:work|put) this
    (?:explain|tell me|show me|describe|summari[sz]e) (?:more|how|why|what)
""")
_OUTRIGHT = phrase(r"""
    from now on|for the rest of
    (?:when|whenever|every time|each time) (?:i ask|you (?:answer|respond|reply|explain|mention))
    (?:each|every) (?:answer|response|reply)
""")

_NARRATION = ("my ", "our ", "the ", "these ", "can you help", "could you help")

# Directives that last by their own meaning.
_ROLE = cue(r"""
    (?:talk|speak|explain (?:things|everything|stuff)) (?:to me )?(?:like|as)\b
    be (?:speak|act|play)ing|refer to yourself|pretend (?:that )?i|play devil
    assume (?:that )?i(?: have| know|'m|'ve| don't)\b|treat me (?:as|like)
""")
_STOP = Cue(r"(?:stop|quit) (?!\w*thing)\w+ing (?!for\b|if\b|about\b|and\b|yourself|th[ei]s)")
_IMPATIENT = phrase("and just|(?:just|and) (?:show|give|tell|do)|immediately|already|now$")
_AGAIN = Cue(r"\S+ (?!me again|again|until).*\b(?:again|anymore|ever)\b")
_AND_NEVER = Cue(r", (?:always$|(?:and|but) (?:always|never) )")
_LASTING_WISH = Cue(
    r"(?:i(?:'d)? (?:want|like|need|expect) you to (?:be (?!more|less|able|aware|specific|sure)|stay|remain|stick|"
    r"avoid|speak|treat|challenge|correct me)"
    r"|your (?:job|role) is to|i(?:'d)? (?:prefer|rather)(?: that| it if| if)? you)"
)

_SPEAKER = cue(r"""
    (?:i|we|he|she|they|it|there|what|how|why|which|who|where)\b|th(?:is|at)\b(?! (?:rule|applies|goes|holds))
""")
# A sentence that opens with the span is a rule unless it goes on to tell of someone or something.
_SETS_THE_CHAT = Cue(
    rf"(?:{FOR_THE_CHAT}|from (?:now|here|this point) on|(?:going|moving) forward),? "
    r"(?!(?:i|we|he|she|they|it|there|the|my|our|this|that|was|is|what|how)\b|you (?:\w+ed|said|gave|told)\b)"
)

POLITE = cue(r"""
    (?:^|[,;:—–] ?|\b(?:and|but|so|also|on|forward) )(?:(?:can|could|would|will) (?:you|we|your|all|each|every)|please|
        would it be|is it possible|do you think you)\b
    , (?:ok|okay|alright|deal|got it)$
""")
TASK = Cue(
    r"(?:(?:please|now|can you|could you|help me|i want you to|i need you to) )*"
    r"(?:(?:draft|compose|craft|create|generate) (?!(?:all|every\w*|each|only|in|your)\b)|(?:write|rewrite|rephrase|"
    r"summari[sz]e|translate|make|edit|continue \w+ing) (?:me )?(?:an?|the|this|that|it|my|some|\d+)\b)"
)

ONE_OFF = cue(r"""
    (?:(?:please|can you|could you) )*(?:(?:give|tell|show|find) me (?:an?|some|\d+|about)|(?:suggest|recommend) an?|
        (?:explain|describe|compare|list)(?! (?:in|like|as|with|using|every\w*|each|all|any\w*|things|your|\w+s)\b))\b
""")


def rule(text: str, parts: list[str], place: SentencePlace) -> float:
    """How sure it is that the sentence is a standing rule; 0 if it is none."""
    lead = ""  # the adverbial clauses before this one: "whenever I ask, "
    narrating = False
    for n, part in enumerate(parts):
        clause = bare(part)
        speaks = _SPEAKER.match(clause)
        # In "I get up and check my mail", "check" is no imperative.
        if clause and (speaks or clause.startswith("you") or not (narrating and part.startswith(("and ", "but ")))):
            rest = ", ".join([clause, *parts[n + 1 :]])
            # "It must be cheap, use little data and…" goes on about "it"; "I'm new, so use…" turns to the assistant.
            unsure = narrating and not part.startswith(("so ", "please "))
            confidence = _directive(clause, rest, lead, place)
            if confidence > LIKELY or (
                confidence and (speaks or clause.startswith("you") or not unsure or is_style_rule(clause))
            ):
                return 0 if confidence < STATED and PASSING.search(text) else confidence
        narrating = narrating or bool(speaks) or clause.startswith(_NARRATION)
        lead = "" if speaks else f"{lead}{clause}, "
    return IMPLIED if _SETS_THE_CHAT.match(text) else 0


def is_directive(clause: str) -> bool:
    found = _OPENING.match(bare(clause))
    if found and found["force"] == "not " and not found["request"]:
        return False  # "…, not Paris"
    return bool(found and (found["force"] or found["request"] or found["verb"] in VERBS or found["verb"] == "no"))


def _directive(clause: str, rest: str, lead: str, place: SentencePlace) -> float:
    """`rest` runs from the clause to the end of the sentence."""
    found = _OPENING.match(clause)
    assert found  # every part of it is optional
    verb, request = found["verb"], found["request"]
    verb = PRESENT.get(verb, verb) if request else verb
    force = (found["ever"] or found["force"] or "").strip()
    if not (verb in VERBS or request):
        confidence = demand(clause, rest, lead, place)
        if confidence or not could_be_verb(verb, found["next"]) or (lead and not signed(lead, "")):
            return confidence
        rest = clause  # an unknown verb is believed only with the sign close by
    if not verb or (force == "not" and not request) or _IDIOM.match(clause):
        return 0
    action = verb + clause[found.end("verb") :]
    if force in ("always", "never", "ever") and verb not in NOT_VERBS:
        return signed(lead, rest) or IMPLIED
    if _ONE_THING.match(action):
        # A request for help is for now, whatever else its sentence goes on to say.
        return signed(lead, "") or (STATED if _OUTRIGHT.search(clause) else 0)
    if confidence := signed(lead, rest):
        return confidence
    banned = bool(_FORBIDDING.search(clause, 0, found.start("verb")))
    if CASTS.match(action) or _ROLE.match(action) or (_STOP.match(action) and not _IMPATIENT.search(rest)):
        return IMPLIED
    if verb in VERBS and ((banned and _AGAIN.match(action)) or _AND_NEVER.search(rest)):
        return IMPLIED
    if place is SentencePlace.IN_TASK or TASK.match(clause) or (THIS_THING.match(action, len(verb) + 1) and not lead):
        return 0
    if (force == "only" and verb in VERBS and verb != "be") or (request and _LASTING_WISH.match(clause)):
        return LIKELY
    return LIKELY if verb in VERBS and is_general(verb, action, lead, banned, place) else 0
