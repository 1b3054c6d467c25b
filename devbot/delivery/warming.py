"""Work that a parent does once, so that each task's forked process need not."""

import gc
import importlib
import sys

from pydantic import BaseModel

from devbot.config.model import Configured
from devbot.core.value import Value
from devbot.pipeline.registry import installed_plugins
from devbot.prompts import compile_all

_MODULES = (
    "devbot.agents.command",
    "devbot.forges.local",
    "encodings.cp437",  # zipfile reads names with it.
    "sqlalchemy.dialects.sqlite",
    "sqlite3",
)


def warm_up(*modules: str) -> None:
    """Import what tasks use, with `modules`, and build their models and templates."""
    for module in (*_MODULES, *modules):
        importlib.import_module(module)
    models: list[type[BaseModel]] = [Value, Configured]
    for model in models:
        models += model.__subclasses__()
        model.model_rebuild(raise_errors=False)
    for point in installed_plugins(tuple(sys.path)):
        # Other people's plugins may start threads, or read the environment, as they are imported.
        if point.dist and point.dist.name == "devbot":
            point.load()
    compile_all()
    # What the collector never visits stays shared with the children.
    gc.freeze()
