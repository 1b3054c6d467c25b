"""A workspace around the `project` fixture, and the words in which worker tests are written."""

import json
import re
import time

import tomlkit

from devbot.store.ledger import Ledger
from devbot.store.pulls import Pull
from devbot.store.schema import pull_requests
from devbot.store.store import Store
from tests.forking import TIMEOUT_SECONDS


def until(condition, what=lambda: ""):
    deadline = time.monotonic() + TIMEOUT_SECONDS / 2
    while not (found := condition()):
        assert time.monotonic() < deadline, f"It never came about.\n{what()}"
        time.sleep(0.05)
    return found


class Fleet:
    def __init__(self, project):
        self.project, self.agent, self.home = project, project.agent, project.home
        self.tickets = project.folder / "tickets"
        self.file = self.home / "workspace.toml"
        self.worker = None
        (self.tickets / "TASK-1.md").unlink()
        self.home.mkdir(exist_ok=True)
        self.config = {
            "workspace": {},
            "defaults": {"tracker": "markdown", "task_query": "status=todo", "poll_interval": 0.2},
            "repos": [{"name": "app", "remote": str(project.remote)}],
        }
        self.configure()

    def configure(self, **tables):
        """Merge keys into tables, or replace lists of them."""
        for name, given in tables.items():
            merges = isinstance(given, dict)
            self.config[name] = {**self.config.get(name, {}), **given} if merges else given
        self.file.with_suffix(".new").write_text(tomlkit.dumps(self.config))
        self.file.with_suffix(".new").replace(self.file)

    def add_repo(self, name, files=None, **keys):
        """Add a repository that starts as `app` does, with these files besides."""
        remote = self.project.folder / f"{name}.git"
        self.project.git("clone", "--quiet", "--bare", str(self.project.remote), str(remote))
        self.configure(repos=[*self.config["repos"], {"name": name, "remote": str(remote), **keys}])
        if files:
            self.push(name, files)

    def remote(self, name):
        return next(each["remote"] for each in self.config["repos"] if each["name"] == name)

    def push(self, repo, files):
        git = self.project.git
        git("fetch", "--quiet", self.remote(repo), "main")
        git("reset", "--quiet", "--hard", "FETCH_HEAD")
        self.project.write(files)
        git("add", "--", *files)
        git("commit", "--quiet", "--message=Configure")
        git("push", "--quiet", self.remote(repo), "HEAD:main")

    def pushed(self, repo="app"):
        """Return each of devbot's branches, with the files that it changes."""
        git = lambda *words: self.project.git("-C", self.remote(repo), *words)  # noqa: E731
        names = git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/devbot").split()
        return {name: git("diff", "--name-only", f"main...{name}").split() for name in names}

    def ticket(self, key, text="Please.", **front):
        lines = [f"{name}: {json.dumps(it)}" for name, it in {"status": "To Do", **front}.items()]
        draft = self.tickets / ".draft"
        draft.write_text("\n".join(["---", *lines, "---", f"# Do {key}", "", text, ""]))
        draft.replace(self.tickets / f"{key}.md")

    def move(self, key, status):
        file = self.tickets / f"{key}.md"
        file.write_text(re.sub("status: .*", f"status: {status}", file.read_text()))

    def amend(self, key, text):
        with (self.tickets / f"{key}.md").open("a") as file:
            file.write(f"\n{text}\n")

    def gate(self, purpose="implement", first=""):
        """Make the agent's next turn wait, and return the file whose making lets it go on."""
        gate = self.project.folder / "gate"
        wait = f"touch {gate}.$DEVBOT_TASK_KEY; while [ ! -e {gate} ]; do sleep 0.05; done"
        self.agent.on(purpose, run=f"{first}\n{wait}; echo done >> feature.txt")
        return gate

    def at_gate(self):
        return sorted(file.suffix[1:] for file in self.project.folder.glob("gate.*"))

    def once(self, *flags, code=0):
        """Run `worker --once`, and return its log."""
        ended = self.project.devbot("worker", "--once", "--json", *flags)
        assert ended.code == code, ended.stdout + ended.stderr
        return _events(ended.stdout)

    def start(self, *flags):
        self.worker = self.project.start("worker", "--json", "-v", *flags)
        return self.worker

    def log(self, event, **fields):
        """Return the running worker's events of one kind."""
        found = [each for each in _events(self.worker.printed()) if each["event"] == event]
        return [each for each in found if fields.items() <= each.items()]

    def until(self, condition):
        return until(condition, lambda: self.worker.printed(1)[-6000:] + self.worker.printed(2))

    def until_state(self, key, state):
        return self.until(lambda: (entry := self.entry(key)) and entry.state == state and entry)

    def after_polls(self, count=3):
        seen = len(self.log("poll.done", of="source:default"))
        self.until(lambda: len(self.log("poll.done", of="source:default")) >= seen + count)

    def entry(self, key):
        with Store(self.home / "devbot.db") as store:
            return next(iter(Ledger(store.database).named(key)), None)

    def pulls(self):
        with Store(self.home / "devbot.db") as store:
            return [Pull(**row._asdict()) for row in store.database.rows(pull_requests.select())]

    def let_time_pass(self, key):
        with Store(self.home / "devbot.db") as store:
            Ledger(store.database).update(self.entry(key), due_at=1)

    def status(self):
        return json.loads(self.project.devbot("workspace", "status", "--json").stdout)

    def runs(self):
        listed = self.project.devbot("runs", "list", "--json", "--limit=100").stdout
        return [json.loads(line) for line in reversed(listed.splitlines())]


def _events(printed):
    events = [json.loads(line) for line in printed.split("\n")[:-1]]
    assert not [each for each in events if each["event"] == "worker.fault"], printed
    return events
