"""Standing rules in Chinese: something the assistant does, with a sign that it outlasts this turn.

Chinese drops subjects, so 以后少熬夜 may be the user's own resolve. A clause is taken as a directive
when it addresses the assistant, or when it is about the form of replies and has no other subject.
"""

from langchain_layered_memory.core.facts.chinese.clauses import PASSING, bare
from langchain_layered_memory.core.facts.cues import IMPLIED, LIKELY, STATED, Cue, cue, one_of

_REPLY = one_of("回答|回复|答复|答案|输出|作答|回应|回话")
_CHAT = one_of("对话|聊天|会话|交流|讨论|交谈|谈话")
LANGUAGE = one_of(
    "[中英日韩法德俄泰][文语]|汉语|普通话|粤语|西班牙[语文]|葡萄牙语|意大利语|阿拉伯语|[繁简]体(?:中文|字)?|文言文"
)
STYLE = one_of(f"""
    {LANGUAGE}|表格|列表|要点|分点|编号|序号|标题|加粗|粗体|markdown|json|纯文本|代码块|注释|表情|emoji|颜文字|标点|感叹号|破折号
    术语|行话|缩写|成语|比喻|敬语|废话|客套|套话|寒暄|道歉|免责声明|剧透|脏话|语气|口吻|人称|格式|字数|小数|四舍五入|出处|来源|拼音
    公制|摄氏|华氏|单位|结论|大白话|简[短洁]|啰嗦|[0-9一二两三四五六七八九十百千]+个?(?:字|句话)|编造|瞎编|反问|追问
""")
_ACT = one_of(f"""
    {_REPLY}|用|说|讲|写|给|加|带|附|标|注明|列|提|问|叫|称|翻译|解释|推荐|建议|纠正|指出|告诉|总结|保持|保留|控制|限制|显示|展示|表示
    呈现|处理|考虑|引用|避免|出现|包含|开头|结尾|按|照|扮演|确认|检查|换算|举|省略|这样|这么|如此|分|出|造|改|发|超过|聊|谈|{STYLE}
""")
THIS_CHAT = Cue(f"(?:[本这此][次轮个段场]?|整[个场段]){_CHAT}")
ONWARD = cue(f"""
    (?:^|(?<=[你请得住望烦，])|(?<=能不能)|(?<=可以)|(?<=我们)|(?<=咱们))(?:以后|今后|往后|此后|日后)|从(?:现在|今天?|此刻?|这里|下一?[条句次个]\\w{{0,2}})(?:开始|起|以后|往后)|下次(?:起|开始)|即日起
    (?:接下来|之后|后面|后续|下面|剩下|余下|未来)的?(?:所有|全部|每|整个|{_CHAT}|{_REPLY})|(?:^|(?<=[你请烦，]))(?:接下来|之后|后面|后续)[^，]{{0,14}}(?:都|一律|别|不要)
    (?:[本这此][次轮个段场]?|整[个场段]|我们的){_CHAT}(?:中|里|期间|过程|全程)|(?:直到|除非)我[^，]{{0,4}}(?:说|问|让|叫|要求|喊)|(?:无论|不管|不论)我
    任何(?:时候|情况)
""")
_EVERY_REPLY = cue(f"""
    (?:每一?[次条个句段轮]|所有|全部|任何|一切)的?(?:你的?)?(?:{_REPLY}|消息)|{_REPLY}[^，]{{0,4}}(?:都|一律|始终|统一)
    你[^，]{{0,3}}(?:每一?[次条句段]|所有)|每一?句话|[一每]次只
""")
_OCCASION = cue(f"""
    (?:每当|每次|每回|只要|一旦|凡是|如果|要是|当)我[^，]{{0,3}}(?:说|问|发|输入|提|给你|写|贴|打|犯|[用答拼]错)|我每(?:次|说|发|问|给)
    (?:^|，)(?:请你?|你(?!提到)|在|每次|当你?)*(?:{_REPLY}|解释|推荐|提到|提及|涉及|举例|引用|给我?[^，]{{0,2}}(?:建议|代码|方案)|写代码|介绍|翻译)[^，]{{0,10}}(?:时(?!间)|的时候|之?前)
    凡是|(?:^|，|你|遇到|如果)(?:不确定|不知道|拿不准|不清楚)(?:的|就|时|，)|[跟和对]我(?:说话|聊天|交流)
""")
_ALWAYS = cue("一律|始终|永远|默认|统一|全程|一直[用保]|总是[用先]|每次都?[要先得]|随时纠正")
_ADDRESS = cue(f"""
    你(?![说提给讲推建]\\w?[的得]|提到|刚|好|们|觉得|看|知道|这|那|的(?!{_REPLY}|语气))|请(?![假客教问了])|麻烦(?![了的事])|给我|帮我|替我|提醒我|告诉我|纠正我|问我|叫我|[跟和对]我(?:说|聊|交流|讲)
""")
_FORCE = cue("都|[要得别请就先只少]|必须|务必|记得|禁止|严禁|不[许准得能用]|一律|尽量|直接|统一|默认|始终|保持|避免|需")
_NARRATED = cue(f"""
    (?:以后|今后|之后|接下来|每次|现在)?(?:我(?!们?(?:希望|想让|想要|想请|要求|需要|要|让|请)你|希望[^，]{{0,6}}{_REPLY}|每|们的?{_CHAT}|问|发)|[他她它]|大家|别人|人家|客户|领导|老板|这样|这[让能会对])
""")
_NOT_ASKED = cue("""
    再[说聊]$|再[说聊]吧|有(?:机会|需要|问题|空|什么)|[再来]找你|请教|咨询你|问你|[跟和向找]你|谢|多亏|靠你|很有|太.{1,4}了|[很真挺][好棒快对不]|有道理|说不定|可能|也许|应该会|就能|可以(?:用|试)
""")
_MUST = Cue(f"(?:必须|务必|禁止|严禁|不得|不许|不准)[^，]{{0,8}}?(?:{STYLE}|{_REPLY}|保留|注明|标注|透露|提及)")
_ONLY = Cue(
    f"(?:请|你|麻烦)*(?:只|仅)(?:能|准|许|可以|需要?)?(?:处理|{_REPLY}|推荐|使用|讨论|提供|显示|受理|接受|用{LANGUAGE}|说{LANGUAGE})"
)
_BAN = Cue(
    f"(?:请|你|麻烦|千万)*(?:不要|别|不用|少|避免)(?!忘)再?(?:给我|跟我)?(?:使?用|加|带|说|发|写|出现)?[^，]{{0,4}}{STYLE}|(?:请|你)*(?:不要|别)(?:再|老是?|总是?)(?:叫我|问我|说|提|用|给我|推荐)"
)
_REPLY_FORM = Cue(
    f"(?:请|你的?)*(?:{_REPLY}|说话)(?:内容|风格|长度)?(?:请|要|得|尽量|必须|不要|别|不能|不超过|控制|保持|务必)|我(?:只看|只要|只接受|喜欢|偏好|希望)[^，]{{0,8}}{_REPLY}$"
)
_ALL_IN_STYLE = Cue(f"[^，]{{1,8}}都(?:要|得|必须)?(?:用|写成|带|加|保留|换算)[^，]{{0,4}}{STYLE}")
_ROLE = Cue("(?:请|你|现在|来|我希望|我想让|我要)*(?:扮演|充当|假装你?是)|你现在是(?:我的|一[个位名])")
_IN_LANGUAGE = Cue(f"(?:请|麻烦|你)*(?:用{LANGUAGE}(?:[跟和]我)?(?:{_REPLY}|交流|说话|聊天?)我?|[说讲]{LANGUAGE})吧?$")
_ACTS, _FORM = Cue(_ACT), Cue(f"{STYLE}|{_REPLY}|推荐|代码|金额|日期|价格")
_THIS_THING = cue("[这那][段篇句封份首道张]|上面|上述|把它")

