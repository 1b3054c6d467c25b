def test_it_names_the_pipelines_file_and_shows_a_diff_without_its_fence(project):
    project.pipeline({"use": "approve"})
    waiting = project.deliver().outcome

    text = project.devbot("runs", "show", waiting.run_id).stdout

    assert "```diff" in waiting.reason
    assert "from .devbot/settings.json" in text
    assert "+++ " in text
    assert "```" not in text
