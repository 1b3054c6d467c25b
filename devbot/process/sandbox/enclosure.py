"""One run's sandbox: what its processes can see, and where they can write."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from devbot.core.agent import AgentState
from devbot.process.sandbox import bubblewrap, credentials, home
from devbot.process.sandbox.grants import Grants
from devbot.process.sandbox.mounts import Rule, options_for, rules_for
from devbot.process.sandbox.places import Places

# Other programs keep their sockets and scratch files in these.
_SHARED = ("/tmp", "/var/tmp", "/run", "/var/run")
_SHARED_NAMED_BY = ("TMPDIR", "XDG_RUNTIME_DIR", "TMUX_TMPDIR")
_NEEDED = ("/etc/resolv.conf", "/run/current-system", "/run/opengl-driver")
_UNSET = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "TMUX", "STY")


@dataclass(frozen=True)
class Access:
    """What one agent's call has, and the run's other processes lack."""

    state: AgentState = field(default_factory=AgentState)
    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    read_only: bool = False
    """The work cannot be changed."""


@dataclass(frozen=True)
class Enclosure:
    """Wraps a run's commands."""

    program: str
    places: Places
    grants: Grants
    folder: Path
    """Holds the run's temporary folder and home. Confined code must have no way to move it."""
    caches: Path
    work: Sequence[Path]
    read: Sequence[Path] = ()
    """Read-only, even inside `work` or `hidden`."""
    kept: Sequence[Path] = ()
    """Read-only, even inside a temporary folder."""
    hidden: Sequence[Path] = ()
    stand_ins: Mapping[Path, bytes] = field(default_factory=dict, repr=False)
    """Files that are shown with other content."""

    def command(self, argv: Sequence[str], cwd: Path, access: Access | None = None) -> list[str]:
        """Return what runs `argv` confined. Start that in `/`, where no library can be planted."""
        self._furnish()
        rules = [
            *self._surroundings,
            *(self._program_of(argv) if access else ()),
            *self._secrets,
            *rules_for("hide", credentials.sockets()),
            *self._granted,
            *rules_for("read" if access and access.read_only else "write", self.work),
            *self._read_only,
            *(self._of_agent(access) if access else ()),
        ]
        options = options_for(rules, str(self._stored(b"")))
        options += ["--chdir", str(cwd), "--setenv", "TMPDIR", _SHARED[0]]
        for name in (*_UNSET, *home.CACHE_VARIABLES):
            options += ["--unsetenv", name] if self._is_misleading(name) else []
        return bubblewrap.command(self.program, options, argv)

    @cached_property
    def can_nest(self) -> bool:
        """Whether an agent can start a sandbox of its own inside this one."""
        return bubblewrap.can_nest(self.program)

    @cached_property
    def _surroundings(self) -> list[Rule]:
        places = self.places
        shared = [path for name in _SHARED_NAMED_BY for path in places.named(name)]
        on_path = [Path(each) for each in os.get_exec_path(places.env) if each.startswith("/")]
        # A program in PREFIX/bin needs the rest of PREFIX. devbot's own Python may be the agent.
        tools = [*on_path, *(each.parent for each in on_path if each.name == "bin")]
        tools += [Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[2]]
        work = [each.resolve() for each in self.work]
        tools = [each for each in tools if not any(map(each.is_relative_to, work))]

        replaced = [os.path.realpath(path) for path in self._files]
        at_home = list(home.private_home(places, self.caches, replaced, self._private))
        # A folder that the home has opened up, such as ~/.cargo, must not be covered again.
        top = Path(os.path.realpath(places.home))
        if top in map(Path.resolve, self.hidden):  # A service's home may be devbot's as well.
            at_home = [rule for rule in at_home if rule.kind != "keep"]
        above = {each for rule in at_home for each in Path(rule.path).parents}
        opened = {str(each) for each in above if each.is_relative_to(top)}
        kept = rules_for("keep", [*tools, *map(Path, _NEEDED), *self.kept])
        return [
            *(rule for rule in kept if rule.path not in opened),
            *(
                self._private(rule.path) if rule.kind == "private" else rule
                for rule in rules_for("private", [*map(Path, _SHARED), *shared])
            ),
            *at_home,
        ]

    @cached_property
    def _files(self) -> dict[Path, bytes]:
        return {**credentials.cleaned_settings(self.places), **self.stand_ins}

    @cached_property
    def _secrets(self) -> list[Rule]:
        known = credentials.credential_files(self.places)
        hidden = [*credentials.with_linked([*known, *self.hidden]), *self.grants.agent]
        # A variable or a link may name the home itself, and hiding that would hide every tool.
        whole = {str(each) for path in self.work for each in path.resolve().parents}
        whole -= {rule.path for rule in rules_for("hide", self.hidden)}
        whole.add(os.path.realpath(self.places.home))
        shown = [
            Rule("file", os.path.realpath(path), str(self._stored(content)))
            for path, content in self._files.items()
        ]
        return [
            *(rule for rule in rules_for("hide", hidden) if rule.path not in whole),
            *(rule for rule in shown if not rule.path.startswith("/dev/")),
        ]

    @cached_property
    def _granted(self) -> list[Rule]:
        return [
            *rules_for("read", self.grants.read),
            *rules_for("write", self.grants.write),
            *rules_for("hide", self.grants.hide),
        ]

    @cached_property
    def _read_only(self) -> list[Rule]:
        return list(rules_for("read", self.read))

    def _program_of(self, argv: Sequence[str]) -> Iterator[Rule]:
        program = Path(argv[0])
        if program.is_absolute() and not any(map(program.is_relative_to, self.work)):
            yield from rules_for("keep", [program])

    def _of_agent(self, access: Access) -> Iterator[Rule]:
        state, path = access.state, self.places.path
        yield from rules_for("blank", map(path, state.folders))
        yield from rules_for("read", [*map(path, state.settings), *access.read])
        yield from rules_for("write", [*map(path, state.login), *access.write, *self.grants.agent])

    def _is_misleading(self, variable: str) -> bool:
        """Say whether a variable is set, and to nothing that the operator has made writable."""
        named = self.places.named(variable)
        return bool(named) and not any(map(named[0].is_relative_to, self.grants.write))

    def _private(self, path: str) -> Rule:
        name = f"{Path(path).name}-{sha256(os.fsencode(path)).hexdigest()[:8]}"
        return Rule("private", path, str(self.folder / name))

    def _stored(self, content: bytes) -> Path:
        return self.folder / f"file-{sha256(content).hexdigest()[:16]}"

    def _furnish(self) -> None:
        """Make the run's folders, as often as they are removed with its worktree."""
        mark = self._stored(f"{os.getpid()} {self._fingerprint}".encode())
        if mark.exists():
            return
        self.folder.mkdir(parents=True, exist_ok=True)
        home.make_caches(self.caches)
        for rule in self._surroundings:
            if rule.kind == "private":
                Path(rule.source).mkdir(mode=0o700, exist_ok=True)
        for content in (b"", *self._files.values()):
            self._stored(content).write_bytes(content)
        mark.touch()

    @cached_property
    def _fingerprint(self) -> int:
        return hash((*self._surroundings, *self._secrets))
