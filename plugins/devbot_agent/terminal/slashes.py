"""The prompt's slash commands."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, get_args

from devbot.api import ConfigError, nearest, one_line
from devbot_agent.job import Mode
from devbot_agent.sessions import Session
from devbot_agent.terminal.screen import Screen, spending
from devbot_agent.terminal.sitting import Sitting
from devbot_agent.tools.talking import checklist

if TYPE_CHECKING:
    from devbot_agent.conversation import Conversation

COMMANDS = {
    "/mode": ("[MODE]", "Show or change the mode: plan, default or auto"),
    "/model": ("[MODEL]", "Show or change the model"),
    "/context": ("", "Show how full the window is, the spending and the to-dos"),
    "/compact": ("[FOCUS]", "Replace the older turns with a summary"),
    "/sessions": ("[ID]", "List this folder's sessions, or change to one"),
    "/new": ("", "Start a new session"),
    "/skills": ("", "List the skills and the sub-agents"),
    "/tools": ("", "List the tools that the model has now"),
    "/changes": ("", "Show this session's journal"),
    "/memory": ("", "Show the notes on this repository"),
    "/help": ("", "List these commands"),
    "/exit": ("", "Leave"),
}
"""Each command, with its argument and its meaning."""


@dataclass
class Slashes:
    """Runs commands on one conversation."""

    conversation: "Conversation"
    sitting: Sitting
    screen: Screen
    next_session: Session | None = None

    async def run(self, name: str, argument: str) -> None:
        """Run one command."""
        if name not in COMMANDS:
            raise ConfigError(f"There is no command {name}.", nearest(name, COMMANDS))
        if argument and not COMMANDS[name][0]:
            raise ConfigError(f"{name} takes nothing after it.")
        command = getattr(self, f"_{name[1:]}")
        await (command(argument) if argument else command())

    async def _mode(self, mode: str = "") -> None:
        bench = self.conversation.bench
        if mode and mode not in get_args(Mode):
            raise ConfigError(f"There is no mode '{mode}'.", nearest(mode, get_args(Mode)))
        bench.job = bench.job.model_copy(update={"mode": mode or bench.job.mode})
        self.screen.say(f"The mode is {bench.job.mode}.")

    async def _model(self, name: str = "") -> None:
        bench = self.conversation.bench
        if name:
            sitting = replace(self.sitting, model=name)
            models = sitting.job().models
            # Keys that are no longer used stay known, and so stay out of commands' environments.
            keys = {**bench.around.keys, **sitting.keys(models)}
            self.conversation.use(models, replace(bench.around, keys=keys))
            self.sitting = sitting
        self.screen.say(f"The model is {', then '.join(each.model for each in bench.job.models)}.")
        if not name:
            self.screen.table((key, each.model) for key, each in self.sitting.config.models.items())

    async def _context(self) -> None:
        conversation, bench = self.conversation, self.conversation.bench
        filled, window = conversation.filled, conversation.window
        rows = {
            "Window": f"{filled:,} of {window:,} tokens ({filled / window:.0%}) at the last turn",
            "Session": f"{bench.session.id}, {len(conversation.history)} messages",
            "Used": spending(conversation.meter.usage),
            "AGENTS.md": f"{len(bench.library.guide):,} characters" if bench.library.guide else "",
            "To-dos": checklist(bench.session.state.todos),
        }
        self.screen.table((name, text) for name, text in rows.items() if text)

    async def _compact(self, focus: str | None = None) -> None:
        is_done = await self.conversation.compact(focus)
        self.screen.say("Compacted." if is_done else "There is too little to compact.")

    async def _sessions(self, start: str = "") -> None:
        if start:
            self.next_session = self.sitting.session(start).unless_open()
        else:
            self.screen.sessions(self.sitting.sessions())

    async def _new(self) -> None:
        self.next_session = self.sitting.session(None)
        self.screen.say("This is a new session.")

    async def _skills(self) -> None:
        library = self.conversation.bench.library
        self.screen.say(
            "Skills" if library.skills else "No skills. Add .agents/skills/NAME/SKILL.md"
        )
        self.screen.table((name, each.description) for name, each in library.skills.items())
        self.screen.say("Sub-agents")
        self.screen.table((name, each.description) for name, each in library.agents.items())

    async def _tools(self) -> None:
        offered = await self.conversation.offered()
        self.screen.table(
            (name, one_line(text.partition("\n")[0])) for name, text in offered.items()
        )

    async def _changes(self) -> None:
        deeds = self.conversation.bench.session.deeds()
        self.screen.table(
            (f"{each.decision} {each.tool}", one_line(each.subject)) for each in deeds
        )
        if not deeds:
            self.screen.say("Nothing has been changed.")

    async def _memory(self) -> None:
        notes = [f"- {note}" for note in self.sitting.desk.notes()]
        self.screen.say("\n".join(notes) or "There are no notes on this repository.")
        if notes:
            self.screen.say(
                "To delete one: devbot memory list, then devbot memory delete ID", "dim"
            )

    async def _help(self) -> None:
        self.screen.table((f"{name} {takes}", text) for name, (takes, text) in COMMANDS.items())
        self.screen.say("Alt-Enter starts a new line. Up and Ctrl-R bring back earlier requests.")
