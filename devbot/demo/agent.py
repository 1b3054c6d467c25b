"""The demo's scripted agent. Its first try has a real bug, which the project's tests catch."""

import json
import os
import sys
from pathlib import Path

_ONE_UNIT = """\
    found = re.fullmatch(r"(\\d+)([smh])", text)
    if not found:
        raise ValueError(f"not a duration: {text!r}")
    return int(found[1]) * UNITS[found[2]]
"""
_SEVERAL_UNITS = """\
    parts = re.findall(r"(\\d+)([smh])", text)
    if not parts:
        raise ValueError(f"not a duration: {text!r}")
    return sum(int(count) * UNITS[unit] for count, unit in parts)
"""
_NEW_TEST = """
    def test_several_units(self):
        self.assertEqual(seconds("1h30m"), 5400)
"""
_SUMMARY = """\
## What changed

`seconds()` adds up the parts of a duration, so `1h30m` is 5400.

## How it was tested

`test_several_units` is new. (A scripted agent wrote this change and this text.)
"""


def _verdict() -> dict[str, object]:
    """Stand in for a model's reading of the diff."""
    code = Path("durations.py").read_text()
    criteria = [
        {"criterion": "The parts of a duration are added up", "met": "sum(" in code},
        {"criterion": "Other text still raises ValueError", "met": "fullmatch" in code},
    ]
    return {"approved": all(each["met"] for each in criteria), "criteria": criteria}


def answer(purpose: str) -> str:
    """Do what one call asks for."""
    source, tests = Path("durations.py"), Path("test_durations.py")
    match purpose:
        case "clarity":
            return json.dumps({"implementable": True, "summary": "Clear.", "questions": []})
        case "implement":
            source.write_text(source.read_text().replace(_ONE_UNIT, _SEVERAL_UNITS))
            tests.write_text(tests.read_text() + _NEW_TEST)
            return _SUMMARY
        case "repair":
            whole = 'if not re.fullmatch(r"(\\d+[smh])+", text):'
            source.write_text(source.read_text().replace("if not parts:", whole))
            return "The whole text must now be a duration, so `10sec` is refused again."
        case "verify":
            return json.dumps(_verdict())
    sys.exit(f"The script has no part for {purpose}.")


if __name__ == "__main__":
    print(answer(os.environ["DEVBOT_PURPOSE"]))
