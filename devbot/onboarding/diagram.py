"""A pipeline as a Mermaid flowchart."""

import re
from collections.abc import Iterator

from devbot.core.text import counted, one_line
from devbot.pipeline.definition import Pipeline
from devbot.pipeline.step import Gate, Step


def mermaid(pipeline: Pipeline) -> str:
    """Draw the steps, with their repairs, conditions and lanes."""
    lines = ["flowchart TD"]
    for place, step in enumerate(pipeline.steps):
        lines += [f"    {line}" for line in _drawn(step, place, pipeline)]
    return "\n".join(lines) + "\n"


def _drawn(step: Step, place: int, pipeline: Pipeline) -> Iterator[str]:
    node, notes = f"s{place}", [f"when {step.when}"] if step.when else []
    for option in ("reviewers", "candidates"):
        if isinstance(lanes := getattr(step, option, None), tuple) and len(lanes) > 1:
            notes.append(f"{counted(len(lanes), option[:-1])} at once")
    notes += ["into subtasks"] if getattr(step, "split", None) is True else []
    label = '"' + "<br>".join(map(_literal, [step.id, *notes])) + '"'

    if isinstance(step, Gate):
        yield f"{node}{{{{{label}}}}}"
    else:
        yield f"{node}([{label}])" if step.name == "approve" else f"{node}[{label}]"
    if place:
        yield f"s{place - 1} --> {node}"
    if isinstance(step, Gate) and step.on_fail == "loopback":
        yield f'{node} -. "fails" .-> r{place}["repair, up to {step.max_iterations}"] -.-> {node}'
    makers = [n for n, it in enumerate(pipeline.steps[:place]) if it.name in ("plan", "implement")]
    if step.name == "approve" and makers:
        yield f'{node} -. "rejected" .-> s{makers[-1]}'


def _literal(text: str) -> str:
    return re.sub(r"[^\w ,./'-]", lambda unsafe: f"#{ord(unsafe[0])};", one_line(text, 120))
