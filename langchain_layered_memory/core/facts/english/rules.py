"""Standing rules in English: a directive to the assistant, with a sign that it outlasts this turn.

A directive is an imperative, a request ("could you", "I'd like you to") or a demand on the replies
("answers must"). The sign is a span of time ("from now on"), a quantifier over replies ("each
answer"), a recurring occasion ("whenever I ask") or the verb itself ("never", "stop", "act as").
"""

from langchain_layered_memory.core.facts.cues import IMPLIED, LIKELY, STATED, Cue, cue, one_of, phrase, words
from langchain_layered_memory.core.facts.english.clauses import PASSING, bare

# What is asked of an assistant. Other verbs are known by the object that follows them.
_VERBS = words("""
    abbreviate acknowledge act add address adhere adopt aim alternate answer apologise apologize append apply approach
    ask assume attach avoid base be begin bold break bring call capitalise capitalize censor challenge check cite
    clarify close comment communicate compare conclude confirm consider continue convert correct cut default define
    deliver describe discuss display do double-check draw drop embed emphasise emphasize employ end ensure err exclude
    explain express favor favour finish flag focus follow format frame give go greet guess handle highlight hold ignore
    imitate include incorporate indicate insert integrate italicise italicize keep label lead leave let limit link list
    maintain make mark mention mimic note number offer omit open organise organize output phrase pick point preface
    prefer prefix present pretend print prioritise prioritize process propose provide push put quiz quote rank rate
    recommend refer refrain refuse remain remember remind repeat replace reply report respond restate restrict return
    reveal rhyme round say send separate share show sign simplify skip sound speak specify spell sprinkle start state
    stay steer stick stop structure substitute suggest summarise summarize swap swear switch tailor take talk tell
    throw translate treat try type underline use verify warn weave word work wrap write
""")
_NOT_VERBS = words("""
    a about after against all am among an and any are around as at been before being between both but by can could did
    during each even ever every felt for found from gave good got great had has have he her here his how i if in into is it
    just knew like love made me mind more my never no not of on once one or our over said saw she since so such than
    thank that the their them then there these they this those though thought through throughout to told took under
    unless until up was we went were what when whenever where whether which while who why will with within without would
    you your glad happy nice hope wish appreciate cherish enjoy believe given
""")
_OBJECT_OPENERS = words('a all an any each every everything anything me my the your "_"')

_REPLY = one_of("response|answer|repl(?:y|ie)|explanation|output|suggestion|recommendation")
_PIECE = one_of(f"{_REPLY}|message|sentence|paragraph|turn|interaction|question|quer(?:y|ie)|prompt")
_CHAT = one_of(
    "conversation|chat|convo|session|discussion|exchange|dialog(?:ue)?|interaction|thread|talk|time together"
)
_YOU_SAY = one_of(
    "say|write|give|send|produce|generate|provide|suggest|recommend|mention|make|use|share|tell|show|list"
)
_CONTENT = one_of(
    "code|amounts|prices|dates|times|numbers|figures|units|measurements|examples|recipes|citations|totals"
)
STYLE = one_of(r"""
    emojis?|emoticons?|bullets?|bullet(?:ed)? (?:point|list)s?|(?:numbered )?lists|tables|markdown|head(?:ing|er)s|bold|italics
    jargon|slang|acronyms|abbreviations|contractions|(?:technical|big|long|fancy|complicated) (?:terms|words|language)
    disclaimers?|caveats|apologies|pleasantries|preambles?|fluff|filler|small talk|spoilers|swearing|profanity|flattery
    exclamation (?:mark|point)s|(?:em[- ]?)?dashes|semicolons|commas|capital letters|lower ?case|upper ?case|all caps
    passive voice|first[- ]person|metaphors|analogies|follow-up questions|(?:metric|imperial)(?: units)?|plain text
    the (?:word|phrase|letter|term)s?|(?:british|american|uk|us) (?:english|spelling)
""")
LANGUAGE = one_of("""
    english|chinese|mandarin|cantonese|french|spanish|german|italian|portuguese|japanese|korean|russian|arabic|hindi
    dutch|swedish|polish|turkish|vietnamese|thai|indonesian|greek|hebrew|ukrainian|danish|norwegian|finnish|czech
""")

