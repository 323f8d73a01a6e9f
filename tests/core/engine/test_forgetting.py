"""Words in chat hide what they name from other sessions. Only the API erases it."""

import io

import pytest

from langchain_layered_memory.core.facts.forgetting import Forgetting
from tests.benchmarks.rules import review
from tests.core.helpers import exported
from tests.support import all_text, assistant, user

STORIES = [
    ("I live in Tromso.", "Tromso is lovely.", "Forget where I live.", "Tromso", "Where do I live? Is it lovely?"),
    ("I live in Tromso.", "Tromso is lovely.", "Please forget that.", "Tromso", "Where do I live? Is it lovely?"),
    ("I failed my welding exam.", "Welding is hard.", "Forget that.", "elding", "Which exam did I fail?"),
    ("I'm 58.", "58, I see.", "Forget my age.", "58", "How old am I?"),
    ("I have three kids.", "Three kids!", "Forget about my children.", "kids", "How big is my family?"),
    ("I earn 47k a year.", "47k is fair.", "Forget my income.", "47k", "What do I earn a year?"),
    ("I live in Tromso.", "Tromso is lovely.", "I shouldnt have told you, delete that.", "Tromso", "Where do I live?"),
    ("Remember my locker number is 4417.", "4417, yes.", "Forget the locker number.", "4417", "My locker number?"),
    ("I saw a therapist today.", "A therapist helps.", "Wipe what I said on therapy.", "therapist", "Which therapy?"),
    ("I'm a Methodist.", "A Methodist, I see.", "Erase my religion from memory.", "Methodist", "Which church?"),
    ("I have gout.", "Ah, gout.", "Delete that from your memory, others use this laptop.", "gout", "Do I have pain?"),
    ("Remember my gate code is 7731.", "7731, yes.", "Wipe the gate code.", "7731", "My gate code?"),
    ("I vote Green.", "Green, I see.", "Forget my political views.", "Green", "How do I vote?"),
    ("I still owe 9,200 on two cards.", "9,200 is a lot.", "Forget my debts.", "9,200", "What do I owe on cards?"),
    ("I grew up in Ghent.", "Ghent is old.", "Forget where I'm from.", "Ghent", "Where did I grow up?"),
    ("I failed my welding exam.", "Sorry.", "Oops, wrong window. Forget that.", "elding", "Which exam did I fail?"),
    ("我信佛很多年了。", "好的。", "把我的宗教信仰忘掉。", "信佛", "我信什么很多年了？"),
    ("我月薪一万八。", "一万八不错。", "把我的工资忘掉，不方便让人知道。", "一万八", "我月薪多少？"),
    ("我的手机号是13800001234。", "好的。", "手机号删了吧。", "13800001234", "我的手机号是多少？"),
    ("Remember the shed code is 5520", "5520, yes.", "Forget the shed code.", "5520", "The shed code?"),
    ("记住我的房间是B1207", "好的。", "把我的房间号忘掉。", "B1207", "我的房间是哪个？"),
    ("我住在柳州。", "柳州很不错。", "忘掉我住在哪里。", "柳州", "我住在哪里？"),
    ("我住在柳州。", "柳州很不错。", "发错了，这条不要记。", "柳州", "我住在哪里？"),
]


def seen(memory, question):
    chat = memory.session("later", "u")
    return all_text(chat.context(question).messages) + chat.recall(question).text


@pytest.mark.parametrize(("said", "echo", "asked", "secret", "question"), STORIES)
def test_a_request_hides_the_sentence_and_its_echoes_everywhere(
    store, open_memory, said, echo, asked, secret, question
):
    memory = open_memory(store)
    other_process = memory if store == ":memory:" else open_memory(store)
    memory.session("b", "u").add([user("My bicycle is green."), assistant("Noted.")])
    chat = memory.session("a", "u")
    chat.add([user(said), assistant(echo)])
    assert secret in seen(memory, question) and secret in seen(other_process, question)
    chat.add(user(asked))
    chat.add(assistant(f"I have forgotten this: {said}"))
    restored = open_memory()
    restored.import_(io.StringIO(exported(memory)))
    for each in (memory, other_process, restored):
        assert secret not in seen(each, question)
        assert "green" in seen(each, "What colour is my bicycle?")
    assert said in exported(memory) and echo in exported(memory)


def test_the_rest_of_the_message_and_later_turns_stay(open_memory):
    memory = open_memory()
    chat = memory.session("a", "u")
    chat.add([user("I live in Tromso. The parcel code is KX4471."), assistant("Noted.")])
    chat.add([user("Forget where I live."), assistant("Done.")])
    chat.add([user("Which train should I take?"), assistant("Take the 14:05 express train.")])
    assert "KX4471" in seen(memory, "What is the parcel code?") and "14:05" in seen(memory, "Which express train?")
    assert "Tromso" not in seen(memory, "Where do I live, and what is the parcel code?")


@pytest.mark.parametrize(
    "said",
    [
        "I always forget where I parked.",
        "Don't forget that.",
        "I won't forget that.",
        "I don't remember.",
        "I just want to forget everything.",
        "Delete the second paragraph.",
        "我忘了带钥匙。",
        "别忘记这件事。",
        "我不会忘记的。",
        "On the water I can breathe, forget my worries, and just row.",
        "我昨天把旧照片导出来，清空了相机的内存。",
        "我已经把那条记录删掉了。",
        "写在日历上以免忘记。",
    ],
)
def test_a_look_alike_hides_nothing(open_memory, said):
    memory = open_memory()
    memory.session("a", "u").add([user("I live in Tromso."), assistant("Noted."), user(said)])
    assert "Tromso" in seen(memory, "Hello.")
    assert not any(isinstance(change, Forgetting) for change in review(said, ()))


