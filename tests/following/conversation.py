"""A pull request's whole life beside a worker, in words that any forge's people have."""

import json
from types import SimpleNamespace

SETTINGS = {
    "statuses": {"done": "Done"},
    "pipeline": {
        "steps": [{"use": name} for name in ("implement", "commit", "guard", "finalize")],
    },
}


def hold_conversation(fleet, people, issue, number, labels):
    """Go from an issue to its merge. `number` is the one that its pull request will have."""
    agent, pull = fleet.agent, SimpleNamespace(number=number)
    people.push("main", {".devbot/settings.json": json.dumps(SETTINGS), "greet.txt": "one\n"})
    agent.on("implement", write={"greet.txt": "one\nhelo\n"})
    agent.on(
        "follow-up",
        "Spelling.\n\n### Reply 1\nIt is `hello` now.",
        write={"greet.txt": "one\nhello\n"},
    )
    agent.on("follow-up", "Added the missing licence.", write={"LICENCE": "MIT\n"})
    agent.on("conflict", "Kept both lines.", write={"greet.txt": "one\nhello\ntwo\n"})
    fleet.start()

    def said(text, thread=None):
        posts = lambda: [body for _, body in people.said_in(pull, thread) if text in body]  # noqa: E731
        return fleet.until(posts)[0]

    branch = fleet.until_state(issue, "delivered").branch
    thread = people.comment_on_line(pull, "greet.txt", 2, "This is misspelt.")
    reply = said("It is `hello` now.", thread)
    assert people.tip(branch) in reply
    assert "greet.txt, line 2" in agent.prompts("follow-up")[0]

    people.set_check(people.tip(branch), "licence", "failed", "No LICENCE file.")
    report = said("Added the missing licence.")
    assert people.tip(branch) in report
    assert "No LICENCE file." in agent.prompts("follow-up")[1]

    theirs = people.push(branch, {"by-hand.txt": "A person's\n"})
    base = people.push("main", {"greet.txt": "one\ntwo\n"})
    said("Kept both lines.")
    merge = people.tip(branch)
    assert merge[:10] in said("### Evidence for")
    assert "Done" not in labels()

    people.merge(pull)
    fleet.until(lambda: "Done" in labels())
    stored = fleet.until(lambda: [each for each in fleet.pulls() if not each.is_watched])[0]

    assert (stored.state, stored.rounds, stored.ended_at is not None) == ("merged", 3, True)
    assert agent.calls() == ["clarity", "implement", "follow-up", "follow-up", "conflict"]
    assert (len(people.said_in(pull, thread)), len(people.said_in(pull))) == (2, 3)
    assert list((fleet.home / "worktrees").glob("[!.]*")) == []
    return merge, theirs, base
