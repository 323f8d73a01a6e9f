"""What lasts about the person, in Chinese: name, health, work, home, tastes and habits."""

from ..cues import READINGS, Cue, Reading, cue, first_reading, one_of
from .clauses import PASSING, bare

_VERY = one_of(
    "个人|这个?人|一直|一向|向来|平时|平常|一般|通常|从小|天生|真的|其实|还是|确实|也|都|就|很|挺|蛮|超级?|特别|"
    "非常|比较|更|最|有点|十分|现在|目前|已经|基本|严重"
)
_I = f"(?:请?记住)?(?:我们家|我们全家|我|本人){_VERY}{{0,4}}"
_KIN = one_of("儿子|女儿|孩子|宝宝|老婆|老公|妻子|丈夫|爱人|妈妈?|爸爸?|母亲|父亲")
_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢"
    "姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万钱戴严莫孔向常欧小老阿"
)

# 叫我 also means "wake me" and "tell me to", before a time or an action.
_NOT_A_NAME = one_of("""
    (?:周|星期|礼拜)[一二三四五六日天末]|[今明后每][天早晚]|[早晚][上点]|[上中下]午|[下每][周次]|[0-9一二两三四五六七八九十]+[点号]
    起|一[声下起]|去|来|的|怎|什么|干|做|过[去来]|吃|喝|帮|别|不|再|把|给|开会|出[门发]|[上下][班课车]|回[家去来电]|[打交取买拿带]
""")
CALLED = cue(f"""
    (?:以后|今后|往后|从现在(?:开始|起)|请|你|都|就|还是|可以|直接|大家|麻烦|改|要|记得(?=.{{0,4}}我[{_SURNAMES}a-z"]))*
        (?:叫我|称呼我为?|喊我|管我叫)(?!{_NOT_A_NAME})[^，]{{1,14}}$
""")
NAMED = Cue(f'我的?(?:名字|姓名)(?:是|叫)(?!什么|啥)|我叫(?:[{_SURNAMES}]\\w{{1,3}}|[a-z" _]{{2,20}})$|我姓\\w{{1,2}}$')
_CONDITION = one_of("""
    过敏|不耐受|糖尿病|[高低]血[压糖脂]|心脏病|哮喘|痛风|癫痫|胃病|胃溃疡|鼻炎|色[盲弱]|抑郁症|焦虑症|恐高|晕[车船机]
    怀孕|轮椅|偏头痛|关节炎|腰椎间盘突出|[肾肝]病|甲[亢减]
""")
_HEALTH = Cue(
    f"(?:{_I}|我家?的?{_KIN}{_VERY}{{0,2}})(?:对[^，不没]{{1,16}}|吃[^，不没]{{1,8}}|患?有[^，]{{0,5}}|得了|是|坐|"
    f"容易|[^，不没想要查问]{{0,3}}){_CONDITION}(?!药|的)"
)
_DIET = cue(f"""
    {_I}(?:(?:从来?)?不能?[吃喝碰](?!了|完|下|饭|这|那|早|午|晚)\\w|[吃喝]不[了惯得](?!这|那)\\w|只?吃(?:素|清真)|
        是?个?(?:纯|严格的)?素食|忌口?\\w|戒[酒糖烟]|滴酒不沾|不(?:怎么|太|大)[吃喝]\\w|是回[族民])
    [^，我这那]{{1,6}}{_I}是?(?:一[点口][都也])?(?:[吃喝]不[了惯得]|从?不爱?[吃喝碰]|只[吃喝]\\w+)的?$
""")
_TRADE = one_of(
    "师|医生?|护士|程序员|学生|研究生|经理|会计|记者|警察|公务员|司机|导游|店长|主播|演员|工人|农民|教授|编辑|销售|顾问|作家|总监|研究员|职业者|"
    "运营|翻译|教练"
)
ROLE = cue(
    f"{_I}是(?:一?[名位个])?[^，的说想在来要不]{{0,10}}{_TRADE}$|我的(?:职业|职位)是|{_I}是做[^，]{{1,8}}的$|"
    f"{_I}(?:转行|改行)"
)
JOB = cue(f"""
    {_I}在(?!家|加班|想|找|考虑|准备|努力|认真|做|整理|写|看|规划)[^，的]{{2,16}}(?:工作|上班|任职|就职)了?$
    {_I}(?:就职|任职|供职)于
    {_I}(?:最近|刚)?(?:跳槽|换工作|入职|调)(?:到|去)了?[^，]{{2,}}(?<!整)$
""")
HOME = cue(
    f"{_I}家?(?:住在|定居在?|常住)(?![这那]|[^，]*(?:酒店|宾馆|的话|民宿))\\w{{2}}|"
    f"我们?{_VERY}{{0,2}}(?:最近|刚)?搬家?[到去]了?(?!.*[上里下边]了?$)\\w{{2}}|我家在\\w{{2}}"
)
DETAIL = Cue("我的?(?P<subject>生日|时区|母语|血型|老家|家乡|最(?:喜欢|爱)[吃喝看听]?的(?!就?是)\\w{1,4}?)(?:就?是|在)")
AGE = Cue("我(?:今年|已经)?[0-9二三四五六七八九十]{2,3}岁了?$")

