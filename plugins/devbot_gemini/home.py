"""A home for one call, with the user's settings and devbot's over them.

What a call needs has no flags, and Gemini CLI skips a system settings file that root does not own.
"""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from devbot.api import AdapterContext, AgentRequest, overlaid, parse_jsonc, read_text
from devbot_gemini import LOGIN, SETTINGS

# Its own ten attempts spend minutes on a usage limit.
_UNLESS_SET = {"general": {"maxAttempts": 5}}
_ALWAYS = {
    # It would load the first .env above the worktree, and give that to the commands that it runs.
    "advanced": {"ignoreLocalEnv": True},
    # A model can enter plan mode by itself, and on leaving it is allowed everything.
    "general": {"enableAutoUpdate": False, "plan": {"enabled": False}},
    # With this on, it exits in a folder that it does not trust.
    "security": {"folderTrust": {"enabled": False}},
}
_READ_ONLY = {"tools": {"core": ["glob", "grep_search", "list_directory", "read_file"]}}


@dataclass(frozen=True)
class UsersHome:
    """The user's own `.gemini` folder."""

    folder: Path
    settings: Mapping[str, Any] = field(repr=False)

    @classmethod
    def of(cls, context: AdapterContext) -> Self:
        """Read its settings, before any agent-written code has run."""
        home = context.env.get("GEMINI_CLI_HOME") or context.env.get("HOME", "/")
        file = context.cwd / home / ".gemini/settings.json"
        return cls(file.parent, parse_jsonc(read_text(file), str(file)) if file.exists() else {})

    def copy_for(self, request: AgentRequest) -> Path:
        """Make a new home, so that no call leaves the next one a setting or a memory."""
        home = Path(tempfile.mkdtemp(prefix="home-", dir=request.state_dir))
        (folder := home / ".gemini").mkdir()
        for name in (*SETTINGS, *LOGIN):
            if (self.folder / name).exists():
                (folder / name).symlink_to(self.folder / name)
        # In a folder that it does not trust, this is the only place where it looks for a key.
        (home / ".env").symlink_to(folder / ".env")

        settings = overlaid(overlaid(_UNLESS_SET, self.settings), _ALWAYS)
        if request.read_only:
            settings = overlaid(settings, _READ_ONLY)
        if request.max_turns:
            settings = overlaid(settings, {"model": {"maxSessionTurns": request.max_turns}})
        # Its flag for this splits a path at commas.
        others = settings.get("context", {}).get("includeDirectories", [])
        inputs = {"context": {"includeDirectories": [*others, str(request.inputs_dir)]}}
        (folder / "settings.json").write_text(json.dumps(overlaid(settings, inputs)), "utf-8")
        return home
