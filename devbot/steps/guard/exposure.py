"""Finding the secrets that a push would publish, in whichever commit they are."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from devbot.api import Finding
from devbot.git.blobs import Blobs
from devbot.git.unpushed import Commit, Edit, Unpushed, holds
from devbot.steps.guard.detection import Detector, Secret

# Each costs a search of the repository. Past this many, a secret is taken to be new, and is
# found only where a rule knows it.
_MOST_SEARCHES = 100


@dataclass(frozen=True)
class Exposure:
    """A secret, and where it was added."""

    secret: Secret
    path: str | None
    """None for a commit's message."""
    commit: str | None = None
    """None for the files as they are now."""

    @property
    def place(self) -> str:
        """Where it is, for people."""
        place = self.path or "the message"
        return f"{place} of commit {self.commit[:8]}" if self.commit else place

    @property
    def finding(self) -> Finding:
        """What the agent and people are told, which is never the value."""
        where = f" in {self.place}" if self.commit else ""
        return Finding(
            priority="critical",
            category="secret",
            file=self.path,
            line=str(self.secret.line) if self.path else None,
            issue=f"A secret ({self.secret.kind}, fingerprint {self.secret.fingerprint}) "
            f"is added{where}.",
            suggestion="Take it out, and read it from the environment. In a test, use a plain "
            "placeholder. Only `allowSecrets` in devbot's settings can allow a dummy.",
        )


@dataclass
class Search:
    """Looks for secrets that the remote does not have yet."""

    unpushed: Unpushed
    blobs: Blobs
    detector: Detector
    public: Sequence[str]
    """Commits whose files are on the remote."""
    unread: set[str] = field(default_factory=set)
    """The files that were too large."""
    _found: dict[bytes, list[Secret]] = field(default_factory=dict, repr=False)
    _known: dict[str, Secret] = field(default_factory=dict, repr=False)
    _is_public: dict[str, bool] = field(default_factory=dict, repr=False)

    def in_commits(self, commits: Sequence[Commit]) -> list[Exposure]:
        """Return what each commit adds, in its files and its message."""
        found = [each for commit in commits for each in self._in_commit(commit)]
        # A value that one commit calls a password may stand unnamed in an earlier one.
        return found and [each for commit in commits for each in self._in_commit(commit)]

    def in_edits(self, edits: Sequence[Edit], commit: str | None = None) -> list[Exposure]:
        """Return what some edits add. Whole files are read, since a key may span lines."""
        edits = [edit for edit in edits if edit.new and not edit.is_submodule]
        self.blobs.load(blob for edit in edits for blob in (edit.new, edit.old, *edit.merged))
        found = []
        for edit in edits:
            content = self.blobs.read(edit.new)
            if content is None:
                self.unread.add(edit.path)
            before = [self.blobs.read(blob) or b"" for blob in (edit.old, *edit.merged)]
            named = self._new(os.fsencode(edit.path), []) if edit.status != "modified" else ()
            secrets = (*self._new(content or b"", before), *named)
            found += [Exposure(secret, edit.path, commit) for secret in secrets]
        return found

    def _in_commit(self, commit: Commit) -> Iterator[Exposure]:
        for secret in self._new(os.fsencode(commit.message), []):
            yield Exposure(secret, None, commit.id)
        yield from self.in_edits(self.unpushed.edits_of(commit), commit.id)

    def _new(self, content: bytes, before: Sequence[bytes]) -> Iterator[Secret]:
        for secret in self._scan(content):
            had = (each.value for old in before for each in self._scan(old))
            if secret.value not in had and not self._was_published(secret.value):
                if len(self._known) < _MOST_SEARCHES:
                    self._known.setdefault(secret.value, secret)
                yield secret

    def _scan(self, content: bytes) -> list[Secret]:
        if content not in self._found:
            self._found[content] = self.detector.find(content)
        found = list(self._found[content])
        # A repair that only renames the variable has not taken the value out.
        for value, secret in self._known.items():
            start = content.find(value.encode(errors="replace"))
            if start >= 0 and all(value not in each.value for each in found):
                found.append(replace(secret, line=content.count(b"\n", 0, start) + 1))
        return found

    def _was_published(self, value: str) -> bool:
        """A fixture that is moved or used again tells nobody anything new."""
        if value not in self._is_public and len(self._is_public) < _MOST_SEARCHES:
            self._is_public[value] = holds(self.unpushed.git, self.public, value)
        return self._is_public.get(value, False)
