"""Fit the quick network that reads each sentence first, on the model-labelled text in `sentences/`.

Run `python -m tests.benchmarks.fit_convolution`. It needs the `distil` extra, and must be run again when the static
table changes.
"""

import random
import re
from collections import Counter
from functools import cache

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from langchain_layered_memory.core.facts.classifier import LABELS
from langchain_layered_memory.core.facts.networks.convolution import MARGIN, OF_LABELS, meaning, spelling, tokens
from langchain_layered_memory.core.text.static import FOLDER, word_vector

from .training_text import allowed_labels, batches, labelled_sentences, loss_of, padded, varied

WIDTHS = 48, 80, 64, 96  # of a word, of the two layers and of the hidden one
EPOCHS, BATCH, RATE = 16, 96, 4e-3
UNSPELLED = 0.3  # the share of words that are known by their meaning alone, as rare ones will be
DROPOUT = 0.2
NUDGE = 0.06  # of the length of a sentence's word vectors
RARE = 3  # a piece must be seen more often
DECOYS = 0.9  # the share of long sentences that a decoy is made from
SHORTEST_DECOY = 12  # words. With other words, a short sentence might well state a fact.


class Network(nn.Module):
    """The twin of the classifier's network, for batches."""

    def __init__(self, words, names, labels, widths):
        super().__init__()
        of_a_word, near, wide, hidden = widths
        row = {name: number for number, name in enumerate(names, 1)}
        spelled = [spelling(word) for word in words]
        rows = [torch.tensor([row.get(piece, 0) for piece in pieces]) for pieces in spelled]
        self.spellings = nn.utils.rnn.pad_sequence(rows, batch_first=True)
        self.shares = torch.tensor([len(pieces) ** -0.5 for pieces in spelled])[:, None]
        self.meanings = torch.from_numpy(np.stack([meaning(word) for word in words]))
        self.pieces = nn.EmbeddingBag(len(names) + 1, of_a_word, mode="sum", padding_idx=0)
        self.meaning = nn.Linear(self.meanings.shape[1], of_a_word, bias=False)
        self.near = nn.Linear(3 * of_a_word, near)
        self.wide = nn.Linear(3 * near, wide, bias=False)
        self.hidden = nn.Linear(near + wide, hidden)
        self.out = nn.Linear(hidden, len(labels))
        nn.init.normal_(self.pieces.weight, std=0.05)
        nn.init.normal_(self.meaning.weight, std=0.4)

    def forward(self, batch):
        """`batch` holds the words' numbers, and -1 after each sentence's end."""
        return self.scores(*self.embedded(batch))

    def embedded(self, batch):
        present, (distinct, places) = (batch >= 0)[..., None], batch.clamp(min=0).unique(return_inverse=True)
        spelled = functional.embedding(places, self.pieces(self.spellings[distinct]) * self.shares[distinct])
        if self.training:
            spelled = spelled * (torch.rand(present.shape) > UNSPELLED)
        words = spelled + functional.embedding(places, self.meaning(self.dropped(self.meanings[distinct])))
        return words * present, present

    def scores(self, words, present):
        words = functional.pad(words * present, (0, 0, MARGIN, MARGIN))
        near = self.near(torch.cat((words[:, :-2], words[:, 1:-1], words[:, 2:]), 2)).relu()
        wide = self.wide(torch.cat((near[:, :-4], near[:, 2:-2], near[:, 4:]), 2))
        signs = torch.cat((near[:, 2:-2], wide), 2).masked_fill(~present, -1e4).max(1).values
        return self.out(self.dropped(self.hidden(self.dropped(signs)).relu()))

    def dropped(self, values):
        return functional.dropout(values, DROPOUT, self.training)


def decoys(examples, chance):
    """Sentences that state nothing, though they hold the words of those that do, or words that no example has.

    Without them the network goes by the topic alone, and takes any mention of work for the user's job.
    """
    listed = {line[:2]: line.split()[1:20_000] for line in (FOLDER / "words.txt").read_text("utf-8").splitlines()}
    used = {"en": [], "zh": []}
    for words, labels in examples:
        for word in filter(has_a_topic, words if labels != ("none",) else ()):
            used[language(word)].append(word)
    for words, labels in examples:
        if len(words) < SHORTEST_DECOY or chance.random() > DECOYS:
            continue
        if labels == ("none",):
            swapped = [
                chance.choice(chance.choice((used, listed))[language(word)])
                if has_a_topic(word) and chance.random() < 0.6
                else word
                for word in words
            ]
            yield swapped, labels
        elif chance.random() < 0.3:
            yield [words[0], *chance.sample(words[1:-1], len(words) - 2), words[-1]], ("none",)


@cache
def has_a_topic(word):
    return word_vector(word)[1] > 0.3


def language(word):
    return "en" if word < "\u3400" else "zh"


def add_gradients(network, batch, loss, wanted):
    """Learn from the sentences, and again with their words nudged in the way that misleads the network most."""
    words, present = network.embedded(batch)
    words.retain_grad()
    loss(network.scores(words, present), wanted).backward(retain_graph=True)
    nudge = functional.normalize(words.grad, dim=(1, 2)) * NUDGE * words.detach().norm(dim=(1, 2), keepdim=True)
    loss(network.scores(words + nudge, present), wanted).backward()


def unmarked(examples):
    return [(tokens(re.sub("[⟦⟧]", "", text)), allowed) for text, allowed in examples]


def fit(plain, epochs, labels, loss, chance, widths=WIDTHS, rare=RARE):
    """`plain` are the tokens and labels of each example, and `epochs` the varied ones to learn from."""
    counts = Counter(piece for words, _ in plain for word in set(words) for piece in spelling(word))
    names = sorted(piece for piece, count in counts.items() if count > rare)
    words = sorted({word for epoch in epochs for sentence, _ in epoch for word in sentence})
    number, network = {word: n for n, word in enumerate(words)}, Network(words, names, labels, widths)
    optimizer = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.1, fused=True)
    steps = sum(len(epoch) // BATCH + 1 for epoch in epochs)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, RATE, steps, pct_start=0.1)
    for epoch in epochs:
        for group in batches(epoch, BATCH, chance):
            batch = padded([number[word] for word in sentence] for sentence, _ in group)
            optimizer.zero_grad()
            add_gradients(network, batch, loss, allowed_labels((allowed for _, allowed in group), labels))
            optimizer.step()
            schedule.step()
    return network, names


def save(network, names, file):
    layers = {
        name.replace(".weight", "").replace(".", "_"): weights.numpy().T.astype(np.float16, order="C")
        for name, weights in network.state_dict().items()
    }
    pieces = network.pieces.weight.detach().numpy()[1:]
    step = np.abs(pieces).max() / np.float32(40)  # Few levels compress well.
    layers |= {"pieces": np.round(pieces / step).astype(np.int8, order="C"), "pieces_step": step}
    np.savez_compressed(file, piece_names=np.frombuffer("\n".join(names).encode(), np.uint8), **layers)


def main():
    torch.manual_seed(0)
    examples, chance = list(labelled_sentences()), random.Random(0)
    plain = unmarked(examples)
    epochs = [[*unmarked(varied(examples, chance)), *decoys(plain, chance)] for _ in range(EPOCHS)]
    save(*fit(plain, epochs, LABELS, loss_of, chance), OF_LABELS)
    print(f"Fitted on {len(examples):,} sentences")


if __name__ == "__main__":
    main()
