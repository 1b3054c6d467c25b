"""`devbot runs`."""

from pathlib import Path
from typing import Annotated

import typer

from devbot.cli import flags

app = typer.Typer(name="runs", help="Inspect and steer runs.", no_args_is_help=True)

Run = Annotated[
    str,
    typer.Argument(
        metavar="RUN", help="A run's id, its start, or a task's key for its latest run."
    ),
]


@app.command("list")
def list_runs(
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many to show.")] = 20,
    json: flags.Json = False,
    env_file: flags.EnvFile = None,
) -> None:
    """List runs, newest first."""
    from devbot.cli.records import Records

    Records(env_file, as_json=json).list(limit)


@app.command()
def show(run: Run, json: flags.Json = False, env_file: flags.EnvFile = None) -> None:
    """Show a run's steps and outcome."""
    from devbot.cli.records import Records

    Records(env_file, as_json=json).show(run)


@app.command()
def logs(run: Run, json: flags.Json = False, env_file: flags.EnvFile = None) -> None:
    """Print what a run's agent, set-up, hooks and commands printed. With --json, its events."""
    from devbot.cli.records import Records

    Records(env_file, as_json=json).logs(run)


@app.command()
def audit(
    run: Run,
    published: Annotated[
        str | None,
        typer.Option("--hash", metavar="HASH", help="One that it must hold, from a pull request."),
    ] = None,
    json: flags.Json = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Look for altered or missing entries in a run's journal. Exits with 1 if there are any."""
    from devbot.cli.records import Records

    raise typer.Exit(Records(env_file, as_json=json).audit(run, published))


@app.command()
def cancel(run: Run, json: flags.Json = False, env_file: flags.EnvFile = None) -> None:
    """Stop a run, on whichever host it is, or a ticket that is queued. The work is kept."""
    from devbot.cli.records import Records

    Records(env_file, as_json=json).cancel(run)


@app.command()
def retry(
    run: Run,
    json: flags.Json = False,
    verbose: flags.Verbose = False,
    quiet: flags.Quiet = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Try again on the same work and your edits to it, with fresh settings and counters."""
    _go_on(run, None, None, env_file, as_json=json, verbose=verbose, quiet=quiet)


@app.command()
def resume(
    run: Run,
    json: flags.Json = False,
    verbose: flags.Verbose = False,
    quiet: flags.Quiet = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Go on with a run, as running its task again with the same flags would."""
    _go_on(run, None, None, env_file, resume=True, as_json=json, verbose=verbose, quiet=quiet)


@app.command()
def answer(
    run: Run,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The answer.")],
    json: flags.Json = False,
    verbose: flags.Verbose = False,
    quiet: flags.Quiet = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Answer a waiting run, which then goes on."""
    _go_on(run, text, None, env_file, as_json=json, verbose=verbose, quiet=quiet)


@app.command()
def approve(
    run: Run,
    text: Annotated[str, typer.Argument(metavar="[TEXT]", help="A comment to keep with it.")] = "",
    json: flags.Json = False,
    verbose: flags.Verbose = False,
    quiet: flags.Quiet = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Approve what a run is waiting on, which `runs show` shows. The run then goes on."""
    _go_on(run, text, True, env_file, as_json=json, verbose=verbose, quiet=quiet)


@app.command()
def reject(
    run: Run,
    text: Annotated[str, typer.Argument(metavar="[TEXT]", help="What is wrong.")] = "",
    json: flags.Json = False,
    verbose: flags.Verbose = False,
    quiet: flags.Quiet = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Reject what a run is waiting on. Your text goes to the agent as feedback."""
    _go_on(run, text, False, env_file, as_json=json, verbose=verbose, quiet=quiet)


def _go_on(
    run: str,
    text: str | None,
    approved: bool | None,
    env_file: Path | None,
    *,
    resume: bool = False,
    **output: bool,
) -> None:
    from devbot.cli.delivering import Delivering
    from devbot.cli.past import PastRuns

    order, place = PastRuns(env_file).order_for(run, text, approved, resume=resume)
    raise typer.Exit(Delivering(**output).order(order, place))
