"""The pieces of words that the encoder reads, and their vectors.

`pieces.txt` has a line for each piece: its spelling, and how surprising it is. `pieces.npy` has a row for each in that
order: a vector at half a byte a dimension, then a byte for its scale.
"""

import re
import unicodedata
from functools import cache
from pathlib import Path

import numpy as np

from ...base.text_caches import text_cache

FOLDER = Path(__file__).parent
START, END, UNKNOWN = range(3)
SCALE_STEP = 1 / 4096
LONGEST_PIECE = 16  # characters

_WORD = re.compile(r"▁?[^▁\W]{1,48}|▁?[^▁]")
_PLAIN = str.maketrans("’‘“”", "''\"\"")
_LEVELS = np.array([divmod(byte, 16) for byte in range(256)], np.float32) - 7.5
_SURPRISE_OF_THE_UNKNOWN = 300


def marked(text: str) -> str:
    """The text as the pieces spell it, in lower case and with ▁ before each word."""
    return "▁".join(unicodedata.normalize("NFKC", text).lower().translate(_PLAIN).split(" "))


def pieces_in(text: str) -> list[int]:
    return [piece for word in _WORD.findall(marked(text).rstrip("▁")) for piece in _pieces_of_word(word)]


@text_cache(4096)
def _pieces_of_word(word: str) -> tuple[int, ...]:
    """The least surprising way to spell it."""
    rows, surprises = _listed()
    best: list[tuple[int, tuple[int, ...]]] = [(0, ())]
    for end in range(1, len(word) + 1):
        ways = [(best[-1][0] + _SURPRISE_OF_THE_UNKNOWN, (*best[-1][1], UNKNOWN))]
        for start in range(max(0, end - LONGEST_PIECE), end):
            if row := rows.get(word[start:end]):
                ways.append((best[start][0] + surprises[row], (*best[start][1], row)))
        best.append(min(ways))
    return best[-1][1]


def vectors(pieces: list[int]) -> np.ndarray:
    stored = _table().take(pieces, axis=0)
    found: np.ndarray = _LEVELS.take(stored[:, :-1], axis=0).reshape(len(pieces), -1)
    found *= stored[:, -1:] * np.float32(SCALE_STEP)
    return found


@cache
def _listed() -> tuple[dict[str, int], bytes]:
    fields = (FOLDER / "pieces.txt").read_text("utf-8").split()
    return {piece: row for row, piece in enumerate(fields[::2])}, bytes(map(int, fields[1::2]))


@cache
def _table() -> np.ndarray:
    # Mapped, so that pieces that are never used take no memory.
    return np.asarray(np.load(FOLDER / "pieces.npy", mmap_mode="r"))
