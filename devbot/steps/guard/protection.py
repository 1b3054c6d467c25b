"""Changes that only a person may let through."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import unified_diff
from hashlib import sha256
from typing import Self

from devbot.api import Finding
from devbot.core import limits
from devbot.core.events import Decided
from devbot.core.globs import matcher
from devbot.core.markup import fenced
from devbot.core.text import listed, plain
from devbot.git.blobs import Blobs
from devbot.git.unpushed import Edit

PROTECTED = (
    ".devbot/",
    *(
        f"/.{forge}/{part}/"
        for forge in ("github", "gitea", "forgejo")
        for part in ("workflows", "actions")
    ),
    *(".gitlab-ci.yml", "*.gitlab-ci.yml", "/.gitlab/ci/"),
    *("/.circleci/", "/.buildkite/", "/.teamcity/", "/.semaphore/", "/.tekton/", "/.builds/"),
    *("/.woodpecker/", "/.woodpecker.y*ml", "/.drone.y*ml", "/.travis.yml", "/.cirrus.yml"),
    *("Jenkinsfile", "Jenkinsfile.*", "azure-pipelines*.y*ml", "/.azure-pipelines/"),
    *("/bitbucket-pipelines.yml", "/appveyor.yml", "/.appveyor.yml"),
    *("cloudbuild.y*ml", "buildspec.y*ml"),
)
"""devbot's own settings, and what tells the common CI services what to run."""

_SHOWN_CHARACTERS = 6000
_COMPARED_BYTES = 64 * limits.KIB


@dataclass(frozen=True)
class ProtectedChange:
    """The edits that touch protected paths."""

    edits: tuple[Edit, ...]

    @classmethod
    def among(cls, edits: Sequence[Edit], patterns: Sequence[str]) -> Self:
        """Pick them out. A file that is moved in or out counts."""
        is_protected = matcher(patterns)
        return cls(tuple(e for e in edits if is_protected(e.path) or is_protected(e.old_path)))

    @property
    def subject(self) -> str:
        """Stands for exactly these edits, so that an approval outlives changes to other files."""
        facts = sorted((e.path, e.old_path, e.mode, e.old or "", e.new or "") for e in self.edits)
        return sha256(json.dumps(facts).encode()).hexdigest()

    def findings(self, decision: Decided | None) -> list[Finding]:
        """Name each edit, with what a person has said of it."""
        is_rejected = decision is not None and not decision.approved
        word = "It needs a person's approval."
        if decision:
            comment = f": {decision.comment}" if decision.comment else "."
            word = f"{decision.by} {'rejected' if is_rejected else 'approved'} that{comment}"
        return [
            Finding(
                priority="high" if is_rejected else "info",
                category="protected-path",
                file=edit.path,
                issue=f"This protected file is {_what_happened(edit)}. {word}",
                suggestion="Put it back as it was." if is_rejected else None,
            )
            for edit in self.edits
        ]

    def question(self, blobs: Blobs, redact: Callable[[str], str]) -> str:
        """Ask for approval, and show what it is for."""
        names = listed((f"{edit.path} ({_what_happened(edit)})" for edit in self.edits), most=50)
        diff = redact("\n".join(self._diff(edit, blobs) for edit in self.edits[:50])).strip()
        if len(diff) > _SHOWN_CHARACTERS:
            diff = diff[:_SHOWN_CHARACTERS] + "\n[The rest is in the run's worktree.]"
        shown = f"\n\n{fenced(plain(diff), 'diff')}" if diff else ""
        return redact(f"The work changes protected files, which needs approval: {names}.") + shown

    def _diff(self, edit: Edit, blobs: Blobs) -> str:
        old, new = blobs.text(edit.old), blobs.text(edit.new)
        # Shown as text, a file that has become binary would seem to be emptied.
        is_text = (old, new) == (blobs.read(edit.old), blobs.read(edit.new))
        if max(len(old), len(new)) > _COMPARED_BYTES or not (is_text and (old or new)):
            return f"{edit.path}: empty, binary or too large to show"
        before, after = (os.fsdecode(text).splitlines() for text in (old, new))
        return "\n".join(unified_diff(before, after, edit.old_path, edit.path, lineterm=""))


def _what_happened(edit: Edit) -> str:
    return f"renamed from {edit.old_path}" if edit.status == "renamed" else edit.status
