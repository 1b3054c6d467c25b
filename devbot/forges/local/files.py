"""The files in which the local forge keeps pull requests, comments and checks."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self

import yaml
from pydantic import ConfigDict, Field, ValidationError

from devbot.core import limits
from devbot.core.errors import NotFoundError, ServiceError
from devbot.core.following import CheckState
from devbot.core.text import one_line
from devbot.core.value import Value

COMMIT = "[0-9a-f]{40,64}"

_FRONT_MATTER = re.compile(r"---\r?\n(.*?)^---(?:\r?\n|\Z)(?:\r?\n)?", re.DOTALL | re.MULTILINE)


class File(Value):
    """A Markdown body under YAML front matter. Keys that a person adds are kept."""

    model_config = ConfigDict(frozen=False, extra="allow", coerce_numbers_to_str=True)

    body: str

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file, or say what is wrong with it."""
        try:
            text = path.read_bytes().decode("utf-8-sig")
            front = _FRONT_MATTER.match(text)
            fields = (yaml.safe_load(front[1]) if front else None) or {}
            return cls.model_validate({**fields, "body": text[front.end() if front else 0 :]})
        except FileNotFoundError:
            raise NotFoundError(f"{path} does not exist.") from None
        except ValidationError as error:
            problem = "; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())
        except UnicodeDecodeError:
            problem = "it is not UTF-8"
        except (yaml.YAMLError, TypeError, ValueError) as error:
            problem = f"its front matter is not a YAML mapping ({one_line(str(error))})"
        raise ServiceError(f"Cannot read {path}: {problem}.", "Correct the file, or delete it.")

    def write(self, path: Path) -> None:
        """Replace the file. The caller holds the folder's lock."""
        fields = self.model_dump(exclude={"body"}, exclude_none=True)
        front = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=limits.KIB)
        # Readers take no lock, so a file appears whole. Writers hold it, so one name serves all.
        unfinished = path.with_name(".unfinished")
        unfinished.write_bytes(f"---\n{front}---\n\n{self.body}".encode(errors="replace"))
        unfinished.replace(path)


class PullRequestFile(File):
    """A pull request. Its body is the description."""

    number: int
    title: str
    branch: str
    base: str
    state: Literal["open", "closed", "merged"] = "open"
    draft: bool = False
    head: str | None = Field(default=None, pattern=f"^{COMMIT}$")
    """The branch's tip as it was last seen, for when the branch is gone."""
    labels: list[str] = Field(default_factory=list)
    reviewers: list[str] = Field(default_factory=list)


class CommentFile(File):
    """Something that was said on a pull request."""

    author: str = "unknown"
    created: datetime | None = None
    review: Literal["changes", "approve", "comment"] | None = None
    path: str | None = None
    line: int | None = None
    reply_to: int | None = None
    """The number of a comment on a line, whose thread this one joins."""
    resolved: bool | None = None


class CheckFile(File):
    """The result of one check on one commit. Its body is the log."""

    name: str | None = None
    """By default, the file's."""
    state: CheckState
    summary: str = ""
    url: str | None = None


def saved_at(path: Path) -> datetime:
    """Return when a file was last saved."""
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)


def fingerprint(paths: Iterable[Path], *more: object) -> str:
    """Sum files up without reading them, so that saving, adding or deleting one shows."""
    seen = [more]
    for path in sorted(paths):
        with suppress(FileNotFoundError):
            found = path.stat()
            seen.append((path.name, found.st_mtime_ns, found.st_size))
    return hashlib.sha256(ascii(seen).encode()).hexdigest()[:16]
