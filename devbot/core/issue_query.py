"""A `--query` for trackers with no language of their own: `label:"To Do" is:open some words`."""

import re
from typing import Literal, Self

from devbot.core.errors import ConfigError
from devbot.core.value import Value

_TERM = re.compile(r'(?:([a-z-]+):)?(?:"([^"]*)"|(\S+))')


class IssueQuery(Value):
    """A search. An issue must meet all of it."""

    labels: tuple[str, ...] = ()
    state: Literal["open", "closed", "all"] = "open"
    author: str | None = None
    assignee: str | None = None
    words: str | None = None

    @classmethod
    def parse(cls, text: str, service: str) -> Self:
        """Read a query. A filter that is not known is an error, since it would match too much."""
        labels, words, rest = [], [], {}
        for term in _TERM.finditer(text):
            name, value = term[1], term[2] or term[3] or ""
            if name is None and not value.endswith(":"):
                words.append(term[0])
            elif name == "label" and value:
                labels.append(value)
            elif name == "is" and value in ("open", "closed", "all"):
                rest["state"] = value
            elif name in ("author", "assignee") and value:
                rest[name] = value
            else:
                raise ConfigError(
                    f"A {service} query cannot hold '{term[0]}'.",
                    "Use label:NAME, author:LOGIN, assignee:LOGIN, is:open, is:closed, is:all "
                    "and words to search for.",
                )
        return cls.model_validate({"labels": labels, "words": " ".join(words) or None, **rest})
