import json
import shutil

import pytest

from devbot.delivery.following.situation import _addresses_devbot
from tests.priced import use_priced_agent


def test_a_review_is_one_round_and_each_remark_gets_one_reply(project, github, pr):
    review = github.review(pr.pull, "Please tidy up.")
    thread = github.comment_on_line(pr.pull, "feature.txt", 1, "Why done?", review=review)
    settled = github.comment_on_line(pr.pull, "feature.txt", 1, "Never mind.")
    github.resolve(pr.pull, settled)
    github.comment(pr.pull, "Looks nice.")
    answer = "Tidied.\n### Reply 1\nDone, @everyone.\n### Reply 2\nIt has to be."
    project.agent.on("follow-up", answer, write={"tidy.txt": "x"})
    ticket = project.ticket()

    result = pr.follow_up()

    assert result.steps[:2] == ["__follow-up:continue", "commit:continue"]
    assert (result.outcome.status, result.outcome.commit) == ("delivered", pr.head)
    [reply], [in_thread] = pr.said(), pr.said(thread)
    assert "Done, @\u200beveryone." in reply
    assert ("It has to be." in in_thread, pr.head in in_thread) == (True, True)
    [prompt] = project.agent.prompts("follow-up")
    assert ("Never mind" in prompt, "Looks nice" in prompt) == (False, False)
    assert (project.ticket(), pr.pull.body.count("**Ticket:**")) == (ticket, 1)

    again = pr.follow_up()
    assert (again.code, again.outcome.status, again.outcome.run_id) == (0, "unchanged", None)
    assert project.deliver().outcome.commit != pr.head, "The ticket's own run stands."
    assert project.agent.calls() == ["implement", "follow-up"]


def test_only_writers_and_listed_bots_count_and_a_shared_account_is_a_person(project, github, pr):
    github.add_account("rogue[bot]")
    for author in ("alex", "rita", "rogue[bot]"):
        thread = github.comment_on_line(pr.pull, "feature.txt", 1, f"By {author}.", author=author)
    assert "leaves out alex, rita, rogue[bot]" in pr.follow_up().outcome.reason

    project.settings(followUp={"reviewBots": ["Lint[bot]"]})
    github.comment_on_line(pr.pull, "feature.txt", 1, "By lint[bot].", author="lint[bot]")
    github.answer_in(pr.pull, thread, "By the token's owner.", author=github.login)
    project.agent.on("follow-up", "@devbot has nothing to change.")

    assert pr.follow_up().outcome.status == "unchanged"

    [prompt] = project.agent.prompts("follow-up")
    assert ("By lint[bot]." in prompt, "By the token's owner." in prompt) == (True, True)
    assert not any(f"By {author}." in prompt for author in ("alex", "rita", "rogue[bot]"))
    assert "Nothing was changed." in pr.said(thread)[-1]
    assert pr.follow_up().outcome.run_id is None


@pytest.mark.parametrize(
    ("body", "is_addressed"),
    [
        ("@devbot rename it", True),
        ("Thanks.\r\n\r\n**@DevBot**, rename it", True),
        ("> @devbot rename it\n\nAgreed.", False),
        ("Write `@devbot` to ask.", False),
        ("```\n@devbot\n```", False),
        ("@devbot-admins, me@devbot", False),
    ],
)
def test_what_counts_as_an_instruction(body, is_addressed):
    assert _addresses_devbot(body) is is_addressed


def test_a_round_that_halts_says_so_and_a_retry_keeps_its_work(project, github, pr):
    check = {"use": "check", "command": "false", "onFail": "halt"}
    project.pipeline(check)
    github.comment(pr.pull, "@devbot do more")
    head = pr.head

    halted = pr.follow_up()

    assert (halted.code, pr.head, project.ticket().status) == (3, head, "In Review")
    assert "could not finish a round.** Nothing was pushed." in pr.said()[-1]
    assert pr.follow_up().outcome.run_id is None

    project.pipeline(check | {"command": "true"})
    assert project.devbot("runs", "retry", halted.outcome.run_id).code == 0
    assert project.agent.calls() == ["implement", "follow-up"]
    assert pr.head in pr.said()[-1]
    assert not any("could not finish" in each for each in pr.said())


