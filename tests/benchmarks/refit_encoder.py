"""Teach the transformer that ships the sentences that it still gets wrong, in much less time than a whole fit.

Run `python -m tests.benchmarks.refit_encoder` after adding to `sentences/`. It needs the `distil` extra.
"""

import random
from copy import deepcopy

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from langchain_layered_memory.core.facts.networks.encoder import MATRICES, MODEL_FILE, NORMS

from .fit_encoder import BATCH, SOFTNESS, Encoder, batches_of, save, spelled, train
from .training_text import allowed_labels, batches, labelled_sentences, padded

EPOCHS, RATE = 2, 2.5e-4
REPEATS_OF_THE_HARD, SHARE_OF_THE_EASY = 3, 0.55
RIGHT = 0.6  # the least odds of a sentence's own label
ANCHOR = 2  # the weight of the former odds


def refit(former, examples, chance):
    """Most sentences have nothing more to teach, so the time goes to those that the former weights get wrong."""
    hard, easy = split_by_difficulty(former, examples, chance)
    print(f"{len(hard):,} sentences are hard", flush=True)
    sampled = round(SHARE_OF_THE_EASY * len(easy))
    epochs = [REPEATS_OF_THE_HARD * hard + chance.sample(easy, sampled) for _ in range(EPOCHS)]
    source = [batch for epoch in epochs for batch in batches_of(epoch, chance)]
    student = deepcopy(former)
    train(student, source, len(source), RATE, is_last=True, teacher=former, imitate=loss_by_former_self)
    # The hard sentences make it forget others. Halfway back, it keeps most of both.
    for new, old in zip(student.parameters(), former.parameters(), strict=True):
        new.data.lerp_(old.data, 0.5)
    return student


@torch.no_grad()
def split_by_difficulty(encoder, examples, chance):
    hard, easy = [], []
    for group in batches([(spelled(each[0])[0], each) for each in examples], BATCH, chance):
        pieces, members = zip(*group, strict=True)
        verdicts = is_right(encoder(padded(pieces)), allowed_labels(labels for _, labels in members))
        for example, verdict in zip(members, verdicts, strict=True):
            (easy if verdict else hard).append(example)
    return hard, easy


def is_right(output, allowed):
    return (output.scores.softmax(1) * allowed).sum(1) > RIGHT


def loss_by_former_self(output, taught, allowed):
    """Where the former weights were right, their odds hold what the teacher knew and the labels do not."""
    of_odds = functional.cross_entropy(
        output.scores / SOFTNESS, (taught.scores / SOFTNESS).softmax(1), reduction="none"
    )
    return ANCHOR * (of_odds * is_right(taught, allowed)).mean()


def load():
    with np.load(MODEL_FILE) as stored:
        weights = {name: torch.from_numpy(each) for name, each in stored.items()}
    encoder = Encoder()
    encoder.layers, encoder.positions = encoder.layers[::2], nn.Parameter(weights["positions"])
    parts = [(encoder.first_norm, *weights["first_norm"])]
    parts += [(getattr(encoder, name), weights[name].T, weights[f"{name}_bias"]) for name in ("label", "mark")]
    for number, layer in enumerate(encoder.layers):
        parts += [(getattr(layer, name), *weights[name][number]) for name in NORMS]
        for name in MATRICES:
            matrix = weights[name][number] * weights[f"{name}_step"][number]
            parts.append((getattr(layer, name), matrix.T, weights[f"{name}_bias"][number]))
    for part, weight, bias in parts:
        part.weight, part.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return encoder.eval()


def main():
    torch.manual_seed(0)
    save(refit(load(), list(labelled_sentences()), random.Random(0)))


if __name__ == "__main__":
    main()
