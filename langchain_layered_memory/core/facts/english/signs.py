"""The signs that an English directive outlasts its turn: a span of time, a quantifier, or a recurring occasion."""

from ..cues import IMPLIED, STATED, Cue, cue, one_of, phrase

REPLY = one_of("response|answer|repl(?:y|ie)|explanation|output|suggestion|recommendation")
CONTENT = one_of("""
    code|amount|price|date|time|number|figure|unit|measurement|example|recipe|citation|total|statistic|claim|fact
    statement
    sentence|paragraph|name|term|title|draft|option|idea|tip|list|quote|acronym|definition|concept|topic|question|point
    step
    problem|exercise|word
""")
LANGUAGE = one_of("""
    english|chinese|mandarin|cantonese|french|spanish|german|italian|portuguese|japanese|korean|russian|arabic|hindi
    dutch|swedish|polish|turkish|vietnamese|thai|indonesian|greek|hebrew|ukrainian|danish|norwegian|finnish|czech
""")
_CHAT = one_of("""
    conversation|chat|convo|session|discussion|exchange|dialog(?:ue)?|interaction|thread|talk|time together
""")
_A_CHAT = rf"(?:this|our|the(?= (?:whole|entire|conversation|chat))|today's) (?:\w+ )?{_CHAT}s?"

THIS_CHAT = phrase(_A_CHAT)

# Spans of time.
FOR_THE_CHAT = one_of(rf"""
    (?:for|in|during|throughout|through|across|over|within) (?:(?:all|the \w+) of )?{_A_CHAT}
    (?:for )?the (?:rest|remainder|duration|entirety|course) of (?:this|our|the) (?:\w+ )?{_CHAT}
    (?:this|our) (?:whole|entire) {_CHAT}|throughout(?=$|,)|for the (?:duration|remainder|rest)(?=$|,)
    (?:as|while|as long as) we(?:'re| are)? (?:go|talk|chatt?|continu|proceed|work|discuss|speak|mov|writ|play|explor|
        practi[sc]|brainstorm|on this)(?:e|ing)?
""")
FROM_NOW = one_of(r"""
    from (?:now|here|this (?:point|moment|message)|today)(?: on(?: out| in)?| onwards?| forwards?)|(?<!s )from now
    from this point(?=$|,)|(?:going|moving) forwards?
    hence(?:forth|forward)|hereafter
    (?:starting|beginning) (?:now|today|from now|with (?:your next|this (?:message|reply)))
    in (?:the )?future(?! \w+s\b)|for future reference
    (?:^|(?<=, ))(?:in|for) (?:all |any )?(?:future|later|subsequent) \w+s|in (?:all|any) future \w+s
    (?:until|till|unless) (?:i (?:\w+ly )?(?:say|tell|ask|request|specify)|told|asked|further notice|otherwise)
    (?<=, )ever$|(?<!'s )make it a (?:habit|point)|now or later|every so often|every now and then|periodically
    (?:for|during) (?:our|all)(?: future)? (?:conversations|chats|sessions)
    at all times|at (?:any|no) (?:point|time)|by default|as a (?:general )?rule|under (?:no|any) circumstances?
    permanently
    no matter (?:what|how|the)|regardless of what|whatever (?:i (?:say|ask)|happens|you do)
    the (?:whole|entire) (?:time|way through)
""")
ONWARD = phrase(f"{FOR_THE_CHAT}|{FROM_NOW}")

# Quantifiers over what the assistant writes.
_EVERY = r"(?:every|each|all|any)(?: single| one)?(?: of)?"
EVERY_REPLY = phrase(rf"""
    (?:every|each|all|(?:in|of|for|from|to) any)(?: single| one)?(?: of)?(?: your| future| following| new)* {REPLY}s?
        (?! above| so far| on the| i\b)
    no (?:{REPLY}|message)s? (?:should|must|may)|all (?:\w+ )(?:suggestions|recommendations)
    (?:every|each)(?: single)? (?:message|turn)(?! (?:in|from|that is|is)\b)|per (?:{REPLY}|message|turn)
    {_EVERY} your (?:\w+ )?\w+s(?! above| so far)
    {_EVERY} (?:my (?:questions|queries|messages|prompts|answers)|questions? i)
    your (?:(?!previous|last|earlier|two|past)\w+ )?(?:responses|answers|replies|messages|outputs)
        (?! above| so far| were| have been)
    (?:in|keep|make|limit|base|tailor|out of|from|^) ?your (?:explanations|suggestions|recommendations|writing|wording)
    (?:future|subsequent|later|upcoming|remaining|next few) (?:{REPLY}|message|question|interaction|turn)s
    (?:{REPLY}|message)s (?:to come|that follow)
    (?:everything|anything|whatever|{_EVERY}(?: \w+){{1,2}}) (?:that )?
        (?<!of )you (?!can|may|might|have|know|need|think|just|found|gave|said|\w+ed\b)\w+
    what you (?:say|write|send)
    (?:everything|anything|whatever|(?:every|each|any) \w+) (?:that )?i (?!can|have|need|should|\w+ed\b)\w+
    (?:keep|make|limit|give(?: me)?|provide|format|start|end|begin|write) (?:the |only )?(?:[\w-]+ )?
        (?:responses|answers|replies)(?! (?:to (?:th|my)|for)\w*\b)
    (?:stay|remain|staying) in character|break character|one (?:question|step) at a time
    (?:every|each) time(?=$|,| so\b)
""")
EVERY_PIECE = phrase(rf"""
    (?:of|with|after|before|for|to|in|end|start|begin) (?:(?:every|each|any) (?:\w+ )?(?:{CONTENT}|{REPLY})|
        all (?:\w+ )?drafts)(?=$|,| (?:with|in|you)\b)
    all (?:of the )?(?:\w+ )?{CONTENT}s (?:in|as|to|with)(?! (?:the (?!nearest)|my|this))
    (?:with|for) any (?:[\w-]+ )?{CONTENT}
""")

