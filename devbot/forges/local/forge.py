"""The `local` forge."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from devbot.core import limits
from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, NotFoundError, OutageError, ServiceError
from devbot.core.forge import CommitStatus, Forge, GitLogin, NewPullRequest, PullRequest
from devbot.core.remote import Remote
from devbot.core.text import one_line, slug
from devbot.core.tracker import Comment
from devbot.forges.local.branches import Branches
from devbot.forges.local.files import CheckFile, CommentFile, PullRequestFile

_ACCOUNT = "devbot"


def create(context: AdapterContext) -> Forge:
    """Build the forge, with a folder of its own for this remote."""
    if (remote := context.remote) is None:
        raise ConfigError("The repository has no remote.", "Add one with `git remote add origin`.")

    address = str(Path(remote.path).resolve()) if remote.scheme == "file" else remote.url
    name = slug(Path(address.removesuffix(".git")).name) or "remote"
    digest = hashlib.sha256(address.encode(errors="replace")).hexdigest()[:8]
    folder = context.home.absolute() / "pull-requests" / f"{name}-{digest}"
    return LocalForge(remote, folder, Branches(remote, context.cwd, context.env))


class LocalForge:
    """Keeps pull request 7 as `7.md`, and its comments as `7.comment-1.md` and so on."""

    max_body_length = limits.MIB

    def __init__(self, remote: Remote, folder: Path, branches: Branches) -> None:
        self._remote = remote
        self._folder = folder
        self._branches = branches

    def check(self) -> str:
        """Prove that the remote is there, and say where its pull requests go."""
        path = self._remote.path
        if self._remote.scheme == "file" and not self._branches.folder:
            raise NotFoundError(
                f"The remote {path} does not exist.", "Correct it with `git remote set-url`."
            )
        return f"{self._remote.url}, with pull requests in {self._folder}"

    def git_login(self) -> GitLogin | None:
        """Return None: this forge has no accounts."""
        return None

    def file_url(self, commit: str, path: str) -> str:
        """Name the file as `git show` in the remote takes it: no server serves it."""
        return f"{Path(self._remote.path).absolute().as_uri()}#{commit}:{path}"

    def find_pull_request(self, branch: str) -> PullRequest | None:
        """Return the open pull request from `branch`, or else its latest."""
        # Parsing is slow, and however YAML spells a name, its plainest stretch is there as it is.
        stretch = max(re.findall(r"[A-Za-z0-9/_.-]*", branch), key=len).encode()
        likely = (n for n in self._numbers("") if stretch in self._path(n).read_bytes())
        every = map(self._pull_request, likely)
        latest = max(
            (found for found in every if found.branch == branch),
            key=lambda found: (found.state == "open", found.number),
            default=None,
        )
        return latest and _at_its_tip(latest, self._branches.tips())

    def open_pull_request(self, request: NewPullRequest) -> PullRequest:
        """Write a new pull request, unless the branch has an open one."""
        with self._locked():
            if (found := self.find_pull_request(request.branch)) and found.state == "open":
                return found
            number = max(self._numbers(""), default=0) + 1
            head = (self._branches.tips() or {}).get(request.branch)
            file = PullRequestFile(number=number, head=head, **request.model_dump())
            file.write(self._path(number))
        return self._pull_request(number)

    def edit_body(self, pull_request: PullRequest, body: str) -> None:
        """Replace the description."""
        with self._editing(pull_request) as file:
            file.body = body

    def add_labels(self, pull_request: PullRequest, labels: Sequence[str]) -> None:
        """Add labels to the front matter."""
        with self._editing(pull_request) as file:
            file.labels = list(dict.fromkeys([*file.labels, *labels]))

    def request_reviews(self, pull_request: PullRequest, reviewers: Sequence[str]) -> None:
        """Add reviewers to the front matter."""
        with self._editing(pull_request) as file:
            file.reviewers = list(dict.fromkeys([*file.reviewers, *reviewers]))

    def set_status(self, commit: str, status: CommitStatus) -> None:
        """Write the status as one of the commit's checks."""
        digest = hashlib.sha256(status.context.encode(errors="replace")).hexdigest()[:8]
        path = self._checks_folder(commit) / f"{slug(status.context)}-{digest}.md"
        file = CheckFile(
            name=status.context,
            state="passed" if status.state == "success" else "failed",
            summary=status.description,
            url=status.url,
            body="",
        )
        with self._locked():
            with suppress(NotFoundError, ServiceError):
                if CheckFile.read(path) == file:
                    return
            path.parent.mkdir(parents=True, exist_ok=True)
            file.write(path)

    def comments(self, pull_request: PullRequest) -> Sequence[Comment]:
        """Read the comment files, in the order of their numbers."""
        stem = _comment_stem(pull_request)
        files = {n: CommentFile.read(self._path(f"{stem}{n}")) for n in self._numbers(stem)}
        return [
            Comment(
                id=str(number),
                author=file.author,
                body=file.body,
                created=file.created,
                own_account=file.author == _ACCOUNT,
            )
            for number, file in files.items()
        ]

    def add_comment(self, pull_request: PullRequest, markdown: str) -> str:
        """Write a comment beside the pull request."""
        stem = _comment_stem(pull_request)
        with self._locked():
            number = max(self._numbers(stem), default=0) + 1
            now = datetime.now(UTC).replace(microsecond=0)
            file = CommentFile(author=_ACCOUNT, created=now, body=markdown)
            file.write(self._path(f"{stem}{number}"))
        return str(number)

    def edit_comment(self, pull_request: PullRequest, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        path = self._path(_comment_stem(pull_request) + comment_id)
        with self._locked():
            file = CommentFile.read(path)
            file.body = markdown
            file.write(path)

    def _path(self, stem: int | str) -> Path:
        return self._folder / f"{stem}.md"

    def _checks_folder(self, commit: str) -> Path:
        if not re.fullmatch("[0-9a-f]{40,64}", commit):
            raise NotFoundError(f"'{one_line(commit)}' is not a commit's full hash.")
        return self._folder / "checks" / commit

    def _numbers(self, prefix: str) -> list[int]:
        ends = (path.stem.removeprefix(prefix) for path in self._folder.glob(f"{prefix}*.md"))
        return sorted(int(end) for end in ends if re.fullmatch("[1-9][0-9]*", end))

    def _pull_request(self, number: int) -> PullRequest:
        path = self._path(number)
        fields = dict(PullRequestFile.read(path))
        return PullRequest.model_validate(fields | {"number": number, "url": path.as_uri()})

    @contextmanager
    def _editing(self, pull_request: PullRequest) -> Iterator[PullRequestFile]:
        path = self._path(pull_request.number)
        with self._locked():
            file = PullRequestFile.read(path)
            yield file
            file.write(path)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / ".lock", timeout=limits.REQUEST_SECONDS):
                yield
        except Timeout:
            raise OutageError(f"Another process keeps {self._folder} locked.") from None
        except OSError as error:
            raise ServiceError(
                f"Cannot write in {self._folder}: {error.strerror}.",
                "Check the folder's permissions and the free space.",
            ) from error


def _at_its_tip(pull: PullRequest, tips: dict[str, str] | None) -> PullRequest:
    return pull.model_copy(update={"head": (tips or {}).get(pull.branch, pull.head)})


def _comment_stem(pull_request: PullRequest) -> str:
    return f"{pull_request.number}.comment-"
