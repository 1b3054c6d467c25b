"""The forge of a remote that is a path: each pull request is a Markdown file."""

from devbot.forges.local.forge import create

__all__ = ["create"]
