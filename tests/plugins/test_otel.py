import gzip
import json
import subprocess
import sys
import threading
from dataclasses import dataclass

import devbot_otel
import pytest
from devbot_otel.spans import new_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2
from opentelemetry.sdk.resources import Resource

from devbot.api import History, Usage, events
from tests.fakes.server import DROP, FakeServer, Reply, route

KEY = "XXXXsecretXXXXsecretXXXX"


def values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


@dataclass(frozen=True)
class Span:
    sent: trace_pb2.Span
    resource: dict

    @property
    def attributes(self):
        return values(self.sent.attributes)


class FakeCollector(FakeServer):
    def __init__(self):
        super().__init__()
        self.spans = []
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url}

    @route("POST", "/v1/traces")
    def traces(self, request):
        if request.headers["Content-Type"] != "application/x-protobuf":
            return Reply(415)
        zipped = request.headers["Content-Encoding"] == "gzip"
        body = gzip.decompress(request.body) if zipped else request.body
        self.spans += [
            Span(span, values(batch.resource.attributes))
            for batch in ExportTraceServiceRequest.FromString(body).resource_spans
            for scope in batch.scope_spans
            for span in scope.spans
        ]
        return Reply(200, b"", {"Content-Type": "application/x-protobuf"})

    def named(self, name):
        return [span for span in self.spans if span.sent.name == name]

    def tree(self, parent=b"", depth=0):
        """Return a line for each span that leads back to the root, with its error if it has one."""
        lines = []
        for span in self.spans:
            if span.sent.parent_span_id == parent:
                failed = span.sent.status.code == trace_pb2.Status.STATUS_CODE_ERROR
                error = f" ({span.attributes['error.type']})" if failed else ""
                lines.append("  " * depth + span.sent.name + error)
                lines += self.tree(span.sent.span_id, depth + 1)
        return lines


@pytest.fixture
def collector():
    with FakeCollector() as collector:
        yield collector


@pytest.fixture
def history():
    """The journal of a run with one agent call, which reported its usage."""
    call = {"step": "implement", "purpose": "implement", "agent": "scripted"}
    usage = Usage(input_tokens=1200, output_tokens=34, cost_usd=0.25)
    run = {"run_id": "0a1b", "task_id": "t", "task_key": "SHOP-1", "tracker": "x", "origin": None}
    journal = [
        events.RunStarted.model_construct(**run),
        events.AttemptStarted.model_construct(),
        events.StepStarted(step="implement"),
        events.AgentCallStarted(**call, model="large", read_only=False, transcript=""),
        events.AgentCallFinished(**call, model="large-2", status="ok", usage=usage),
        events.StepFinished.model_construct(step="implement", result="continue"),
        events.RunFinished(status="delivered"),
    ]
    return History([each.model_copy(update={"seq": n}) for n, each in enumerate(journal, 1)])


def hear(history, env):
    devbot_otel.devbot_event(history.events[-1], history, env)


def test_a_run_is_one_trace_with_the_journals_times_and_none_of_its_words(project, collector):
    project.write({".devbot/.env": f"OTEL_EXPORTER_OTLP_ENDPOINT={collector.url}/\n"})
    project.add_ticket("TASK-1", title="Oolong", description="Oolong, please.")
    project.agent.on("implement", "Added Oolong.", write={"feature.txt": "x"})
    project.pipeline({"use": "check", "command": "echo Oolong; test -e repair.txt"})

    first, again = project.deliver(), project.deliver()

    assert (first.code, again.code) == (0, 0)
    assert collector.tree() == [
        "run",
        "  step clarity",
        "    invoke_agent command",
        "  step implement",
        "    invoke_agent command",
        "  step commit",
        "  step check",
        "  step __repair-1",
        "    invoke_agent command",
        "  step check",
        "  step finalize",
    ]
    [request] = collector.requests()
    assert b"Oolong" not in request.body
    results = [span.attributes["devbot.step.result"] for span in collector.named("step check")]
    assert results == ["fail", "continue"]

    journal, call = project.history(), collector.named("invoke_agent command")[-1]
    ends = [journal.last(kind).at for kind in (events.AgentCallStarted, events.AgentCallFinished)]
    times = [call.sent.start_time_unix_nano / 1e9, call.sent.end_time_unix_nano / 1e9]
    assert times == pytest.approx([moment.timestamp() for moment in ends], abs=1e-5)
    assert "gen_ai.usage.input_tokens" not in call.attributes

    rebuilt = [span.context.span_id.to_bytes(8) for span in new_spans(journal, Resource({}))]
    assert rebuilt == [span.sent.span_id for span in collector.spans]


def test_killed_and_failed_processes_join_one_trace_and_no_span_is_sent_twice(project, collector):
    project.env |= collector.env
    marker = json.dumps(str(project.folder / "died"))
    dies_once = project.plugin(f"""
        import os, pathlib

        @hookimpl
        def devbot_event(event):
            if event.type == "agent.started" and not os.path.exists({marker}):
                pathlib.Path({marker}).touch()
                os._exit(9)
    """)
    project.pipeline(plugins=[dies_once])
    project.agent.on("implement", exit_code=1)
    project.agent.on("implement", write={"feature.txt": "x"})

    *_, last = [project.deliver("--skip-clarity-check") for _ in range(3)]

    assert last.code == 0
    assert [line for line in collector.tree() if "clarity" not in line] == [
        "run (cut_short)",
        "  step implement (cut_short)",
        "    invoke_agent command (cut_short)",
        "  run (failed)",
        "    step implement (error)",
        "      invoke_agent command (failed)",
        "  run",
        "    step implement",
        "      invoke_agent command",
        "    step commit",
        "    step finalize",
    ]
    assert len({span.sent.trace_id for span in collector.spans}) == 1
    assert len({span.sent.span_id for span in collector.spans}) == len(collector.spans)


