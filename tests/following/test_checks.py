from devbot.steps.follow_up import relevant_end


def test_a_check_that_fails_again_is_repaired_from_its_log(project, github, pr):
    head = pr.head
    github.set_check(head, "test", "failed", "first try")
    assert pr.follow_up().outcome.reason == "Running ci.yml / test again."
    assert (github.reruns, pr.said()) == ([(head, "test")], [])

    github.set_check(head, "test", "failed", "AssertionError: 3 != 4")
    assert pr.follow_up().outcome.status == "delivered"

    assert "AssertionError: 3 != 4" in project.agent.prompts("follow-up")[0]
    assert (len(github.reruns), pr.head in pr.said()[0]) == (1, True)


def test_ci_that_fails_only_sometimes_costs_no_round(project, github, pr):
    github.on_rerun = lambda commit, name: github.set_check(commit, name, "passed")
    github.set_check(pr.head, "test", "failed")

    pr.follow_up()

    assert (pr.follow_up().outcome.run_id, project.agent.calls()) == (None, ["implement"])


def test_ci_that_fails_on_the_base_too_is_reported_once_and_costs_no_round(project, github, pr):
    github.set_check(github.tip("main"), "test", "failed")
    for _ in range(2):
        github.set_check(github.push(pr.branch), "test", "failed")
        pr.follow_up()

    [report] = pr.said()
    assert "The base fails these too, so devbot leaves them:** ci.yml / test" in report
    assert (github.reruns, project.agent.calls()) == ([], ["implement"])


def test_a_failure_that_the_agent_leaves_is_not_put_to_it_twice(project, github, pr):
    github.add_status(pr.head, "outside", "failure")
    project.agent.on("follow-up", "The runner is out of disk.")

    assert pr.follow_up().outcome.status == "unchanged"

    assert "out of disk" in pr.said()[0]
    assert pr.follow_up().outcome.run_id is None


def test_the_end_of_a_log_stops_at_its_last_error():
    lines = ["noise"] * 9000 + ["\x1b[31mFAILED a\x1b[0m", "##[error]Exit 1", "Post job cleanup."]

    end = relevant_end("".join(f"2026-01-02T03:04:05.678Z {line}\r\n" for line in lines))

    assert end.endswith("noise\nFAILED a\n##[error]Exit 1")
    assert len(end) < 13_000
