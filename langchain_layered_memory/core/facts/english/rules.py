"""Standing rules in English: a directive to the assistant, with a sign that it outlasts this turn.

A directive is an imperative, a request ("could you", "I'd like you to") or a demand on the replies
("answers must"). The sign is one of those in `signs`, or lies in the directive itself: "never",
"act as", a ban on a matter of style.
"""

from ..cues import IMPLIED, LIKELY, STATED, Cue, Place, cue, one_of, phrase, words
from .clauses import PASSING, bare
from .signs import (
    ANNOUNCED,
    CONTENT,
    EVERY_PIECE,
    EVERY_REPLY,
    FOR_THE_CHAT,
    FROM_NOW,
    LANGUAGE,
    OCCASION,
    ONWARD,
    REPLY,
    TOPIC,
)

# Verbs that say how to answer, and the other things asked of an assistant. The rest are known by their place.
_MANNER = words("""
    abbreviate acknowledge address adhere adopt alternate answer apologise apologize append ask assume avoid base
    begin bold capitalise capitalize censor challenge cite close communicate conclude converse define distinguish
    emphasise emphasize employ end err exclude favor favour finish flag focus format frame greet highlight imitate
    include incorporate indicate italicise italicize keep label lead leave limit maintain mark mention mimic nudge
    number omit phrase preface prefer prefix present prioritise prioritize put quote rate refer refrain relate reply
    respond restate restrict rhyme round score separate sign skip sound speak specify spell sprinkle stay steer stick
    structure tailor talk tie treat underline use warn weave word wrap
""")
_VERBS = _MANNER | words("""
    act add aim apply approach attach be break bring call check clarify comment compare confirm consider continue
    convert correct cut default deliver describe discuss display do double-check draw drop embed ensure explain
    express follow give go guess handle hold ignore insert integrate let link list make note offer open organise
    organize output pick play point pretend print process propose provide push quiz rank recommend refuse remain
    remember remind repeat replace report return reveal say send share show simplify start state stop substitute
    suggest summarise summarize swap swear switch take tell throw translate try type verify work write
""")
_NOT_VERBS = words("""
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
_PRESENT = {"kept": "keep", "gave": "give", "wrote": "write", "spoke": "speak", "stuck": "stick", "left": "leave"} | {
    verb.removesuffix("e") + "ed": verb for verb in _VERBS
}
# A word before one of these is a subject, not an imperative.
_FINITE = words("""
    is are was were has have had will would can could must should may might shall does did do don't doesn't isn't aren't
    won't can't of needs need said says wants keeps gets seems goes comes makes only
""")

_STYLE = one_of(r"""
    emojis?|emoticons?|bullets?|bullet(?:ed)? (?:point|list)s?|(?:numbered )?lists|tables|markdown|head(?:ing|er)s|bold
    italics
    jargon|slang|acronyms|abbreviations|contractions|words|phrases
    (?:technical|fancy|complicated|flowery) (?:terms|language)
    disclaimers?|caveats|apologies|pleasantries|preambles?|fluff|filler|small talk|spoilers|swearing|profanity|flattery
    exclamation (?:mark|point)s|(?:em[- ]?)?dashes|semicolons|commas|capital letters|lower ?case|upper ?case|all caps
    passive voice|first[- ]person|metaphors|analogies|follow-up questions|(?:metric|imperial)(?: units)?|plain text
    the (?:word|phrase|letter|term)s?|(?:british|american|uk|us) (?:english|spelling)|ad(?:verb|jective)s|clich[eé]s
    idioms
""")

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
    (?:should|must) you|let's(?: agree (?:that|to))?|feel free to|do(?= (?:keep|use|make|try))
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
    keep (?:going|up|it up|at|on|pushing|me (?:posted|updated)|in touch)|take care|feel free to (?:reach|call|contact)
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
_THIS_THING = phrase(r"""
    (?:it|this|that|these|those|them)(?! (?:is|are|you|i|conversation|chat|start|simple|short|brief)\b)
    the (?:above|following|last|previous)
""")

_PARTICULAR_THING = phrase(r"""
    on hold|this(?! conversation| chat)|these|those|that one|above|following|last(?! \w+ years)|previous
    my(?! approval| permission)|our|here|now|again
    instead$|(?<!no )more|less|it(?! simple| short| brief)|(?<!/)them|the (?:first|second|third|intro\w*|\w+ paragraph)
""")
_FORM = phrase(rf"""
    {_STYLE}|sentences|paragraphs|tone|wording|responses|answers|replies|opinions|praise|compliments|tense|spelling
""")
_GET_ON = cue(r"""
    (?:focus|separate|begin|finish|close|end|talk about|answer me|keep|stay|put|include|use (?:the|an?|.+ to)|
        skip the)\b(?! (?:things|every|all))
""")
_GENERALISING = phrase(r"""
    every(?:thing)?|each(?! other| day)|any(?:thing|one)?(?! else)|between \w+s|before (?:you \w+|\w+ing)
    (?:if|when) (?:i|you) (?!can|could|have|need|want|get|do\b|understand|\w+ed\b)\w+
""")

_NARRATION = ("my ", "our ", "the ", "these ", "can you help", "could you help")

# Directives that last by their own meaning.
_ROLE = cue(r"""
    (?:act|acting|behave|role-?play|serve) (?:as|like)\b|pretend (?:to be|(?:that )?(?:you|i))
    (?:play|take on|assume|adopt) (?:the (?:role|persona|part)|devil)
    (?:talk|speak|explain (?:things|everything|stuff)) (?:to me )?(?:like|as)\b
    be (?:my (?!guest)|(?:speak|act|play)ing)|refer to yourself
    assume (?:that )?i(?: have| know|'m|'ve| don't)\b|treat me (?:as|like)
""")
_STOP = Cue(r"(?:stop|quit) (?!\w*thing)\w+ing (?!for\b|if\b|about\b|and\b|yourself|th[ei]s)")
_IMPATIENT = phrase("and just|(?:just|and) (?:show|give|tell|do)|immediately|already|now$")
_AGAIN = Cue(r"\S+ (?!me again|again|until).*\b(?:again|anymore|ever)\b")
_AND_NEVER = Cue(r", (?:always$|(?:and|but) (?:always|never) )")
_BANNED = cue(rf"""
    (?:use|include|add|give|put|write|say|send|respond|answer|reply|start|begin|end)(?: \w+){{0,4}} (?:{_STYLE}|"_")
        (?!\w)
    (?:recommend|suggest|mention|bring up|apologi[sz]e|sugar-?coat|lecture|patroni[sz]e|repeat (?:what|my|yourself)|
        use any)\b(?! it\b)
    (?:give me|show me|include|provide|offer|add) (?:any )?(?!(?:the|an?|me|my|this|these|those|his)\b)(?:\w+ )?\w+s$
    make (?:things|stuff|anything) up|ask me (?:any|follow|whether|if)|call me (?!back|at|on|if|when)\S
    give me more than
""")
_STYLE_BAN = cue(rf"""
    (?:avoid|refrain from) (?:using|mentioning|suggesting|recommending|saying|giving me|asking|starting|ending)\b
        (?! th(?:is|at|e(?! word| phrase| letter))\b)
    (?:avoid|refrain from|no(?: more)?|skip|drop|cut|omit|leave out|stick (?:to|with)|steer clear of|stay away from)
        (?: \w+){{0,3}} {_STYLE}(?!\w| (?:were|are|was|is|left|available|can)\b)
    (?:use )?{_STYLE}(?: \w+)? only\b
    (?:short|brief|concise|simple) (?:answers|replies|responses|sentences) ?(?:please|only)?$
    (?:answer|reply|respond|speak|talk|write|communicate|converse)\b.*\b
        (?:(?:only|exclusively|solely|entirely) (?:in|with|using)\b|(?:in|with) [\w -]{{1,24}} only$)
""")
# A verb of manner with a generic object describes a habit: "use examples", but not "use the example".
_PARTICULAR = one_of(r"""
    the|an?|my|our|his|her|their|it|th(?:is|at|ese|ose|em)|some|more|less|fewer|\w+er|\d\w*|one|two|three|both|option
    me|"_"|to|up|out|in|on
""")
_HABIT = cue(rf"""
    (?:use|avoid|cite|prefer|favou?r|prioriti[sz]e|refrain from|stick (?:to|with)|
        steer clear of) (?!{_PARTICULAR}(?!\w))\w+ \w
    use .+ (?:for|with) (?:{CONTENT}s|me)\b
    (?:bold|italici[sz]e|capitali[sz]e|underline|define|spell out|highlight|label|flag) (?:any|all|every|each|key|
        important|the \w+ of (?:all|any|every))\b
""")
_LASTING_WISH = Cue(
    r"(?:i(?:'d)? (?:want|like|need|expect) you to (?:be (?!more|less|able|aware|specific|sure)|stay|remain|stick|"
    r"avoid|speak|treat|challenge|correct me)"
    r"|your (?:job|role) is to|i(?:'d)? (?:prefer|rather)(?: that| it if| if)? you)"
)
_HOW_TO_ANSWER = cue(rf"""
    (?:answer|reply|respond|speak|talk|communicate)(?: to me| with me| me)? (?:{LANGUAGE}|
        (?:in|using|without|like|as if|as though)\b(?! (?:more|detail|depth|general)))
    (?:use|keep|maintain|adopt) an? (?:[\w-]+ ){{1,3}}(?:tone|voice|register)\b
    keep (?:(?:the|your) (?:tone|language)|things(?! \w+ing)|everything)\b
    use (?:(?:simple|plain|formal|casual|everyday|gender-neutral|inclusive) (?:language|words|english|terms)|metric|
        imperial|(?:british|american) \w+)
    be (?:\w+ly )?(?:concise|brief|blunt|direct|succinct|terse)\b|(?:break|explain|write) everything\b
""")

_PLAIN_STYLE = cue(rf"""
    (?:don't|never|only|write|use|keep|answer|reply|respond)\b.*\b(?:{_STYLE}|{LANGUAGE}|paragraphs|short|brief)\b
""")

# Demands, which have no imperative.
_SPEAKER = cue(r"""
    (?:i|we|he|she|they|it|there|what|how|why|which|who|where)\b|th(?:is|at)\b(?! (?:rule|applies|goes|holds))
""")
_MUST = (
    r"(?:must|should(?! have)|shouldn't|has to|have to|needs? to|can't|"
    r"(?:is|are) (?:to be|banned|forbidden|not allowed|off[- ]limits))\b"
)
_DEMAND = cue(rf"""
    (?:make sure|ensure|be sure|remember|i (?:ask|request|insist|prefer))
        (?: that)? (?:all|each|every|any|your|everything|none|no)\b
    i(?:'d|'ll| will)?(?: \w+ly| also| only| always| just| don't| never)? (?:
        (?:like|want|need|expect|prefer|require|rather have)\b|(?:love|appreciate) it if)
        (?! to (?!see|have|get|receive|read)| (?:how|that|the way|help)\b)
    it(?: would|'d) (?:help|be \w+) if|(?:can|could) (?:your|all|each|every)\b
    (?:this|that)(?: rule)? (?:applies|goes|holds)
    (?!(?:i|we|he|she|they|it|there|that|this)\b)(?:(?:\S+ ){{1,8}}?{_MUST}|(?:(?!was|is|the)\S+ ){{1,3}}only\b)
    no (?!problem|worries|one|idea|need|thanks|matter|way|doubt)\w
    you're (?:now )?(?:my|an?|the) |(?:short|brief|concise|simple)\b
""")
_REPLIES_WANTED = cue(r"""
    i(?:'d)?(?: \w+ly| only| always| don't)? (?:prefer|like|want|need|expect|hate|dislike|
        find) (?:(?!the|your|th[eo]se|some|to|more|a )[\w-]+,? ){0,3}(?:responses|answers|replies|explanations)\b
        (?! (?:to(?! be)|for|about|on|from)\b)
    my preference is (?:for )?(?:\w+ ){0,2}(?:responses|answers|replies)\b
    i(?: \w+ly)? (?:like|prefer|hate|don't like|dislike|can't stand) (?:it )?when you
    i (?:only|never)(?: ever)? want (?:you|to (?:see|hear)|
        (?:\w+ )?(?:advice|information|suggestions|recommendations|sources|facts))\b
    i(?: \w+ly)? (?:need|want|prefer) \w+s in \w+, (?:never|not)\b
""")
_FORM_DEMAND = Cue(
    rf"(?:(?:all|any|every|each) (?:\w+ )?{CONTENT}s?|(?!the|my|these|those)(?:\w+ )?(?:{CONTENT}s|{REPLY}s|code)"
    rf"|your (?:tone|style|language|writing|wording)|anything (?:that|about|involving)(?: \w+){{1,4}}) {_MUST}"
)
_WANTS_EVERY = Cue(rf"i(?:'d)? (?:want|like|need) (?:every|each) {CONTENT} (?:in|to|as|with)\b")
_SAME_DEMAND = Cue(r", (?:(?:and|but|so|because) )?(?:i|we|it|can|could|what|how)\b")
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
    r"(?:write|draft|compose|create|generate|rewrite|rephrase|summari[sz]e|translate|make|edit|"
    r"continue \w+ing) (?:me )?(?:an?|the|this|that|it|my|some|\d+)\b"
)


def rule(text: str, parts: list[str], place: Place) -> float:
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
                confidence and (speaks or clause.startswith("you") or not unsure or _is_style_rule(clause))
            ):
                return 0 if confidence < STATED and PASSING.search(text) else confidence
        narrating = narrating or bool(speaks) or clause.startswith(_NARRATION)
        lead = "" if speaks else f"{lead}{clause}, "
    return IMPLIED if _SETS_THE_CHAT.match(text) else 0


def is_directive(clause: str) -> bool:
    found = _OPENING.match(bare(clause))
    return bool(found and (found["force"] or found["request"] or found["verb"] in _VERBS or found["verb"] == "no"))


def _directive(clause: str, rest: str, lead: str, place: Place) -> float:
    """`rest` runs from the clause to the end of the sentence."""
    found = _OPENING.match(clause)
    assert found  # every part of it is optional
    verb, request = found["verb"], found["request"]
    verb = _PRESENT.get(verb, verb) if request else verb
    force = (found["ever"] or found["force"] or "").strip()
    if not (verb in _VERBS or request):
        confidence = _demand(clause, rest, lead, place)
        if confidence or not _could_be_verb(verb, found["next"]) or (lead and not _signed(lead, "")):
            return confidence
        rest = clause  # an unknown verb is believed only with the sign close by
    if not verb or (force == "not" and not request) or _IDIOM.match(clause):
        return 0
    action = verb + clause[found.end("verb") :]
    if force in ("always", "never", "ever") and verb not in _NOT_VERBS:
        return _signed(lead, rest) or IMPLIED
    if _ONE_THING.match(action):
        # A request for help is for now, whatever else its sentence goes on to say.
        return _signed(lead, "") or (STATED if _OUTRIGHT.search(clause) else 0)
    if confidence := _signed(lead, rest):
        return confidence
    banned = bool(_FORBIDDING.search(clause, 0, found.start("verb")))
    if _ROLE.match(action) or (_STOP.match(action) and not _IMPATIENT.search(rest)):
        return IMPLIED
    if verb in _VERBS and ((banned and _AGAIN.match(action)) or _AND_NEVER.search(rest)):
        return IMPLIED
    if place is Place.IN_TASK or TASK.match(clause) or (_THIS_THING.match(action, len(verb) + 1) and not lead):
        return 0
    if (force == "only" and verb in _VERBS) or (request and _LASTING_WISH.match(clause)):
        return LIKELY
    return LIKELY if verb in _VERBS and _is_general(verb, action, lead, banned, place) else 0


def _is_general(verb: str, action: str, lead: str, banned: bool, place: Place) -> bool:
    """Whether a directive with no sign of lasting is about how to answer at large, not about one thing."""
    if _STYLE_BAN.match(action) or (banned and _BANNED.match(action)):
        return True
    if verb in _MANNER and lead and _GENERALISING.match(lead):
        return True
    if _PARTICULAR_THING.search(action):
        return False
    if EVERY_PIECE.search(lead + action) or (verb in _MANNER and _GENERALISING.search(action)):
        return True
    if place is Place.AFTER_QUESTION:
        return False
    if (verb in _MANNER or verb == "write" or banned) and _FORM.search(action):
        return True
    sets_the_ground = place is Place.BEFORE_QUESTION and verb in _MANNER and not _GET_ON.match(action)
    return bool(sets_the_ground or _HOW_TO_ANSWER.match(action) or _HABIT.match(action))


def _is_style_rule(clause: str) -> bool:
    return bool(_STYLE_BAN.match(clause) or _PLAIN_STYLE.match(clause))


def _signed(lead: str, rest: str) -> float:
    """The confidence that the signs of lasting give, in a directive and the clauses that lead to it."""
    span = lead + rest
    if ONWARD.search(span) or EVERY_REPLY.search(span) or OCCASION.search(span):
        span = lead + TOPIC.sub("", rest)
        if ONWARD.search(span) or EVERY_REPLY.search(span):
            return STATED
        if OCCASION.search(span):
            return IMPLIED
    return IMPLIED if lead and ANNOUNCED.search(lead) else 0


def _could_be_verb(word: str, following: str) -> bool:
    inflected = word.endswith(("ed", "ing", "s")) and not word.endswith("ss")
    if word in _NOT_VERBS or inflected or not word.isalpha():
        return False
    return bool(following) and following not in _FINITE and not following.endswith("ed")


def _demand(clause: str, rest: str, lead: str, place: Place) -> float:
    """A rule with no imperative: "answers must be short", "I want dates in ISO form", "no emojis"."""
    if onward := ONWARD.match(clause):
        lead, clause = f"{lead}{onward[0]}, ", clause[onward.end() :].lstrip()
    if clause.startswith(("i ", "i'", "my ")) and _REPLIES_WANTED.match(rest):
        return IMPLIED
    if not _DEMAND.match(clause):
        return 0
    if confidence := _signed(lead, _SAME_DEMAND.split(rest, 1)[0]):
        return confidence
    if place is Place.IN_TASK:
        return 0
    wanted_of_each = (
        clause.startswith("i")
        and (EVERY_PIECE.search(clause) or _WANTS_EVERY.match(clause))
        and not _THIS_THING.search(clause)
    )
    return LIKELY if wanted_of_each or _STYLE_BAN.match(clause) or _FORM_DEMAND.match(clause) else 0
