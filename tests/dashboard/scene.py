"""A dashboard on loopback, and journals written by hand for it to show."""

import html
import json
import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from secrets import token_hex

import requests

from devbot.core import events
from devbot.core.agent import Usage
from devbot.core.artifact import Artifact
from devbot.core.options import RunOptions
from devbot.core.verdict import Finding, Verdict
from devbot.core.work import Snapshot
from devbot.dashboard.access import Access
from devbot.dashboard.serving import listen, serving
from devbot.dashboard.site import Site
from devbot.store.schema import pull_requests

WORK = Snapshot(tree="tree", head="c0ffee0123456", settled="c0ffee0123456")


class Client(requests.Session):
    def __init__(self, site, access, link):
        super().__init__()
        self.trust_env = False
        self.site, self.store, self.token, self.link = site, site.store, access.token, link
        self.root = re.match(r"http://[^/]+", link)[0]

    def request(self, method, path, **more):
        return super().request(method, self.root + path, timeout=120, **more)

    def json(self, path):
        reply = self.get(path)
        assert reply.ok, reply.text
        return reply.json()

    def words(self, path):
        reply = self.get(path)
        assert reply.ok, reply.text
        return words_of(reply)

    def act(self, run_id, action, **wish):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self.post(f"/api/runs/{run_id}/{action}", json=wish, headers=headers)

    def submit(self, path, **fields):
        return self.post(path, data=fields, headers={"Origin": self.root})


def words_of(reply):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", reply.text)).split())


@contextmanager
def dashboard(env, names=()):
    site, access = Site.open(env, env), Access.decide("127.0.0.1", names, env)
    with serving(site, access, listen("127.0.0.1", 0)) as link, Client(site, access, link) as page:
        yield page


class Journal:
    """One run, written with its own clock."""

    def __init__(self, store, key="T-1", title="A title", repo="app", *, ago=3600, **more):
        self.store, self.id, self.key, self._seq = store, token_hex(5), key, 0
        self.at = datetime.now(UTC) - timedelta(seconds=ago)
        start = "open" if more.get("continues") else "base"
        task = {"key": key, "title": title, "reference": key, "description": more.get("text", "")}
        self.add(
            events.RunStarted(
                **dict.fromkeys(["task_id", "ticket_id", "task_key", "reference", "topic"], key),
                tracker="markdown",
                repository=f"/code/{repo}",
                origin=events.Origin(
                    base="main", base_commit="base", branch=key, start_commit=start
                ),
            ),
            events.TaskFetched(
                title=title,
                url=more.get("url"),
                status=None,
                fingerprint="",
                task=store.put(json.dumps(task).encode()),
                created=self.at - timedelta(seconds=more["age"]) if "age" in more else None,
            ),
        )
        self.attempt()

    def add(self, *new, after=0):
        self.at += timedelta(seconds=after)
        stamp = {"run_id": self.id, "at": self.at}
        self.store.append(
            [it.model_copy(update=stamp | {"seq": n}) for n, it in enumerate(new, self._seq + 1)]
        )
        self._seq += len(new)
        return self

    def attempt(self, after=0):
        plan = {"configuration": "", "layer": "default", "agenda": ("implement", "finalize")}
        return self.add(events.AttemptStarted(options=RunOptions(), **plan), after=after)

    def call_begins(self, step="implement", agent="codex", branch=None, after=0):
        about = {"step": step, "purpose": "implement", "agent": agent, "model": None}
        begun = events.AgentCallStarted(**about, read_only=False, transcript="a.log", branch=branch)
        return self.add(begun, after=after)

    def call_ends(self, step="implement", agent="codex", usd=None, after=0, printed="", **more):
        about = {"step": step, "purpose": "implement", "agent": agent, "model": None}
        more = {"status": "ok", "transcript": self.store.put(printed.encode())} | more
        ended = events.AgentCallFinished(**about, usage=Usage(cost_usd=usd), **more)
        return self.add(ended, after=after)

    def implement(self, agent="codex", usd=None, seconds=60, **more):
        self.add(events.StepStarted(step="implement")).call_begins(agent=agent)
        return self.call_ends(agent=agent, usd=usd, after=seconds, **more).step_ends("implement")

    def step_ends(self, step, result="continue", after=0, **more):
        more = {"agenda": (), "snapshot": WORK} | more
        return self.add(events.StepFinished(step=step, result=result, **more), after=after)

    def gate(self, name, issue=None, category=None):
        self.add(events.StepStarted(step=name, gate=True))
        if not issue:
            return self.step_ends(name, judged=WORK.tree, after=1)
        item = Finding(priority="high", issue=issue, category=category)
        loop = events.Loopback(
            reason=None, feedback=Verdict(approved=False, items=[item]), until=name
        )
        return self.step_ends(
            name, "fail", 1, has_failed=True, loopback=loop, agenda=("implement",)
        )

    def artifact(self, name, media_type, content):
        number = len(self.store.history(self.id).all(events.ArtifactAdded)) + 1
        artifact = Artifact(
            **dict.fromkeys(["key", "title", "file_name"], name),
            id=f"{self.id}/{number}",
            kind="report",
            media_type=media_type,
            size=len(content),
            sha256=self.store.put(content),
            run_id=self.id,
            step="report",
            execution=1,
            commit=None,
        )
        return self.add(events.ArtifactAdded(artifact=artifact))

    def end(self, status, reason=None, **more):
        return self.add(events.RunFinished(status=status, reason=reason, **more))

    def deliver(self, number=1):
        self.url = f"https://forge.example/{self.key}/{number}"
        self.add(events.PullRequestPublished(number=number, url=self.url)).end("delivered")
        row = {"id": self.url, "url": self.url, "number": number, "task_id": self.key}
        row |= {"run_id": self.id, "repository": "", "branch": self.key, "state": "open"}
        row |= {"opened_at": self.at.timestamp(), "is_watched": False, "rounds": 0}
        self.store.database.change(self.store.database.insert_new(pull_requests).values(row))
        return self

    def pull_ends(self, state, after=0):
        this = pull_requests.update().where(pull_requests.c.url == self.url)
        self.store.database.change(this.values(state=state, ended_at=self.at.timestamp() + after))
        return self
