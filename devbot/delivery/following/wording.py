"""What devbot says on a pull request about a follow-up."""

import re

from devbot.core import events
from devbot.core.follow_up import FollowUp
from devbot.core.history import History
from devbot.core.markup import fitted, inline
from devbot.core.text import counted, listed

_REPLY_CHARACTERS = 4000
_ROOM_FOR_OUR_WORDS = 1000
_REPLY = re.compile(r"^#{1,6} *Reply +(\d{1,9})\b[^\n]*$", re.MULTILINE | re.IGNORECASE)


def ended(state: str) -> str:
    """Say that a pull request is no longer open."""
    return f"The pull request was {state}."


def aim_of(follow_up: FollowUp) -> str:
    """Say in a line what a follow-up is for."""
    parts = [
        follow_up.has_conflicts and "Merging the base in.",
        follow_up.requests and f"Answering {counted(len(follow_up.requests), 'request')}.",
        follow_up.failures and f"Repairing {listed(each.name for each in follow_up.failures)}.",
        follow_up.reruns and f"Running {listed(each.name for each in follow_up.reruns)} again.",
        follow_up.inherited
        and f"The base fails {listed(each.name for each in follow_up.inherited)} too.",
        follow_up.cap,
    ]
    return " ".join(part for part in parts if isinstance(part, str))


def reply_to(number: int, run: History) -> str:
    """Write the reply to a round's nth request. Only the first part is the agent's word."""
    assert run.finished
    pushed = run.last(events.BranchWritten)
    if run.finished.status not in ("delivered", "unchanged") and not pushed:
        return "Nothing was pushed for this, since the round halted. See the conversation for why."
    summary, *sections = _REPLY.split(run.summary)
    own = dict(zip(map(int, sections[::2]), sections[1::2], strict=True)).get(number, "").strip()
    fact = f"This round's changes are in {pushed.commit}." if pushed else "Nothing was changed."
    return "\n\n".join(filter(None, [fitted(own or summary.strip(), _REPLY_CHARACTERS), fact]))


def outcome_comment(run: History, limit: int) -> str | None:
    """Write the comment on how a round ended, unless its replies say it all."""
    finished, follow_up, run_id = run.finished, run.follow_up, run.started.run_id
    assert finished
    assert follow_up
    body, closing, pushed = finished.reason or "", "", run.last(events.BranchWritten)
    match finished.status:
        case "delivered" | "unchanged":
            was_said = any(
                each.topic == run.started.topic for each in run.all(events.CommentWritten)
            )
            if not (follow_up.failures or follow_up.has_conflicts or was_said):
                return None
            opening = (
                f"**devbot pushed** {pushed.commit}." if pushed else "**devbot changed nothing.**"
            )
            body = _REPLY.split(run.summary)[0].strip()
        case "waiting" if finished.approval:
            opening = "**devbot needs an approval before it pushes.**"
            closing = "Reply with `approve`, or with `reject` and what is wrong."
        case "waiting":
            opening, closing = "**devbot needs an answer before it goes on.**", "Reply here."
        case "incomplete" | "stopped" | "failed":
            how = "ran into an error" if finished.status == "failed" else "could not finish a round"
            fact = f"It had pushed {pushed.commit}." if pushed else "Nothing was pushed."
            opening = f"**devbot {how}.** {fact}"
            closing = (
                "A new review, or a comment that mentions `@devbot`, starts another round. "
                f"`devbot runs retry {run_id}` keeps this one's work."
            )
        case _:
            return None
    heading = f"{opening}\n\n*The round's aim:* {inline(aim_of(follow_up))}"
    return "\n\n".join(filter(None, [heading, fitted(body, limit - _ROOM_FOR_OUR_WORDS), closing]))


def inherited_comment(names: list[str]) -> str:
    """Report the checks that fail on the base too."""
    return (
        f"**The base fails these too, so devbot leaves them:** {inline(listed(names))}.\n\n"
        "To have it try all the same, say so in a comment that mentions `@devbot`."
    )


def cap_comment(follow_up: FollowUp) -> str:
    """Say that devbot has stopped."""
    return (
        f"**A person is needed.** {inline(follow_up.cap or '')} devbot starts no more of them "
        "here, unless that is raised or someone runs `devbot follow-up --force`."
    )
