"""Which sentences give away one that is to be forgotten."""

import pytest

from langchain_layered_memory.core.facts.secret import Secret


@pytest.mark.parametrize(
    ("secret", "other", "gives_it_away"),
    [
        ("I grew up near Bath.", "The abbey in Bath is lovely.", True),
        ("I grew up near Bath.", "any good pubs in bath", True),
        ("I grew up near Bath.", "Going back to bath soon", True),
        ("I grew up near Bath.", "The dog needs a bath.", False),
        ("My forum handle is Otter77.", "Someone replied to otter77 today.", True),
    ],
)
def test_a_name_gives_it_away_unless_careful_typing_shows_an_ordinary_word(secret, other, gives_it_away):
    assert Secret(secret).is_repeated_by(other, is_reply=False) == gives_it_away
