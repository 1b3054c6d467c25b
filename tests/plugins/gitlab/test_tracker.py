import pytest

from devbot.api import NotFoundError, OutageError, ServiceError, Vetting, limits
from devbot.testing.tracker_strain import ExtremesConformance, FaultConformance
from devbot.testing.trackers import SampleTicket, TrackerConformance
from tests.fakes.gitlab_state import now


class People:
    page_size = 100

    def __init__(self, gitlab):
        self._gitlab = gitlab

    def file(self, titles, description):
        for title in titles:
            self._gitlab.add_issue(title, description, labels=["filed"])
        return "label:filed"

    def comment(self, task, texts):
        for text in texts:
            self._gitlab.add_note(self._gitlab.issues[1], text)


class TestGitLabTracker(TrackerConformance, ExtremesConformance, FaultConformance):
    @pytest.fixture
    def people(self, gitlab):
        return People(gitlab)

    @pytest.fixture
    def ticket(self, gitlab):
        upload = gitlab.add_upload(bytes(range(256)), "my data.zip")
        gitlab.add_issue("Add a greeting", f"Say hello. [data]({upload})", labels=["to-do", "bug"])
        pages = f"{gitlab.home}/{gitlab.project}/-"
        return SampleTicket(
            reference="1",
            key="gl-1",
            title="Add a greeting",
            description="Say hello.",
            query='label:bug label:"To Do"',
            missing="9999",
            spellings=["#1", "GL-1", f"{pages}/issues/1#note_7", f"{pages}/work_items/1"],
            labels=["bug"],
            attachment=bytes(range(256)),
        )


def vet(tracker):
    return tracker.vet(tracker.fetch("1"))


def test_a_comment_runs_no_quick_action(gitlab, tracker):
    gitlab.add_issue()
    task = tracker.fetch("1")

    tracker.edit_comment(task, tracker.add_comment(task, "/close"), "Done.\n/assign me")

    assert gitlab.quick_actions == []


def test_a_search_meets_every_term_and_no_unknown_label_widens_it(gitlab, tracker):
    gitlab.add_issue("Mend the gearbox", labels=["Ready", "priority::high"], author="rita")
    gitlab.add_issue(labels=["ready"])
    gitlab.add_issue(labels=["ready", "None"]).state = "closed"

    def found(query):
        return [(listing.key, listing.priority) for listing in tracker.search(query)]

    assert found("label:ready") == [("gl-1", 2), ("gl-2", 3)]
    assert found("gearbox") == found("author:rita") == [("gl-1", 2)]
    assert found("is:closed") == found("is:all label:none") == [("gl-3", 3)]
    assert found("label:unheard-of") == []


def test_a_comment_is_a_new_version_and_a_project_that_is_gone_costs_no_other(gitlab, tracker):
    issue = gitlab.add_issue()
    references = [f"{gitlab.home}/acme/gone/-/issues/1", "1"]
    [before] = tracker.look_up(references)

    gitlab.add_note(issue, "More.")

    assert [each.version != before.version for each in tracker.look_up(references)] == [True]


def test_only_open_blockers_block(gitlab, tracker):
    gitlab.add_issue().links += [
        ("is_blocked_by", f"{gitlab.project}#2", "opened"),
        ("is_blocked_by", f"{gitlab.project}#3", "closed"),
        ("is_blocked_by", "acme/other#4", "opened"),
        ("blocks", f"{gitlab.project}#5", "opened"),
    ]

    assert tracker.blockers(next(tracker.search(""))) == ["gl-2", "acme/other#4"]


def test_a_move_is_one_write_that_keeps_other_labels_and_can_close(gitlab, tracker):
    issue = gitlab.add_issue(labels=["bug", "to-do"])
    gitlab.labels.append("in-review")
    task = tracker.fetch("1")

    for _ in range(2):
        tracker.move(task, "In Review")
    assert (issue.labels, len(gitlab.writes)) == (["bug", "in-review"], 1)

    tracker.move(task, "closed")
    assert (tracker.fetch("1").status, issue.labels) == ("Closed", ["bug"])


