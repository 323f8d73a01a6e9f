"""Take the English and Chinese pieces of words, and their vectors, from the model that the encoder starts as.

Run `python -m tests.benchmarks.list_pieces`, then fit the encoder again. It needs the `distil` extra.
"""

import json
import re
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoTokenizer

from langchain_layered_memory.core.facts.networks.pieces import FOLDER, SCALE_STEP
from langchain_layered_memory.core.text import static

PRETRAINED = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_WORDS = 40_000
STEP = 0.335  # between the sixteen levels, in standard deviations; the best for a normal distribution

_ALWAYS_LISTED = re.compile(r"[\u3400-\u9fff]+|▁?(?:[ -@\[-~。、¥£€°]|\d{2}|20\d\d|\d00+)?")


def main():
    tokenizer = AutoTokenizer.from_pretrained(PRETRAINED)
    listed = json.loads(Path(hf_hub_download(PRETRAINED, "tokenizer.json")).read_text("utf-8"))["model"]["vocab"]
    lines = (static.FOLDER / "words.txt").read_text("utf-8").splitlines()
    [english] = [line.split()[1:ENGLISH_WORDS] for line in lines if line.startswith("en ")]
    used = {row for rows in tokenizer(english, add_special_tokens=False)["input_ids"] for row in rows}
    marks = [tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id]
    rows = marks + [
        row
        for row, (piece, _) in enumerate(listed)
        if row not in marks and (row in used or _ALWAYS_LISTED.fullmatch(piece))
    ]
    text = "".join(f"{listed[row][0]} {round(-10 * listed[row][1])}\n" for row in rows)
    (FOLDER / "pieces.txt").write_text(text, "utf-8")

    vectors = AutoModel.from_pretrained(PRETRAINED).embeddings.word_embeddings.weight.detach().numpy()[rows]
    scales = np.round(vectors.std(axis=1, keepdims=True) * STEP / SCALE_STEP)
    assert scales.min() > 0 and scales.max() < 256
    levels = np.clip(np.round(vectors / (scales * SCALE_STEP) + 7.5), 0, 15)
    np.save(FOLDER / "pieces.npy", np.hstack((levels[:, ::2] * 16 + levels[:, 1::2], scales)).astype(np.uint8))
    print(f"{len(rows):,} pieces")


if __name__ == "__main__":
    main()
