import pytest

from devbot.core import events
from devbot.core.history import History
from devbot.core.tracker import Comment
from devbot.delivery.answers import decisions_in

ASKING = """
    class Ask(Step):
        name = "ask"

        def run(self, ctx):
            if not (word := ctx.decision_on("it")):
                return Wait("May I?", approval="it")
            return None if word.approved else Halt(f"{word.by}: {word.comment}")

    @hookimpl
    def devbot_steps():
        return [Ask]
"""


@pytest.fixture
def asking(project):
    project.pipeline("ask", plugins=[project.plugin(ASKING)])


def test_only_a_decision_lets_the_run_go_on(project, asking):
    assert "devbot runs approve" in project.devbot("TASK-1", "--create-pr").stdout
    assert "devbot runs approve" in project.ticket().comments[0].body

    answered = project.devbot("runs", "answer", "TASK-1", "Yes")
    assert (answered.code, "It needs an approval" in answered.stderr) == (2, True)
    project.add_ticket("TASK-1", description="Edited meanwhile.")
    assert (project.deliver().code, project.pushed_branches) == (4, [])

    outcome = project.devbot("runs", "approve", "TASK-1", "--json").outcome
    assert outcome.status == "delivered"
    assert "the change was not read" in outcome.warnings[0]
    assert project.devbot("runs", "reject", "TASK-1").code == 2


def test_a_rejection_carries_its_comment(project, asking):
    project.deliver()

    result = project.devbot("runs", "reject", "TASK-1", "Too risky.", "--json")

    assert (result.code, result.outcome.reason.partition(": ")[2]) == (3, "Too risky.")


def test_on_the_ticket_only_a_trusted_persons_word_after_the_question_counts(
    project, github, asking
):
    issue = github.add_issue(author="maya")
    github.add_comment(issue, "approve", author="maya")
    assert project.deliver(task="1").code == 4

    outsiders = github.add_comment(issue, "approve", author="alex")
    github.label(issue, "bug", by="maya")
    assert project.deliver(task="1").code == 4

    issue.comments.remove(outsiders)
    github.add_comment(issue, "@devbot approve", author="maya")
    delivered = project.deliver(task="1").outcome
    assert (delivered.status, delivered.warnings) == ("delivered", ())
    assert project.history("gh-1").last(events.Decided).by == "maya"
    assert project.deliver(task="1").outcome.run_id == delivered.run_id


@pytest.mark.parametrize(
    ("body", "word"),
    [
        ("approve", (True, "")),
        ("Approved!\r\n\r\nNice.", (True, "Nice.")),
        ("`approve`", (True, "")),
        ("/approve", (True, "")),
        ("@devbot approve: but be quick", (True, "but be quick")),
        ("reject the cache is unsafe", (False, "the cache is unsafe")),
        ("Rejected: no.", (False, "no.")),
        ("Approve of the idea, not of this", None),
        ("approve?", None),
        ("I do not approve", None),
        ("> approve\n\nWhy?", None),
        ("Rejection is likely", None),
    ],
)
def test_the_words_of_a_decision(body, word):
    run = History(
        [
            events.RunFinished(status="waiting", approval="it"),
            events.CommentWritten(on="ticket", topic="run/1", comment_id="1"),
        ]
    )
    comments = [Comment(id="1", author="devbot", body="?"), Comment(id="2", author="a", body=body)]

    found = [(each.approved, each.comment) for each in decisions_in(run, comments)]

    assert found == ([word] if word else [])


def test_a_word_from_before_the_question_approves_nothing(project, github, asking):
    issue = github.add_issue(author="maya")
    project.agent.on("implement", write={"x": "1"}, exit_code=1)
    project.agent.on("implement")
    assert project.deliver(task="1").code == 1
    github.add_comment(issue, "approve", author="maya")

    assert [project.deliver(task="1").code for _ in range(2)] == [4, 4]
