"""Whether an issue's words come from members, or from guests, customers and integrations."""

from collections.abc import Iterator, Sequence

from devbot.api import Task, Vetting
from devbot_linear.reading import Act, Actor, Reading, as_comment, writing
from devbot_linear.replies import Change

_NOBODY: Act = (Actor(None), Vetting.UNDATED)


def weigh(task: Task, changes: Sequence[Change], now: Reading) -> Vetting:
    """Weigh the words of `task`, given the issue's history and a reading made after that."""
    if (now.task.title, now.task.description) != (task.title, task.description):
        return Vetting.refused(task, "It changed while it was being read.")

    text = [(author, now.issue.created_at) for author in now.authors] + [*_edits(changes)]
    posted = {as_comment(post): writing(post) for post in now.posts}
    # A file belongs to its first mention, which is where its name comes from.
    files = {file: [act] if act else text for file, act in reversed(now.files)}
    return Vetting.weigh(
        text=text,
        comments={each.id: [posted.get(each, _NOBODY)] for each in task.comments},
        attachments={each.id: files.get(each, [_NOBODY]) for each in task.attachments},
        # An entry covers a stretch of time. A label is dated at its start, an edit at its end.
        labellings=[
            (Actor(change.actor, change.bot_actor), change.created_at)
            for change in changes
            if change.added_label_ids
        ],
        objection=_objection,
    )


def _edits(changes: Sequence[Change]) -> Iterator[Act]:
    for change in changes:
        editors = change.description_updated_by or []
        if change.to_title is not None or (change.updated_description and not editors):
            yield Actor(change.actor, change.bot_actor), change.updated_at
        yield from ((Actor(editor, change.bot_actor), change.updated_at) for editor in editors)


def _objection(actor: Actor) -> str | None:
    user, bot, outsider = actor
    if outsider:
        return f"{outsider.name}, who is outside the workspace"
    if user and user.is_me and (user.app or not bot):
        return None
    if bot:
        return f"{bot.name or bot.type}, which is an integration"
    if user is None:
        return "an integration, or somebody whose account is gone"
    if user.app:
        return f"{user.name}, which is an app"
    if user.guest:
        return f"{user.name}, who is a guest"
    return None if user.active else f"{user.name}, who is suspended"
