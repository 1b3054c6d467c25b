"""Properties of what is read from agents' answers and from git's configuration."""

import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devbot.core.remote import Remote
from devbot.core.verdict import NoVerdictError, Verdict
from tests.strategies import mutated, repeatable

VERDICT = {
    "approved": False,
    "summary": "No.",
    "items": [{"priority": "high", "issue": "It breaks.", "file": "a.py", "line": 7}],
    "criteria": [{"criterion": "It works.", "met": False}],
}
PROSE = st.lists(st.sampled_from(["Well.", "\n", "```json", "{", "}", '"', '{"a": 1}', "["]))
NAMES = st.from_regex(r"[a-z][a-z0-9-]{0,8}", fullmatch=True)


@repeatable
@given(PROSE, PROSE, st.text())
def test_a_verdict_is_found_in_any_prose(before, after, summary):
    verdict = VERDICT | {"summary": summary + '{"approved": true}'}
    answer = "\n".join([" ".join(before), "So:", json.dumps(verdict, indent=1), " ".join(after)])

    assert Verdict.parse(answer) == Verdict.model_validate(verdict)


@repeatable
@given(mutated(VERDICT))
def test_no_damage_turns_a_refusal_into_an_approval(damaged):
    try:
        verdict = Verdict.parse(json.dumps(damaged))
    except NoVerdictError:
        return
    assert not verdict.approved
    assert verdict.items or verdict.unmet


def test_a_verdict_that_is_cut_off_anywhere_is_none():
    text = json.dumps(VERDICT)

    for end in range(len(text)):
        with pytest.raises(NoVerdictError):
            Verdict.parse(text[:end])


@repeatable
@given(NAMES, st.lists(NAMES, min_size=2, max_size=3), st.sampled_from(["", ".git", ".git/", "/"]))
def test_every_form_of_an_address_names_the_same_repository(host, names, suffix):
    path = "/".join(names)
    forms = ["https://{}/", "http://me@{}:8080/", "ssh://git@{}:22/", "git@{}:", "{}:", "git://{}/"]

    for form in forms:
        remote = Remote.parse(form.format(host.upper()) + path + suffix)
        assert (remote.host, remote.repository) == (host, path)
        assert Remote.parse(remote.url) == remote


@repeatable
@given(st.sampled_from(["https", "ssh"]), st.text("1a/?#@:%[", max_size=3), st.booleans())
def test_no_password_is_kept_or_shown_however_it_is_written(scheme, start, is_escaped):
    password = quote(start, safe="") if is_escaped else start
    try:
        shown = repr(Remote.parse(f"{scheme}://me:{password}hunter2@example.com/a/b.git"))
    except ValueError as error:
        assert not is_escaped
        shown = str(error)
    assert "hunter2" not in shown
