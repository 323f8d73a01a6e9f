"""What only the classifier sees is locked if it makes sense alone."""

import pytest

from tests.support import user


def locked(open_memory, said):
    chat = open_memory().session("s", "u")
    chat.add(user(said))
    return [fact.text for fact in chat.facts()]


@pytest.mark.parametrize(
    "said",
    [
        "He's my favourite novelist.",
        "她刚升职，现在是区域经理了。",
        "Good to hear from you, as always.",
        "Should you need a receipt, the front desk prints one each time you pay.",
        "I'll note that for my next trip to the garden centre.",
        "Create catchy product names for a candle shop. Refrain from using puns.",
        "so the second column is just the running total",
        "I'm at the vet's with a ticket number and nothing to read.",
        "市图书馆的讲座时长是两个小时。",
        "下午在仓库清点了一遍库存，顺手把货架擦了。",
    ],
)
def test_ordinary_talk_is_not_locked(open_memory, said):
    assert locked(open_memory, said) == []


@pytest.mark.parametrize("said", ["They diagnosed me with type 1 diabetes when I was six.", "他们都叫我老齐。"])
def test_a_fact_about_the_user_may_have_another_subject(open_memory, said):
    assert locked(open_memory, said) == [said]
