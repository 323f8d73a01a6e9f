"""Recall: find the passages of a transcript and its documents that bear on a question."""

from .engine import FORMAT, Candidates, Index, pack_vectors, passages_of, prepare, rank, select
from .splitting import split
from .terms import terms
from .types import Entry, Hit, Query, Recalled

__all__ = [
    "FORMAT",
    "Candidates",
    "Entry",
    "Hit",
    "Index",
    "Query",
    "Recalled",
    "pack_vectors",
    "passages_of",
    "prepare",
    "rank",
    "select",
    "split",
    "terms",
]