THIS_CHAT = phrase(rf"(?:this|our|the) (?:\w+ )?{_CHAT}")
_ONWARD = one_of(rf"""
    from (?:now|here|this (?:point|moment)|today)(?: on(?: out| in)?| onwards?| forwards?)|from now|(?:going|moving) forwards?
    hence(?:forth|forward)|hereafter|starting (?:now|today|from now|with your next)|in (?:the )?future|for future reference
    throughout(?=$|,)|for the (?:duration|remainder|rest)(?=$|,)|the (?:whole|entire) time|permanently|from the start to the end
    (?<!about )(?<!earlier )(?<!discussed )(?<!said )(?<!mentioned )(?:for|in|during|throughout|through|across|over|within) (?:(?:all|the \w+) of )?(?:this|our|the(?= (?:whole|entire|rest|conversation|chat))) (?:\w+ )?{_CHAT}s?
    (?:for )?the (?:rest|remainder|duration|entirety|course) of (?:this|our|the) (?:\w+ )?{_CHAT}|(?:this|our) (?:whole|entire) {_CHAT}
    (?:until|till|unless) (?:i (?:\w+ly )?(?:say|tell|ask|request|specify)|told|asked|further notice|otherwise)
    at all times|at (?:any|no) (?:point|time)|by default|as a (?:general )?rule|under (?:no|any) circumstances?
    no matter what|regardless of what|whatever i (?:say|ask)|(?:as|while) (?:we|we're) (?:go|talk|chat|continu|proceed|work|discuss|speak)\w*
""")
ONWARD = phrase(_ONWARD)
_EVERY_REPLY = phrase(rf"""
    (?:every|each|all|(?:in|of|for|from|to) any)(?: single| one)?(?: of)?(?: your| the)?(?: future| following| new)? {_REPLY}s?(?! above| so far| on the)
    (?:every|each)(?: single)? (?:message|turn)(?! (?:in|from|that is|is)\b)|(?:after|before|with|for) (?:every|each) (?:claim|fact|question|statement)$
    (?:every|each|all|any)(?: single| one)?(?: of)? your (?:\w+ )?\w+s(?! above| so far)|(?:all|any|each|every)(?: of)? (?:my )?(?:questions?|queries) i
    (?:all|any|each)(?: of)? my (?:questions|queries|messages|prompts)|(?:every|each|all) (?:sentence|paragraph)s? you
    your (?:(?!previous|last|earlier|two|past)\w+ )?(?:responses|answers|replies|messages|explanations|outputs)(?! above| so far| were| have been)
    (?:future|subsequent|later|upcoming|remaining|next few) {_PIECE}s|further {_REPLY}s|per (?:{_REPLY}|message|turn)|one (?:question|step) at a time
    (?:everything|anything|whatever|what|(?:all|any|every|each)(?: \w+){{1,2}}) (?:that )?you {_YOU_SAY}
    (?:everything|anything|whatever|(?:every|each|any) \w+) (?:that )?i (?:say|send|paste|write|type|give|share|ask)
    (?:keep|make|limit|give(?: me)?|provide|format|start|end|begin|write) (?:the |only )?(?:\w+ )?(?:responses|answers|replies)(?! (?:to|for)\b)
    (?:stay|remain|staying) in character|break character|keep (?:doing|it up) (?:that|this)|(?:every|each) time(?=$|,| so\b)
""")
_I_PROMPT = one_of(r"""
    ask|say|type|send you|give you|tell you|show you|paste|mention|request|name|share|bring up|message you|write "_"|send|give
    make an? (?:\w+ )?(?:mistake|error)|get (?:\w+ ){1,2}wrong|use (?:the|a) (?:word|wrong)|(?:go|get|drift) off|misspell
""")
_ANSWERING = one_of("""
    answer|respond|reply|explain|giv|recommend|suggest|mention|discuss|list|compar|describ|provid|refer|talk|cit|present
    summari[sz]|translat|quot|writ|introduc|offer|show|us
""")
_OCCASION = phrase(rf"""
    (?:whenever|(?:every|each|any) ?time)(?: that)? (?:you(?! (?:can|get a|have (?:a|time)|want|like|need|feel))(?:'re)?|we|possible|i(?:'m)? (?:ever )?{_I_PROMPT}(?:ing)?|\w+ (?:\w+ )?(?:comes? up|is mentioned)|they come up)
    (?:when|if|after|before) i(?:'m)? (?:ever )?{_I_PROMPT}(?:ing)?(?! (?:my|him|her|them|it|that|this|a request)\b)
    (?:when|if|before|after) you(?:'re)? (?:ever |need to |have to |do )?{_ANSWERING}(?:e|ing)?(?! (?:it|this|that)\b)
    (?:when|if) you(?:'re)? (?:ever )?(?:not sure|unsure|uncertain|not certain|don't know|in doubt)|if (?:you|i) ever
    (?:when|whenever|while|before|after) {_ANSWERING}ing(?! (?:it|this|that|the)\b)|when (?:we|we're) (?:talk|discuss)\w*
    for (?:each|every) (?:\w+ )?(?:i|you) \w+|whenever (?:relevant|appropriate|applicable)
""")

