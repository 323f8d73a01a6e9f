"""The classifier's model-labelled sentences, and the ways in which fitting varies them."""

import re
from pathlib import Path

import torch

from langchain_layered_memory.core.facts.classifier import LABELS, SUBJECTS
from langchain_layered_memory.core.text.sentences import sentences

from .rules import labelled

SENTENCES = Path(__file__).with_name("sentences")
JOINED = 0.35  # the share of sentences that get an ordinary one joined on
PARTED = 0.3  # the share of facts in passing that are also shown apart from their sentences

_JOINS = {False: [", ", ", ", " ", ", so ", ", and ", " but ", " and "], True: ["，", "，", "，", " ", ""]}
_OPENINGS = {
    False: ["ok ", "hey ", "btw ", "oh and ", "also, ", "so ", "hi, ", "well ", "yeah ", "fyi ", "um ", "honestly, "],
    True: ["对了，", "那个，", "嗯，", "你好，", "哦对 ", "话说", "另外", "是这样，", "好的，", "唉，", "说实话，"],
}
_ENDINGS = {
    False: [" lol", " btw", " haha", ", thanks", " tbh", " ok", " though"],
    True: ["哈", "啊", "哈哈", "，谢谢", "哦", "呀"],
}
_LAST_STOP = re.compile("[.!?。！？]+(?=⟧?$)")
_MARKED = re.compile("(⟦.*⟧)(?:[,;] |[，；])?")
_HAN = re.compile("[\u3400-\u9fff]")


def lines_in(folder):
    """Each line of the folder's files, with the words of the heading above it."""
    for path in sorted(folder.glob("*.txt")):
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("# "):
                labels = tuple(line[2:].split())
            elif line.strip():
                yield line.strip(), labels


def labelled_sentences():
    """Each sentence with the labels that it may have. Only those of the grammar's tuning set have several.

    ⟦Brackets⟧ mark the part that states a fact. A fact of one clause needs none in the files.
    """
    for line, (label, *_) in lines_in(SENTENCES):
        is_one_clause = label.rstrip("+") in SUBJECTS and not re.search("[,;，；⟦]", line) and len(line) < 80
        yield f"⟦{line}⟧" if is_one_clause else line, (label,)
    for group, message, wanted in labelled("tuning"):
        if wanted:
            yield wanted, ("manner", "rule", "role", "name") if "instructions" in group else SUBJECTS
        elif len(sentences(message)) == 1 and ":" not in message and "：" not in message:
            yield message, ("none",)


def varied(examples, chance):
    """The examples as people might type them: inside a longer request, with filler, typos or no punctuation."""
    ordinary = {False: [], True: []}
    for text, labels in examples:
        if labels == ("none",):
            ordinary[bool(_HAN.search(text))].append(text)
    for text, labels in [*examples, *_parts(examples, chance)]:
        is_chinese = bool(_HAN.search(text))
        # A directive beside a task is about that task, so only what is said of the person keeps its label.
        while labels[0].rstrip("+") in (*SUBJECTS, "none") and len(text) < 150 and chance.random() < JOINED:
            other = chance.choice(ordinary[is_chinese])
            first, second = (text, other) if chance.random() < 0.65 else (other, text)
            text = _LAST_STOP.sub("", first) + chance.choice(_JOINS[is_chinese]) + second
        if chance.random() < 0.12:
            text = chance.choice(_OPENINGS[is_chinese]) + text
        if chance.random() < 0.08:
            text = _LAST_STOP.sub("", text) + chance.choice(_ENDINGS[is_chinese])
        if chance.random() < 0.2:
            text = re.sub("[,，?？]", " ", text)
        if chance.random() < 0.1 and len(text) > 12:
            slip = chance.randrange(len(text))
            text = text if text[slip] in "⟦⟧" else text[:slip] + text[slip + 1 :]
        yield text, labels


def _parts(examples, chance):
    """A fact without the rest of its sentence, and the rest without the fact. The pair shows what makes it one."""
    for text, labels in examples:
        if marked := _MARKED.search(text):
            rest = _MARKED.sub("", text).strip(" ,;，；")
            if len(rest) > (8 if _HAN.search(text) else 24) and chance.random() < PARTED:
                yield marked[1], labels
                if not labels[0].endswith("+"):  # What follows news often gives it away.
                    yield rest, ("none",)


def batches(examples, size, chance):
    """Sentences of like length together, which spares padding."""
    examples = sorted(examples, key=lambda each: len(each[0]) + 3 * chance.random())
    groups = [examples[start : start + size] for start in range(0, len(examples), size)]
    return chance.sample(groups, len(groups))


def padded(rows):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=-1)


def allowed_labels(of_each_sentence, labels=LABELS):
    return torch.tensor([[label in allowed for label in labels] for allowed in of_each_sentence])


def loss_of(scores, allowed):
    """A sentence may have any of its allowed labels. A little is spread over all, so that no odds are extreme."""
    odds = scores.log_softmax(1)
    return -0.97 * odds.masked_fill(~allowed, -1e4).logsumexp(1).mean() - 0.03 * odds.mean()
