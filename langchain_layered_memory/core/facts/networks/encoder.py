"""A small transformer, cut down from a pretrained one, that labels a sentence and marks the clauses that state a fact.

`tests/benchmarks/fit_encoder.py` fits it, and `CREDITS.md` names its source.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain, pairwise

import numpy as np

from ...text.vectors import product
from .pieces import END, FOLDER, START, pieces_in, vectors

MODEL_FILE = FOLDER / "encoder.npz"
MOST_PIECES = 88  # With more, BLAS would share the attention among threads.
HEAD_WIDTH = 32
MATRICES = ("attend", "merge", "widen", "narrow")
NORMS = ("attended_norm", "last_norm")

_STRIP = 16  # columns of a matrix that are multiplied at once

_Weights = dict[str, np.ndarray]


def encode(clauses: Sequence[str]) -> tuple[np.ndarray, list[float]]:
    """The score of each label, and the share of each clause that belongs to the fact, if there is one."""
    weights, layers = _model()
    spelled = [pieces_in(clause if number else f" {clause}") for number, clause in enumerate(clauses)]
    pieces = [START, *list(chain.from_iterable(spelled))[:MOST_PIECES], END]
    places = _normal(vectors(pieces) + weights["positions"][: len(pieces)], weights["first_norm"])
    for layer in layers:
        places = _normal(places + _attended(places, layer), layer["attended_norm"])
        wide = _through(places, layer, "widen")
        wide *= 0.5 + 0.5 * np.tanh(0.851 * wide)  # GELU, nearly
        places = _normal(places + _through(wide, layer, "narrow"), layer["last_norm"])
    scores = np.concatenate((places.mean(axis=0), places.max(axis=0))) @ weights["label"] + weights["label_bias"]
    is_stating = product(places[1:-1], weights["mark"]) + weights["mark_bias"] > 0
    bounds = pairwise(accumulate(map(len, spelled), initial=0))
    return scores, [float(is_stating[start:end].sum()) / max(1, end - start) for start, end in bounds]


def _attended(places: np.ndarray, layer: _Weights) -> np.ndarray:
    parts = _through(places, layer, "attend").reshape(len(places), 3, -1, HEAD_WIDTH)
    queries, keys, values = parts.transpose(1, 2, 0, 3)
    attention = queries @ keys.transpose(0, 2, 1) * HEAD_WIDTH**-0.5
    attention = np.exp(attention - attention.max(axis=2, keepdims=True))
    attended = attention @ values / attention.sum(axis=2, keepdims=True)
    return _through(attended.transpose(1, 0, 2).reshape(len(places), -1), layer, "merge")


def _through(places: np.ndarray, layer: _Weights, name: str) -> np.ndarray:
    result = product(places, layer[name]).transpose(1, 0, 2).reshape(len(places), -1)
    result += layer[f"{name}_bias"]
    return result


def _normal(places: np.ndarray, norm: np.ndarray) -> np.ndarray:
    places -= places.sum(axis=1, keepdims=True) / places.shape[1]
    places /= np.sqrt(np.einsum("ij,ij->i", places, places) / places.shape[1] + 1e-12)[:, None]
    places *= norm[0]
    places += norm[1]
    return places


@cache
def _model() -> tuple[_Weights, list[_Weights]]:
    """The weights outside the layers, and each layer's. Their matrices are stored as bytes, with a step a column."""
    with np.load(MODEL_FILE) as stored:
        layers: list[_Weights] = [{} for _ in stored[NORMS[0]]]
        for name in (*NORMS, *(f"{each}_bias" for each in MATRICES)):
            for layer, weights in zip(layers, stored[name], strict=True):
                layer[name] = weights
        for name in MATRICES:
            for layer, levels, steps in zip(layers, stored[name], stored[f"{name}_step"], strict=True):
                layer[name] = (levels * steps).reshape(len(levels), -1, _STRIP).transpose(1, 0, 2).copy()
        return {name: stored[name] for name in stored.files if not name.startswith((*MATRICES, *NORMS))}, layers
