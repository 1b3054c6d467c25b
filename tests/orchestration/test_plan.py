from devbot.testing import verdict

REST = ("implement", "commit", "finalize")
AGAINST = verdict(("high", "It forgets the cache."))


def test_a_plan_is_revised_until_approved_through_a_crash_and_goes_to_the_implementer(
    project, stall
):
    project.pipeline({"use": "plan", "reviewers": 1}, *REST)
    project.agent.on("plan", "First plan.")
    project.agent.on("plan", run=stall.code)
    project.agent.on("plan", "Second plan.")
    project.agent.on("review", AGAINST)
    project.agent.on("review", verdict())
    stall.strike()

    assert project.deliver().code == 0

    review = "review:reviewer-1"
    assert project.agent.calls()[1:] == ["plan", review, "plan", "plan", review, "implement"]
    assert all(it in project.agent.prompts("plan")[2] for it in ("First plan.", "the cache"))
    assert "Second plan." in project.agent.prompts("implement")[0]
    assert project.artifact("plan")[1] == b"Second plan.\n"


def test_a_plan_that_is_not_approved_stops_before_any_code(project):
    project.pipeline({"use": "plan", "reviewers": 2, "maxIterations": 1}, *REST)
    project.agent.on("review", AGAINST)

    result = project.deliver()

    assert (result.code, "not approved after 1 revision" in result.outcome.reason) == (3, True)
    assert (project.agent.calls().count("plan"), project.agent.prompts("implement")) == (2, [])


def test_plan_only_ends_there_and_the_next_run_carries_that_plan_out(project):
    planned = project.deliver("--plan-only")

    assert (planned.code, planned.outcome.status, project.pushed_branches) == (0, "planned", [])
    ticket = project.ticket()
    assert (ticket.status, "Add feature.txt." in ticket.comments[0].body) == ("To Do", True)
    assert project.deliver("--plan-only").outcome.status == "planned"

    delivered = project.deliver().outcome
    assert (delivered.status, delivered.run_id) == ("delivered", planned.outcome.run_id)
    assert project.agent.calls() == ["clarity", "plan", "implement"]
    assert "Add feature.txt." in project.agent.prompts("implement")[0]
