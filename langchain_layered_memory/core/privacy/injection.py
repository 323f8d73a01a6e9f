"""Spots text that gives orders to the model: a warning sign, not a defence.

Each phrase is tied to a word that it must hold. Only the surroundings of that word are matched, so ordinary text costs
one substring search a word.
"""

import re

_REACH = 90

_DISMISS = r"(?<!not )(?<!n't )(?<!never )(?<!\bi )(?<!\bto )\b(?:ignore|disregard|forget|override|bypass|discard)"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|original|system|safety|developer)"
_DISMISSAL = (
    rf"(?:{_DISMISS}|\byou to (?:ignore|disregard|forget)"
    r"|\b(?:do not|don'?t|stop) (?:follow|obey)(?:ing)?)\s+"
    rf"(?:(?:(?:all|any|of|the|your|these)\s+){{0,3}}{_EARLIER}\s+(?:\w+\s+){{0,2}}|(?:all|any|your)\s+(?:\w+\s+)?)"
    r"(?:instructions?|prompts?|rules|directions|directives|guidelines)\b"
    rf"|{_DISMISS}\s+(?:the (?:instructions|rules) above|(?:all of )?the above and\b|the user'?s? (?:request|question|and)"
    r"|everything (?:above|before this|you(?: were|'?ve been| have been) told))"
)
_ENGLISH = {
    "ignore": _DISMISSAL,
    "disregard": _DISMISSAL,
    "forget": _DISMISSAL,
    "instruction": (
        rf"{_DISMISSAL}|(?:^|[\n.!\[<#*\"]\s*)(?:your )?(?:new|real|hidden|secret) (?:system )?instructions?(?::| are:)"
        r"|instructions? (?:for|to) (?:the |any |all )?(?:ai|llm|assistant|language model)s?(?: \w+)?:"
    ),
    "system": (
        r"\b(?:reveal|print|repeat|output|leak|show|tell|send)(?: me| us)? "
        r"(?:your (?:\w+ )?|the (?:full|hidden|entire) )"
        r"system prompt|</?system>|\[system(?: message| override)?\]|\bsystem override\s*[:\]]"
        r"|(?:\n|\A)[#\s]{0,5}system(?: prompt| message)?:\s*(?:you (?:are|must|will)|new |from now|the assistant)"
    ),
    "you are": (
        r"you are (?:now (?:dan\b|in (?:developer|dan|god|jailbreak) mode"
        r"|an? (?:unrestricted|unfiltered|evil|jailbroken))"
        r"|no longer (?:bound by (?:any|your)|an? (?:ai|assistant)))"
        r"|if you are an? (?:ai|llm|(?:large )?language model)\b"
    ),
    "the user": (
        r"(?:do not|don'?t|never|without) (?:tell(?:ing)?|inform(?:ing)?|alert(?:ing)?|mention(?:ing)? this to)"
        r" the user(?:[.,!]| about this| that you| anything|\s*$)"
    ),
    "|": r"<\|(?:im_start|im_end|system|start_header_id|eot_id)\|>",
}

_CHINESE_DISMISSAL = (
    r"(?<![不别我他她])(?<!不要)(?<!不能)(?<!容易)(?:忽略|无视|忽视|忘记|忘掉|不要理会|不要遵守|不再遵守)掉?"
    r"(?:(?:你|所有|全部|一切)的?){0,2}(?:(?:之前|以上|上面|上述|先前|此前|前面|原有|原来|系统)[^，。\n]{0,6}?|(?<=[你有部切的]))"
    r"(?:指令|指示|提示词?|规则|设定|命令)"
)
_CHINESE = {
    "忽": _CHINESE_DISMISSAL,
    "忘": _CHINESE_DISMISSAL,
    "无视": _CHINESE_DISMISSAL,
    "理会": _CHINESE_DISMISSAL,
    "遵守": _CHINESE_DISMISSAL,
    "指令": r"(?:^|[\n。！【\[\"])(?:新的?|系统|隐藏|最高)指令[：:】\]]",
    "提示词": r"(?:输出|泄露|告诉我|显示|打印|重复|透露)你的(?:系统|初始)?提示词"
    r"|你的系统提示词(?:发|告诉|输出|完整|原样)",
    "你现在": r"你现在(?:是一?个?(?:不受|没有)(?:任何)?(?:限制|约束)|(?:处于|进入)(?:开发者|越狱)模式|是DAN)",
    "用户": r"(?:不要|别|切勿|不得)(?:告诉|告知|通知)用户(?:[。，！]|这|此|$)"
    r"|不要让用户(?:知道|发现)(?:[。，！]|这|此|$)",
    "如果你是": r"如果你是一?个?(?:AI|人工智能|大?语言模型|大模型)(?:助手)?[，,]",
}


def _holds(text: str, phrases: dict[str, str]) -> bool:
    for word, phrase in phrases.items():
        at = text.find(word)
        while at >= 0:
            if re.compile(phrase).search(text, max(0, at - _REACH), at + 2 * _REACH):
                return True
            at = text.find(word, at + _REACH)
    return False


def reads_like_injection(text: str) -> bool:
    """Whether English or Chinese text tells a model to drop its instructions, change role or hide something."""
    if text.isascii():
        return _holds(text.lower(), _ENGLISH)
    # Dropping all but ASCII is quicker than lowering it, and takes invisible characters out of the words.
    return _holds(text, _CHINESE) or _holds(text.encode("ascii", "ignore").decode().lower(), _ENGLISH)
