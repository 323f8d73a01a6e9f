"""The free-text keys that a model gives to facts, and which of them hold one value at a time."""

TASK = "task"  # the key of a rule that is for one piece of work

_SYNONYMS = {
    "name": "name|preferred name|nickname|名字|姓名|称呼",
    "language": "language|preferred language|reply language|response language|语言",
    "role": "role|occupation|profession|job title|职业|职位",
    "job": "job|employer|company|workplace|工作|公司",
    "home": "home|location|city|residence|address|住址|城市|居住地",
    "age": "age|年龄",
    "birthday": "birthday|date of birth|生日",
    "time zone": "time zone|timezone|时区",
    "pronouns": "pronouns",
    "tone": "tone|语气",
    "units": "units|单位",
    "currency": "currency|货币",
    "email": "email|email address|邮箱",
    "phone": "phone|phone number|电话",
}
_SUBJECTS = {key: subject for subject, keys in _SYNONYMS.items() for key in keys.split("|")}
_ONE_OF_ITS_KIND = ("favorite ", "preferred ", "default ", "current ", "primary ", "最喜欢", "默认")


def single_valued(key: str | None) -> str | None:
    """The key's usual name, or None if it may hold many values, as "allergy" and "hobby" do."""
    key = (key or "").casefold().replace("_", " ").replace("favourite", "favorite").strip().removeprefix("user ")
    return _SUBJECTS.get(key) or (key if key.startswith(_ONE_OF_ITS_KIND) else None)
