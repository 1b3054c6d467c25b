"""Printing. Text from the model or from a file is never read as markup, or as terminal codes."""

import json
import unicodedata
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.control import Control
from rich.segment import ControlType
from rich.table import Table
from rich.text import Text

from devbot.api import Usage, one_line, plain
from devbot_agent import job
from devbot_agent.permissions import Proposal
from devbot_agent.sessions import Session

_INVISIBLE = ("Cc", "Cf", "Cs", "Co", "Zl", "Zp")
_ERROR_LINES = 4
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", " ": ""}


class Screen:
    """One stream, on which the model's words and the agent's doings take turns."""

    def __init__(self, stderr: bool = False) -> None:
        self.console = Console(stderr=stderr, soft_wrap=True, highlight=False)
        self._is_mid_line = False
        self._is_denied = False
        self._is_waiting = False

    def wait(self) -> None:
        """Show that the model is at work, until anything else is printed."""
        if self.console.is_terminal and not (self._is_waiting or self._is_mid_line):
            self.console.out("Thinking…", style="dim", end="")
            self._is_waiting = True

    def say(self, text: str = "", style: str = "") -> None:
        """Print a line of its own."""
        self._print(Text(plain(text), style))

    def table(self, rows: Iterable[tuple[str, str]]) -> None:
        """Print names with their meanings."""
        table = Table.grid(padding=(0, 2), pad_edge=True)
        table.add_column(style="cyan", no_wrap=True)
        table.add_column(overflow="fold")
        for name, meaning in rows:
            table.add_row(Text(plain(name)), Text(plain(meaning)))
        self.console.print(table, soft_wrap=False)

    def follow(self, report: job.Report) -> None:
        """Show what the agent is doing."""
        match report:
            case job.Text():
                self._stop_waiting()
                self.console.out(plain(report.text), end="")
                self._is_mid_line = not report.text.endswith("\n")
            case job.ToolCalled():
                self._line(f"• {report.activity}", "dim")
            case job.ToolAnswered(tool="todos", ok=True):
                self.say("\n".join(f"  {line}" for line in report.text.splitlines()), "cyan")
            case job.ToolAnswered(ok=False):
                for line in () if self._is_denied else report.text.splitlines()[-_ERROR_LINES:]:
                    self._line(f"  {line}", "yellow")
                self._is_denied = False
            case job.Acted(deed=deed) if deed.decision == "denied":
                self.say(
                    f"  Denied {deed.tool} {one_line(deed.subject, 80)}: {deed.reason}", "yellow"
                )
                self._is_denied = True
            case job.Notice(type="warning"):
                self.say(f"warning: {report.text}", "yellow")
            case job.Notice():
                self._line(f"• {report.text}", "dim")

    def proposal(self, proposal: Proposal) -> None:
        """Show every character of what would be done."""
        lines = visible(proposal.shown.removesuffix("\n") or proposal.subject).split("\n")
        for line in lines:
            style = _DIFF_STYLES.get(line[:1], "bold") if proposal.shown else "bold"
            self._print(Text.assemble(("  │ ", "dim"), (line, style)))
        # The start of a long command may have scrolled away.
        rows = sum(len(line) // self.console.width + 1 for line in lines)
        if rows > self.console.height - 4:
            self.say(f"  That is {rows} rows. Scroll up to see them all.", "yellow")
        if proposal.risk and proposal.is_high_risk:
            self.say(f"  High risk: {visible(proposal.risk.reason)}.", "bold red")

    def sessions(self, sessions: Sequence[Session], as_json: bool = False) -> None:
        """List sessions."""
        if as_json:
            for each in sessions:
                facts = each.state.model_dump(mode="json", include={"title", "saved"})
                print(json.dumps({"id": each.id, **facts, "folder": str(each.folder)}))
            return
        self.table(
            (each.id, f"{saved.astimezone():%Y-%m-%d %H:%M}  {each.state.title}")
            for each in sessions
            if (saved := each.state.saved)
        )
        if not sessions:
            self.say("This folder has no sessions.")

    def _line(self, text: str, style: str) -> None:
        line = Text(plain(text), style)
        line.truncate(self.console.width, overflow="ellipsis")
        self._print(line)

    def _stop_waiting(self) -> None:
        if self._is_waiting:
            self.console.control(
                Control(ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2))
            )
        self._is_waiting = False

    def _print(self, line: Text) -> None:
        self._stop_waiting()
        if self._is_mid_line:
            self.console.out()
        self._is_mid_line = False
        self.console.print(line)


def visible(text: str) -> str:
    """Spell out each character that could hide, move or reorder others."""
    return "".join(
        ascii(each)[1:-1]
        if unicodedata.category(each) in _INVISIBLE and each not in "\n\t"
        else each
        for each in text
    )


def spending(usage: Usage) -> str:
    """Say what has been used, as far as it is known."""
    if usage.input_tokens is None:
        return "no tokens counted"
    cost = "" if usage.cost_usd is None else f", ${usage.cost_usd:.4f}"
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens or 0:,} out{cost}"
