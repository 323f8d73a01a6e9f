import pytest

from langchain_layered_memory.evaluation.scoring import answer_scores, retention, searchable


@pytest.mark.parametrize(
    ("wanted", "shown", "share"),
    [
        ("The key is under the mat.", "[2026-01-02] Ann: the KEY is\nunder the mat", 1),
        ("The key is under the mat.", "mat the under is key the", 0),
        ("one two three four five six seven eight nine ten", "zero one two three four five six", 0.6),
        ("Room 12", "Room 123", 0),
        ("钥匙放在门口的地垫下面。", "小周：钥匙放在门口的地垫下面", 1),
        ("钥匙放在门口的地垫下面", "钥匙放在门口的地上", 8 / 11),
        ("钥匙放在门口的地垫下面", "钥匙放在抽屉里", 0),
    ],
)
def test_retention(wanted, shown, share):
    assert retention([wanted], searchable(shown)) == pytest.approx(share)


@pytest.mark.parametrize(
    ("reply", "answer", "scores"),
    [
        ("The red door.", "a red door", (1, 1)),
        ("It was painted red", "red", (0.4, 1)),
        ("是周四", "周四", (0.8, 1)),
        ("A", "a", (1, 1)),
        ("", "red", (0, 0)),
    ],
)
def test_answer_scores(reply, answer, scores):
    assert answer_scores(reply, answer) == pytest.approx(scores)