def test_the_bases_pipeline_judges_a_round_whatever_the_checkout_stands_on(project, github, pr):
    def settings(command):
        check = {"use": "check", "command": command, "onFail": "halt"}
        steps = [{"use": "implement"}, {"use": "commit"}, check, {"use": "finalize"}]
        return {".devbot/settings.json": json.dumps({"pipeline": {"steps": steps}})}

    github.knows_mergeability = False
    github.push(pr.branch, settings("true"))
    github.push("main", settings("exit 7"))
    project.git("fetch", "--quiet", "origin")
    project.git("checkout", "--quiet", pr.branch)
    github.comment(pr.pull, "@devbot do more")

    assert "exit 7" in pr.follow_up().outcome.reason


def test_a_question_and_an_approval_are_answered_on_the_pull_request(project, github, pr):
    project.pipeline("guard")
    project.agent.on("follow-up", '{"questions": ["Which runner?"]}')
    project.agent.on("follow-up", write={".github/workflows/ci.yml": "on: push\n"})
    github.comment(pr.pull, "@devbot add CI")
    assert (pr.follow_up().code, "Which runner?" in pr.said()[-1]) == (4, True)

    github.comment(pr.pull, "Windows.", author="alex")
    github.comment(pr.pull, "@devbot Ubuntu.")
    assert (pr.follow_up().code, "needs an approval" in pr.said()[-1]) == (4, True)
    prompt = project.agent.prompts("follow-up")[1]
    assert ("Ubuntu." in prompt, "Windows." in prompt) == (True, False)

    github.comment(pr.pull, "approve", author="alex")
    assert pr.follow_up().code == 4
    github.comment(pr.pull, "@devbot approve")
    assert pr.follow_up().outcome.status == "delivered"
    assert pr.follow_up().outcome.run_id is None


@pytest.mark.parametrize(
    ("caps", "named"), [({"maxRounds": 1}, "followUp.maxRounds"), ({"usd": 0.5}, "followUp.usd")]
)
def test_at_a_cap_it_says_once_that_a_person_is_needed(project, github, open_pr, caps, named):
    project.settings(followUp=caps)
    use_priced_agent(project)
    pr = open_pr()
    for number in range(3):
        github.comment(pr.pull, f"@devbot change {number}")
        reason = pr.follow_up().outcome.reason

    assert named in reason
    assert [named in each for each in pr.said() if "A person is needed" in each] == [True]
    assert project.agent.calls().count("follow-up") == 1
    assert pr.follow_up("--force").outcome.status == "delivered"


def test_without_the_store_replies_show_what_was_handled(project, github, pr):
    github.comment(pr.pull, "@devbot first")
    pr.follow_up()
    shutil.rmtree(project.home)
    github.comment(pr.pull, "@devbot second")

    assert project.devbot("follow-up", f"{pr.url}/files").code == 0

    prompt = project.agent.prompts("follow-up", f"pr-{pr.pull.number}")[0]
    assert ("second" in prompt, "@devbot first" in prompt) == (True, False)
    assert "TASK-1" in pr.pull.body.partition("**Ticket:**")[2]


def test_it_follows_up_only_its_own_pull_requests(project, github):
    github.push("theirs")
    theirs = github.add_pull("theirs")

    for url, cause in [
        (github.url_of(theirs).replace("/issues/", "/pull/"), "devbot did not open"),
        ("PROJ-1", "is not a pull request of"),
    ]:
        result = project.devbot("follow-up", url)
        assert (result.code, cause in result.stderr) == (2, True)


def test_a_round_runs_a_gate_whose_condition_is_on_a_step_that_it_lacks(project, github, open_pr):
    when = {"step": "implement", "result": "continue"}
    project.pipeline({"use": "check", "command": "true", "when": when})
    project.git("add", "--force", ".devbot/settings.json")
    project.commit({"pushed.txt": "x"})
    pr = open_pr()
    github.review(pr.pull, "Please tidy up.")

    assert "check:continue" in pr.follow_up().steps
