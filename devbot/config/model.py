"""The base of all that people configure, and its errors in their terms."""

import re
from collections.abc import Sequence
from os import PathLike, fspath
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from devbot.core.errors import ConfigError, nearest
from devbot.core.globs import matcher

M = TypeVar("M", bound=BaseModel)


class Configured(BaseModel):
    """Fields that are written in camelCase, among which an unknown key is an error."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config.get("extra") == "forbid":
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in keys and key not in cls.model_fields:
                    raise ValueError(f"unknown key {key!r:.100}.\n{nearest(str(key)[:100], keys)}")
        return given

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        # pydantic's `use_attribute_docstrings` would have every run parse every model's source.
        from devbot.config.docstrings import field_docstrings

        schema, docstrings = handler(core), field_docstrings(cls)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for name, field in cls.model_fields.items():
            if name in docstrings and (key := field.alias or name) in properties:
                properties[key].setdefault("description", docstrings[name])
        return schema


def _a_command(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        command = validate(given)
    except ValidationError:
        command = ""
    if not "".join(command).strip() or "\0" in "".join(command):
        raise ValueError("not a command.\nGive a shell string or a list of arguments.")
    return command


Command = Annotated[str | tuple[str, ...], WrapValidator(_a_command)]
"""A shell string, or a program and its arguments."""


def argv_of(command: str | Sequence[str | PathLike[str]]) -> list[str]:
    """Return what to run for a shell string or an argument list."""
    if isinstance(command, str):
        return ["/bin/sh", "-c", command]
    return [fspath(word) for word in command]


Seconds = Annotated[float, Field(gt=0, le=7 * 24 * 3600, strict=True)]


def validated(model: type[M], given: Any, source: str, at: str = "") -> M:
    """Build `model`, or say which key of which file is wrong."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        path = "".join(f"[{part}]" if type(part) is int else f".{part}" for part in first["loc"])
        where = ": ".join(filter(None, [source, at, path.lstrip(".")]))
        problem, _, fix = _PLAINER.get(first["type"], first["msg"]).partition("\n")
        problem = problem.removeprefix("Value error, ").rstrip(".")
        raise ConfigError(f"{where}: {problem}.", fix or "Correct that value.") from None


_PLAINER = {
    "missing": "this key is required.\nAdd it.",
    "model_type": "an object is expected here.\nWrite it as {...}.",
    "dict_type": "an object is expected here.\nWrite it as {...}.",
    "tuple_type": "a list is expected here.\nWrite it as [...].",
}


def _check_patterns(given: tuple[str, ...]) -> tuple[str, ...]:
    try:
        matcher(given)
    except (ValueError, re.error) as error:
        raise ValueError(f"{error}.\nWrite patterns as in .gitignore.") from None
    return given


Patterns = Annotated[tuple[str, ...], AfterValidator(_check_patterns)]
"""An option that lists paths as `.gitignore` does."""
