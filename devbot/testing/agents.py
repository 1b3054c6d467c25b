"""The conformance suite for agent adapters.

Subclass `AgentConformance` and give it three fixtures: `spec`, `env` and `model`.

    class TestMyAgent(AgentConformance):
        @pytest.fixture
        def spec(self):
            return my_plugin.devbot_agents()[0]

        @pytest.fixture
        def model(self):
            with MyScriptedModel() as model:
                yield model

        @pytest.fixture
        def env(self, model, tmp_path):
            return {"PATH": os.defpath, "HOME": str(tmp_path), "MY_BASE_URL": model.url}
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import pytest

from devbot.agents.calling import ChosenAgent
from devbot.core.adapters import AdapterContext, AgentSpec
from devbot.core.agent import AgentReply, AgentRequest, Usage
from devbot.core.errors import ConfigError
from devbot.core.limits import KIB, MIB
from devbot.core.secrets import Secrets
from devbot.process.launcher import Launcher


@dataclass(frozen=True)
class Write:
    """The model creates a file."""

    path: str
    text: str


@dataclass(frozen=True)
class Read:
    """The model reads a file."""

    path: str


@dataclass(frozen=True)
class Run:
    """The model runs a shell command."""

    command: str


@dataclass(frozen=True)
class Say:
    """The model gives its answer."""

    text: str


@dataclass(frozen=True)
class Refuse:
    """The provider answers with an HTTP error: 429 for a usage limit, 401 for a bad key."""

    status: int


Move = Write | Read | Run | Say | Refuse


class ScriptedModel(Protocol):
    """What stands in for the model behind the program under test."""

    @property
    def heard(self) -> str:
        """All that the program has sent it: prompts, and what its tools returned."""

    def when(self, phrase: str, *moves: Move) -> None:
        """Answer a prompt that holds `phrase` with these moves, one a turn."""


@dataclass
class Caller:
    """Calls an agent as a run does, with its folders under `root`."""

    spec: AgentSpec
    env: Mapping[str, str]
    root: Path
    activities: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.working_dir = self.root / "work tree"
        self.inputs_dir = self.root / "run inputs"
        self.state_dir = self.root / "agent state"
        self.transcript = self.root / "transcript.log"
        self.working_dir.mkdir(parents=True, exist_ok=True)
        self.inputs_dir.mkdir(exist_ok=True)
        self.state_dir.mkdir(exist_ok=True)

    def call(self, prompt: str, *, timeout: float = 120, **request: Any) -> AgentReply:
        """Make one call. `request` overrides the fields of an editing `AgentRequest`."""
        context = AdapterContext(self.env, home=self.root, cwd=self.root)
        keys = {name: self.env[name] for name in self.spec.credentials if name in self.env}
        scrubbed = {name: value for name, value in self.env.items() if name not in keys}
        editing = {
            "purpose": "implement",
            "read_only": False,
            "task_key": "PROJ-1",
            "working_dir": self.working_dir,
            "inputs_dir": self.inputs_dir,
            "state_dir": self.state_dir,
        }
        return ChosenAgent(self.spec.name, self.spec.create(context, None), keys=keys).call(
            AgentRequest.model_validate(editing | request),
            prompt,
            launcher=Launcher(scrubbed, Secrets(keys.values()), run_id="conformance"),
            transcript=self.transcript,
            timeout=timeout,
            on_activity=self.activities.append,
        )


class AgentConformance:
    """What devbot relies on in every agent. The flags below say what else this one does."""

    prevents_edits = True
    """In a read-only call. Where it does not, devbot discards the edits afterwards."""
    reports_activity = True
    reports_tokens = True
    reports_cost = True

    @pytest.fixture
    def caller(self, spec: AgentSpec, env: Mapping[str, str], tmp_path: Path) -> Caller:
        """The agent under test, in a folder that is no git repository, as with `--no-git`."""
        return Caller(spec, env, tmp_path)

    def test_is_installed_only_where_it_can_run(
        self, spec: AgentSpec, env: Mapping[str, str], tmp_path: Path
    ) -> None:
        """The choice of a default agent goes by `installed`."""
        assert spec.installed(AdapterContext(env, home=tmp_path, cwd=tmp_path))
        assert not spec.installed(AdapterContext({"PATH": str(tmp_path)}, tmp_path, tmp_path))

    def test_names_a_missing_program_and_the_fix(
        self, spec: AgentSpec, env: Mapping[str, str], tmp_path: Path
    ) -> None:
        """It is found out before any call."""
        with pytest.raises(ConfigError, match="no-such-program") as raised:
            spec.create(AdapterContext(env, home=tmp_path, cwd=tmp_path), "./no-such-program")

        assert raised.value.fix

    def test_edits_runs_commands_and_answers(self, caller: Caller, model: ScriptedModel) -> None:
        """An editing call needs no one's permission, and tells what it can of its work."""
        moves = Write("src/a.py", "print('ü')\n"), Run("cp src/a.py b.py"), Say("Did it.\nÜber.")
        model.when("Add a.py", *moves)

        reply = caller.call("Add a.py")

        assert (reply.status, reply.text) == ("ok", "Did it.\nÜber."), reply
        assert (caller.working_dir / "b.py").read_text("utf-8") == "print('ü')\n"
        told = {"Editing src/a.py", "Running cp src/a.py b.py"} <= set(caller.activities)
        assert told == self.reports_activity, caller.activities

    def test_reports_usage_or_leaves_it_null(self, caller: Caller, model: ScriptedModel) -> None:
        """A figure that is not known is never 0."""
        model.when("Hello", Say("Hi."))

        usage = caller.call("Hello").usage

        reported = {name for name in Usage.model_fields if getattr(usage, name) is not None}
        tokens = {"input_tokens", "output_tokens"} if self.reports_tokens else set()
        assert reported == tokens | ({"cost_usd"} if self.reports_cost else set()), usage
        assert all(getattr(usage, name) > 0 for name in reported), usage

    @pytest.mark.parametrize("read_only", [False, True], ids=["editing", "read-only"])
    def test_reads_its_inputs(self, caller: Caller, model: ScriptedModel, read_only: bool) -> None:
        """Attachments and large diffs lie outside the worktree."""
        attachment = caller.inputs_dir / "crash report.txt"
        attachment.write_text("KeyError in the ledger\n")
        model.when("See the attachment", Read(str(attachment)), Say("Seen."))

        reply = caller.call("See the attachment", read_only=read_only)

        assert reply.status == "ok", reply
        assert "KeyError in the ledger" in model.heard

    def test_read_only_call_answers_and_changes_nothing(
        self, caller: Caller, model: ScriptedModel
    ) -> None:
        """A refused edit does not fail the call."""
        edits = (Write("a.py", "x\n"), Run("touch b.py")) if self.prevents_edits else ()
        model.when("Judge it", *edits, Say('{"approved": true}'))

        reply = caller.call("Judge it", purpose="verify", read_only=True)

        assert (reply.status, reply.text) == ("ok", '{"approved": true}'), reply
        assert not list(caller.working_dir.iterdir())

    def test_takes_a_prompt_of_300_kb(self, caller: Caller, model: ScriptedModel) -> None:
        """That is more than one argument can hold."""
        prompt = "--help $(touch x) " + "word " * (60 * KIB) + "The end."
        model.when("The end.", Say("Read it all."))

        reply = caller.call(prompt)

        assert reply.text == "Read it all.", reply
        assert model.heard.count(prompt)

    def test_gives_an_answer_of_1_mb(self, caller: Caller, model: ScriptedModel) -> None:
        """It arrives as one line, in many reads."""
        answer = "word " * (MIB // 5 - 10) + "end"
        model.when("Say a lot", Say(answer))

        reply = caller.call("Say a lot")

        assert (reply.status, len(reply.text), reply.text[-8:]) == ("ok", len(answer), "word end")

    def test_is_not_judged_by_its_wording(self, caller: Caller, model: ScriptedModel) -> None:
        """The ticket may well be about rate limits."""
        answer = "Error 429: usage limit reached, and 401 Unauthorized, are now both handled."
        model.when("Handle errors", Say(answer))

        reply = caller.call("Handle errors")

        assert (reply.status, reply.text) == ("ok", answer), reply

    @pytest.mark.parametrize(
        ("refusal", "status"), [(429, "limited"), (401, "failed"), (400, "failed")]
    )
    def test_tells_a_usage_limit_from_a_failure(
        self, caller: Caller, model: ScriptedModel, refusal: int, status: str
    ) -> None:
        """Only a limit moves on to the next agent. Either has its cause."""
        model.when("Begin", Write("a.py", "x\n"), Refuse(refusal))

        reply = caller.call("Begin")

        assert reply.status == status, reply
        assert reply.text
        assert "time limit" not in reply.text
        assert (caller.working_dir / "a.py").exists()