def test_each_task_of_a_batch_sends_its_own_trace_before_its_process_ends(project, collector):
    project.env |= collector.env
    project.add_ticket("TASK-2")

    assert project.devbot("TASK-1", "TASK-2").code == 0

    runs = collector.named("run")
    assert sorted(run.attributes["devbot.task.key"] for run in runs) == ["TASK-1", "TASK-2"]
    assert runs[0].sent.trace_id != runs[1].sent.trace_id


def test_a_silent_collector_is_asked_once_and_does_not_hold_the_run(project, collector):
    project.env |= collector.env | {"OTEL_EXPORTER_OTLP_TIMEOUT": "200"}
    run_ended, asked = threading.Event(), []
    collector.before_effect = lambda request: asked.append(request) or (run_ended.wait(60) and DROP)

    result = project.deliver()
    run_ended.set()

    assert result.outcome.status == "delivered"
    assert "The trace of TASK-1 was not sent" in result.stderr
    assert len(asked) <= 1


def test_an_agent_call_carries_its_model_tokens_and_cost(collector, history):
    hear(history, collector.env)

    assert collector.named("invoke_agent scripted")[0].attributes == {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.name": "scripted",
        "gen_ai.request.model": "large",
        "gen_ai.response.model": "large-2",
        "gen_ai.usage.input_tokens": 1200,
        "gen_ai.usage.output_tokens": 34,
        "devbot.agent.cost_usd": 0.25,
        "devbot.agent.purpose": "implement",
        "devbot.agent.read_only": False,
        "devbot.run.id": "0a1b",
        "devbot.task.key": "SHOP-1",
    }
    [run] = collector.named("run")
    assert run.attributes["devbot.run.cost_usd"] == 0.25
    assert run.resource == {"service.name": "devbot"}


def test_the_standard_variables_are_followed_and_those_for_traces_win(collector, history):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"{collector.url}/elsewhere",
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": f"{collector.url}/v1/traces",
        "OTEL_EXPORTER_OTLP_HEADERS": "x-other=1",
        "OTEL_EXPORTER_OTLP_TRACES_HEADERS": "authorization=Basic%20YQ==, x-team=tea shop",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_RESOURCE_ATTRIBUTES": "team=tea%2Ccoffee,service.name=other",
        "OTEL_SERVICE_NAME": "shop-bot",
    }

    hear(history, env)

    [request] = collector.requests()
    sent = [request.headers[n] for n in ("authorization", "x-team", "x-other", "content-encoding")]
    assert sent == ["Basic YQ==", "tea shop", None, "gzip"]
    assert collector.spans[0].resource == {"team": "tea,coffee", "service.name": "shop-bot"}


@pytest.mark.parametrize("off", [{"OTEL_SDK_DISABLED": "TRUE"}, {"OTEL_TRACES_EXPORTER": "none"}])
def test_the_standard_switches_turn_it_off(collector, history, caplog, off):
    hear(history, collector.env | off)

    assert (collector.requests(), caplog.messages) == ([], [])


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("PROTOCOL", "grpc", "Use http/protobuf."),
        ("TRACES_ENDPOINT", "/v1/traces", "Start it with https://"),
        ("TIMEOUT", "10s", "Give it in milliseconds."),
        ("COMPRESSION", "zstd", "Use none or gzip or deflate."),
        ("HEADERS", f"Authorization: Bearer {KEY}", "Write it as name=value"),
        ("HEADERS", f"key={KEY}%0Aother", "Write it as name=value"),
    ],
)
def test_a_bad_variable_is_named_and_no_key_is_logged(collector, history, caplog, name, value, fix):
    hear(history, collector.env | {f"OTEL_EXPORTER_OTLP_{name}": value})

    [said] = caplog.messages
    assert f"OTEL_EXPORTER_OTLP_{name} " in said
    assert fix in said
    assert KEY not in said
    assert collector.requests() == []


def test_without_the_extra_the_message_names_it(collector, history, caplog, monkeypatch):
    monkeypatch.delitem(sys.modules, "devbot_otel.export", raising=False)
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.http", None)

    hear(history, collector.env)

    assert "devbot's otel extra is not installed." in caplog.text


def test_with_nothing_configured_neither_listener_loads_a_client():
    script = """if True:
        import sys, devbot.api
        before = set(sys.modules)
        import devbot_notify, devbot_otel
        for plugin in (devbot_notify, devbot_otel):
            plugin.devbot_event(devbot.api.events.RunFinished(status="failed"), None, {})
        print(*sorted(set(sys.modules) - before))
    """

    loaded = subprocess.check_output([sys.executable, "-c", script], env={}, text=True)

    assert loaded.split() == ["devbot_notify", "devbot_otel", "devbot_otel.variables"]
