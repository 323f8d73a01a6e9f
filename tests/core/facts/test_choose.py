import random
from datetime import timedelta

from langchain_layered_memory.core.facts.choose import FactPool

from .building import NOW, fact, texts

LONG_AGO = NOW - timedelta(days=400)


def pool(facts):
    return FactPool(facts, lambda held: 10)


def trivia(count):
    return [fact(f"I like thing{n}.", "preference") for n in range(count)]


def test_all_are_chosen_if_they_fit():
    facts = trivia(5)
    assert pool(facts).choose(50, "", NOW) == facts


def test_health_the_name_and_rules_outlast_trivia():
    needed = [
        fact("I'm allergic to shellfish.", "fact", mentioned=LONG_AGO),
        fact("我对花生过敏。", "fact", origin="model", confidence=0.8, mentioned=LONG_AGO),
        fact("Call me Sam.", key="name", mentioned=LONG_AGO),
        fact("Always cite your sources.", mentioned=LONG_AGO),
    ]
    assert pool(needed + trivia(50)).choose(40, "thing7 and thing8", NOW) == needed


def test_the_applications_facts_come_before_all_others():
    pinned = fact("Refunds need approval.", origin="application")
    assert pool([fact("I have asthma.", "fact"), pinned]).choose(10, "", NOW) == [pinned]


def test_of_too_many_rules_the_first_and_the_last_stay():
    rules = [fact(f"Always do step{n}.") for n in range(30)]
    assert pool(rules).choose(40, "", NOW) == rules[:2] + rules[-2:]


def test_relevance_outweighs_confidence_which_outweighs_freshness():
    relevant = fact("I like sailing.", "preference", confidence=0.5, mentioned=LONG_AGO)
    sure = fact("I like chess.", "preference", confidence=1.0, mentioned=LONG_AGO)
    fresh = fact("I like opera.", "preference", confidence=0.5)
    stale = fact("I like golf.", "preference", confidence=0.5, mentioned=LONG_AGO)
    facts = pool([fresh, sure, relevant, stale])
    chosen = [facts.choose(room, "Where can I sail?", NOW) for room in (10, 20, 30)]
    assert chosen == [[relevant], [sure, relevant], [fresh, sure, relevant]]


def test_a_fact_that_was_left_out_comes_back_for_its_question():
    facts = [fact("I dislike diesel cars.", "preference"), fact("我不喜欢恐怖电影。", "preference"), *trivia(200)]
    assert texts(pool(facts).relevant("Which car should I buy?", 100, NOW, ())) == ["I dislike diesel cars."]
    assert texts(pool(facts).relevant("推荐一部电影", 100, NOW, ())) == ["我不喜欢恐怖电影。"]
    assert pool(facts).relevant("Which car should I buy?", 100, NOW, {facts[0].id}) == []
    assert pool(facts).relevant("I would like a joke.", 100, NOW, ()) == []


def test_a_choice_fits_and_keeps_the_order():
    chance = random.Random(0)
    for _ in range(200):
        facts = [
            fact(
                "word " * chance.randrange(1, 9) + f"n{n}", chance.choice(["rule", "fact"]), confidence=chance.random()
            )
            for n in range(chance.randrange(20))
        ]
        room = chance.randrange(200)
        sized = FactPool(facts, lambda held: len(held.text))
        for chosen in (sized.choose(room, "word n3", NOW), sized.relevant("word n3", room, NOW, ())):
            assert sum(len(held.text) for held in chosen) <= room
            assert chosen == [held for held in facts if held in chosen]
