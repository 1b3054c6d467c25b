"""Enough of GraphQL to answer a query from plain data, and a check against the real schema."""

import json
import re
from functools import cache

from tests.fakes.contracts import description_text

_TOKEN = re.compile(r'\.\.\.|"[^"]*"|\$?\w+|[{}():\[\]]')


class FieldError(Exception):
    """Raised by a field, or standing in a list for an item, which is then null."""

    def __init__(self, kind, message):
        self.error = {"type": kind, "message": message}


def answer(root, query, variables):
    """Select from `root`. A field is a value, or a function that takes its arguments."""
    tokens = _TOKEN.findall(query)
    tokens = tokens[tokens.index("{") :][::-1]
    errors = []
    data = _select(root, _selections(tokens, variables or {}), [], errors)
    return {"data": data, **({"errors": errors} if errors else {})}


def connection(items):
    """A field that pages through `items`."""

    def page(first=None, last=None, after=None):
        assert (first or last or 0) <= 100, "GitHub refuses larger pages"
        start = max(len(items) - last, 0) if last else int(after or 0)
        end = start + (first or last or 0)
        info = {"hasNextPage": end < len(items), "endCursor": str(end)}
        return {"totalCount": len(items), "nodes": items[start:end], "pageInfo": info}

    return page


def violations(schema_name, exchanges):
    """List the queries that the schema refuses, and the replies that it could not have given."""
    from graphql import execute_sync, get_variable_values

    schema = _schema(schema_name)
    found = []
    for exchange in exchanges:
        asked, data = exchange.request.json, None
        if not exchange.injected and "errors" not in exchange.reply.body:
            data = exchange.reply.body.get("data")
        query, errors = _validated(schema_name, asked["query"])
        if not errors:
            declared = query.definitions[0].variable_definitions or ()
            values = get_variable_values(schema, declared, asked["variables"] or {})
            errors = values if isinstance(values, list) else []
        if data and not errors:
            again = execute_sync(
                schema,
                query,
                data,
                variable_values=asked["variables"],
                field_resolver=lambda source, info, **_: source[info.path.key],
            )
            errors = again.errors or ([] if again.data == data else ["a value has the wrong type"])
        found += [f"GraphQL: {error}" for error in errors]
    return found


@cache
def _schema(name):
    from graphql import build_schema

    # The descriptions are most of the text, and of the time that it takes to parse.
    text = re.sub(r'""".*?"""', "", description_text(name), flags=re.DOTALL)
    return build_schema(text, assume_valid=True, no_location=True)


@cache
def _validated(schema_name, text):
    from graphql import parse, validate

    query = parse(text)
    return query, validate(_schema(schema_name), query)


def _selections(tokens, variables):
    assert tokens.pop() == "{"
    found = []
    while (key := tokens.pop()) != "}":
        name, arguments = key, {}
        if key == "..." or tokens[-1] == ":":
            _, name = tokens.pop(), tokens.pop()
        if tokens[-1] == "(":
            tokens.pop()
            while (argument := tokens.pop()) != ")":
                tokens.pop()
                arguments[argument] = _value(tokens, variables)
        inner = _selections(tokens, variables) if tokens[-1] == "{" else None
        found.append((key, name, arguments, inner))
    return found


def _value(tokens, variables):
    if (token := tokens.pop()) == "[":
        return list(iter(tokens.pop, "]"))
    if token.startswith("$"):
        return variables[token[1:]]
    is_enum = token.isalpha() and token not in ("true", "false", "null")
    return token if is_enum else json.loads(token)


def _select(value, selections, path, errors):
    if value is None or selections is None:
        return value
    if isinstance(value, FieldError):
        errors.append({**value.error, "path": path})
        return None
    if isinstance(value, list):
        return [_select(each, selections, [*path, n], errors) for n, each in enumerate(value)]

    chosen = {}
    for key, name, arguments, inner in selections:
        if key == "...":
            chosen |= _select(value, inner, path, errors) if value["__typename"] == name else {}
            continue
        try:
            field = value[name](**arguments) if callable(value[name]) else value[name]
        except FieldError as refusal:
            field = None
            errors.append({**refusal.error, "path": [*path, key]})
        chosen[key] = _select(field, inner, [*path, key], errors)
    return chosen
