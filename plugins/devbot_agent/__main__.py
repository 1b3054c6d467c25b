"""The agent's process under a pipeline: the prompt on stdin, and a report a line on stdout."""

import asyncio
import os
import sys
from pathlib import Path

from devbot.api import DevbotError, Secrets
from devbot_agent.bench import Surroundings
from devbot_agent.handover import Handover
from devbot_agent.job import Job, Report, Result, Spent, Text
from devbot_agent.privacy import guard_process
from devbot_agent.sessions import Session


def main(folder: str, call_id: str, session_id: str) -> None:
    """Answer one call."""
    guard_process()
    handover = Handover(Path(folder), call_id)
    job, keys = handover.take()
    prompt = sys.stdin.buffer.read().decode(errors="replace")

    def tell(report: Report) -> None:
        if isinstance(report, Spent):
            handover.note_spending(report.usage)
        # devbot redacts by the line, so a credential must not arrive in pieces.
        if not isinstance(report, Text):
            sys.stdout.buffer.write(report.model_dump_json().encode() + b"\n")
            sys.stdout.flush()

    around = Surroundings(dict(os.environ), keys, Secrets(keys.values()), tell)
    try:
        session = Session(Path(folder), session_id, around.secrets)
        tell(asyncio.run(_answer(prompt, job, session, around, handover)))
    except DevbotError as error:
        tell(Result(status="failed", text=str(error)))


async def _answer(
    prompt: str, job: Job, session: Session, around: Surroundings, handover: Handover
) -> Result:
    from devbot_agent.conversation import Conversation

    async with Conversation(job, session, around) as conversation:
        conversation.meter.carry(handover.take_unreported())
        return await conversation.ask(prompt)


if __name__ == "__main__":
    main(*sys.argv[1:])
