"""Pull requests on github.com and GitHub Enterprise."""

from devbot.forges.github.forge import create

__all__ = ["create"]