ANNOUNCED = cue("(?:几[条个点]|以下|下面|这些|[一两三][条个]|我的)的?(?:规则|规矩|约定)|[定立]个规[则矩]|约法三章")
# 以后都这样 makes a rule of the sentence before it.
REFERS_BACK = Cue(
    ".{0,12}(?:都|一直)(?:要|得)?(?:这样|如此|这么(?:做|来|办)|[按照]照?(?:这个|这样|此)(?:来|做|办|执行)?)[吧哦]?$"
)
POLITE = Cue(
    "(?:^|[，你]|以后)(?:能不能|可不可以|能否|可以|能)(?!给我|帮我|告诉|再)|(?:好吗|行吗|可以吗|好不好|行不行|好么)$"
)
TASK = Cue(
    "(?:请|你|帮我|给我|麻烦|再)*(?:写|起草|生成|改写|翻译|总结|润色|做)(?:一|个|篇|首|封|份|段|下)|(?:请|帮我)*把[这那它]"
)


def rule(text: str, parts: list[str], *, in_task: bool, asked: bool) -> float:
    """How sure it is that the sentence is a standing rule; 0 if it is none."""
    occasion = ""
    narrating = False
    for part in parts:
        clause = bare(part)
        span = occasion + clause
        if _NARRATED.match(clause) and not _REPLY_FORM.match(clause):
            narrating, occasion = True, ""
            continue
        occasion = clause + "，"
        if not _ACTS.search(clause) or _NOT_ASKED.search(clause):
            continue
        if confidence := _directive(clause, span, text, narrating):
            return 0 if confidence < STATED and PASSING.search(span) else confidence
        if not (in_task or narrating or TASK.match(bare(text)) or _THIS_THING.search(text) or PASSING.search(text)):
            if _MUST.search(clause) or _ONLY.match(clause) or _BAN.match(clause) or _REPLY_FORM.match(clause):
                return LIKELY
            if _ALL_IN_STYLE.match(clause) or (not asked and _IN_LANGUAGE.match(clause)):
                return LIKELY
    return 0


def is_directive(clause: str) -> bool:
    clause = bare(clause)
    return bool(_ACTS.search(clause)) and not _NARRATED.match(clause)


def _directive(clause: str, span: str, text: str, narrating: bool) -> float:
    addressed = _ADDRESS.search(span)
    forced = _FORCE.search(clause)
    about_form = _FORM.search(clause)
    if _EVERY_REPLY.search(span) and (forced or about_form):
        return STATED
    if ONWARD.search(span) and (
        addressed or (about_form and not narrating) or (forced and len(text) <= 20 and not narrating)
    ):
        return STATED
    if _OCCASION.search(span) and forced and (addressed or (not narrating and (about_form or len(text) <= 24))):
        return IMPLIED
    if ANNOUNCED.search(span) and forced:
        return IMPLIED
    if _ALWAYS.search(clause) and (addressed or (about_form and not narrating)):
        return IMPLIED
    return IMPLIED if _ROLE.match(clause) else 0
