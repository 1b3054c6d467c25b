"""Recognising secrets in text: Kingfisher's rules, and ours for those that have no set form."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Loading the rules takes half a second, which text with nothing like a key in it is spared.
_COULD_HOLD_ONE = re.compile(
    rb"[A-Za-z0-9+/]{16}|[0-9][\w+/=.~-]{7}|[\w+/=.~-]{7}[0-9]|:[^\s:]{1,500}@|\0"
)
# Kingfisher reports an AWS key only beside its other half, and neither half belongs in a commit.
_AWS_KEY_ID = re.compile(rb"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b")
_NAMED = re.compile(
    rb"""(?ix)
    (?: passw(?:or)?d | passphrase | secret | token | credentials?
      | (?:api|access|account|auth|encryption|master|private|secret|signing)[_.-]?key )
    ["'\]]{0,2} [ \t]{0,40} (?::[ ]?&?\w{1,12}[ ]?)? (?::=|=>|=|:) [ \t]{0,40}
    (?: [bru]?["'`] (?P<quoted> [^\s"'`\\]{12,200} ) ["'`]
      | (?P<bare> [\w+/=-]{16,200} ) (?= [ \t]*(?:\r?$|\#) | [;"'] ) )
    """,
    re.MULTILINE,
)
_PLACEHOLDER = re.compile(
    r"(?i)example|sample|dummy|placeholder|changeme|redacted|xxxxx|\*\*\*|\.\.\.|123456|abcdef"
)
_TEMPLATE = re.compile(r"\$\{|\$\(|\{\{|%\(|://|^[<{$%/]\w+[>}%]?$|\w\(.*\)$")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}")
_RULES_FOR_ANY_VALUE = ("generic-credential-uri", "curl-auth-user", "curl-auth-header")


@dataclass(frozen=True)
class Secret:
    """Something that looks like a credential."""

    value: str = field(repr=False)
    kind: str
    line: int

    @property
    def fingerprint(self) -> str:
        """Stands for the value in `allowSecrets`."""
        return sha256(self.value.encode(errors="replace")).hexdigest()[:16]


@dataclass(frozen=True)
class Detector:
    """Finds secrets, offline. Nothing in the text itself can excuse one."""

    cache: Path
    """Where the compiled rules are kept."""
    allowed: Collection[str] = ()
    """Fingerprints."""

    def find(self, content: bytes) -> list[Secret]:
        """Return each secret once, under the most specific rule that knows it."""
        if not _COULD_HOLD_ONE.search(content):
            return []
        found: dict[str, Secret] = {}
        known = sorted(self._by_rule(content), key=lambda each: -len(each.value))
        for secret in (*known, *_by_context(content)):
            found.setdefault(secret.value, secret)
        return [each for each in found.values() if each.fingerprint not in self.allowed]

    def _by_rule(self, content: bytes) -> Iterator[Secret]:
        for match in self._scanner.scan(content):
            kind = re.split("[./]", match.rule_id)[-1]
            if match.visible and (kind not in _RULES_FOR_ANY_VALUE or _is_random(match.secret)):
                yield Secret(match.secret, kind, match.location["line"])

    @cached_property
    def _scanner(self) -> Scanner:
        from kingfisher_sdk import Rules, Scanner

        # With no `policy`, it heeds no `kingfisher:ignore` comment.
        return Scanner(Rules(cache_dir=self.cache))


def _by_context(content: bytes) -> Iterator[Secret]:
    for pattern, kind in ((_AWS_KEY_ID, "aws-access-key-id"), (_NAMED, "named-secret")):
        line, counted = 1, 0
        for match in pattern.finditer(content):
            line, counted = line + content.count(b"\n", counted, match.start()), match.start()
            value = match[match.lastgroup or 0].decode(errors="replace")
            if _is_random(value) if pattern is _NAMED else not _PLACEHOLDER.search(value):
                yield Secret(value, kind, line)


def _is_random(value: str) -> bool:
    """Tell a generated value from words, a name or a template."""
    if len(value) < 8 or len(set(value)) < 6 or not value.isascii():
        return False
    if _PLACEHOLDER.search(value) or _TEMPLATE.search(value):
        return False
    if re.fullmatch(r"(?=.*\d)(?=.*[a-fA-F])[0-9a-fA-F-]{20,}", value):
        return True
    # Words keep to one case, where a generated value keeps changing between cases and digits.
    kinds = [(each.isupper(), each.isdigit()) for each in value if each.isalnum()]
    changes = sum(one != other for one, other in pairwise(kinds))
    words = [word for word in _WORD.findall(value) if _is_pronounceable(word.lower())]
    return changes >= len(value) / 5 and sum(map(len, words)) < len(value) * 0.6


def _is_pronounceable(word: str) -> bool:
    return bool(re.search("[aeiouy]", word)) and not re.search("[^aeiouy]{4}|q[^u]", word)
