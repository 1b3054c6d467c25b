"""The flags of `devbot agent`."""

import asyncio
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from devbot.api import ConfigError, OpenDesk, limits, read_text
from devbot_agent.config import RULE, RULE_FORM, Config, Rules
from devbot_agent.job import USUAL_TURNS, Mode
from devbot_agent.privacy import guard_process
from devbot_agent.terminal.screen import Screen
from devbot_agent.terminal.sitting import Sitting

Output = Literal["text", "json", "jsonl"]

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)


def main(arguments: Sequence[str], open_desk: OpenDesk) -> int:
    """Run the command. It exits by itself."""
    app(list(arguments), prog_name="devbot agent", obj=open_desk)
    return 0


def _flag(*names: str, metavar: str = "", help: str, least: float | None = None) -> object:
    return typer.Option(*names, metavar=metavar, help=help, min=least)


def _show_help(ctx: typer.Context, asked: bool) -> None:
    if asked:
        print(ctx.get_help())
        raise typer.Exit


# typer's own --help would show a Python type beside itself.
_HELP = typer.Option(
    "-h", "--help", metavar="", help="Show this message.", is_eager=True, callback=_show_help
)


@app.command(add_help_option=False)
def agent(
    ctx: typer.Context,
    prompt: Annotated[
        str | None, _flag("-p", "--prompt", metavar="TEXT", help="Answer this, and exit.")
    ] = None,
    prompt_file: Annotated[
        Path | None, _flag("--prompt-file", metavar="FILE", help="The same, from a file.")
    ] = None,
    output: Annotated[
        Output, _flag("--output", metavar="FORM", help="text, json, or jsonl for each event.")
    ] = "text",
    json: Annotated[bool, _flag("--json", help="Short for --output json.")] = False,
    model: Annotated[
        str | None, _flag("--model", metavar="MODEL", help="PROVIDER:NAME, or a profile.")
    ] = None,
    mode: Annotated[
        Mode, _flag("--mode", metavar="MODE", help="plan only reads, default asks, auto does not.")
    ] = "default",
    allow: Annotated[
        list[str] | None,
        _flag("--allow", metavar="RULE", help="Do not ask about this, such as 'shell(make test)'."),
    ] = None,
    deny: Annotated[
        list[str] | None, _flag("--deny", metavar="RULE", help="Never do this.")
    ] = None,
    latest: Annotated[
        bool, _flag("-c", "--continue", help="Continue this folder's latest session.")
    ] = False,
    session: Annotated[
        str | None, _flag("--session", metavar="ID", help="Continue this session.")
    ] = None,
    sessions: Annotated[bool, _flag("--sessions", help="List this folder's sessions.")] = False,
    run: Annotated[
        str | None,
        _flag("--run", metavar="RUN", help="Open a halted run's worktree, task and findings."),
    ] = None,
    max_turns: Annotated[
        int, _flag("--max-turns", metavar="N", least=1, help="For each request.")
    ] = USUAL_TURNS,
    budget_usd: Annotated[
        float | None, _flag("--budget-usd", metavar="X", least=0, help="Stop at this cost.")
    ] = None,
    budget_tokens: Annotated[
        int | None, _flag("--budget-tokens", metavar="N", least=0, help="Stop at this many tokens.")
    ] = None,
    verbose: Annotated[
        bool, _flag("-v", "--verbose", help="Print a line for all that the agent does.")
    ] = False,
    env_file: Annotated[
        Path | None, _flag("--env-file", metavar="FILE", help="Read variables from this file too.")
    ] = None,
    _help: Annotated[bool, _HELP] = False,
) -> None:
    """Work with the built-in coding agent.

    With a prompt from -p, --prompt-file or standard input, it answers and exits.
    Otherwise it opens a prompt of its own.
    """
    guard_process()
    output = "json" if json else output
    request = None if sessions else _request(prompt, prompt_file)
    if request is None and output != "text" and not sessions:
        raise ConfigError("JSON is printed only for one prompt.", "Give one with -p.")

    open_desk: OpenDesk = ctx.obj
    with open_desk(run, env_file) as desk:
        config = _with_rules(Config.read(desk.context.home), allow or (), deny or ())
        caps = {"max_turns": max_turns, "budget_usd": budget_usd, "budget_tokens": budget_tokens}
        sitting = Sitting(desk, config, model, {"mode": mode, **caps})
        if sessions:
            Screen().sessions(sitting.sessions(), as_json=output != "text")
            return

        chosen = sitting.session("" if latest and session is None else session)
        sitting.job()  # A missing key is found before the slow imports.
        if request is None:
            from devbot_agent.terminal.interactive import converse

            asyncio.run(converse(sitting, chosen))
        else:
            from devbot_agent.terminal.headless import answer

            raise typer.Exit(asyncio.run(answer(request, sitting, chosen, output, verbose)))


def _request(prompt: str | None, file: Path | None) -> str | None:
    if prompt is not None and file:
        raise ConfigError("There are two prompts.", "Give either -p or --prompt-file.")
    if file:
        prompt = read_text(file)
    elif prompt is None and not sys.stdin.isatty():
        prompt = _piped()
    if prompt is not None and not prompt.strip():
        raise ConfigError(
            "The prompt is empty.", "Give one with -p, --prompt-file or standard input."
        )
    return prompt


def _piped() -> str:
    if len(data := sys.stdin.buffer.read(limits.TICKET_BYTES + 1)) > limits.TICKET_BYTES:
        raise ConfigError(
            "Standard input is over the limit of 4 MiB.", "Name a file to read instead."
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ConfigError("Standard input is not UTF-8 text.", "Convert it to UTF-8.")
    return text.replace("\r\n", "\n")


def _with_rules(config: Config, allow: Sequence[str], deny: Sequence[str]) -> Config:
    for rule in (*allow, *deny):
        if not RULE.fullmatch(rule):
            raise ConfigError(f"'{rule}' is not a rule.", RULE_FORM)
    own = config.permissions
    rules = Rules(allow=(*own.allow, *allow), deny=(*own.deny, *deny))
    return config.model_copy(update={"permissions": rules})
