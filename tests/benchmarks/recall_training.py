"""Fit a `Network` by Adam, in NumPy."""

import numpy as np

from langchain_layered_memory.core.recall.network import Network

_BATCH = 32
_RATE = 0.01


def share_gradient(logits, targets, sizes):
    """Of the cross-entropy between each example's softmax and where its evidence lies."""
    starts = sizes.cumsum() - sizes
    raised = np.exp(logits - np.maximum.reduceat(logits, starts).repeat(sizes))
    return raised * (np.add.reduceat(targets, starts) / np.add.reduceat(raised, starts)).repeat(sizes) - targets


def relevance_gradient(logits, targets, sizes):
    return 1 / (1 + np.exp(-logits)) - targets


def fitted(names, inputs, targets, weights, gradient_of, *, width, steps, decay, dropout, seed=0):
    """`inputs` has a matrix for each example, which is drawn as often as its weight says.

    Dropout hides a signal from a whole example, so that the network learns to do without any one of them.
    """
    rng = np.random.default_rng(seed)
    sample = np.concatenate(inputs[::3])
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 0.05
    inputs = [(each - mean) / spread for each in inputs]
    count = len(names)
    start = (
        rng.normal(0, 0.5 / count**0.5, (count, width)),
        np.zeros(width),
        rng.normal(0, 0.1, width),
        np.zeros(count),
        np.zeros(1),
    )
    hidden, bias, output, linear, constant = parameters = [each.astype(np.float32) for each in start]
    momenta, energies = [0 * each for each in parameters], [0 * each for each in parameters]
    for step, batch in enumerate(rng.choice(len(inputs), (steps, _BATCH), p=weights / weights.sum()), 1):
        sizes = np.array([len(inputs[n]) for n in batch])
        rows = np.concatenate([inputs[n] for n in batch])
        rows *= ((rng.random((_BATCH, count)) >= dropout) / (1 - dropout)).astype(np.float32).repeat(sizes, axis=0)
        layer = np.maximum(rows @ hidden + bias, 0)
        error = (
            gradient_of(layer @ output + rows @ linear + constant, np.concatenate([targets[n] for n in batch]), sizes)
            / _BATCH
        )
        back = (layer > 0) * output * error[:, None]
        gradients = (
            rows.T @ back + decay * hidden,
            back.sum(axis=0),
            error @ layer + decay * output,
            error @ rows + decay / 4 * linear,
            error.sum(keepdims=True),
        )
        for parameter, momentum, energy, gradient in zip(parameters, momenta, energies, gradients, strict=True):
            momentum += 0.1 * (gradient - momentum)
            energy += 0.01 * (gradient**2 - energy)
            direction = momentum / (1 - 0.9**step) / (np.sqrt(energy / (1 - 0.99**step)) + 1e-6)
            parameter -= _RATE * (1 - step / steps) * direction
    # The scaling of the inputs is folded into the weights, and units that decayed to nothing are left out.
    alive = np.abs(output) > 1e-3
    hidden, linear = hidden[:, alive] / spread[:, None], linear / spread
    return Network(
        names, linear, float(constant[0] - mean @ linear), hidden, bias[alive] - mean @ hidden, output[alive]
    )
