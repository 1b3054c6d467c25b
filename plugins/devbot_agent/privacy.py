"""Keeping the agent's process to itself."""

import ctypes
import os
import sys

_PR_SET_DUMPABLE = 4


def guard_process() -> None:
    """Close this process's memory to its own commands, and have no library call home."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    os.environ.update(PYDANTIC_AI_NO_VERSION_CHECK="1", PYDANTIC_AI_NO_BANNER="1")
