"""The interactive prompt."""

import asyncio
import re
import signal
from contextlib import suppress
from dataclasses import replace

from devbot.api import DevbotError, Usage, one_line
from devbot_agent.job import Report, Result, ToolAnswered
from devbot_agent.sessions import Session
from devbot_agent.terminal.keyboard import Keyboard
from devbot_agent.terminal.screen import Screen, spending
from devbot_agent.terminal.sitting import Sitting
from devbot_agent.terminal.slashes import COMMANDS, Slashes

_SLASH = re.compile(r"(/[a-z]+)(?:\s+(.*))?", re.DOTALL)
_REASON_LINES = 20


async def converse(sitting: Sitting, session: Session) -> None:
    """Take requests until the person leaves."""
    screen, desk = Screen(), sitting.desk
    meanings = {name: meaning for name, (_, meaning) in COMMANDS.items()}
    keyboard = Keyboard(screen, sitting.folder / "history", desk.context.secrets, meanings)
    this_task = asyncio.current_task()
    assert this_task
    for number in (signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, this_task.cancel)

    def show(report: Report) -> None:
        screen.follow(report)
        if isinstance(report, ToolAnswered):
            screen.wait()

    _greet(screen, sitting)
    used = Usage()
    with suppress(EOFError, asyncio.CancelledError):
        while True:
            async with sitting.conversation(session, show, keyboard) as conversation:
                conversation.meter.usage = used  # The budget is the sitting's, not a session's.
                slashes = Slashes(conversation, sitting, screen)
                if conversation.history:
                    screen.say(f"Session {session.id}: {session.state.title}", "dim")
                session = await _serve(slashes, keyboard)
            used, mode = conversation.meter.usage, conversation.bench.job.mode
            sitting = replace(slashes.sitting, terms={**sitting.terms, "mode": mode})

    run = f" --run {desk.run.id}" if desk.run else ""
    if session.state.saved:
        screen.say(f"To go on: devbot agent{run} --session {session.id}", "dim")
    if desk.run:
        screen.say(f"To check and deliver the work: devbot runs retry {desk.run.id}", "bold")


async def _serve(slashes: Slashes, keyboard: Keyboard) -> Session:
    """Take requests in one session, and return the next when the person changes to it."""
    conversation, screen = slashes.conversation, slashes.screen
    while not slashes.next_session:
        job, used = conversation.bench.job, conversation.meter.usage
        facts = [f"{job.mode} mode", job.models[0].model]
        facts += [spending(used)] if used.input_tokens else []
        screen.say()
        if not (line := (await keyboard.request(" · ".join(facts))).strip()):
            continue
        if line == "/exit":
            raise EOFError
        try:
            if slash := _SLASH.fullmatch(line):
                await keyboard.interruptibly(slashes.run(slash[1], slash[2] or ""))
            else:
                screen.wait()
                _close(screen, await keyboard.interruptibly(conversation.ask(line)))
        except DevbotError as error:
            screen.say(str(error), "red")
    return slashes.next_session


def _close(screen: Screen, result: Result | None) -> None:
    if result is None or result.status == "interrupted":
        screen.say("Interrupted. The session is saved: say what to do next.", "yellow")
    elif result.status != "ok":
        screen.say(result.text, "red")


def _greet(screen: Screen, sitting: Sitting) -> None:
    desk = sitting.desk
    screen.say(f"devbot agent in {desk.working_dir}", "bold")
    if run := desk.run:
        screen.say(f"Run {run.id}: {one_line(run.title)}")
        lines = (run.reason or "").splitlines()
        screen.say("\n".join(lines[:_REASON_LINES]), "yellow")
        if len(lines) > _REASON_LINES:
            screen.say(f"For the rest: devbot runs show {run.id}", "dim")
        screen.say("The agent is given the ticket and the findings with your first request.")
    screen.say("/help lists commands. Ctrl-C interrupts, and Ctrl-D leaves.", "dim")
