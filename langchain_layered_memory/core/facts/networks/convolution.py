"""A small convolutional network, which labels a sentence some thirty times as fast as the encoder, and less well.

It judges each place in the sentence with the three words on either side, and the strongest signs count wherever they
stand. So it sees a fact in passing too, though one odd phrase can mislead it. `tests/benchmarks/fit_convolution.py`
fits one set of weights to the classifier's labels, and `fit_details.py` another to the kinds of personal detail.
"""

import re
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np

from ...base.text_caches import text_cache
from ...text.static import word_vector, words_in
from ...text.vectors import product

OF_LABELS, OF_DETAILS = (str(Path(__file__).with_name(name)) for name in ("convolution.npz", "details.npz"))
MARGIN = 3  # empty places at each end, which the two layers use up

_TOKEN = re.compile(r"([\u3400-\u9fff]+)|([^\W\d_\u3400-\u9fff]{1,24}|[?:,\"])|\d+")
_PLAIN = str.maketrans("？：，；;、（(—", "?:,,,,,,,", "'’")


def tokens(sentence: str) -> list[str]:
    """The words, with 0 for any number and marks for the two ends."""
    found = ["^"]
    for chinese, word in _TOKEN.findall(sentence.casefold().translate(_PLAIN)):
        found += words_in(chinese) if chinese else (word or "0",)
    return [*found, "$"]


def spelling(token: str) -> list[str]:
    """The word and its pieces, by which a rare or mistyped one is known."""
    if token >= "\u3400":
        return [f"={token}", *token, f"<{token[0]}", f"{token[-1]}>"]
    marked = f"<{token}>"
    return [f"={token}", *(marked[n : n + 4] for n in range(len(token) - 1))]


def meaning(token: str) -> np.ndarray:
    """The word's direction in the static table, and how much it says."""
    vector, size = word_vector(token)
    return np.concatenate((vector / (size or 1), [size / 4]), dtype=np.float32)


def convolve(sentence: str, weights: str) -> np.ndarray:
    """The score of each label."""
    _, layers = _model(weights)
    margin, words = [layers["empty"]] * MARGIN, [_embedded(token, weights) for token in tokens(sentence)]
    places = np.concatenate([*margin, *words, *margin]).reshape(-1, len(layers["empty"]))
    near = product(np.concatenate((places[:-2], places[1:-1], places[2:]), axis=1), layers["near"])
    near = np.maximum(near + layers["near_bias"], 0)
    wide = product(np.concatenate((near[:-4], near[2:-2], near[4:]), axis=1), layers["wide"])
    signs = np.concatenate((near[2:-2].max(axis=0), wide.max(axis=0)))
    hidden = np.maximum(signs @ layers["hidden"] + layers["hidden_bias"], 0)
    scores: np.ndarray = hidden @ layers["out"] + layers["out_bias"]
    return scores


@text_cache(16_384)
def _embedded(token: str, weights: str) -> np.ndarray:
    (rows, layers), pieces = _model(weights), spelling(token)
    listed = layers["pieces"].take([rows[piece] for piece in pieces if piece in rows], axis=0)
    spelled = listed.sum(axis=0, dtype=np.float32) * (len(pieces) ** -0.5 * layers["pieces_step"])
    embedded: np.ndarray = meaning(token) @ layers["meaning"] + spelled
    return embedded


@cache
def _model(weights: str) -> tuple[dict[str, int], dict[str, np.ndarray]]:
    with np.load(weights) as stored:
        layers = {name: stored[name] for name in stored.files}
    pieces = layers.pop("piece_names").tobytes().decode().split("\n")
    layers = {name: each.astype(np.float32) if each.dtype == np.float16 else each for name, each in layers.items()}
    layers["empty"] = np.zeros_like(layers["meaning"][0])
    return dict(zip(pieces, count())), layers