_YOU_MUST = one_of("""
    must|should|shall|have to|need to|will|may only|can only|can't|may not|mustn't|shouldn't|are to
""")
_REQUEST = one_of(rf"""
    (?:can|could|would|will) (?:you|we)(?: mind)?|(?:would it be|is it) possible (?:for you )?to|do you think you could
    i(?:'d| will|'ll|'m going to)?(?: \w+ly| also| just| do)? (?:like|love|want|need|expect|prefer|ask|require|request|insist|rather|appreciate|hope|be grateful)(?: it)?(?: if| that| for)? (?:you|us|we)(?:'d| to| could| would| can)?
    i don't (?:ever )?want you(?: to)?|(?:it|that)(?: would|'d| will|'s| is| helps)(?: \w+){{0,4}} (?:if|that|when|for) you(?: to| could| would| can)?
    my (?:\w+ ){{0,2}}(?:request|rule|ask|condition|requirement|preference) is (?:that you|for you to|to)
    you {_YOU_MUST}|you'll|you're (?:not allowed|only allowed|forbidden|required|going|not|never) to|your (?:job|task|role) is to
    (?:make|be) sure(?: to| that you| you)|ensure(?: that)? you|remember to|don't forget to|try(?: your best)?(?: not)? to|feel free to
    let's|(?:should|must) you|do(?= (?:keep|use|make|try))
""")
_ADVERB = one_of(r"please|kindly|just|also|\w{3,}(?<!rep)(?<!app)(?<!on)ly|maybe|try to|ever|now|then|still|first")
_FORCE = one_of("always|never|only|don't|didn't|not|no longer")
_OPENING = Cue(
    rf"(?:{_ONWARD} (?:please )?)?(?P<request>(?:{_REQUEST}(?: |$)(?:{_ADVERB} )*)*)(?:{_ADVERB} )*"
    rf"(?P<force>{_FORCE}(?: |$))?(?P<ever>(?:ever|always|only) )?(?:{_ADVERB} )*(?P<verb>[\w'-]*) ?(?P<next>\S*)"
)
_IDIOM = phrase(r"""
    never (?:mind|say never|give up|stop|forget|lose|let (?:go|any)|underestimate|too|a|been|again$|know|gets?)
    always (?:remember|believe|here|there|a|be (?:there|here|yourself|proud)|stay (?:true|positive|strong)|follow your)
    don't (?:worry|forget|give up|hesitate|let|be (?:afraid|shy|so|too)|get me|know|think|you|ever (?:give up|stop|forget))
    keep (?:going|up|it up|at|on|pushing|me (?:posted|updated)|in touch)|let me(?! know (?:if|when)(?:ever)? (?:i|you're (?:not|un)))|take care|feel free
    (?:let's|you (?:should|will|can't|need to|have to)) (?:keep|stay|make|go|do|be|take|remember|continue|work|try)(?! (?:this|our|your|all|the|it|things|every|each)\b)
""")
_DEMANDS = cue(rf"""
    (?:(?:make sure|ensure|be sure|remember|i (?:ask|request|insist|prefer))(?: that)? )(?:all|each|every|any|your|everything|none|no)\b
    i(?:'d|'ll| will)?(?: \w+ly| also| only| always| just| don't| never)? (?:like|want|need|expect|prefer|require|appreciate|rather have)(?! to (?!see|have|get|receive|read))(?! (?:how|that|the way|help)\b)\b
    (?:this|that)(?: rule)? (?:applies|goes|holds)
    (?:\S+ ){{1,8}}?(?:must|should|shouldn't|has to|have to|needs? to|(?:is|are) (?:to be|banned|forbidden|not allowed|off[- ]limits))\b
    no (?!problem|worries|one|idea|need|thanks|matter|way|doubt)\w|(?:(?!was|is|the)\S+ ){{1,3}}only\b
""")
_SPEAKER = Cue(
    r"(?:(?:i|we|he|she|they|it|there)\b|th(?:is|at)\b(?! (?:rule|applies|goes|holds))|(?:what|how|why|which|who|where)\b)"
)
_WISH = Cue(
    r"i(?:'d|'ll| will)?(?: \w+| don't)? (?:like|want|need|expect|prefer|require|appreciate|rather|ask|request|insist)\b"
)
_REPLIES_WANTED = Cue(
    rf"i(?:'d)?(?: \w+ly| only| always| don't)? (?:prefer|like|want|need|expect|hate|dislike) (?:(?!the|your|th[eo]se|some|to|more|a )[\w-]+,? ){{0,3}}"
    rf"(?:responses|answers|replies|explanations)\b(?! (?:to(?! be)|for|about|on|from)\b)"
    rf"|i(?: \w+ly)? (?:like|prefer|hate|don't like|dislike|can't stand) (?:it )?when you|i (?:only|never) want (?:you|to (?:see|hear))\b|i(?: \w+ly)? (?:need|want|prefer) (?:\w+ ){{1,2}}in \w+, (?:never|not)\b"
)
_CONTENT_DEMAND = Cue(
    rf"(?:all )?(?:\w+ )?(?:{_CONTENT}|{_REPLY}s) (?:must|should always|should never|(?:has|have) to|should be)\b"
)
_ALL_CONTENT = phrase(rf"all (?:\w+ )?{_CONTENT} (?:in|as|to|with)")
_STYLE_BAN = Cue(
    rf"(?:avoid|refrain from) (?:using|mentioning|suggesting|recommending|saying|giving me|asking|starting|ending)\b(?! th(?:is|at|e(?! word| phrase| letter))\b)|(?:avoid|refrain from|no(?: more)?|skip|stop|drop|cut|omit|leave out|stick (?:to|with)|(?:steer clear of|stay away from))"
    rf"(?: \w+){{0,3}} {STYLE}(?!\w)|(?:use )?{STYLE}(?: \w+)? only\b"
)
_FORBIDDING = phrase("can't|not|don't|mustn't|shouldn't|forbidden|never")
_BANNED = Cue(
    rf"(?:use|include|add|give|put|write|say|send|respond|answer|reply)(?: \w+){{0,3}} (?:{STYLE}|\"_\")(?!\w)"
    r"|(?:recommend|suggest|mention|bring up|call me|apologi[sz]e|sugar-?coat|lecture|make (?:things|stuff|anything) up|use any|ask me (?:any|follow))\b(?! it\b)"
)
_ROLE = Cue(
    r"(?:act|behave|role-?play|serve) (?:as|like)\b|pretend (?:to be|(?:that )?you)|(?:play|take on|assume|adopt) the (?:role|persona|part)"
    r"|(?:talk|speak|explain (?:things|everything|stuff)) (?:to me )?(?:like|as if|as though)\b|be my (?!guest)|refer to yourself"
    r"|(?:stop|quit) (?!\w*thing)\w+ing(?: (?!for|if|about|and|yourself|th[ei]s)|$)"
)
_MANNER = Cue(
    rf"(?:answer|reply|respond|speak|talk|write|communicate)(?: to me| with me| back)?(?: only| exclusively| solely| strictly) (?:in|with|using)\b|.* (?:in|with) [\w -]{{1,24}} only$"
)
_HOW_TO_ANSWER = cue(rf"""
    (?:answer|reply|respond|speak|talk|communicate)(?: to me| with me| me)? (?:{LANGUAGE}|(?:in|using|without|like|as if|as though)\b(?! (?:more|detail|depth|general)))
    (?:use|keep|maintain|adopt) an? (?:[\w-]+ ){{1,3}}(?:tone|voice|register)\b|keep (?:the|your) (?:tone|language)\b
    use (?:(?:simple|plain|formal|casual|everyday|gender-neutral|inclusive) (?:language|words|english|terms)|(?:metric|imperial)|(?:british|american) \w+)
    be (?:\w+ly )?(?:concise|brief|blunt|direct|succinct|terse)\b
""")
_AGAIN = Cue(r"\S+ \S+ (?!me again|again|until).*\b(?:again|anymore|ever)\b")
_IMPATIENT = phrase("and just|just (?:show|give|tell|do)|and (?:show|give|tell|do)|immediately|already|now$")
_ALWAYS = Cue(r"always$|.* (?:and|but) (?:always|never) ")
_THIS_THING = phrase(
    r"(?:it|this|that|these|those)(?! (?:is|are|you|i|conversation|chat)\b)|the (?:above|following|last|previous)"
)
_HELP = words("help review debug walk look figure")
_ONE_THING = Cue(
    r"(?:provide|give me|show me) (?:an example|some)|(?:explain|tell me|show me) (?:how|why|what)|(?:work|put) this"
)
ANNOUNCED = phrase(r"""
    (?:one|new|ground|house|my|only|first|another|simple|standing) rules?(?! of)|^rules?(?: \d)?(?=$|,|:)
    (?:these|some|few|two|three|couple of) (?:rules|guidelines)|rules for (?:you|this|our)|how i(?:'d like| want) (?:you|this|it) to
""")
# "Do this in every answer" makes a rule of the sentence before it.
REFERS_BACK = Cue(
    r"(?:\S+ ){0,4}(?:(?:do|doing|keep|remember|apply|follow|maintain|continue|stick to) (?:this|that|it|these)"
    r"(?: rules?| instructions?| up| in mind| going)? (?:for|in|through\w*|from|going|until|every|each|at all)"
    r"|(?:this|that)(?: rule)? (?:applies|goes|holds|should apply) (?:to|for|through\w*|from))\b"
)

