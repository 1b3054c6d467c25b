"""The `local` forge."""

import hashlib
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock, Timeout

from devbot.core import limits
from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, DiskError, NotFoundError, OutageError, ServiceError
from devbot.core.following import Check, FollowableForge, Pulse, Remark
from devbot.core.forge import CommitStatus, GitLogin, NewPullRequest, PullRequest
from devbot.core.remote import Remote
from devbot.core.text import one_line, slug
from devbot.core.tracker import Comment
from devbot.forges.local.branches import Branches
from devbot.forges.local.files import (
    COMMIT,
    CheckFile,
    CommentFile,
    PullRequestFile,
    fingerprint,
    saved_at,
)
from devbot.forges.local.remarks import ACCOUNT, read_remarks


def create(context: AdapterContext) -> FollowableForge:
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
        latest = self._latest(branch)
        return latest and self._as_git_has_it(latest, self._branches.tips())

    def open_pull_request(self, request: NewPullRequest) -> PullRequest:
        """Write a new pull request, unless the branch has an open one."""
        if (found := self.find_pull_request(request.branch)) and found.state == "open":
            return found
        with self._locked():
            if (found := self._latest(request.branch)) and found.state == "open":
                return found
            number = max(self._numbers(""), default=0) + 1
            head = (self._branches.tips() or {}).get(request.branch)
            file = PullRequestFile(number=number, head=head, **request.model_dump())
            file.write(self._path(number))
        return self._read(number)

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
        """Read the comment files that are neither reviews nor on a line."""
        said = self.remarks(pull_request)
        return [Comment.model_validate(dict(each)) for each in said if each.kind == "comment"]

    def add_comment(self, pull_request: PullRequest, markdown: str) -> str:
        """Write a comment beside the pull request."""
        return self._post(pull_request, markdown)

    def edit_comment(self, pull_request: PullRequest, comment_id: str, markdown: str) -> None:
        """Replace a comment's text."""
        path = self._path(_comment_stem(pull_request) + comment_id)
        with self._locked():
            file = CommentFile.read(path)
            file.body = markdown
            file.write(path)

    def pulses(self, numbers: Collection[int]) -> Sequence[Pulse]:
        """Tell how these pull requests stand, from their files and the remote's branches."""
        tips = self._branches.tips()
        present = sorted({*numbers} & {*self._numbers("")})
        return [self._pulse(self._as_git_has_it(self._read(n), tips), tips) for n in present]

    def pull_request(self, number: int) -> PullRequest:
        """Read a pull request as it is now."""
        return self._as_git_has_it(self._read(number), self._branches.tips())

    def number_in(self, url: str) -> int | None:
        """Read the number from the URL of a pull request's file, or from its path."""
        path = Path(unquote(url.removeprefix("file://")) if url.startswith("file:///") else url)
        found = re.fullmatch(r"([1-9][0-9]*)\.md", path.name)
        return int(found[1]) if found and path.parent.resolve() == self._folder.resolve() else None

    def remarks(self, pull_request: PullRequest) -> Sequence[Remark]:
        """Read the comment files, in the order of their numbers."""
        return read_remarks(self._comment_paths(pull_request))

    def can_write(self, author: str) -> bool:
        """Say yes of any person: whoever can leave a file here can change devbot's own."""
        return not author.endswith("[bot]")

    def reply(self, pull_request: PullRequest, remark: Remark, markdown: str) -> str:
        """Write a comment, in the remark's thread if it has one."""
        return self._post(pull_request, markdown, int(remark.thread) if remark.thread else None)

    def checks(self, commit: str) -> Sequence[Check]:
        """Read the files in the commit's folder. Of two with one name, the later saved counts."""
        latest = {}
        for path in sorted(self._check_paths(commit), key=saved_at):
            file = CheckFile.read(path)
            name = file.name or path.stem
            latest[name] = Check(
                name=name,
                state=file.state,
                id=f"{commit}/{path.name}/{fingerprint([path])}",
                url=file.url or path.as_uri(),
                summary=file.summary,
            )
        return list(latest.values())

    def log(self, check: Check) -> str:
        """Return the end of what follows the check's front matter."""
        commit, name, _ = check.id.split("/")
        try:
            return CheckFile.read(self._checks_folder(commit) / name).body[-limits.MIB :]
        except NotFoundError:
            return ""

    def rerun(self, check: Check) -> None:
        """Do nothing: no check here says that it can be run again."""

    def _latest(self, branch: str) -> PullRequest | None:
        # Parsing is slow, and however YAML spells a name, its plainest stretch is there as it is.
        stretch = max(re.findall(r"[A-Za-z0-9/_.-]*", branch), key=len).encode()
        likely = (n for n in self._numbers("") if stretch in self._path(n).read_bytes())
        return max(
            (found for found in map(self._read, likely) if found.branch == branch),
            key=lambda found: (found.state == "open", found.number),
            default=None,
        )

    def _as_git_has_it(self, pull: PullRequest, tips: dict[str, str] | None) -> PullRequest:
        """Follow an open pull request's branch, and record that it was merged or deleted."""
        if pull.state != "open" or not tips or not (head := tips.get(pull.branch, pull.head)):
            return pull
        merged = pull.base in tips and self._branches.fit(head, tips[pull.base]) == "merged"
        if not merged and pull.branch in tips:
            return pull.model_copy(update={"head": head})
        # It is written down, since the branch's name may be used again.
        with self._editing(pull) as file:
            file.state, file.head = "merged" if merged else "closed", head
        return self._read(pull.number)

    def _pulse(self, pull: PullRequest, tips: dict[str, str] | None) -> Pulse:
        head, base = pull.head or "", (tips or {}).get(pull.base)
        is_open = pull.state == "open"
        return Pulse(
            number=pull.number,
            state=pull.state,
            head=head,
            version=fingerprint(self._comment_paths(pull).values(), head),
            conflicts=bool(
                is_open and head and base and self._branches.fit(head, base) == "conflicts"
            ),
            checks=fingerprint(self._check_paths(head) if head else []),
            ended=None if is_open else saved_at(self._path(pull.number)),
        )

    def _post(self, pull_request: PullRequest, markdown: str, reply_to: int | None = None) -> str:
        stem = _comment_stem(pull_request)
        with self._locked():
            number = max(self._numbers(stem), default=0) + 1
            now = datetime.now(UTC)
            file = CommentFile(author=ACCOUNT, created=now, reply_to=reply_to, body=markdown)
            file.write(self._path(f"{stem}{number}"))
        return str(number)

    def _comment_paths(self, pull_request: PullRequest) -> dict[int, Path]:
        stem = _comment_stem(pull_request)
        return {number: self._path(f"{stem}{number}") for number in self._numbers(stem)}

    def _check_paths(self, commit: str) -> list[Path]:
        # Editors keep their lock and swap files under hidden names.
        return list(self._checks_folder(commit).glob("[!.]*.md"))

    def _path(self, stem: int | str) -> Path:
        return self._folder / f"{stem}.md"

    def _checks_folder(self, commit: str) -> Path:
        if not re.fullmatch(COMMIT, commit):
            raise NotFoundError(f"'{one_line(commit)}' is not a commit's full hash.")
        return self._folder / "checks" / commit

    def _numbers(self, prefix: str) -> list[int]:
        ends = (path.stem.removeprefix(prefix) for path in self._folder.glob(f"{prefix}*.md"))
        return sorted(int(end) for end in ends if re.fullmatch("[1-9][0-9]*", end))

    def _read(self, number: int) -> PullRequest:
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
            raise DiskError.behind(error, self._folder) or ServiceError(
                f"Cannot write in {self._folder}: {error.strerror}.",
                "Check the folder's permissions.",
            ) from error


def _comment_stem(pull_request: PullRequest) -> str:
    return f"{pull_request.number}.comment-"
