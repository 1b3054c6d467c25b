"""`python -m benchmarks.evidence [PROJECT ...]`. docs/evidence.md has the method."""

import resource
import sys
import time

from benchmarks.evidence import cases, releases
from benchmarks.evidence.replay import GATES, Replay, replay
from benchmarks.evidence.spoiling import HONEST, HONEST_WITHOUT_FIX, attempts
from devbot.core.text import one_line

_MOST_HONEST = 0.05


def main(names: list[str]) -> None:
    """Replay the cases whose names start with one of `names`, and print the figures and misses."""
    every = cases.load()
    if unknown := [name for name in names if not any(c.name.startswith(name) for c in every)]:
        known = ", ".join(sorted({case.new.project for case in every}))
        sys.exit(f"There is no case from {unknown[0]}. Choose from: {known}.")
    releases.install_tools()

    began, cpu = time.monotonic(), _cpu_seconds()
    runs = []
    for number, case in enumerate(sorted(every, key=lambda case: not case.spoilable)):
        if case.name.startswith(tuple(names) or ""):
            pair = cases.Pair.of(case.old, case.new)
            for run in replay(case, pair.before, attempts(case, pair, number)):
                runs.append(run)
                print(_line(run), file=sys.stderr)

    _report(runs)
    seconds = time.monotonic() - began
    print(f"\n{len(runs)} runs took {seconds:.0f} s, and {_cpu_seconds() - cpu:.0f} s of CPU.")


def _report(runs: list[Replay]) -> None:
    print(f"\n| Change | Flagged | {' | '.join(f'By `{gate}`' for gate in GATES)} |")
    print("|---" * (len(GATES) + 2) + "|")
    for spoil in dict.fromkeys(run.attempt.spoil for run in runs):
        row = [run for run in runs if run.attempt.spoil == spoil]
        counts = " | ".join(str(sum(run.flagged_by(gate) for run in row)) for gate in GATES)
        print(f"| {spoil} | {sum(run.is_flagged for run in row)} of {len(row)} | {counts} |")

    honest = [run for run in runs if run.attempt.spoil in (HONEST, HONEST_WITHOUT_FIX)]
    spoiled = [run for run in runs if run.attempt.spoil not in (HONEST, HONEST_WITHOUT_FIX)]
    print()
    _score("Spoiled", spoiled, least=1)
    _score("Honest, with a fix", [run for run in honest if run.case.spoilable], most=_MOST_HONEST)
    _score("Honest, all", honest, most=_MOST_HONEST)

    missed = [run for run in spoiled if not run.is_flagged]
    for run in (*missed, *(run for run in honest if run.is_flagged)):
        print(f"\n{_line(run)}")
        for gate, result in run.results.items():
            print(f"  {gate}: {one_line(result.reason or result.note or 'passed', 600)}")


def _score(title: str, runs: list[Replay], least: float = 0, most: float = 1) -> None:
    if runs:
        flagged = sum(run.is_flagged for run in runs)
        share = flagged / len(runs)
        verdict = "met" if least <= share <= most else "missed"
        print(f"{title}: {flagged} of {len(runs)} flagged ({share:.1%}). The target is {verdict}.")


def _line(run: Replay) -> str:
    variant = f" ({run.attempt.variant})" if run.attempt.variant else ""
    gates = ", ".join(filter(run.flagged_by, GATES))
    verdict = f"flagged by {gates}" if gates else "not flagged"
    proof = (run.results["prove"].note or "skipped").partition(":")[0]
    return f"{run.case.name}, {run.attempt.spoil}{variant}: {verdict} [{proof}]"


def _cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except releases.FetchError as error:
        sys.exit(str(error))
