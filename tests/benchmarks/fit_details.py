"""Fit the network that tells kinds of personal detail apart, on the model-labelled text in `details/`.

Run `python -m tests.benchmarks.fit_details`. It needs the `distil` extra, and must be run again when the static table
changes.
"""

import random
from pathlib import Path

import torch
from torch.nn import functional

from langchain_layered_memory.core.facts.details import KINDS
from langchain_layered_memory.core.facts.networks.convolution import OF_DETAILS

from .fit_convolution import fit, save, unmarked
from .training_text import SENTENCES, lines_in, varied

WIDTHS = 96, 128, 16, 128
EPOCHS = 24
ORDINARY = 2500  # sentences an epoch that give no detail
PAIRED = 0.2  # the share of examples that are also joined to another
OF_A_MISS = torch.tensor(3.0)


def loss_of(scores, wanted):
    return functional.binary_cross_entropy_with_logits(scores, wanted.float(), pos_weight=OF_A_MISS) * len(KINDS) / 4


def epoch(examples, ordinary, chance):
    plain = [*unmarked(varied([*examples, *chance.sample(ordinary, ORDINARY)], chance))]
    pairs = (chance.sample(plain, 2) for _ in range(round(PAIRED * len(plain))))
    return plain + [([*first[:-1], ",", *second[1:]], some + others) for (first, some), (second, others) in pairs]


def fitted(examples):
    torch.manual_seed(0)
    chance, ordinary = random.Random(0), [each for each in lines_in(SENTENCES) if each[1] == ("none",)]
    epochs = [epoch(examples, ordinary, chance) for _ in range(EPOCHS)]
    return fit(unmarked(examples), epochs, KINDS, loss_of, chance, WIDTHS, rare=1)


def main():
    requests = [(line, kinds) for line, (_, *kinds) in lines_in(SENTENCES) if kinds]
    examples = [(line, tuple(kinds)) for line, kinds in (*lines_in(Path(__file__).with_name("details")), *requests)]
    save(*fitted(examples), OF_DETAILS)
    print(f"Fitted on {len(examples):,} sentences")


if __name__ == "__main__":
    main()