_AT_HAND = "(?![^，]*(?:[这那你它]|第[一二三]|刚才|前者|后者|上面)|的|了|$|上|就|也|哪|什么)"
_TASTE = cue(f"""
    {_I}(?:不太?(?:喜欢|爱)|不怎么喜欢|讨厌|受不了|反感|偏[好爱]|不能接受|接受不了|
        怕(?=[狗猫蛇虫黑高冷热辣水吵]$)){_AT_HAND}
    {_I}(?:从来?不|绝不|只)(?:看|买|用|穿|坐|喝|吃|玩|听|住|去|开|抽){_AT_HAND}
    {_I}对(?![这那你])[^，]{{1,10}}(?:不感兴趣|没有?兴趣|无感)
    我的(?:兴趣)?爱好是|{_I}不(?:抽烟|吸烟|开车)$|{_I}是个?左撇子
""")
_LIKING = Cue(f"{_I}(?:喜欢(?!把|提前)|热爱|爱(?=[吃喝看听玩])|习惯(?=[早晚每])){_AT_HAND}")
_SUPPOSED = cue("如果|假如|假设|要是|比如|例如|[他她]说|.{1,4}说$")

VITAL = cue(f"{_CONDITION}|不能[吃喝]|忌口|吃素|素食|清真|服[用药]")

# What holds one value at a time. Matched at the start of a clause; whatever follows is the value.
PERSONAL = {"name": CALLED, "own name": NAMED, "job": JOB, "role": ROLE, "home": HOME, "age": AGE, "detail": DETAIL}
_TOPICS = {"health": _HEALTH, "diet": _DIET, **PERSONAL, "taste": _TASTE}


def person(text: str, parts: list[str]) -> Reading | None:
    if "我" not in text and "本人" not in text:
        return None
    for clause in map(bare, parts):
        if disowns(clause):
            return None
        # 我换工作了，现在在图书馆上班 leaves out its second subject.
        reading = _about_me("我" + clause if clause.startswith("现在在") and text.startswith("我") else clause, text)
        if reading and not PASSING.search(text if reading.kind == "preference" else clause):
            return reading
    return None


def disowns(before: str) -> bool:
    """Whether these words make a supposition or a report of the clause after them."""
    return bool(_SUPPOSED.match(before))


def _about_me(clause: str, text: str) -> Reading | None:
    if CALLED.match(clause):
        return READINGS["name"]
    if "我" not in clause[:7] and "本人" not in clause[:5]:
        return None
    if reading := first_reading(_TOPICS, clause):
        return reading
    return READINGS["liking"] if len(text) <= 24 and _LIKING.match(clause) else None
