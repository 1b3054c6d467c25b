"""Finding the commands that install and test a project, in a worktree that has nothing yet."""

from dataclasses import dataclass
from typing import Self

from devbot.core.text import slug
from devbot.onboarding.toolchains import make, node, python
from devbot.onboarding.toolchains.toolchain import Toolchain, Tree


@dataclass(frozen=True)
class Commands:
    """What a pipeline runs for a project."""

    setup: str | None
    checks: dict[str, str]
    """Each test command, by its step's id."""

    @classmethod
    def of(cls, toolchains: list[Toolchain]) -> Self:
        """Join the set-ups into one, and give each test command a step."""
        setups = [each.from_root(each.setup) for each in toolchains if each.setup]
        tests = [(each, each.from_root(each.test)) for each in toolchains if each.test]
        checks: dict[str, str] = {}
        for toolchain, command in tests:
            name = slug(f"{toolchain.folder} {toolchain.name}").lower()
            name = f"{name}-{len(checks) + 1}" if f"{name}-tests" in checks else name
            checks[f"{name}-tests" if len(tests) > 1 else "tests"] = command
        return cls(" && ".join(setups) or None, checks)

    @property
    def proof(self) -> str | None:
        """The command for `prove`: only the changed tests where the runner takes them, or all."""
        match list(self.checks.values()):
            case [only] if only.endswith(" -m pytest"):
                return f"{only} {{tests}}"
            case [only] if only.startswith("go test ") and only.endswith(" ./..."):
                return only.removesuffix("./...") + "{tests}"
            case [only]:
                return only
            case several:
                # Each in a shell of its own, as it is in its check.
                return " && ".join(f"( {each} )" for each in several) or None


def detect(tree: Tree) -> list[Toolchain]:
    """Return each toolchain that the project uses."""
    found = [
        *(python.detect(each) for each in tree.projects(*python.MANIFESTS) or [tree]),
        *(node.detect(each) for each in tree.projects("package.json")),
        *(_go(each) for each in tree.projects("go.mod")),
        *(_rust(each) for each in tree.projects("Cargo.toml")),
    ]
    return make.in_front_of([each for each in found if each], tree)


def _go(tree: Tree) -> Toolchain:
    setup = None if "vendor/modules.txt" in tree else "go mod download"
    return Toolchain("Go", tree.folder, "go", setup, "go test ./...", runner=r"\bgo test\b")


def _rust(tree: Tree) -> Toolchain:
    test, runner = "cargo test --workspace", r"\bcargo (test|nextest)\b"
    return Toolchain("Rust", tree.folder, "cargo", "cargo fetch", test, runner)