def test_only_the_author_and_developers_are_heard(gitlab, tracker):
    issue = gitlab.add_issue(author="alex")
    for login in ("alex", "maya", "rita", "ghost", gitlab.add_account("linter", bot=True)):
        gitlab.add_note(issue, f"![]({gitlab.add_upload(b'', login)})", author=login)
    for hidden in ("system", "internal", "imported"):
        gitlab.add_note(issue, "Listen.", **{hidden: True})

    task = tracker.fetch("1")

    assert [comment.author for comment in task.comments] == ["alex", "maya"]
    assert [attachment.name for attachment in task.attachments] == ["alex", "maya"]


def test_only_this_projects_uploads_are_fetched_and_their_storage_gets_no_token(gitlab, tracker):
    homes = ["", f"{gitlab.home}/-/project/77", f"/gitlab/{gitlab.project}"]
    homes += [f"{gitlab.home}/-/project/78", gitlab.storage.url]
    links = [f"[a]({home}{gitlab.add_upload(b'A', f'{n}.txt')})" for n, home in enumerate(homes)]
    gitlab.add_issue(body=" ".join([*links, f"/uploads/{'a' * 32}/%2e%2e"]))

    attachments = tracker.fetch("1").attachments

    read = [(each.name, b"".join(tracker.download(each))) for each in attachments]
    assert read == [("0.txt", b"A"), ("1.txt", b"A"), ("2.txt", b"A")]
    assert {each.headers["Authorization"] for each in gitlab.storage.requests()} == {None}

    gitlab.storage.files.clear()
    with pytest.raises(NotFoundError, match=r"17\.4"):
        list(tracker.download(attachments[0]))


@pytest.mark.parametrize(
    "recorded_as",
    [
        "changed the description",
        '<p>changed title from <code class="idiff">a</code> to <code class="idiff">b</code></p>',
        "marked the checklist item **a** as completed",
    ],
)
def test_a_developers_label_vouches_for_what_an_outsider_had_said(gitlab, tracker, recorded_as):
    issue = gitlab.add_issue(author="alex")
    seen, edited = (gitlab.add_note(issue, "Harmless.", author="alex") for _ in range(2))
    assert "alex, who cannot write" in vet(tracker).doubt

    gitlab.label(issue, "approved")
    gitlab.add_note(issue, "mentioned in issue #2", author="alex", system=True)
    assert vet(tracker) == Vetting(vouched_comments={str(seen.id), str(edited.id)})

    edited.body, edited.edited = f"See {gitlab.add_upload(b'', 'a.txt')}", now()
    assert vet(tracker).untrusted_comments == {str(edited.id)}
    assert len(vet(tracker).untrusted_attachments) == 1

    gitlab.edit(issue, "Other words.", by="alex", recorded_as=recorded_as)
    assert "alex" in vet(tracker).doubt


def test_bots_reporters_and_devbots_moves_vouch_for_nothing(gitlab, tracker):
    issue = gitlab.add_issue(author="alex")
    gitlab.label(issue, "one", by=gitlab.add_account("triage", bot=True))
    gitlab.label(issue, "two", by="rita")
    tracker.move(tracker.fetch("1"), "In Progress")

    assert "alex" in vet(tracker).doubt


def test_an_import_is_not_taken_for_the_importers_words(gitlab, tracker):
    gitlab.add_issue().imported = True

    assert "in another tracker" in vet(tracker).doubt


def test_a_label_does_not_vouch_for_words_that_were_taken_back_before_it(gitlab, tracker):
    issue = gitlab.add_issue(body="One thing.", author="alex")
    task = tracker.fetch("1")
    gitlab.edit(issue, "Another.", by="alex")
    gitlab.label(issue, "approved")

    assert tracker.vet(task).doubt


@pytest.mark.parametrize("path", ["*/resource_label_events", "*/members/*"])
def test_a_refusal_to_tell_who_wrote_is_a_doubt_and_an_outage_is_raised(gitlab, tracker, path):
    gitlab.add_issue()

    gitlab.fail("GET", path, 403)
    assert "not known" in vet(tracker).doubt

    gitlab.fail("GET", path, 503)
    with pytest.raises(OutageError):
        vet(tracker)


def test_a_list_past_the_limit_of_pages_is_given_up_on(gitlab, tracker, monkeypatch):
    monkeypatch.setattr(limits, "PAGES", 1)
    issue = gitlab.add_issue()
    for _ in range(101):
        gitlab.add_note(issue, "Again.")

    with pytest.raises(ServiceError, match="more than 1 pages"):
        tracker.fetch("1")
