"""Tools that change the conversation, and no file."""

from dataclasses import dataclass

from devbot.api import limits, nearest, one_line
from devbot_agent.bench import Bench
from devbot_agent.job import Noted
from devbot_agent.permissions import Proposal
from devbot_agent.sessions import Todo
from devbot_agent.workspace import ToolError

_MARKS = {"pending": "[ ]", "doing": "[~]", "done": "[x]"}


@dataclass(frozen=True)
class Talking:
    """`todos`, `ask_user`, `remember` and `skill`."""

    bench: Bench

    async def todos(self, items: list[Todo]) -> str:
        """Replace your to-do list. Keep one for work of several steps: it outlasts compaction.

        Args:
            items: The whole list.
        """
        self.bench.session.update(todos=tuple(items))
        return checklist(tuple(items)) or "The list is empty."

    async def ask_user(self, question: str) -> str:
        """Ask for a decision that only a person can make. The work stops until they answer.

        Args:
            question: All that they need in order to answer, with the choices that you see.
        """
        if not question.strip():
            raise ToolError("The question is empty.")
        if person := self.bench.around.person:
            async with self.bench.one_at_a_time:
                return await person.answer(question) or "The user gave no answer."
        self.bench.question = "\n".join(filter(None, [self.bench.question, question]))
        return "The question was passed on. The answer will be in the next request."

    async def remember(self, note: str) -> str:
        """Note a lasting fact about this repository for later tasks, such as how to run its tests.

        Args:
            note: One or two sentences. Nothing about the present task, and no credential.
        """
        text = " ".join(self.bench.clean(note).split())
        if not 0 < len(text) <= limits.NOTE_CHARACTERS:
            raise ToolError(f"A note has 1 to {limits.NOTE_CHARACTERS} characters.")
        await self.bench.permit(Proposal("remember", text))
        self.bench.around.tell(Noted(text=text))
        return "Noted."

    def skill(self, name: str) -> str:
        """Load a skill's instructions. Do so before work that its description fits.

        Args:
            name: One of the skills that you were told of.
        """
        skills = self.bench.library.skills
        if name not in skills:
            raise ToolError(f"There is no skill '{one_line(name)}'. {nearest(name, skills)}")
        return f"[The files that it names are in {skills[name].file.parent}]\n{skills[name].body}"


def checklist(todos: tuple[Todo, ...]) -> str:
    """Write a to-do list out."""
    return "\n".join(f"{_MARKS[todo.status]} {todo.text}" for todo in todos)
