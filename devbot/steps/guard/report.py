"""What `guard` found, for the journal, the evidence table and the report."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pydantic import JsonValue

from devbot.api import Finding, Verdict
from devbot.core.markup import inline
from devbot.core.text import counted, one_line

_MOST_OF_A_KIND = 50
_NOUNS = {
    "secret": "secret",
    "weakened-test": "weakened test",
    "protected-path": "protected file",
    "conflict-marker": "conflict marker",
    "size": "size limit",
}


def fit_to_show(findings: Sequence[Finding], redact: Callable[[str], str]) -> list[Finding]:
    """Keep the first of each category, with no secret in a name that they quote."""
    seen: Counter[str | None] = Counter()
    kept = []
    for finding in findings:
        seen[finding.category] += 1
        if seen[finding.category] <= _MOST_OF_A_KIND:
            file = finding.file and one_line(redact(finding.file), 300)
            issue = one_line(redact(finding.issue), 4000)
            kept.append(finding.model_copy(update={"file": file, "issue": issue}))
    return kept


@dataclass(frozen=True)
class Report:
    """The result of one look at the work."""

    findings: Sequence[Finding]
    counts: Counter[str]
    """By category, with those that `findings` leaves out."""
    files: int
    lines: int
    commits: int
    unread: Sequence[str]
    approved_by: str | None
    purge: str | None = None
    """The warning about a secret that this look took out of the commits."""

    def of(self, *categories: str) -> list[Finding]:
        """Return the findings of some categories."""
        return [finding for finding in self.findings if finding.category in categories]

    def verdict(self, *categories: str) -> Verdict:
        """Return the failure that some categories make."""
        return Verdict(approved=False, items=tuple(self.of(*categories)))

    @property
    def note(self) -> str:
        """A few words for the evidence table."""
        approved = f" approved by {self.approved_by}" if self.approved_by else ""
        parts = [
            counted(self.counts[category], noun) + approved * (category == "protected-path")
            for category, noun in _NOUNS.items()
            if self.counts[category]
        ]
        parts += [f"{counted(len(self.unread), 'file')} not read"] if self.unread else []
        parts += ["a secret taken out of the commits"] if self.purge else []
        return one_line(", ".join(parts) or f"nothing found in {counted(self.files, 'file')}")

    @property
    def data(self) -> JsonValue:
        """The same, for programs."""
        return {
            "findings": [each.model_dump(mode="json", exclude_none=True) for each in self.findings],
            "files": self.files,
            "lines": self.lines,
            "commits": self.commits,
            "unread": [*self.unread],
        }

    @property
    def markdown(self) -> str:
        """The same, for people."""
        size = f"{counted(self.files, 'file')} and {counted(self.lines, 'line')}"
        parts = [f"Looked at {size}, in {counted(self.commits, 'unpushed commit')}."]
        for category, noun in _NOUNS.items():
            lines = [f"- {inline(str(finding), 1000)}" for finding in self.of(category)]
            if more := self.counts[category] - len(lines):
                lines.append(f"- and {more:,} more")
            parts.append(
                f"**{noun.capitalize()}s:**" + ("\n\n" if lines else " none.") + "\n".join(lines)
            )
        if self.purge:
            parts.append(f"**Rewritten:** {inline(self.purge, 1000)}")
        if self.unread:
            parts.append(f"**Too large to read:** {', '.join(map(inline, self.unread))}")
        return "\n\n".join(parts) + "\n"
