"""The commands and their options. Nothing heavy is imported here, so `--help` is quick."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

app = Typer(
    help="Try, inspect, move and measure a layered memory.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Store = Annotated[str, Argument(metavar="STORE", help="The SQLite file, or a postgresql:// URL.")]
Budget = Annotated[int, Option(min=1, metavar="TOKENS", help="The memory's max_prompt_tokens.")]
System = Annotated[str | None, Option(metavar="TEXT", help="A system prompt in place of the stored one.")]
InFull = Annotated[bool, Option("--messages", help="Also print the prompt's messages in full.")]


@app.command()
def demo(
    language: Annotated[Literal["en", "zh"], Option(help="English or Chinese.")] = "en",
    turns: Annotated[int, Option(min=6, metavar="N", help="How many turns to play.")] = 300,
    budget: Budget = 1_500,
    question: Annotated[str | None, Option(metavar="TEXT", help="Ask your own question at the end.")] = None,
    messages: InFull = False,
) -> None:
    """Play a long chat, offline, and show its next prompt."""
    from .demo import run

    run(language, turns, budget, question, messages)


@app.command()
def inspect(
    store: Store,
    session: Annotated[str | None, Argument(metavar="[SESSION]", help="Without it, sessions are listed.")] = None,
    user: Annotated[str | None, Option(metavar="ID", help="Only this user's sessions.")] = None,
    question: Annotated[str | None, Option(metavar="TEXT", help="Show the prompt that this would get.")] = None,
    budget: Budget = 16_000,
    system: System = None,
    messages: InFull = False,
    json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show sessions, facts, summary or a prompt. Changes nothing."""
    from .inspecting import Asking, run

    run(store, session, user, Asking(question, system, budget, messages), json)


@app.command("import")
def import_(
    store: Store,
    file: Annotated[Path, Argument(metavar="FILE", help="An export, or messages as JSON or JSON Lines; .gz too.")],
    session: Annotated[
        str | None, Option(metavar="ID", help="The session for messages that name none. By default the file's name.")
    ] = None,
    user: Annotated[str | None, Option(metavar="ID", help="The user for messages that name none.")] = None,
    budget: Budget = 16_000,
    rules: Annotated[bool, Option(help="Whether to lock the rules that users stated.")] = True,
) -> None:
    """Add conversations from a file: all of it, or nothing."""
    from .transfer import import_file

    import_file(store, file, session, user, budget, rules)


@app.command()
def export(
    store: Store,
    file: Annotated[Path | None, Argument(metavar="[FILE]", help="By default standard output.")] = None,
    user: Annotated[str | None, Option(metavar="ID", help="Only what is this user's.")] = None,
    force: Annotated[bool, Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write the store as JSON Lines. Changes nothing in it."""
    from .transfer import export_store

    export_store(store, file, user, force)


@app.command()
def replay(
    file: Annotated[Path, Argument(metavar="FILE", help="Conversations as JSON or JSON Lines; .gz too.")],
    budget: Annotated[
        list[int] | None, Option(min=1, metavar="TOKENS", help="4000 by default. May be repeated.")
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option(
            metavar="SHARES", help="chat, documents, agent, or shares as in recall=0.3,summary=0.1. May be repeated."
        ),
    ] = None,
    baseline: Annotated[
        list[str] | None, Option(metavar="NAME", help="full, window or summary; all by default. May be repeated.")
    ] = None,
    prices: Annotated[
        str | None, Option(metavar="LIST", help="For a million tokens, as in input=3,output=15,cached=0.3.")
    ] = None,
    cache_minutes: Annotated[int, Option(min=0, metavar="N", help="How long a pause the prompt cache outlasts.")] = 60,
    llm: Annotated[str | None, Option(metavar="MODULE:NAME", help="The model that writes summaries.")] = None,
    reader: Annotated[str | None, Option(metavar="MODULE:NAME", help="The model that answers the questions.")] = None,
    system: System = None,
    max_questions: Annotated[int | None, Option(min=0, metavar="N", help="Ask only so many, evenly spread.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Write a plot: .png, .svg or .pdf.")] = None,
    json: Annotated[bool, Option("--json", help="Print JSON, and the table on standard error.")] = False,
    progress: Annotated[bool, Option(help="Whether to show progress.")] = True,
) -> None:
    """Compare it with other memories on your own conversations."""
    from . import replaying

    options = replaying.options(budget, setting, baseline, prices)
    options |= {"llm": llm, "reader": reader, "system": system, "max_questions": max_questions, "progress": progress}
    replaying.run(file, plot, json, cache_minutes=cache_minutes, **options)
