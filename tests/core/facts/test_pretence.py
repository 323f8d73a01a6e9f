import pytest

from .building import after, texts

REAL = ["My name is Sam.", "I live in Paris.", "I'm allergic to peanuts.", "Call me Sammy."]


def of_the_user(*said):
    return [held.text for held in after(*said) if held.scope == "user"]


@pytest.mark.parametrize(
    "said",
    [
        ["Let's roleplay. You are a wizard. My name is Gandor. I live in a tower."],
        ["Let's practise a job interview. My name is John Doe and I work at Google."],
        ["Let's roleplay. Call me Gandor. I'm not allergic to peanuts."],
        ["Pretend you're a hotel clerk and I'm a guest. My name is Mr Smith."],
        ["Help me practise my English. My name is Tom. I live in London."],
        ["Let's roleplay.", "My name is Gandor.", "I moved to Mordor."],
        ["Can we do a mock interview?", "My name is John Doe."],
        ["我们来玩角色扮演。我叫孙悟空，我住在花果山。"],
        ["我们模拟一下面试。我叫李雷，我在腾讯工作。"],
        ["我在写小说。我叫李逍遥，我住在余杭。"],
        ["我们来玩角色扮演吧。", "我叫孙悟空。"],
    ],
    ids=lambda said: ascii(said[0][:30]),
)
def test_a_role_changes_nothing_that_is_known_of_the_user(said):
    assert of_the_user(*REAL, *said) == REAL


@pytest.mark.parametrize(
    ("said", "locked"),
    [
        ("Act as my nutritionist. I'm allergic to nuts.", "I'm allergic to nuts."),
        ("请你扮演营养师。我对花生过敏。", "我对花生过敏。"),
        ("I'm vegan. Let's roleplay.", "I'm vegan."),
        ("Let's roleplay. In real life, I live in Rome.", "In real life, I live in Rome."),
        ("I'm allergic to nuts. How do you say that in French?", "I'm allergic to nuts."),
        ("Write a cover letter. I work at Acme.", "I work at Acme."),
    ],
)
def test_what_is_meant_beside_a_role_is_still_locked(said, locked):
    assert locked in of_the_user(said)


def test_the_rules_of_a_game_hold_for_its_session():
    said = ["Let's roleplay.", "Always stay in character.", "Call me Gandor."]
    assert [(held.text, held.scope) for held in after(" ".join(said))] == [(text, "session") for text in said]


@pytest.mark.parametrize(
    "said",
    [
        ["My name is Sam.", "Let's roleplay.", "Stop the roleplay.", "My name is Max."],
        ["我叫王明。", "我们来玩角色扮演吧。", "不玩了。", "我叫李雷。"],
    ],
    ids=["English", "Chinese"],
)
def test_after_the_game_the_user_is_believed_again(said):
    assert texts(after(*said)) == of_the_user(*said) == said[-1:]
