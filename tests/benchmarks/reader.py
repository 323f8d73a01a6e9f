"""Answers of a real model, with the memory and with the last-N window at the same budget.

python -m tests.benchmarks.reader DATA_FOLDER   (needs torch and transformers; downloads the model)
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from langchain_layered_memory import replay


def load_reader(name):
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name).eval()

    def read(messages):
        """The model takes plain text. All strategies get the same wording, and nothing is truncated."""
        *earlier, last = messages
        added, _, question = last["content"].rpartition("\n\n")
        lines = [f"{each.get('name') or each['role']}: {each['content']}" for each in earlier]
        text = "\n".join(["Read the conversation and answer.", *lines, added, f"Question: {question}", "Answer:"])
        torch.set_num_threads(1)  # The setting is the calling thread's own.
        with torch.inference_mode():
            output = model.generate(**tokenizer(text, return_tensors="pt", verbose=False), max_new_tokens=24)
        return tokenizer.decode(output[0], skip_special_tokens=True)

    return read


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--set", default="locomo")
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--budget", type=int, default=500)
    parser.add_argument("--questions", type=int, default=100)
    args = parser.parse_args()
    measured = replay(
        args.data / f"{args.set}.jsonl.gz",
        max_prompt_tokens=args.budget,
        baselines=["window"],
        reader=load_reader(args.model),
        max_questions=args.questions,
    )
    print(measured)
    window, layered = ([each.f1 for each in result.questions if each.f1 is not None] for result in measured.results)
    gains = np.subtract(layered, window)
    means = np.random.default_rng(0).choice(gains, (10_000, len(gains))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5]) * 100
    print(f"F1 gain: {gains.mean() * 100:.1f} points (95% paired bootstrap interval {low:.1f} to {high:.1f})")


if __name__ == "__main__":
    main()
