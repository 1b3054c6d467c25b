"""One request, with nobody to ask."""

import asyncio
import signal

from devbot.api import plain
from devbot_agent import job
from devbot_agent.sessions import Session
from devbot_agent.terminal.screen import Screen, spending
from devbot_agent.terminal.sitting import Sitting

_EXIT_CODES = {"ok": 0, "failed": 1, "waiting": 4, "limited": 75, "interrupted": 130}


async def answer(
    request: str, sitting: Sitting, session: Session, output: str, verbose: bool
) -> int:
    """Print the answer on stdout and all else on stderr, and return the exit code."""
    screen, denials = Screen(stderr=True), []

    def show(report: job.Report) -> None:
        is_denial = isinstance(report, job.Acted) and report.deed.decision == "denied"
        if isinstance(report, job.Acted) and is_denial:
            denials.append(report.deed)
        if output == "jsonl":
            print(report.model_dump_json(), flush=True)
        elif is_denial or report.type == "warning" or (verbose and report.type != "text"):
            screen.follow(report)

    async with sitting.conversation(session, show) as conversation:
        asking = asyncio.create_task(conversation.ask(request))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, asking.cancel)
        result = await asking

    if output != "text":
        print(result.model_dump_json(), flush=True)
        return _EXIT_CODES[result.status]

    if result.status in ("ok", "waiting"):
        print(plain(result.text), flush=True)
    else:
        screen.say(f"error: {result.text}", "red")
    if any("needs approval" in str(deed.reason) for deed in denials):
        screen.say("To let it act without asking, add --allow RULE or --mode auto.", "dim")
    if result.status != "ok":
        run = f" --run {sitting.desk.run.id}" if sitting.desk.run else ""
        screen.say(f'To go on: devbot agent{run} --session {result.session} -p "..."', "dim")
    if verbose:
        screen.say(f"Session {result.session}: {spending(result.usage)}", "dim")
    return _EXIT_CODES[result.status]
