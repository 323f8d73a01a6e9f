"""The two networks, on text of any kind."""

import random

import numpy as np
import pytest

from langchain_layered_memory.core.facts.classifier import LABELS, classify, glance, hints, stating_part
from langchain_layered_memory.core.facts.networks import pieces
from langchain_layered_memory.core.text.vectors import product

PARTS = [
    "I'm vegan",
    "我住在成都",
    ", ",
    "，",
    "; ",
    "(",
    "）",
    " ",
    "\n",
    "▁",
    "😀",
    "ß",
    "\0",
    "x" * 90,
    "7" * 60,
    "?",
    "لا",
]


@pytest.mark.parametrize("seed", range(40))
def test_any_text_gets_odds_and_a_part_that_is_word_for_word(seed):
    chance = random.Random(seed)
    text = "".join(chance.choices(PARTS, k=chance.choice([0, 1, 3, 10, 200])))
    for odds in (glance(text), classify(text)):
        assert list(odds) == LABELS and sum(odds.values()) == pytest.approx(1, abs=1e-4)
    assert all(hints(text)[label] >= odds for label, odds in glance(text).items())
    assert stating_part(text) in text


@pytest.mark.parametrize("text", [" I’m coeliac, in 2019!", " 我對花生過敏。", " ＡＢＣ iPhone"])
def test_the_pieces_spell_the_text(text):
    spellings = (pieces.FOLDER / "pieces.txt").read_text("utf-8").split()[::2]
    assert "".join(spellings[row] for row in pieces.pieces_in(text)) == pieces.marked(text)


@pytest.mark.parametrize(
    ("sentence", "part"),
    [
        ("That sounds good, but I'm allergic to sesame, so is there another sauce?", "but I'm allergic to sesame"),
        ("这款看着不错，不过我是色盲，不知道指示灯好不好认？", "不过我是色盲"),
        ("I have three sons, Ivo, Tam, and Lev, so which car would fit them?", "I have three sons, Ivo, Tam, and Lev"),
    ],
)
def test_the_clauses_that_state_a_fact_are_found(sentence, part):
    assert stating_part(sentence) == part


@pytest.mark.parametrize("rows", [1, 42, 43, 90])
def test_a_product_with_a_stack_of_matrices_is_exact(rows):
    chance = np.random.default_rng(rows)
    left, stack = chance.normal(size=(rows, 384)), chance.normal(size=(5, 384, 16))
    assert np.allclose(product(left, stack), left @ stack)
