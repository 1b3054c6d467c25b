"""An agent that plays a script, for tests. It is a `command` agent, so it is a real process."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path

# Call n of a purpose plays that purpose's nth turn, and the last one from then on.
_PLAYER = """\
#!/bin/sh
here=$(dirname "$0")
calls="$here/calls/$DEVBOT_TASK_KEY"
mkdir -p "$calls"
call="$DEVBOT_PURPOSE${DEVBOT_LANE:+:$DEVBOT_LANE}"
echo "$call" >> "$calls/order"
n=$(grep -cxF -- "$call" "$calls/order")
cat > "$calls/$call.$n"
[ -e "$here/turns/$call.1" ] || call=$DEVBOT_PURPOSE
while [ "$n" -gt 0 ] && [ ! -e "$here/turns/$call.$n" ]; do n=$((n - 1)); done
. "$here/turns/$call.$n"
"""


def verdict(*items: tuple[str, str]) -> str:
    """Write a reviewer's answer from pairs of priority and issue. With none, it approves."""
    approved = all(priority in ("low", "info") for priority, _ in items)
    found = [{"priority": priority, "issue": issue} for priority, issue in items]
    return json.dumps({"approved": approved, "summary": "A scripted verdict.", "items": found})


_DEFAULTS = {
    "clarity": """echo '{"implementable": true}'""",
    "implement": "echo done >> feature.txt; echo 'Added feature.txt.'",
    "repair": "echo repaired >> repair.txt; echo Repaired.",
    "follow-up": "echo followed >> follow-up.txt; echo Followed up.",
    "conflict": "echo Left as it was.",
    "hook-fix": "echo Tried.",
    "verify": f"echo '{verdict()}'",
    "review": f"echo '{verdict()}'",
    "plan": "echo 'Add feature.txt.'",
    "judge": """echo '{"choice": 1, "reason": "It is the first."}'""",
    "custom": "echo Done.",
}


class ScriptedAgent:
    """Unless told otherwise, it finds tickets clear, writes feature.txt, and approves."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / "turns").mkdir(parents=True)
        for purpose, script in _DEFAULTS.items():
            (folder / "turns" / f"{purpose}.0").write_text(script)
        (folder / "agent").write_text(_PLAYER)
        (folder / "agent").chmod(0o755)

    @property
    def command(self) -> str:
        """The value for `DEVBOT_AGENT_COMMAND`."""
        return shlex.quote(str(self._folder / "agent"))

    def on(
        self,
        purpose: str,
        say: str = "Done.",
        *,
        write: Mapping[str, str | bytes] | None = None,
        run: str = "",
        exit_code: int = 0,
    ) -> None:
        """Add the next turn for a purpose: write files, run shell code, answer, and exit.

        `PURPOSE:LANE` stands for the calls of one reviewer, candidate or subtask, here and below.
        """
        turn = len(list(self._folder.glob(f"turns/{purpose}.[1-9]*"))) + 1
        lines = []
        for name, content in (write or {}).items():
            lines.append(f"mkdir -p {shlex.quote(f'./{Path(name).parent}')}")
            lines.append(f"cat {self._stored(content)} > {shlex.quote(f'./{name}')}")
        lines += [run, f"cat {self._stored(say)}", f"exit {exit_code}"]
        (self._folder / "turns" / f"{purpose}.{turn}").write_text("\n".join(lines), "utf-8")

    def calls(self, task: str = "*") -> list[str]:
        """Return the purpose of each call so far, in order."""
        orders = sorted(self._folder.glob(f"calls/{task}/order"))
        return [purpose for order in orders for purpose in order.read_text().splitlines()]

    def prompts(self, purpose: str, task: str = "*") -> list[str]:
        """Return the prompts of one purpose, in order."""
        files = self._folder.glob(f"calls/{task}/{purpose}.*")
        return [file.read_text("utf-8") for file in sorted(files, key=lambda f: int(f.suffix[1:]))]

    def _stored(self, content: str | bytes) -> str:
        file = self._folder / f"content-{len(list(self._folder.glob('content-*')))}"
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return shlex.quote(str(file))
