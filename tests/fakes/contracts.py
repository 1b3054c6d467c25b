"""Checks a fake's exchanges against the service's own OpenAPI 3 or Swagger 2 description.

contract = Contract.load("github-rest.openapi.json.gz", prefix="/api/v3")
assert contract.violations(fake.exchanges) == []
"""

import gzip
import json
import os
import re
from contextlib import suppress
from functools import cache, reduce
from pathlib import Path
from urllib.parse import unquote

import pytest
from jsonschema import Draft4Validator
from jsonschema.exceptions import best_match

# Read on import, since fixtures may clear the environment.
_FOLDER = os.environ.get("DEVBOT_API_CONTRACTS")

# Any request can meet these, and descriptions seldom list them.
_GENERAL_STATUSES = {401, 403, 404, 429}


def are_present():
    return bool(_FOLDER)


def description(name):
    """Read a gzipped JSON file from the contracts folder, or skip the test."""
    return _read(_path(name))


def description_text(name):
    """Read a gzipped text from the contracts folder, or skip the test."""
    return gzip.decompress(_path(name).read_bytes()).decode()


def _path(name):
    if not _FOLDER:
        pytest.skip("DEVBOT_API_CONTRACTS does not name a folder of API descriptions")
    return Path(_FOLDER, name)


def adf_violations(document):
    """List what keeps a document from being valid Atlassian Document Format."""
    errors = Draft4Validator(description("adf-full.schema.json.gz")).iter_errors(document)
    return [f"ADF at {error.json_path}: {error.message[:300]}" for error in errors]


@cache
def _read(path):
    return json.loads(gzip.decompress(path.read_bytes()), object_hook=_spell_out_null)


def _spell_out_null(node):
    """JSON Schema does not know OpenAPI's `nullable`."""
    if node.get("nullable") is True or node.get("x-nullable") is True:
        return {"anyOf": [node, {"type": "null"}]}
    return node


class Contract:
    """One API description. `prefix` is what the fake's paths have before the described ones."""

    def __init__(self, spec, prefix=""):
        self._spec = spec
        self._prefix = prefix + spec.get("basePath", "").rstrip("/")
        self._validator = Draft4Validator(spec)

    @classmethod
    def load(cls, name, prefix=""):
        return cls(description(name), prefix)

    def violations(self, exchanges, known=()):
        """List what breaks the description, less its own mistakes: the regexes in `known`."""
        found = [
            f"{exchange.request.method} {exchange.request.path}: {problem}"
            for exchange in exchanges
            for problem in self._problems(exchange)
        ]
        return [line for line in found if not any(re.search(gap, line) for gap in known)]

    def _problems(self, exchange):
        request = exchange.request
        if not (found := self._operation(request)):
            yield "no such operation"
            return

        operation, parameters, segments = found
        yield from self._parameter_problems(parameters, "path", segments)
        yield from self._parameter_problems(parameters, "query", request.query)
        yield from self._body_problems(operation, parameters, request)
        if not exchange.injected:
            yield from self._reply_problems(operation, exchange.reply)

    def _operation(self, request):
        if not request.path.startswith(self._prefix):
            return None
        path, method = request.path.removeprefix(self._prefix), request.method.lower()

        # `/issues/comments` wins over `/issues/{number}`, and `/{ref}/status` over `/{ref}`.
        for template in sorted(self._spec["paths"], key=lambda t: (t.count("{"), -t.count("/"))):
            item = self._spec["paths"][template]
            if method not in item or not path.startswith(template.partition("{")[0]):
                continue
            listed = [*item.get("parameters", []), *item[method].get("parameters", [])]
            parameters = [self._resolve(parameter) for parameter in listed]
            if (segments := _segments(template, parameters, path)) is not None:
                return item[method], parameters, segments
        return None

    def _parameter_problems(self, parameters, place, given):
        described = {each["name"]: each for each in parameters if each["in"] == place}
        for name in sorted(given.keys() - described.keys()):
            yield f"unknown {place} parameter '{name}'"

        for name, parameter in described.items():
            if name in given:
                # Swagger 2 puts a parameter's schema in the parameter itself.
                inline = {key: value for key, value in parameter.items() if key != "required"}
                schema = self._resolve(parameter.get("schema", inline))
                readings = _readings(given[name], schema)
                problems = [[*self._mismatch(f"parameter '{name}'", schema, r)] for r in readings]
                yield from min(problems, key=len)
            elif parameter.get("required"):
                yield f"missing {place} parameter '{name}'"

    def _body_problems(self, operation, parameters, request):
        swagger = next((each for each in parameters if each["in"] == "body"), {})
        body = self._resolve(operation.get("requestBody", swagger))
        if not request.body:
            yield from ["missing request body"] if body.get("required") else []
        elif not body:
            yield "unexpected request body"
        elif schema := self._json_schema(body):
            yield from self._mismatch("request body", schema, request.json)
            # Services ignore a mistyped field, so their schemas allow one.
            closed = "properties" in schema and not schema.get("additionalProperties")
            if closed and isinstance(request.json, dict):
                for name in sorted(request.json.keys() - schema["properties"].keys()):
                    yield f"unknown request field '{name}'"

    def _reply_problems(self, operation, reply):
        responses = operation["responses"]
        response = responses.get(str(reply.status), responses.get("default"))
        if response is None:
            if reply.status not in _GENERAL_STATUSES:
                yield f"undescribed status {reply.status}"
        elif not isinstance(reply.body, bytes):
            schema = self._json_schema(self._resolve(response))
            if schema and (reply.body is not None or reply.status in (200, 201)):
                yield from self._mismatch(f"reply {reply.status}", schema, reply.body)

    def _json_schema(self, holder):
        media = holder.get("content", {}).get("application/json", holder)
        return self._resolve(media.get("schema", {}))

    def _mismatch(self, what, schema, value):
        for error in self._validator.evolve(schema=schema).iter_errors(value):
            cause = best_match([error])
            yield f"{what} at {cause.json_path}: {cause.message[-300:]}"

    def _resolve(self, node):
        while "$ref" in node:
            node = reduce(dict.__getitem__, node["$ref"].split("/")[1:], self._spec)
        return node


def _segments(template, parameters, path):
    names = re.findall(r"{(.+?)}", template)
    long = {parameter["name"] for parameter in parameters if parameter.get("x-multi-segment")}
    pattern = "".join(
        ("(.+)" if piece in long else "([^/]+)") if index % 2 else re.escape(piece)
        for index, piece in enumerate(re.split(r"{(.+?)}", template))
    )
    if match := re.fullmatch(pattern, path):
        return {name: [unquote(text)] for name, text in zip(names, match.groups(), strict=True)}
    return None


def _readings(texts, schema):
    """Everything in a URL is text, and may stand for a number, a boolean or a list."""
    if schema.get("type") == "array":
        texts = [piece for text in texts for piece in text.split(",")]
        return [texts, [_scalar(text) for text in texts]]
    return [texts[-1], _scalar(texts[-1])]


def _scalar(text):
    with suppress(ValueError):
        return json.loads(text.lower())
    return text