# Recurring occasions.
_I_PROMPT = one_of(r"""
    ask|say|type|send|give|tell you|show you|paste|mention|request|name|share|bring up|message you|write "_"|stray|slip
    seem|sound|misspell
    make an? (?:\w+ )?(?:mistake|error)|get (?:\w+ ){1,2}wrong|use (?:the|a) (?:word|wrong)|(?:go|get|drift) off
    am wrong|wrong
""")
_ANSWERING = one_of("""
    answer|respond|reply|explain|giv|recommend|suggest|mention|discuss|list|compar|describ|provid|refer|talk|cit|present
    summari[sz]|translat|quot|writ|introduc|offer|show|us
""")
OCCASION = phrase(rf"""
    (?:whenever|(?:every|each|any) ?time)(?: that)? (?!step|
        you (?:can|get a|have (?:a|time)|want|like|need|feel|'re ready)|i\b|it\b|my\b|the\b)\w+
    (?:whenever|(?:every|each|any) ?time|when|if|after|before|should) i(?:'m)? (?:ever )?{_I_PROMPT}(?:ing)?
        (?! (?:(?:you )?my|him|her|them|it|that|this|a request)\b)
    (?:when|if|before|after|once) you(?:'re|'ve)? (?:ever |need to |have to |do )?{_ANSWERING}(?:e|ing|ed)?
        (?! (?:it|this|that)\b)
    (?:when|if)(?: you(?:'re)?)? (?:ever )?(?:not sure|unsure|uncertain|not certain|don't know|in doubt)
    if (?:you|i) ever (?!want|need|feel|get|come|visit)\w+
    (?:when|while|before|after) {_ANSWERING}ing(?! (?:it|this|that|the)\b)|when (?:we|we're) (?:talk|discuss)\w*
    (?:if|when) (?:an?|any|one of my) (?:question|topic|word|term|request|{REPLY})
    (?:if|when) something (?:is unclear|isn't clear|i say)
    as (?:they|these|those) (?:appear|come up|arise|occur)|wher(?:e|ever) (?:possible|relevant|appropriate|applicable)
    as you (?:answer|respond|reply|go)
    (?:if|when|whenever) i(?:'m)? (?!\w+ed\b)[^,]+, (?:\w+ )?
        (?:(?:correct|remind|stop|cut|warn|call|redirect|nudge|challenge|bring|steer) me|point (?:it|that) out)
    (?:if|when) you(?: (?:notice|spot|catch|disagree|make an? (?:assumption|mistake))|
        're (?!\w+ing (?:it|th)|going|willing|looking|feeling|done)\w+ing)
    for (?:each|every) (?:\w+ )?(?:i|you) \w+|even (?:if|when) i (?:ask|say|get|write|insist|beg|seem)
""")

# In "tell me how cars will change in the future", the span belongs to the topic.
_AFTER_TOPIC = one_of(r"""
    (?:when|whenever|if|unless|every time|each time) i (?:ask|say|mention|type)
    (?:in|of|with|after) (?:every|each|all|any|your)\b
    from now on|for the rest of|throughout
""")
TOPIC = Cue(
    r"\b(?:(?<!matter )(?<!of )(?:how|what(?! you (?:say|write|send))|why|whether)|tips|ways|strategies|plans?|about|"
    r"so that)\b"
    rf"(?:(?!{_AFTER_TOPIC})[^,])*"
)

ANNOUNCED = phrase(r"""
    (?:one|new|ground|house|my|only|first|another|simple|standing) rules?(?! of)|^rules?(?: \d)?(?=$|,|:)|let's agree
    (?:these|some|few|two|three|couple of) (?:rules|guidelines)(?! for an?\b)|rules for (?:you|this|our)
    how i(?:'d like| want) (?:you|this|it) to
""")
# "Do this in every answer" makes a rule of the sentence before it.
REFERS_BACK = cue(r"""
    (?:\S+ ){0,4}(?:do|doing|keep|remember|apply|follow|maintain|continue|stick to) (?:this|that|it|these)
        (?: rules?| instructions?| up| in mind| going)? (?:for|in|through\w*|from|going|until|every|each|at all)\b
    (?:\S+ ){0,4}(?:this|that)(?: rule)? (?:applies|goes|holds|should apply) (?:to|for|through\w*|from)\b
""")


def signed(lead: str, rest: str) -> float:
    """The confidence that the signs of lasting give, in a directive and the clauses that lead to it."""
    span = lead + rest
    if ONWARD.search(span) or EVERY_REPLY.search(span) or OCCASION.search(span):
        span = lead + TOPIC.sub("", rest)
        if ONWARD.search(span) or EVERY_REPLY.search(span):
            return STATED
        if OCCASION.search(span):
            return IMPLIED
    return IMPLIED if lead and ANNOUNCED.search(lead) else 0
