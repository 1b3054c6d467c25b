"""Add today's public names to the list that a test holds every later release to."""

import inspect
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel

from devbot import api, testing
from devbot.cli.records import Audit, RunRecord
from devbot.config.settings import Settings
from devbot.config.workspace import Workspace
from devbot.core.events import EVENT_TYPES
from devbot.core.outcome import Outcome
from devbot.dashboard import api as dashboard_api
from devbot.dashboard import pages
from devbot.delivery.preview import Preview
from devbot.fleet.status import FleetStatus
from devbot.onboarding.doctor.finding import Finding
from devbot.onboarding.initialising import Initialised
from devbot.onboarding.rehearsal import Outline
from devbot.pipeline.artifacts import Artifacts
from devbot.pipeline.hookspecs import Hooks
from devbot.steps import devbot_steps
from devbot.store.notes import Note
from scripts.generate_reference import commands

LIST = Path(__file__).parents[1] / "tests" / "compatibility" / "public-names.txt"

_PRINTED: Mapping[str, type[BaseModel]] = {
    "run": Outcome,
    "run --dry-run": Preview,
    "runs show": RunRecord,
    "runs audit": Audit,
    "init": Initialised,
    "doctor": Finding,
    "memory list": Note,
    "pipeline show": Outline,
    "workspace status": FleetStatus,
}
"""What each command prints with `--json`."""

Schema = Mapping[str, Any]


def kept() -> set[str]:
    """Return the names that have been promised."""
    return set(LIST.read_text("utf-8").splitlines())


def names() -> set[str]:
    """Return each name that there is today, after the words that say where it is."""
    return {*_python(), *_command_line(), *_documents(), *_routes()}


def _python() -> Iterator[str]:
    for module in (api, testing):
        for name in module.__all__:
            yield from _named(f"python {module.__name__}.{name}", getattr(module, name))
    for kind in EVENT_TYPES.values():
        yield f"python devbot.api.events.{kind.__name__}"
    yield from _named("python ctx.artifacts", Artifacts)
    for name in _members(Hooks):
        yield from _named(f"hook {name}", getattr(Hooks, name))


def _named(path: str, value: object) -> Iterator[str]:
    yield path
    if inspect.isfunction(value) or inspect.ismethod(value):
        parameters = inspect.signature(value).parameters
        yield from (f"{path}({name})" for name in parameters if name != "self")
    elif inspect.isclass(value):
        for name in _members(value):
            member = getattr(value, name, None)
            yield from _named(f"{path}.{name}", None if inspect.isclass(member) else member)


def _members(kind: type) -> set[str]:
    """Name what devbot gives a class, and not what Python or pydantic does."""
    ours = [each for each in kind.__mro__ if each.__module__.startswith("devbot")]
    found = {name for each in ours for name in (*vars(each), *inspect.get_annotations(each))}
    return {name for name in found if not name.startswith("_") and not hasattr(BaseModel, name)}


def _command_line() -> Iterator[str]:
    for name, command in commands():
        yield f"command {name}"
        options = [each for each in command.params if each.param_type_name == "option"]
        yield from (f"flag {name} {flag}" for it in options for flag in it.opts + it.secondary_opts)


def _documents() -> Iterator[str]:
    read: dict[str, type[BaseModel]] = {"setting": Settings, "workspace": Workspace}
    steps = {f"step {step.name}": step for step in devbot_steps() if step.name[:2] != "__"}
    for where, model in {**read, **steps}.items():
        yield from _keys(where, schema := model.model_json_schema(), schema)

    written = {f"event {name}": kind for name, kind in EVENT_TYPES.items()}
    for where, model in {**written, **{f"json {n}": it for n, it in _PRINTED.items()}}.items():
        schema = model.model_json_schema(mode="serialization")
        yield from _keys(where, schema, schema)


def _routes() -> Iterator[str]:
    for route in pages.router.routes:
        yield from (f"page {method} {vars(route)['path']}" for method in vars(route)["methods"])
    whole = get_openapi(title="devbot", version="0", routes=dashboard_api.router.routes)
    for path, methods in whole["paths"].items():
        for method, operation in methods.items():
            yield (where := f"route {method.upper()} {path}")
            yield from (f"{where} ?{each['name']}" for each in operation.get("parameters", ()))
            bodies = {"body": operation.get("requestBody", {}), **operation["responses"]}
            for name, body in bodies.items():
                if content := body.get("content", {}).get("application/json"):
                    yield from _keys(f"{where} {name}", content["schema"], whole)


def _keys(
    where: str, schema: Schema, whole: Schema, path: str = "", seen: tuple[str, ...] = ()
) -> Iterator[str]:
    """Yield the path of each key in a JSON Schema, and each value that a key is limited to."""
    if (reference := schema.get("$ref")) and reference not in seen:
        target = whole
        for part in reference.split("/")[1:]:
            target = target[part]
        yield from _keys(where, target, whole, path, (*seen, reference))

    yield f"{where} {path}".strip()
    for value in schema.get("enum", [schema["const"]] if "const" in schema else []):
        yield f"{where} {path}={value}"
    inner = [(f"{path}.{key}", each) for key, each in schema.get("properties", {}).items()]
    inner += [(path, each) for each in (*schema.get("anyOf", ()), *schema.get("oneOf", ()))]
    inner += [(path, schema.get("items")), (f"{path}.*", schema.get("additionalProperties"))]
    for below, each in inner:
        if isinstance(each, dict):
            yield from _keys(where, each, whole, below, seen)


if __name__ == "__main__":
    LIST.touch()
    LIST.write_text("".join(f"{name}\n" for name in sorted(kept() | names())), "utf-8")