POLITE = Cue(
    r"(?:^|[,;:—–] ?|\b(?:and|but|so|also|on|forward) )(?:(?:can|could|would|will) (?:you|we)|please|would it be|is it possible|do you think you)\b|, (?:ok|okay|alright|deal|got it)$"
)
TASK = Cue(
    r"(?:(?:please|now|can you|could you|help me) )*(?:write|draft|compose|create|generate|rewrite|rephrase|summari[sz]e|translate|make|edit)"
    r" (?:me )?(?:an?|the|this|that|it|my|some|\d+)\b"
)


def rule(text: str, parts: list[str], *, in_task: bool, asked: bool) -> float:
    """How sure it is that the sentence is a standing rule; 0 if it is none.

    `in_task`: the message has asked for one piece of writing, which a plain "don't…" is then about.
    `asked`: a question came before this sentence.
    """
    occasion = ""
    stated = False
    for n, part in enumerate(parts):
        clause = bare(part)
        # In "I get up and check my mail", "check" is no imperative.
        continues = stated and part.startswith(("and ", "but ")) and "please" not in part
        if clause and not continues:
            rest = ", ".join([clause, *parts[n + 1 :]])
            if confidence := _directive(clause, rest, occasion, in_task, asked):
                return 0 if confidence < STATED and PASSING.search(text) else confidence
        if _SPEAKER.match(clause) or clause.startswith(("my ", "our ", "the ")):
            stated = True
        if _SPEAKER.match(clause):
            occasion = ""
        else:
            occasion += clause + ", "
    return 0


