"""Reading a person's requests, approvals and answers."""

import asyncio
import signal
import sys
import termios
from collections.abc import Callable, Coroutine, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.styles import Style

from devbot.api import Secrets
from devbot_agent.bench import Approval
from devbot_agent.permissions import Proposal
from devbot_agent.terminal.screen import Screen

T = TypeVar("T")

_STYLE = Style.from_dict({"bottom-toolbar": "noreverse fg:ansibrightblack"})


class _InterruptError(Exception):
    """Ctrl-C at a prompt. A `KeyboardInterrupt` there would bring the whole event loop down."""


class _History(FileHistory):
    def __init__(self, file: Path, secrets: Secrets) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(file)
        self._secrets = secrets

    def store_string(self, string: str) -> None:
        super().store_string(self._secrets.redact(string))


class _Slashes(Completer):
    def __init__(self, meanings: Mapping[str, str]) -> None:
        self._meanings = meanings

    def get_completions(self, document: Document, _: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        for name, meaning in self._meanings.items():
            if typed and name.startswith(typed) and name != typed:
                yield Completion(name, -len(typed), display_meta=meaning)


class Keyboard:
    """The person at the terminal."""

    def __init__(
        self, screen: Screen, history: Path, secrets: Secrets, commands: Mapping[str, str]
    ) -> None:
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        self._screen = screen
        self._requests: PromptSession[str] = PromptSession(
            history=_History(history, secrets),
            completer=_Slashes(commands),
            key_bindings=keys,
            style=_STYLE,
            reserve_space_for_menu=4,
            interrupt_exception=_InterruptError,
        )
        self._replies: PromptSession[str] = PromptSession(interrupt_exception=_InterruptError)
        self._interrupt: Callable[[], object] = lambda: None
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, lambda: self._interrupt())

    async def request(self, status: str) -> str:
        """Read the next request. Ctrl-C gives an empty one, and Ctrl-D raises `EOFError`."""
        try:
            return await self._requests.prompt_async(
                [("bold ansicyan", "> ")], bottom_toolbar=status, handle_sigint=False
            )
        except _InterruptError:
            return ""

    async def interruptibly(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Do some work that Ctrl-C cancels."""
        task = asyncio.create_task(work)
        self._interrupt = task.cancel
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    async def approve(self, proposal: Proposal) -> Approval:
        """Show the whole of a proposal, and ask."""
        self._screen.proposal(proposal)
        scope = "this command" if proposal.risk else "edits" if proposal.shown else proposal.tool
        always = "" if proposal.is_high_risk else f", (a)lways allow {scope}"
        while True:
            reply = await self._reply(f"  Allow? (y)es{always}, (n)o, or say why not: ")
            match "n" if reply is None else reply.casefold():
                case "y" | "yes":
                    return Approval("yes")
                case "a" | "always" if always:
                    return Approval("always")
                case "n" | "no":
                    return Approval("no")
                case "" | "a" | "always":
                    continue
            return Approval("no", reply or "")

    async def answer(self, question: str) -> str:
        """Put the agent's question."""
        self._screen.say(question, "bold")
        return await self._reply("  Your answer: ") or ""

    async def _reply(self, question: str) -> str | None:
        # What was typed before the question was shown is no answer to it.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        clear_typeahead(self._replies.app.input)
        try:
            return (await self._replies.prompt_async(question, handle_sigint=False)).strip()
        except (_InterruptError, EOFError):
            self._interrupt()
            return None
