"""How many pull requests stand, from one list. Gitea's API has no conditional requests."""

from collections.abc import Collection, Iterator

from devbot.api import NotFoundError, Pulse
from devbot_gitea.client import Client, sift
from devbot_gitea.replies import Comparison, File, Pull
from devbot_gitea.repository import Repository


class Pulses:
    """Reads pulses, and remembers what it had to ask about conflicts."""

    def __init__(self, client: Client, repository: Repository) -> None:
        self._client = client
        self._repository = repository
        self._aim = f"read pull requests of {repository.name}"
        self._overlaps: dict[int, tuple[tuple[str, str], bool]] = {}

    def read(self, numbers: Collection[int]) -> list[Pulse]:
        """Return a pulse for each of these pull requests that exists."""
        return [
            Pulse(
                number=pull.number,
                state=pull.standing,
                head=pull.head.sha,
                # Its time counts whole seconds.
                version=f"{pull.head.sha} {pull.updated_at} {pull.comments} {pull.review_comments}",
                conflicts=self._conflicts(pull),
                ended=None if pull.state == "open" else pull.closed_at,
            )
            for pull in self._find({*numbers})
        ]

    def _find(self, wanted: set[int]) -> Iterator[Pull]:
        path, found = f"{self._repository.path}/pulls", dict[int, Pull]()
        if len(wanted) > 1:
            ours = self._client.account
            listed = self._client.pages(self._aim, path, Pull, state="open", poster=ours)
            found = sift(listed, wanted)
        yield from found.values()

        for number in sorted(wanted - found.keys()):
            try:
                yield self._repository.pull(number)
            except NotFoundError:
                # A repository that the token cannot see answers the same, and that may pass.
                self._client.send(self._aim, "GET", self._repository.path)

    def _conflicts(self, pull: Pull) -> bool:
        if pull.state != "open" or pull.mergeable:
            self._overlaps.pop(pull.number, None)
            return False
        ends, known = (pull.head.sha, pull.base.sha), self._overlaps.get(pull.number)
        if not known or known[0] != ends:
            known = self._overlaps[pull.number] = ends, self._overlap(pull)
        return known[1]

    def _overlap(self, pull: Pull) -> bool:
        """Whether the base has gone on to change a file of this pull request."""
        path = self._repository.path
        try:
            compare = f"{path}/compare/{pull.head.sha}...{pull.base.sha}"
            ahead = self._client.call(self._aim, "GET", compare, Comparison).commits
        except NotFoundError:
            return False  # The branches moved meanwhile, and the next look has other ends.
        theirs = {file.filename for commit in ahead for file in commit.files}
        ours = self._client.pages(self._aim, f"{path}/pulls/{pull.number}/files", File)
        return bool(theirs) and any({f.filename, f.previous_filename} & theirs for f in ours)