def is_directive(clause: str) -> bool:
    found = _OPENING.match(bare(clause))
    return bool(found and (found["force"] or found["request"] or found["verb"] in _VERBS or found["verb"] == "no"))


def _directive(clause: str, rest: str, occasion: str, in_task: bool, asked: bool) -> float:
    found = _OPENING.match(clause)
    assert found  # every part of it is optional
    verb, request = found["verb"], found["request"]
    force = (found["ever"] or found["force"] or "").strip()
    known = verb in _VERBS
    if not (known or request or _could_be_verb(verb, found["next"], force)):
        return _demand(clause, rest, occasion, in_task)
    if not verb or (request.startswith("you will") and verb == "be"):
        return 0
    if _IDIOM.match(clause):
        return 0
    # A request for help is for now, whatever else its sentence goes on to say.
    for_now = verb in _HELP or (request and _ONE_THING.match(clause, found.start("verb")))
    span = occasion + (clause if for_now else rest)
    if for_now and force != "always" and not (ONWARD.search(span) or _OCCASION.search(occasion)):
        return 0
    if ONWARD.search(span) or _EVERY_REPLY.search(span):
        return STATED
    if (force in ("always", "never", "ever") and (known or verb not in _NOT_VERBS)) or _OCCASION.search(span):
        return IMPLIED
    action = clause[found.start("verb") :]
    if _ROLE.match(action):
        return (
            0
            if verb == "stop" and (_IMPATIENT.search(rest) or not found["next"] or len(action.split()) < 3)
            else IMPLIED
        )
    if ANNOUNCED.search(occasion) or (known and _ALWAYS.match(rest.rpartition(", ")[2])):
        return IMPLIED
    if known and force in ("don't", "not", "no longer") and _AGAIN.match(clause):
        return IMPLIED
    if in_task or _THIS_THING.match(found["next"]) or TASK.match(clause):
        return 0
    if (force == "only" and known) or _MANNER.match(action) or _ALL_CONTENT.search(action):
        return LIKELY
    banned = force in ("don't", "didn't", "not") or _FORBIDDING.search(request)
    if _STYLE_BAN.match(action) or (banned and _BANNED.match(action)):
        return LIKELY
    # After a question, "answer in one word" is about that question.
    return LIKELY if not asked and rest == clause and _HOW_TO_ANSWER.match(action) else 0


def _could_be_verb(word: str, following: str, force: str) -> bool:
    if (
        word in _NOT_VERBS
        or not word.isalpha()
        or word.endswith(("ed", "ing"))
        or word.endswith("s") != word.endswith("ss")
    ):
        return False
    return following in _OBJECT_OPENERS or force in ("always", "never", "don't")


def _demand(clause: str, rest: str, occasion: str, in_task: bool) -> float:
    """A rule with no imperative: "answers must be short", "I want dates in ISO form", "no emojis"."""
    if onward := ONWARD.match(clause):
        occasion, clause = occasion + onward[0] + ", ", clause[onward.end() :].lstrip()
    if clause.startswith(("i ", "i'")) and _REPLIES_WANTED.match(rest):
        return IMPLIED
    if not _DEMANDS.match(clause) or (_SPEAKER.match(clause) and not _WISH.match(clause)):
        return 0
    span = occasion + rest
    if ONWARD.search(span) or _EVERY_REPLY.search(occasion + clause):
        return STATED
    if _OCCASION.search(occasion + clause) or ANNOUNCED.search(occasion):
        return IMPLIED
    return LIKELY if not in_task and (_STYLE_BAN.match(clause) or _CONTENT_DEMAND.match(clause)) else 0
