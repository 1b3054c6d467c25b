"""`devbot run`."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from devbot.cli import flags
from devbot.core.errors import ConfigError

if TYPE_CHECKING:
    from devbot.core.options import RunOptions

_NOT_FOR_WORKERS = ("tasks", "query", "repo", "workspace", "env_file", "no_git", "force", "dry_run")


def _flag(panel: str, *names: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **more)


_PUBLISH, _PIPELINE, _AGENT, _TASKS = "Publishing", "Pipeline", "Agent", "Tasks"


def run(
    context: typer.Context,
    tasks: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="TASK...", help="A key (PROJ-123), an issue number, a URL or a Markdown file."
        ),
    ] = None,
    create_pr: Annotated[
        bool, _flag(_PUBLISH, "--create-pr", help="Push, and open a pull request.")
    ] = False,
    draft: Annotated[
        bool, _flag(_PUBLISH, "--draft", help="As --create-pr, and make it a draft.")
    ] = False,
    push: Annotated[bool, _flag(_PUBLISH, "--push", help="Only push the branch.")] = False,
    pr_target_branch: Annotated[
        str | None,
        _flag(_PUBLISH, metavar="NAME", help="The base. By default, the remote's default branch."),
    ] = None,
    no_tracker_writes: Annotated[
        bool, _flag(_PUBLISH, "--no-tracker-writes", help="No comment, link or transition.")
    ] = False,
    no_git: Annotated[
        bool, _flag(_PUBLISH, "--no-git", help="Work in this folder: no worktree, commit or push.")
    ] = False,
    auto_review: Annotated[
        bool, _flag(_PIPELINE, "--auto-review", help="Turn the auto-review step on.")
    ] = False,
    auto_review_iterations: Annotated[
        int, _flag(_PIPELINE, metavar="N", min=1, help="The most rounds of review and fix.")
    ] = 2,
    skip_clarity_check: Annotated[
        bool, _flag(_PIPELINE, "--skip-clarity-check", help="Do not ask if the ticket is clear.")
    ] = False,
    plan_only: Annotated[
        bool,
        _flag(_PIPELINE, "--plan-only", help="Stop after the plan. The next run carries it out."),
    ] = False,
    hook_retries: Annotated[
        int, _flag(_PIPELINE, metavar="N", min=0, help="The most agent repairs for a git hook.")
    ] = 3,
    agent: Annotated[
        str | None,
        _flag(_AGENT, metavar="A[:MODEL],B", help="The agent, and fallbacks for usage limits."),
    ] = None,
    model: Annotated[
        str | None, _flag(_AGENT, metavar="M", help="The first agent's model.")
    ] = None,
    agent_path: Annotated[
        str | None, _flag(_AGENT, metavar="P", help="The first agent's program.")
    ] = None,
    max_turns: Annotated[
        int | None, _flag(_AGENT, metavar="N", min=1, help="The most turns in one call.")
    ] = None,
    budget_usd: Annotated[
        float | None,
        _flag(_AGENT, metavar="X", min=0.01, help="The most dollars, in place of budget.usd."),
    ] = None,
    sandbox: Annotated[
        Literal["auto", "bwrap", "none"] | None,
        _flag(_AGENT, metavar="S", help="auto (the default), bwrap or none: what confines code."),
    ] = None,
    query: Annotated[
        str | None,
        _flag(_TASKS, metavar="Q", help="Take tasks from JQL, a GitHub search or status=todo."),
    ] = None,
    jobs: Annotated[
        int, _flag(_TASKS, "-j", "--jobs", metavar="N", min=1, help="How many tasks at once.")
    ] = 4,
    force: Annotated[
        bool, _flag(_TASKS, "--force", help="A new attempt, although the ticket is unchanged.")
    ] = False,
    dry_run: Annotated[
        bool, _flag(_TASKS, "--dry-run", help="Say what would run. Write nothing, call no agent.")
    ] = False,
    repo: flags.Repo = None,
    workspace: flags.Workspace = None,
    json: flags.Json = False,
    verbose: flags.Verbose = False,
    quiet: flags.Quiet = False,
    env_file: flags.EnvFile = None,
) -> None:
    """Deliver tasks: implement, commit, check, and publish."""
    from devbot.cli.delivering import Delivering
    from devbot.cli.places import places

    if not tasks and query is None:
        raise ConfigError("No task was given.", "Name one, as in: devbot PROJ-123 --create-pr")
    if no_git and (create_pr or draft or push or pr_target_branch or repo):
        raise ConfigError(
            "--no-git makes no branch, so there is nothing to push or to open a pull request for.",
            "Leave out --no-git, or --create-pr, --draft, --push, --pr-target-branch and --repo.",
        )

    options = _options(context.params, Path.cwd())
    delivering = Delivering(as_json=json, verbose=verbose, quiet=quiet)
    raise typer.Exit(
        delivering.tasks(
            tasks or [],
            options,
            places(Path.cwd(), os.environ, env_file, options, repo, workspace),
            query=query,
            # Without worktrees, tasks would edit the same files.
            jobs=1 if no_git else jobs,
            dry_run=dry_run,
        )
    )


def parse_task_args(text: str, workspace: Path) -> "RunOptions":
    """Read a workspace's `worker_task_args` as the flags of `devbot run`."""
    app = typer.Typer(add_completion=False)
    app.command(add_help_option=False)(run)
    where = f"{workspace}: defaults.worker_task_args"
    try:
        given = typer.main.get_command(app).make_context("run", shlex.split(text)).params
    except ValueError as error:
        raise ConfigError(f"{where}: {error}.", "Quote it as in a shell.") from None
    except typer.TyperException as error:
        cause = f"{where}: {error.format_message()}"
        raise ConfigError(cause, "See the flags with: devbot run --help") from None

    for name in _NOT_FOR_WORKERS:
        if given[name]:
            flag = "a task" if name == "tasks" else f"--{name.replace('_', '-')}"
            raise ConfigError(f"{where}: a worker cannot be given {flag}.", "Take it out.")
    return _options(given, workspace.parent)


def _options(given: Mapping[str, Any], cwd: Path) -> "RunOptions":
    from devbot.core.options import RunOptions

    program = given["agent_path"]
    return RunOptions.model_validate(
        {
            **given,
            "create_pr": given["create_pr"] or given["draft"],
            "clarity_check": not given["skip_clarity_check"],
            "tracker_writes": not given["no_tracker_writes"],
            "enable_git": not given["no_git"],
            # It is stored, and a retry may start in another folder.
            "agent_path": str(cwd / Path(program).expanduser())
            if program and "/" in program
            else program,
        }
    )
