"""Fit the transformer that decides what is locked, on the model-labelled text in `sentences/`.

Run `python -m tests.benchmarks.fit_encoder`. It needs the `distil` extra. A pretrained model is fitted whole, as a
teacher. A copy with half of its layers then learns to imitate it, while losing the attention heads and neurons that
matter least, a few at a time.
"""

import random
import re
from copy import deepcopy
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from transformers import AutoModel

from langchain_layered_memory.core.facts.networks.encoder import HEAD_WIDTH, MATRICES, MODEL_FILE, MOST_PIECES, NORMS
from langchain_layered_memory.core.facts.networks.pieces import END, START, UNKNOWN, pieces_in, vectors

from .list_pieces import PRETRAINED
from .training_text import LABELS, allowed_labels, batches, labelled_sentences, loss_of, padded, varied

BATCH = 48
TEACHER_EPOCHS, TEACHER_RATE, STUDENT_RATE = 2, 1.2e-4, 3e-4
# The epochs of each of the student's stages, and the heads and neurons that a layer has in it.
STAGES = [(0.4, 12, 1536), (0.2, 11, 1152), (0.2, 10, 896), (0.2, 9, 704), (0.2, 8, 576), (0.2, 7, 448), (3.2, 6, 384)]
SOFTNESS = 2  # the temperature of the teacher's odds
UNREAD = 0.04  # the share of pieces that are hidden, so that no one word decides
UNMARKED = -1


class Output(NamedTuple):
    scores: torch.Tensor
    marks: torch.Tensor
    places: torch.Tensor


