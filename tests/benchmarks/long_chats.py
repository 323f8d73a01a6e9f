"""Real conversations, turn by turn: is each prompt sound, and how often does it extend the one before?

    python -m tests.benchmarks.long_chats DATA_FOLDER

The folder holds locomo, lifebench and taubench as gzipped JSON Lines. An unsound prompt stops the run.
"""

import gzip
import json
import sys
from itertools import pairwise
from pathlib import Path

from langchain_layered_memory import LayeredMemory
from tests.support import all_text, assert_valid


def play(messages, budget):
    """Yields each prompt, with the stored message that it ends on."""
    with LayeredMemory(":memory:", max_prompt_tokens=budget) as memory:
        chat, request = memory.session("s"), ""
        for message, following in pairwise(messages):
            chat.add(message)
            request = message["content"] if message["role"] == "user" else request
            if following["role"] == "assistant" and message["role"] in ("user", "tool"):
                context = chat.context()
                assert_valid(context.messages, budget)
                assert request in all_text(context.messages)
                yield context, message


def chats(folder, name):
    with gzip.open(folder / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [json.loads(line)["messages"] for line in lines]


def main(folder):
    for name in ("locomo", "lifebench"):
        for budget in (2_000, 4_000, 8_000, 16_000):
            turns = extended = tokens = 0
            for messages in chats(folder, name):
                previous = []
                for context, _ in play(messages[:2_000], budget):
                    turns, tokens = turns + 1, tokens + context.tokens
                    extended += context.messages[: len(previous)] == previous
                    previous = context.messages[:-1]
            print(f"{name} at {budget}: {extended / turns:.1%} of {turns} turns, {tokens / turns:.0f} tokens a prompt")
    for budget in (2_500, 4_000):
        prompts = clipped = 0
        for messages in chats(folder, "taubench"):
            for context, newest in play(messages, budget):
                assert context.messages[-1].get("tool_call_id") == newest.get("tool_call_id")
                prompts += 1
                clipped += newest["content"] not in context.messages[-1]["content"]
        print(f"taubench at {budget}: {prompts} sound prompts, the newest result clipped in {clipped}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
