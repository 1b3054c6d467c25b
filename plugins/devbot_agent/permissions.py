"""Whether a call goes ahead, is put to a person, or is refused. These are pure decisions."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from pathspec import GitIgnoreSpec

from devbot_agent.config import RULE, Rules
from devbot_agent.job import Mode
from devbot_agent.risk import Risk, normal_form

# A rule that names a family's head covers every tool that could do the same.
_FAMILIES = {"read": ("list", "glob", "grep", "git_diff"), "edit": ("write", "patch")}


@dataclass(frozen=True)
class Proposal:
    """A call that could change something, or reach outside."""

    tool: str
    subject: str
    """The command, the paths, the URL or the arguments."""
    shown: str = ""
    """All of what would happen, where the subject does not say it: a diff."""
    paths: tuple[str, ...] = ()
    """The files that it would change."""
    risk: Risk | None = None

    @property
    def is_high_risk(self) -> bool:
        """Whether only a person can let it through, and only this once."""
        return self.risk is not None and self.risk.level == "high"


@dataclass(frozen=True)
class Ruling:
    """What to do with a proposal."""

    action: Literal["allow", "ask", "deny"]
    reason: str = ""


def decide(proposal: Proposal, mode: Mode, rules: Rules) -> Ruling:
    """Rule on a proposal. A deny rule outranks all else, and nothing allows a high risk."""
    if rule := _denying(proposal, rules):
        return Ruling("deny", f"the rule {rule} forbids it")
    if mode == "plan":
        return Ruling("deny", "nothing may change in plan mode")
    if proposal.risk and proposal.is_high_risk:
        return Ruling("ask", f"it is high-risk: {proposal.risk.reason}")

    # `grep -r` would read a file that a rule hides, without naming it.
    only_reads = proposal.risk and proposal.risk.level == "low"
    is_harmless = only_reads and not _patterns(rules.deny, "read")
    if mode == "auto" or is_harmless or _is_allowed(proposal, rules):
        return Ruling("allow")
    return Ruling("ask", "it needs approval in default mode")


def is_banned(tool: str, rules: Rules) -> bool:
    """Say whether a rule denies every use of a tool."""
    return None in _patterns(rules.deny, tool).values()


def hiding(tool: str, path: str, rules: Rules) -> str | None:
    """Return the deny rule that keeps a tool from a path, if there is one."""
    patterns = _patterns(rules.deny, tool)
    return next((rule for rule, it in patterns.items() if _covers(it, path)), None)


def hidden_patterns(tool: str, rules: Rules) -> list[str]:
    """List the patterns of the paths that are kept from a tool."""
    return list(filter(None, _patterns(rules.deny, tool).values()))


def _denying(proposal: Proposal, rules: Rules) -> str | None:
    if proposal.paths:
        return _first(hiding(proposal.tool, path, rules) for path in proposal.paths)

    risk = proposal.risk or Risk("medium")
    commands = risk.script.commands
    spellings = [proposal.subject, *(it.text for it in commands), *map(normal_form, commands)]
    for rule, pattern in _patterns(rules.deny, proposal.tool).items():
        if any(_matches(pattern, spelling) for spelling in spellings):
            return rule
    unread = _first(hiding("read", path, rules) for path in risk.names)
    return unread or _first(hiding("edit", path, rules) for path in risk.changes)


def _is_allowed(proposal: Proposal, rules: Rules) -> bool:
    patterns = _patterns(rules.allow, proposal.tool).values()
    if None in patterns:
        return True
    if proposal.risk:
        # `shell(make *)` must not let in `make; other`, `make $(other)` or `make > file`.
        script = proposal.risk.script
        is_simple = script.is_plain and script.commands and set(script.written) <= {"/dev/null"}
        texts = [command.text for command in script.commands]
        return bool(is_simple) and all(any(_matches(p, text) for p in patterns) for text in texts)
    if proposal.paths:
        return all(any(_covers(each, path) for each in patterns) for path in proposal.paths)
    return any(_matches(pattern, proposal.subject) for pattern in patterns)


def _patterns(rules: Iterable[str], tool: str) -> dict[str, str | None]:
    """Return each rule about a tool, with its pattern if it has one."""
    parsed = filter(None, map(RULE.fullmatch, rules))
    return {
        rule[0]: rule["pattern"]
        for rule in parsed
        if fnmatchcase(tool, rule["tool"]) or tool in _FAMILIES.get(rule["tool"], ())
    }


def _matches(pattern: str | None, text: str) -> bool:
    return pattern is None or fnmatchcase(text, pattern) or f"{text} *" == pattern


def _covers(pattern: str | None, path: str) -> bool:
    return pattern is None or GitIgnoreSpec.from_lines([pattern]).match_file(path)


def _first(rules: Iterable[str | None]) -> str | None:
    return next(filter(None, rules), None)
