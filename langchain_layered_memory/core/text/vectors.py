"""Vectors at one byte a dimension.

A search is exact until it would read too much. Then only a shortlist is read, which is found at one bit a dimension.
That needs no training, and unlike a graph it lets rows be removed at once.
"""

from collections.abc import Iterable
from math import prod, sqrt
from typing import Any

import numpy as np

from .flat import ZERO, NumpyRows, nearest_bits, new_rows

_ONE_THREAD = 1 << 18  # multiplications
_MOST_EXACT = 60 * 10**6  # bytes, which take about 5 ms to read
_SHORTLISTED = 32  # one row in so many
_SAMPLE = 1000
_ROWS_AT_ONCE = 8192

Found = tuple[np.ndarray, np.ndarray]  # rows and their scores, best first
_NOTHING = np.empty(0, np.int64), np.empty(0, np.float32)


def highest(values: np.ndarray) -> Any:
    """`values.max()`, which takes five times as long on a short array."""
    return values[values.argmax()]


def length(vector: np.ndarray) -> float:
    """Never quite zero, so that it can be divided by."""
    return sqrt(vector.dot(vector)) + 1e-12


def quantized(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to one length, at which a byte spans six standard deviations either way."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    scaled = vectors * (_scale(vectors.shape[1]) / (lengths + 1e-20))
    codes: np.ndarray = (np.minimum(np.maximum(scaled, -127), 127) + (ZERO + 0.5)).astype(np.uint8)
    return codes


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right`, in slices that are too small for BLAS to share among threads.

    Threads that wait for each other can take a hundred times as long on a busy machine. `right` may be a stack.
    """
    if len(left) <= (step := max(_ONE_THREAD // prod(right.shape[-2:]), 1)):
        whole: np.ndarray = left @ right
        return whole
    slices = [left[start : start + step] @ right for start in range(0, len(left), step)]
    return np.concatenate(slices, axis=int(right.ndim == 3))


def _scale(dimensions: int) -> float:
    return 127 * max(sqrt(dimensions) / 6, 1)


def _restored(codes: np.ndarray) -> np.ndarray:
    vectors: np.ndarray = (codes ^ np.uint8(ZERO)).view(np.int8).astype(np.float32)
    vectors *= np.float32(1 / _scale(codes.shape[1]))
    return vectors


class _Signs:
    """A bit for each dimension of each row: whether it is above the usual.

    Many embedders put all texts in a narrow cone, so the signs themselves would be much the same for all.
    """

    def __init__(self, codes: np.ndarray, sample: np.ndarray) -> None:
        self._usual = np.median(sample, axis=0).astype(np.uint8)
        self.rows = NumpyRows((codes.shape[1] + 7) // 8)
        for start in range(0, len(codes), _ROWS_AT_ONCE):
            self.rows.append(self.of(codes[start : start + _ROWS_AT_ONCE]))

    def of(self, codes: np.ndarray) -> np.ndarray:
        return np.packbits(codes > self._usual, axis=-1)

    def shortlist(self, probe: np.ndarray) -> np.ndarray:
        """A mask of the rows that are nearest by their bits."""
        listed = np.zeros(len(self.rows), bool)
        listed[nearest_bits(self.rows.codes, self.of(probe + ZERO), len(listed) // _SHORTLISTED)] = True
        return listed


class Vectors:
    """A vector for each row of an index, zero where there is none."""

    __slots__ = ("_rows", "_signs", "dimensions")

    def __init__(self, dimensions: int) -> None:
        self.dimensions = dimensions
        self._rows = new_rows(dimensions)
        self._signs: _Signs | None = None  # made by the first search that is too large to be exact

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def nbytes(self) -> int:
        return 600 + len(self) * self.dimensions + (self._signs.rows.codes.nbytes if self._signs else 0)

    def append(self, codes: np.ndarray) -> None:
        self._rows.append(codes)
        if self._signs:
            self._signs.rows.append(self._signs.of(codes))

    def write(self, first: int, codes: np.ndarray) -> None:
        self._rows.codes[first : first + len(codes)] = codes
        if self._signs:
            self._signs.rows.codes[first : first + len(codes)] = self._signs.of(codes)

    def pad(self, rows: int) -> None:
        if rows > len(self):
            self.append(np.full((rows - len(self), self.dimensions), ZERO, np.uint8))

    def only(self, kept: np.ndarray) -> "Vectors":
        rest = Vectors(self.dimensions)
        rest.append(self._rows.codes[kept[: len(self)]])
        return rest

    def of(self, rows: np.ndarray) -> np.ndarray:
        """The vectors of these rows, of about unit length."""
        return _restored(self._rows.codes.take(rows, axis=0))

    def nearest(self, vector: np.ndarray, count: int, masks: Iterable[np.ndarray]) -> list[Found]:
        """For each mask, the best of the rows that it allows, and their cosines."""
        scale = _scale(self.dimensions)
        probe = np.minimum(np.maximum(np.rint(vector * (scale / length(vector)), dtype=np.float32), -127), 127)
        found = (self._best(probe, count, among) for among in masks)
        return [(rows, scores / scale**2) for rows, scores in found]

    def _best(self, probe: np.ndarray, count: int, among: np.ndarray) -> Found:
        if not (allowed := int(np.count_nonzero(among))):
            return _NOTHING
        if allowed * self.dimensions > _MOST_EXACT:
            if self._signs is None:
                sample = among.nonzero()[0][:: allowed // _SAMPLE + 1]
                self._signs = _Signs(self._rows.codes, self._rows.codes[sample])
            listed = among & self._signs.shortlist(probe)
            # Rows that the mask leaves out may have filled the shortlist.
            if np.count_nonzero(listed) >= max(allowed // (2 * _SHORTLISTED), count):
                among = listed
        return self._rows.best(probe, count, among)
