"""The docstrings under a class's fields, which Python does not keep."""

import ast
import inspect
from contextlib import suppress
from itertools import pairwise
from textwrap import dedent


def field_docstrings(model: type) -> dict[str, str]:
    """Read them from the source of a class and its bases, where there is any."""
    found = {}
    for each in reversed(model.__mro__):
        with suppress(OSError, TypeError, SyntaxError):
            (definition,) = ast.parse(dedent(inspect.getsource(each))).body
            for pair in pairwise(ast.iter_child_nodes(definition)):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = inspect.cleandoc(text)
    return found
