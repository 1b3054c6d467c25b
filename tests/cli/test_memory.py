"""Notes pass from one run's agent to the next, and a person can see and delete them."""

import json

from devbot.core import limits
from devbot.core.secrets import Secrets
from devbot.store.notes import Notes
from devbot.store.store import Store

ADAPTER = """
class Call:
    env, answered = {}, False

    def __init__(self, request):
        self.request = request
        self.argv = ["true"] if request.read_only else ["touch", "a.txt"]

    def read(self, line):
        return None

    def reply(self, ended):
        purpose, given = self.request.purpose, self.request.notes
        return AgentReply(
            status="ok",
            text='{"implementable": true}',
            warnings=[f"{purpose} got {list(given)}"],
            notes=[f"From {purpose}:\\nmake test"],
        )

class Mine:
    begin = Call

@hookimpl
def devbot_agents():
    return [AgentSpec("mine", lambda context, path: Mine())]
"""


def test_only_editing_calls_write_and_get_notes_until_a_person_deletes_them(project):
    project.pipeline(plugins=[project.plugin(ADAPTER)])
    project.add_ticket("TASK-2")
    first = project.deliver("--agent=mine").outcome

    second = project.deliver("--agent=mine", task="TASK-2").outcome

    assert second.warnings == ("clarity got []", "implement got ['From implement: make test']")
    note = json.loads(project.devbot("memory", "list", "--json").stdout)
    assert (note["run_id"], note["repository"]) == (first.run_id, str(project.checkout))

    refused = project.devbot("memory", "delete", str(note["id"]), "99")
    assert (refused.code, "no note 99" in refused.stderr) == (2, True)
    assert "make test" in project.devbot("memory", "delete", str(note["id"])).stdout
    assert "no notes" in project.devbot("memory", "list").stderr


def test_notes_are_short_few_and_free_of_credentials(tmp_path):
    secrets = Secrets(["a-token-of-some-length"])
    with Store(tmp_path / "devbot.db") as store:
        notes = Notes(store.database)
        notes.add("other", "Use a-token-of-some-length " + "x" * 1000, secrets)
        for number in range(limits.NOTES + 1):
            notes.add("ours", f"Note {number}", secrets)

        ours, (other,) = notes.all("ours"), notes.all("other")

    assert (len(ours), ours[0].text) == (limits.NOTES, "Note 1")
    assert (len(other.text), other.text[:14]) == (limits.NOTE_CHARACTERS, "Use [redacted]")
