"""Who wrote, edited and labelled an issue."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from devbot.api import ConfigError, ServiceError, Task, Vetting, same_status
from devbot_gitea.client import Client
from devbot_gitea.replies import Event, Issue, Many, Note, Revisions
from devbot_gitea.site import Address
from devbot_gitea.writers import Writers

# A template's labels are added in the author's name, as the issue is.
_TEMPLATE_DELAY = timedelta(seconds=1)

_Act = tuple[str | None, datetime]


class Authorship:
    """An issue and its comments, as they were fetched."""

    def __init__(
        self,
        client: Client,
        address: Address,
        issue: Issue,
        posts: Sequence[Note],
        writers: Writers,
    ) -> None:
        self._client, self._address = client, address
        self._issue, self._posts, self._writers = issue, posts, writers

    def vet(self, task: Task, statuses: Sequence[str]) -> Vetting:
        """Weigh the words of `task`, which was made of this issue."""
        issue, (repository, number) = self._issue, self._address
        aim, path = f"learn who wrote {self._address}", f"/repos/{repository}/issues/{number}"
        try:
            # Asked for no page, it sends all. With one, its total counts only that page.
            events = self._client.call(aim, "GET", f"{path}/timeline", Many[Event])
        except (ConfigError, ServiceError) as refusal:
            return Vetting.refused(task, refusal.cause)

        labellings = [
            (each.login, each.created_at) for each in events if self._counts(each, statuses)
        ]
        renames = [(each.login, each.created_at) for each in events if each.type == "change_title"]
        edited, is_exact = issue.created_at - timedelta.resolution, True
        if labellings and self._objection(issue.login):
            edited, is_exact = self._last_edit()

        body: _Act = (issue.login, edited)
        files = {file.uuid: [body, (issue.login, file.created_at)] for file in issue.assets}
        for post in self._posts:
            for file in post.assets:
                files[file.uuid] = [(post.login, max(post.updated_at, file.created_at))]

        vetting = Vetting.weigh(
            text=[body, *(act for act in renames if act[0] == issue.login), *renames[-1:]],
            comments={str(post.id): [(post.login, post.updated_at)] for post in self._posts},
            attachments=files,
            labellings=labellings,
            objection=self._objection,
        )
        if vetting.doubt and not is_exact:
            why = "Gitea does not tell when its text was edited, so any change to it counts."
            return vetting.model_copy(update={"doubt": f"{vetting.doubt} {why}"})
        return vetting

    def _counts(self, event: Event, statuses: Sequence[str]) -> bool:
        if not (event.type == "label" and event.label and event.body == "1"):
            return False
        age = event.created_at - self._issue.created_at
        by_template = event.login == self._issue.login and age <= _TEMPLATE_DELAY
        is_status = any(same_status(event.label.name, status) for status in statuses)
        return not (by_template or (is_status and event.login == self._client.account))

    def _last_edit(self) -> tuple[datetime, bool]:
        """Return when the description last changed, and True; or the latest that it can have."""
        issue = self._issue
        # The API has no edit history. The page's own list has, but not for a private repository.
        url = f"{self._client.site.url_of(self._address)}/content-history/list"
        with suppress(ConfigError, ServiceError, ValueError):
            listed = b"".join(self._client.download(f"read the edits of {self._address}", url))
            times = [
                re.findall(r'<relative-time [^>]*\bdatetime="([^"]+)"', revision.name)
                for revision in Revisions.model_validate_json(listed).results
            ]
            if all(times):
                edits = (datetime.fromisoformat(found[-1]) for found in times)
                return max(edits, default=issue.created_at - timedelta.resolution), True
        # A label sets this time too, and has to count as later than it.
        return issue.updated_at - timedelta.resolution, False

    def _objection(self, login: str | None) -> str | None:
        if login is None:
            return "an account that is gone, imported or an automation's"
        try:
            if login == self._client.account or login in self._writers:
                return None
        except (ConfigError, ServiceError) as refusal:
            return f"{login}, whose access is not known ({refusal.cause.rstrip('.')})"
        return f"{login}, who is not shown to have write access to {self._address.repository}"