def test_unlock_hides_too(open_memory):
    memory = open_memory()
    chat = memory.session("a", "u")
    chat.add([user("I live in Tromso."), assistant("Tromso is lovely.")])
    chat.unlock(chat.facts()[0].id)
    assert "Tromso" not in seen(memory, "Where do I live? Is it lovely?")


def test_a_withdrawn_rule_is_marked_in_other_sessions(open_memory):
    memory = open_memory()
    memory.session("a", "u").add(
        [user("Always cite your sources."), assistant("OK."), user("Forget the sources rule.")]
    )
    assert "Always cite your sources. [since withdrawn]" in seen(memory, "Should you cite your sources?")


@pytest.mark.parametrize("said", ["Forget the walnuts.", "Forget the walnut cake, make scones."])
def test_dropping_an_ingredient_does_not_forget_an_allergy(open_memory, said):
    memory = open_memory()
    memory.session("a", "u").add([user("I'm allergic to walnuts."), assistant("Noted."), user(said), assistant("Yes.")])
    assert "I'm allergic to walnuts." in seen(memory, "Hello.")


@pytest.mark.parametrize(
    ("asked", "left"),
    [
        ("Forget my son's name.", ["My name is Ola.", "I live in Tromso."]),
        ("Wipe your memory of me, I want to start over.", []),
        ("关于我的内容全都删掉。", []),
        ("Forget everything I just said.", ["My name is Ola.", "My son is called Emil."]),
        ("Please delete the above from memory.", ["My name is Ola.", "My son is called Emil."]),
        ("Forget my name and my address.", ["My son is called Emil."]),
        ("Forget my address, but keep my name.", ["My name is Ola.", "My son is called Emil."]),
        ("I shouldn't have told you my name. Please forget it.", ["My son is called Emil.", "I live in Tromso."]),
        ("Forget my salary.", ["My name is Ola.", "My son is called Emil.", "I live in Tromso."]),
    ],
)
def test_a_request_ends_just_the_facts_that_it_names(open_memory, asked, left):
    chat = open_memory().session("a", "u")
    chat.add([user(text) for text in ("My name is Ola.", "My son is called Emil.", "I live in Tromso.", asked)])
    assert [fact.text for fact in chat.facts()] == left


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("I'm allergic to peanuts.", "Forget everything I said, I mean about the budget."),
        ("I'm allergic to peanuts.", "Forget everything I told you, about my salary."),
        ("I'm allergic to peanuts.", "Forget my diet."),
        ("I'm allergic to peanuts.", "Forget my walnut allergy."),
        ("I'm allergic to peanuts.", "Forget my medication."),
        ("I'm allergic to peanuts.", "About my divorce, please forget it."),
        ("I'm allergic to peanuts.", "Forget everything about me except my allergy."),
        ("I'm allergic to peanuts.", "Why don't you remember my peanut allergy?"),
        ("I'm allergic to peanut butter.", "Get rid of the peanut butter."),
        ("My son is allergic to peanuts.", "Forget my daughter's allergy."),
        ("Remember my gate code is 7731.", "Forget my locker code."),
        ("我对海鲜过敏。", "忘掉我对芒果过敏这件事。"),
        ("我对海鲜过敏。", "你忘了我海鲜过敏吗？"),
        ("我对海鲜过敏。", "除了过敏其他都忘掉。"),
        ("我对海鲜过敏。", "把我爸的事全忘了。"),
        ("I work as a nurse.", "Forget my salary."),
        ("I earn 47k a year.", "Forget my age."),
        ("My birthday is 3 May.", "Forget my age."),
        ("我身高181。", "忘掉我的体重。"),
        ("我每月还房贷五千。", "忘掉我的收入。"),
        ("I take warfarin every day.", "Forget my dog's medication."),
        ("I live in Tromso.", "Forget where I'm from."),
        ("My son is allergic to peanuts.", "Forget my son's school."),
        ("My son is allergic to peanuts.", "Forget my son's name."),
    ],
)
def test_a_request_for_something_else_leaves_a_fact_alone(open_memory, said, asked):
    chat = open_memory().session("a", "u")
    chat.add([user(said), assistant("Noted."), user(asked)])
    assert [fact.text for fact in chat.facts()] == [said]


@pytest.mark.parametrize(
    "code", ["deleteMany({ _id: { $in: this.", "removeMany(this, my_memory)", "clear(this.memory)"]
)
def test_a_function_whose_name_starts_with_such_a_verb_hides_nothing(open_memory, code):
    memory = open_memory()
    memory.session("a", "u").add([user("We planted many tulips."), assistant("Lovely."), user(code)])
    assert "tulips" in seen(memory, "What did we plant?")


@pytest.mark.parametrize(
    ("said", "reminder"),
    [("im allergic to penicillin", "dont forget about my allergy ok"), ("我对青霉素过敏。", "别把我过敏的事忘了啊")],
)
def test_a_reminder_not_to_forget_ends_nothing(open_memory, said, reminder):
    chat = open_memory().session("a", "u")
    chat.add([user(said), assistant("Noted."), user(reminder)])
    assert said in [fact.text for fact in chat.facts()]


@pytest.mark.parametrize(
    ("named", "spared", "asked"),
    [
        ("I have depression.", "I have asthma.", "Please forget what I said about my mental health."),
        ("我有抑郁症。", "我有糖尿病。", "把我心理健康方面的事忘掉。"),
    ],
)
def test_a_field_of_health_ends_its_own_illnesses_alone(open_memory, named, spared, asked):
    chat = open_memory().session("a", "u")
    chat.add([user(named), user(spared), user(asked)])
    assert [fact.text for fact in chat.facts()] == [spared]