class Layer(nn.Module):
    """The twin of the encoder's layer, for batches."""

    def __init__(self, pretrained):
        super().__init__()
        heads = pretrained.attention.self
        self.attend = heads.query
        for name in ("weight", "bias"):
            joined = torch.cat([getattr(each, name) for each in (heads.query, heads.key, heads.value)])
            setattr(self.attend, name, nn.Parameter(joined))
        self.merge, self.attended_norm = pretrained.attention.output.dense, pretrained.attention.output.LayerNorm
        self.widen, self.narrow = pretrained.intermediate.dense, pretrained.output.dense
        self.last_norm = pretrained.output.LayerNorm
        self.of_heads = self.of_neurons = 0

    def forward(self, places, present):
        parts = self.attend(places).unflatten(2, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(*parts, attn_mask=present[:, None, None])
        places = self.attended_norm(places + self.merge(attended.transpose(1, 2).flatten(2)))
        return self.last_norm(places + self.narrow(functional.silu(1.702 * self.widen(places)) / 1.702))

    @torch.no_grad()
    def note_importance(self):
        """How much the last batch's loss would change without each head and neuron."""
        self.of_heads += (self.merge.weight * self.merge.weight.grad).sum(0).view(-1, HEAD_WIDTH).sum(1).abs()
        self.of_neurons += (self.narrow.weight * self.narrow.weight.grad).sum(0).abs()

    def prune(self, heads, neurons):
        kept = (self.of_heads.topk(heads).indices[:, None] * HEAD_WIDTH + torch.arange(HEAD_WIDTH)).flatten()
        width = self.merge.weight.shape[1]
        keep_between(self.attend, torch.cat((kept, kept + width, kept + 2 * width)), self.merge, kept)
        kept = self.of_neurons.topk(neurons).indices
        keep_between(self.widen, kept, self.narrow, kept)
        self.of_heads = self.of_neurons = 0


def keep_between(first, outputs, second, inputs):
    first.weight, first.bias = nn.Parameter(first.weight[outputs]), nn.Parameter(first.bias[outputs])
    second.weight = nn.Parameter(second.weight[:, inputs])


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        pretrained = AutoModel.from_pretrained(PRETRAINED)
        inputs, width = pretrained.embeddings, pretrained.config.hidden_size
        positions = inputs.position_embeddings.weight[: MOST_PIECES + 2] + inputs.token_type_embeddings.weight[0]
        self.positions, self.first_norm = nn.Parameter(positions), inputs.LayerNorm
        self.layers = nn.ModuleList(map(Layer, pretrained.encoder.layer))
        self.label, self.mark = nn.Linear(2 * width, len(LABELS)), nn.Linear(width, 1)

    def forward(self, pieces):
        """`pieces` holds -1 after each sentence's end."""
        present = pieces >= 0
        if self.training:
            pieces = pieces.masked_fill((torch.rand(pieces.shape) < UNREAD) & (pieces > END), UNKNOWN)
        places = torch.from_numpy(vectors(pieces.clamp(min=0).flatten().tolist())).unflatten(0, pieces.shape)
        places = self.first_norm(places + self.positions[: pieces.shape[1]])
        with torch.autocast("cpu", torch.bfloat16):
            for layer in self.layers:
                places = layer(places, present)
        absent = ~present[..., None]
        mean = places.masked_fill(absent, 0).sum(1) / present.sum(1, keepdim=True)
        scores = self.label(torch.cat((mean, places.masked_fill(absent, -1e4).amax(1)), 1))
        return Output(scores, self.mark(places)[..., 0], places[present])


def spelled(text):
    """The pieces, and for each whether it stands between ⟦ and ⟧, if the text has those."""
    parts = re.split("( ?⟦|⟧)", f" {text}")
    pieces, marks = [], []
    for before, part in zip(["", *parts[1::2]], parts[::2], strict=True):
        found = pieces_in(before[:-1] + part)
        pieces += found
        marks += [before.endswith("⟦") if "⟦" in text else UNMARKED] * len(found)
    return [START, *pieces[:MOST_PIECES], END], [UNMARKED, *marks[:MOST_PIECES], UNMARKED]


def batches_of(examples, chance):
    epoch = [(*spelled(text), allowed) for text, allowed in varied(examples, chance)]
    for group in batches(epoch, BATCH, chance):
        pieces, marks, allowed = zip(*group, strict=True)
        yield padded(pieces), padded(marks), allowed_labels(allowed)


def endless_batches(examples, chance):
    while True:
        yield from batches_of(examples, chance)


def loss_by_labels(output, marks, allowed):
    known = marks != UNMARKED
    of_marks = functional.binary_cross_entropy_with_logits(output.marks[known], marks[known].float(), reduction="sum")
    return loss_of(output.scores, allowed) + of_marks / known.numel()


def loss_by_teacher(output, taught, _):
    of_odds = functional.cross_entropy(output.scores / SOFTNESS, (taught.scores / SOFTNESS).softmax(1))
    return SOFTNESS**2 * of_odds + 4 * functional.mse_loss(output.places, taught.places)


def train(encoder, source, steps, rate, *, is_last, teacher=None, imitate=loss_by_teacher):
    """In the last stage the rate falls to nothing. Any other ends by finding what to prune."""
    optimizer = torch.optim.AdamW(encoder.train().parameters(), weight_decay=0.05, fused=True)
    for step, (pieces, marks, allowed) in enumerate(islice(source, steps)):
        optimizer.param_groups[0]["lr"] = rate * min(1, 20 * (step + 1) / steps) * (1 - is_last * step / steps)
        output = encoder(pieces)
        loss = loss_by_labels(output, marks, allowed)
        if teacher:
            with torch.no_grad():
                taught = teacher(pieces)
            loss = loss / 2 + imitate(output, taught, allowed)
        optimizer.zero_grad()
        loss.backward()
        for layer in encoder.layers if not is_last and step >= steps - 150 else ():
            layer.note_importance()
        nn.utils.clip_grad_norm_(encoder.parameters(), 1)
        optimizer.step()
    return encoder.eval()


def fit_teacher(source, steps_an_epoch):
    return train(Encoder(), source, TEACHER_EPOCHS * steps_an_epoch, TEACHER_RATE, is_last=True)


def fit_student(teacher, source, steps_an_epoch):
    student = deepcopy(teacher)
    student.layers = student.layers[::2]
    for stage, (epochs, heads, neurons) in enumerate(STAGES):
        for layer in student.layers if stage else ():
            layer.prune(heads, neurons)
        steps = round(epochs * steps_an_epoch)
        train(student, source, steps, STUDENT_RATE, is_last=stage == len(STAGES) - 1, teacher=teacher)
        print(f"Trained with {heads} heads and {neurons} neurons", flush=True)
    return student


@torch.no_grad()
def save(encoder):
    weights = {"positions": encoder.positions, "first_norm": torch.stack(list(encoder.first_norm.parameters()))}
    for name in ("label", "mark"):
        weights |= {name: getattr(encoder, name).weight.T, f"{name}_bias": getattr(encoder, name).bias}
    for name in NORMS:
        weights[name] = torch.stack([torch.stack(list(getattr(each, name).parameters())) for each in encoder.layers])
    for name in MATRICES:
        matrices = torch.stack([getattr(each, name).weight.T for each in encoder.layers])
        weights[f"{name}_step"] = matrices.abs().amax(1, keepdim=True) / 127
        weights[name] = (matrices / weights[f"{name}_step"]).round().to(torch.int8)
        weights[f"{name}_bias"] = torch.stack([getattr(each, name).bias for each in encoder.layers])
    np.savez(MODEL_FILE, **{name: each.detach().contiguous().numpy() for name, each in weights.items()})


def main():
    torch.manual_seed(0)
    examples = list(labelled_sentences())
    source, steps_an_epoch = endless_batches(examples, random.Random(0)), len(examples) // BATCH
    save(fit_student(fit_teacher(source, steps_an_epoch), source, steps_an_epoch))
    print(f"{len(examples):,} sentences, {MODEL_FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
