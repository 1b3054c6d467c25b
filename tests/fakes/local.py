"""A person at the local forge, with an editor and git, as docs/local-forge.md describes."""

from pathlib import Path
from urllib.parse import unquote

import yaml

from tests.fakes.bare import Bare


def file_of(pull):
    return Path(unquote(pull.url.removeprefix("file://")))


class LocalPeople:
    """Has the verbs of `devbot.testing.following.People`. A `pull` has a `url` and a `branch`."""

    writer = "maya"

    def __init__(self, home, remote):
        self._home, self.bare = home, Bare(remote)

    def push(self, branch, files=None):
        return self.bare.commit(branch, files)

    def tip(self, branch):
        return self.bare.tips()[branch]

    def comment(self, pull, body, *, author="maya", **front):
        file = file_of(pull)
        number = len(list(file.parent.glob(f"{file.stem}.comment-*"))) + 1
        return _save(file.with_suffix(f".comment-{number}.md"), body, author=author, **front)

    def review(self, pull, body="", verdict="changes", **more):
        return self.comment(pull, body, review=verdict, **more)

    def comment_on_line(self, pull, path, line, body, **more):
        return self.comment(pull, body, path=path, line=line, **more)

    def resolve(self, pull, thread):
        thread.write_text(thread.read_text().replace("---\n", "---\nresolved: true\n", 1))

    def set_check(self, commit, name, state, log=""):
        [folder] = self._home.glob("pull-requests/*")
        return _save(folder / "checks" / commit / f"{name}.md", log, state=state)

    def merge(self, pull):
        self.bare.merge(pull.branch, pull.base)

    def close(self, pull):
        file = file_of(pull)
        file.write_text(file.read_text().replace("state: open", "state: closed", 1))


def _save(file, body, **front):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"---\n{yaml.safe_dump(front)}---\n{body}")
    return file
