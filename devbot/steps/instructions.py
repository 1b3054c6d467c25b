"""A step's `prompt`: a file of instructions, or the instructions themselves."""

import os
import re

from devbot.config.files import read_text
from devbot.pipeline.step import Site

_LOOKS_LIKE_A_PATH = re.compile(r"[^\s]*/[^\s]*|\.{0,2}/[^\n]*|[^\n]*\.(md|txt|j2|prompt)")


def instructions_in(prompt: str | None, step: str, site: Site) -> str | None:
    """Read the file if there is one. A text that only looks like a path is a doubt."""
    if not prompt:
        return None
    path = site.configuration.locate(prompt)
    # Unlike Path.is_file, this takes a text that is too long to be a file's name.
    if os.path.isfile(path):  # noqa: PTH113
        return read_text(path)
    if _LOOKS_LIKE_A_PATH.fullmatch(prompt):
        tried = site.configuration.unmirrored(str(path))
        site.doubts.append(
            f"The prompt of '{step}' looks like a path, but there is no file {tried}. "
            "It is used as the instructions themselves."
        )
    return prompt
