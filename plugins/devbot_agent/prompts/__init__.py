"""The words that the built-in agent sends to a model, but for its tools' docstrings."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


def render(name: str, **values: object) -> str:
    """Fill in one template. Text that is passed in is never itself read as a template."""
    return _environment().get_template(f"{name}.md.j2").render(values).strip()


@cache
def _environment() -> Environment:
    loader = PackageLoader(__name__, ".")
    return Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
