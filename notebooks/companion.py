"""What the notebooks share: a stand-in for a model, and the code that draws their pictures.

The stand-in understands nothing. It quotes a line of the prompt that it was sent, so it can be right only when
the memory has put the answer there.
"""

import re
from collections import Counter
from math import log

import matplotlib.pyplot as plt
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

QUOTING = "My prompt says: "
# The colours in which a Context draws itself.
COLOURS = {
    "system": "#8a8f98",
    "facts": "#e0a030",
    "summary": "#a070d8",
    "window": "#4a90d9",
    "recall": "#3aa868",
    "question": "#e0607e",
}
HELD, LOST = "#3aa868", "#c0392b"

plt.rcParams.update(
    {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
    }
)


def quote(texts):
    """The statement in `texts` that shares the rarest words with the question, which is their last line."""
    *lines, question = "\n".join(texts).splitlines()
    statements = {line: _words(line) for line in lines if not line.endswith(("?", "？")) and QUOTING not in line}
    lines_with = Counter(word for words in statements.values() for word in words)
    asked = _words(question)

    def score(line):
        return sum(log(1 + len(statements) / lines_with[word]) for word in sorted(statements[line] & asked))

    best = max(reversed(statements), key=score, default="")
    if not best or not score(best):
        return "Nothing in my prompt matches that."
    return QUOTING + re.sub(r"^(?:user:|assistant:|>) ", "", best, flags=re.IGNORECASE)


def _words(text):
    """The stems of words of four letters or more, numbers, and pairs of Chinese characters."""
    return {*re.findall(r"\b[a-z]{4}|\d+", text.lower()), *re.findall(r"(?=([一-鿿]{2}))", text)}


class QuotingModel(BaseChatModel):
    """`quote` as a LangChain model. Given tools, it calls the first whenever its prompt holds no tool result."""

    tool: str | None = None

    @property
    def _llm_type(self):
        return "quoting"

    def bind_tools(self, tools, **_):
        return QuotingModel(tool=tools[0].name)

    def _generate(self, messages, stop=None, run_manager=None, **_):
        if self.tool and not any(message.type == "tool" for message in messages):
            reply = AIMessage("", tool_calls=[{"name": self.tool, "args": {}, "id": f"call_{len(messages)}"}])
        else:
            question = [message for message in messages if message.type == "human"][-1]
            reply = AIMessage(quote([*(other.text for other in messages if other is not question), question.text]))
        return ChatResult(generations=[ChatGeneration(message=reply)])


def holds(messages, text):
    """Whether `text` stands word for word in these OpenAI-format messages."""
    return any(text in (message["content"] or "") for message in messages)


def draw_origins(context, messages):
    """Marks, for each layer of a prompt, the turns of `messages` that it comes from."""
    layers = ["facts", "summary", "window", "recall"]
    _, axes = plt.subplots(figsize=(9, 2.2))
    for item in context.report.items:
        if item.layer in layers and item.action != "dropped":
            if item.layer == "facts":
                first = last = next(place for place, each in enumerate(messages) if item.text in each["content"])
            else:
                start, end = re.match(r"messages? (\d+)(?: to (\d+))?", item.name).groups()
                first, last = int(start), int(end or start)
            span = (first // 2 + 0.4, last // 2 - first // 2 + 1.2)
            axes.broken_barh([span], (layers.index(item.layer) - 0.3, 0.6), color=COLOURS[item.layer], linewidth=0)
    axes.set_yticks(range(len(layers)), layers)
    axes.set(title="Where the prompt comes from", xlabel="Turn", xlim=(-2, len(messages) / 2 + 2), ylim=(3.6, -0.6))


def draw_checklist(labels, columns, title):
    """A row for each label. `columns` maps a heading to a yes or no for each row."""
    _, axes = plt.subplots(figsize=(9, 1 + 0.3 * len(labels)))
    for column, answers in enumerate(columns.values()):
        for row, answer in enumerate(answers):
            axes.barh(row, 0.94, 0.86, left=column - 0.47, color=HELD if answer else LOST, alpha=0.3)
            axes.text(column, row, "yes" if answer else "no", ha="center", va="center")
    axes.set_xticks(range(len(columns)), list(columns))
    axes.set_yticks(range(len(labels)), labels)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.set(title=title, ylim=(len(labels) - 0.5, -0.5))


def draw_layers(reports):
    """Tokens by layer at each turn, under the budget and beside the full history."""
    turns, budget, full = range(1, len(reports) + 1), reports[0].max_tokens, reports[-1].full_history_tokens
    _, axes = plt.subplots(figsize=(9, 3.4))
    sizes = [[report.layers[layer] for report in reports] for layer in COLOURS]
    axes.stackplot(turns, sizes, labels=list(COLOURS), colors=COLOURS.values(), step="mid", linewidth=0)
    axes.axhline(budget, color="black", linestyle="--", linewidth=1, label="budget")
    label = f"full history\n({full:,} at the end)"
    axes.plot(turns, [report.full_history_tokens for report in reports], color=LOST, label=label)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), reverse=True)
    axes.set(xlabel="Turn", ylabel="Tokens in the prompt", xlim=(1, turns[-1]), ylim=(0, 1.35 * budget))


def draw_timelines(rows, title):
    """`rows` maps a label to a yes or no for each turn. A bar runs where it is yes."""
    _, axes = plt.subplots(figsize=(9, 1 + 0.4 * len(rows)))
    for row, answers in enumerate(rows.values()):
        turns = range(1, len(answers) + 1)
        axes.fill_between(turns, row - 0.3, row + 0.3, color="#eeeeee", linewidth=0)
        axes.fill_between(turns, row - 0.3, row + 0.3, where=answers, color=HELD, linewidth=0)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set(title=title, xlabel="Turn", xlim=(1, turns[-1]), ylim=(len(rows) - 0.5, -0.5))


def draw_calls(reports):
    """What each call was sent, against what the full history would have taken."""
    calls = [f"call {number}" for number in range(1, len(reports) + 1)]
    _, axes = plt.subplots(figsize=(9, 2.6))
    axes.barh(calls, [report.full_history_tokens for report in reports], color="#dddddd", label="full history")
    sent = axes.barh(calls, [report.tokens for report in reports], color=HELD, label="sent to the model")
    axes.bar_label(sent, fmt="{:,.0f}", padding=4)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(title="The agent's calls to its model", xlabel="Tokens")
    axes.invert_yaxis()


def draw_matches(held):
    """`held[asked][section]` says whether the prompt for one section's question holds another section's answer."""
    sections = range(len(held))
    found = [held[section][section] for section in sections]
    others = [(section, asked) for asked in sections for section in sections if held[asked][section]]
    _, axes = plt.subplots(figsize=(7, 4))
    axes.scatter(*zip(*others, strict=True), s=5, color="#aaaaaa", marker="s", linewidth=0)
    axes.scatter(sections, sections, s=9, color=[HELD if each else LOST for each in found])
    axes.set_title(f"The right sentence is in {sum(found)} of {len(held)} prompts")
    axes.set(xlabel="Sections that reach the prompt", ylabel="The section asked about")
