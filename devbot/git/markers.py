"""Finding what is left of a merge's conflict markers."""

import re
from collections import Counter
from collections.abc import Sequence

from devbot.git.command import Git

_MARKER = re.compile(r"^(?:([<>|])\1{6,}(?: [^\r\n]*)?|={7})(?=\r?$)", re.MULTILINE)


def with_markers(git: Git, paths: Sequence[str], tree: str, sides: Sequence[str]) -> list[str]:
    """Return the files of a tree that have a marker which none of the merged sides had."""

    def markers(where: str, path: str) -> Counter[str]:
        text = git.maybe("cat-file", "blob", f"{where}:{path}") or ""
        return Counter(found[0] for found in _MARKER.finditer(text))

    return [
        path
        for path in paths
        if markers(tree, path) - sum((markers(side, path) for side in sides), Counter[str]())
    ]
