"""The scripted agent of `devbot demo --fleet`. It takes its time, so that it can be watched."""

import json
import os
import sys
import time
from pathlib import Path

from devbot.demo.backlog import Sample, sample_for

LARGE, SMALL = "large", "small"

_CI = Path(".gitlab-ci.yml")
_TEST = """\
import unittest

from {name} import {name}


class Test(unittest.TestCase):
    def test_the_tickets_example(self):
        self.assertEqual({name}({arguments}), {expected})
"""
_QUESTIONS = ["What is the usual rate? The repository names none.", "Is it charged once, or daily?"]
_SLOW_CASES = 200


def answer(sample: Sample, purpose: str) -> str:
    """Do what one call asks for."""
    turn = _count(purpose)
    match purpose:
        case "clarity" if sample.plot == "unclear" and turn == 1:
            return json.dumps({"implementable": False, "summary": "", "questions": _QUESTIONS})
        case "clarity":
            return json.dumps({"implementable": True, "summary": "Clear.", "questions": []})
        case "implement":
            return _implement(sample, turn)
        case "repair" if sample.plot == "protected":
            _CI.unlink(missing_ok=True)
            return "The CI job is gone again."
        case "repair":
            _tell("Reading what failed")
            # It finds the cause only once a person has asked for a retry.
            is_lost = sample.plot == "stubborn" and turn <= 2
            _write(sample, f"{sample.first_try} + {turn}" if is_lost else sample.result)
            return f"`{sample.name}` is changed."
        case "verify":
            _tell("Reading the diff against the ticket")
            return json.dumps(_verdict(sample))
    sys.exit(f"The script has no part for {purpose}.")


def _implement(sample: Sample, turn: int) -> str:
    if sample.plot == "limited" and os.environ.get("DEVBOT_MODEL") == LARGE:
        print("This scripted model is at its usage limit.")
        sys.exit(os.EX_TEMPFAIL)
    _tell("Reading README.md", f"Searching for {sample.name}")
    if sample.plot == "crash" and turn == 1:
        sys.exit("The connection to the model was lost. (So says the script. A retry will work.)")
    for case in range(_SLOW_CASES * (sample.plot == "slow" and turn == 1)):
        _tell(f"Trying {100 + 7 * case} cents in {2 + case % 5} parts: no cent is lost")

    _write(sample, sample.first_try or sample.result)
    arguments, expected = sample.example
    _tell(f"Writing test_{sample.name}.py")
    test = _TEST.format(name=sample.name, arguments=arguments, expected=expected)
    Path(f"test_{sample.name}.py").write_text(test)
    if sample.plot == "protected":
        _CI.write_text("test:\n  image: python\n  script: python -m unittest\n")
    return (
        f"`{sample.call}` is new. {sample.wish}\n\n"
        f"Its test expects `{expected}` for `{arguments}`. "
        "(A scripted agent wrote this change and this text.)"
    )


def _write(sample: Sample, result: str) -> None:
    _tell(f"Editing {sample.name}.py")
    source = f'def {sample.call}:\n    """{sample.title}."""\n    return {result}\n'
    Path(f"{sample.name}.py").write_text(source)


def _verdict(sample: Sample) -> dict[str, object]:
    """Stand in for a model's reading of the diff."""
    is_whole = sample.result in Path(f"{sample.name}.py").read_text()
    gap = {
        "priority": "high",
        "issue": "Above $50, the amount is negative.",
        "category": "edge-case",
    }
    criteria = [{"criterion": sample.title, "met": True}]
    return {"approved": is_whole, "items": [] if is_whole else [gap], "criteria": criteria}


def _count(purpose: str) -> int:
    calls = Path(os.environ["DEVBOT_STATE_DIR"], purpose)
    calls.write_text(calls.read_text() + "." if calls.exists() else ".")
    return calls.stat().st_size


def _tell(*doings: str) -> None:
    for doing in doings:
        print(doing, file=sys.stderr, flush=True)
        time.sleep(0.8)


if __name__ == "__main__":
    print(answer(sample_for(os.environ["DEVBOT_TASK_KEY"]), os.environ["DEVBOT_PURPOSE"]))
