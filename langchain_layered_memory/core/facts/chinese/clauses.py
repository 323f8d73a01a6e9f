"""Chinese sentences in one plain spelling, cut into clauses."""

from ..cues import Cue, cue, one_of

# The traditional forms of the characters that the grammar uses.
_SIMPLIFIED = str.maketrans(
    "後從現開請麻煩對話覆復記語體簡體說給這個們嗎麼別須許嚴準統終遠認無論當時條輸譯釋薦糾稱呼標註號點過歡愛討厭慣習敏飲來為與換還規則歲師書聲氣調長內數幫問題續會處僅談寫結總頭尾風舉務應該併單價額碼檔萬齣鐘裡您妳",
    "后从现开请麻烦对话复复记语体简体说给这个们吗么别须许严准统终远认无论当时条输译释荐纠称呼标注号点过欢爱讨厌惯习敏饮来为与换还规则岁师书声气调长内数帮问题续会处仅谈写结总头尾风举务应该并单价额码档万出钟里你你",
)
_TRADITIONAL = Cue(f"[{''.join(map(chr, _SIMPLIFIED))}]")
_QUOTED = Cue('"_*"')

BREAK = Cue(r"[，,；;：:（(～~]|——|…+|(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])")
_FILLERS = one_of("""
    对了|另外|还有|而且|并且|但是?|不过|所以|因为|那么?(?![个些种家里])|然后|其实|顺便说一?下|说实话|好的?(?!像)|嗯+|哦
    算了|总之|同时|就是|我?[说搞记]错了|不好意思|抱歉|你好(?=，|$)
""")
_FILLER = Cue(rf"(?:\s|{_FILLERS})*")
# The words and whole clauses that only lead into a sentence.
LEAD = Cue(rf"(?:[\s，,]|不对|{_FILLERS})*")
QUESTION = Cue(r"(?:^|[，,；;])[^，,；;]*(?:[吗呢么嘛啥哪几谁嗎麼]|多少|如何|是否|能否|可否|(.)[不没]\1|[?？]$)")
ABOUT_THE_WORDS = cue("这句|什么意思|怎么说|谁说的|对吗|對嗎|，[对是]吧|，是吗|对不对")
PASSING = cue("今天|今晚|明天|昨天|这次|这回|本次(?!对话|聊天|会话)|暂时|这会儿|刚才|刚刚|这顿|这周|待会|一会儿|此刻")


def plain(sentence: str) -> str:
    text = sentence.lower().replace("*", "").rstrip("。！？.!? ")
    text = text.translate(_SIMPLIFIED) if _TRADITIONAL.search(text) else text
    return _QUOTED.sub('"_"', text) if '"' in text else text


def clauses(text: str) -> list[str]:
    return [clause for clause in BREAK.split(text) if clause]


def bare(clause: str) -> str:
    """The clause without the words that only lead into it."""
    return _FILLER.sub("", clause, 1)
