import pytest

from devbot.api import OutageError
from devbot.services.retry import patiently
from devbot.testing.following import FollowingConformance
from tests.fakes.bare import Bare


class TestFollowingOnGitLab(FollowingConformance):
    @pytest.fixture
    def people(self, gitlab, tmp_path):
        gitlab.bare = Bare.create(tmp_path / "widgets.git")
        return gitlab


def states(forge, pull):
    return {check.name: check.state for check in forge.checks(pull.head)}


def test_a_hundred_merge_requests_cost_two_requests(gitlab, forge):
    numbers = [gitlab.add_pull("topic").number for _ in range(200)]
    forge.check()
    gitlab.exchanges.clear()

    assert sorted(pulse.number for pulse in forge.pulses(numbers)) == numbers
    assert len(gitlab.exchanges) == 4


@pytest.mark.parametrize(("status", "body"), [(403, None), (200, {"errors": [{"message": "No"}]})])
def test_without_graphql_the_pulse_does_not_claim_to_know_of_checks(
    gitlab, forge, pull, status, body
):
    gitlab.fail("POST", "*/graphql", status, body=body)

    assert [(pulse.state, pulse.checks) for pulse in forge.pulses([1])] == [("open", None)]


def test_the_end_of_a_second_pipeline_shows_in_the_pulse(gitlab, forge, pull):
    gitlab.set_check(pull.head, "test", "passed", ref="refs/merge-requests/1/head")
    gitlab.set_check(pull.head, "test", "pending")
    before = forge.pulses([1])

    gitlab.set_check(pull.head, "test", "failed")

    assert forge.pulses([1]) != before
    assert states(forge, pull) == {"test": "failed"}


def test_a_request_for_changes_with_no_summary_does_not_borrow_an_old_comment(gitlab, forge, pull):
    gitlab.comment(pull, "Looking.")
    gitlab.comment(pull, "requested changes", author="rita")
    before = forge.pulses([1])

    gitlab.review(pull)

    assert forge.pulses([1]) != before
    read = [(remark.kind, remark.body, remark.requests_changes) for remark in forge.remarks(pull)]
    assert read == [
        ("comment", "Looking.", False),
        ("comment", "requested changes", False),
        ("review", "", True),
    ]


def test_a_review_stays_the_same_remark_when_somebody_answers_it(gitlab, forge, pull):
    gitlab.review(pull, "Not yet.")
    [review] = forge.remarks(pull)

    gitlab.answer_in(pull, summary := gitlab.merge_requests[1].notes[0], "Agreed.", author="rita")
    again, answer = forge.remarks(pull)
    forge.reply(pull, answer, "Done.")

    assert (again.id, again.requests_changes) == (review.id, True)
    assert gitlab.said_in(pull, summary)[-1] == (gitlab.login, "Done.")


def test_internal_notes_are_not_read_and_bots_and_imports_are_known(gitlab, forge, pull):
    gitlab.comment(pull, "Between us.", internal=True)
    gitlab.comment(pull, "Beep.", author=gitlab.add_account("linter", bot=True))
    gitlab.comment(pull, "From elsewhere.", imported=True)

    read = [(r.body, r.is_bot, forge.can_write(r.author)) for r in forge.remarks(pull)]

    assert read == [("Beep.", True, True), ("From elsewhere.", False, False)]


def test_only_active_developers_can_write(gitlab, forge):
    gitlab.add_account("former", state="blocked")
    gitlab.add_account("outsider", None)
    logins = ["maya", "rita", "former", "outsider", "nobody"]
    assert [login for login in logins if forge.can_write(login)] == ["maya"]

    gitlab.fail("GET", "*/members/*", 403)
    assert not forge.can_write("maya")
    gitlab.fail("GET", "*/members/*", 503)
    with pytest.raises(OutageError):
        forge.can_write("maya")


def test_what_waits_for_a_person_or_may_fail_is_no_failure(gitlab, forge, pull):
    for name in ("manual", "created", "canceled", "skipped", "running"):
        gitlab.set_check(pull.head, name, name)
    gitlab.set_check(pull.head, "optional", "failed", allow_failure=True)
    gitlab.set_check(pull.head, "next", "created", ref="another")

    assert states(forge, pull) == {
        **dict.fromkeys(["manual", "created", "canceled"], "cancelled"),
        **dict.fromkeys(["skipped", "optional"], "passed"),
        **dict.fromkeys(["running", "next"], "pending"),
    }


def test_a_pipeline_on_merged_results_counts_for_the_head(gitlab, forge, pull):
    gitlab.merge_requests[1].merge_result = "f" * 40
    gitlab.set_check("f" * 40, "test", "failed", "1 failed")

    assert [forge.log(check) for check in forge.checks(pull.head)] == ["1 failed"]


def test_a_log_is_plain_text_and_its_storage_gets_no_token(gitlab, forge, pull):
    log = "2025-05-01T12:00:00.1Z 01O section_start:17:script\r\x1b[0K\x1b[31m1 failed\x1b[0m\n"
    gitlab.set_check(pull.head, "test", "failed", log)
    gitlab.set_check(pull.head, "jenkins", "failed", None, description="Broken")

    read = [(c.summary, c.can_rerun, forge.log(c)) for c in forge.checks(pull.head)]

    assert read == [("script failure", True, "1 failed\n"), ("Broken", False, "")]
    assert [each.headers["Authorization"] for each in gitlab.storage.requests()] == [None]


def test_a_job_is_retried_once_although_the_reply_is_lost(gitlab, forge, pull):
    gitlab.set_check(pull.head, "test", "failed")
    [check] = forge.checks(pull.head)
    gitlab.lose_reply("POST", "*/retry")

    patiently(lambda: forge.rerun(check))

    assert gitlab.reruns == [(pull.head, "test")]
    assert states(forge, pull) == {"test": "pending"}
