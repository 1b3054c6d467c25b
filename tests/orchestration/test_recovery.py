from devbot.core import events
from devbot.testing import verdict


def test_an_idle_repair_is_not_judged_again_and_the_last_one_is_escalated(project, stall):
    project.pipeline({"use": "verify", "escalateTo": {"model": "strong"}})
    project.agent.on("verify", verdict(("high", "Wrong.")))
    project.agent.on("verify", verdict())
    project.agent.on("repair", "It is right.")
    project.agent.on("repair", "It is still right.")
    project.agent.on("repair", run=stall.code)
    project.agent.on("repair", write={"fixed.txt": "x"})
    stall.strike()

    assert project.deliver().code == 0

    assert project.agent.calls()[2:] == ["verify", *["repair"] * 4, "verify"]
    assert "The last repair changed nothing." in project.agent.prompts("repair")[1]
    repairs = [
        each for each in project.history().all(events.AgentCallStarted) if each.purpose == "repair"
    ]
    assert [each.model for each in repairs] == [None, None, "strong", "strong"]


def test_a_standing_verdict_cannot_be_outwaited(project):
    project.pipeline({"use": "verify", "maxIterations": 1})
    project.agent.on("verify", verdict(("high", "Wrong.")))
    project.agent.on("verify", verdict())
    project.agent.on("repair", "It is right.")

    result = project.deliver()

    assert (result.code, "Wrong." in result.outcome.reason) == (3, True)
