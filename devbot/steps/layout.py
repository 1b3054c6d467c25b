"""Telling a change's tests from its source, by where the common languages keep them."""

TESTS = (
    *("test/", "tests/", "/testing/", "testdata/", "spec/"),
    *("__tests__/", "__snapshots__/", "__mocks__/", "__fixtures__/"),
    *("test_*.py", "*_test.py", "test.py", "tests.py", "conftest.py"),
    *("*.test.*", "*.spec.*", "test.js"),
    "*_test.go",
    "tests.rs",
    *("*Test.java", "*Tests.java", "*IT.java", "*Test.kt", "*Tests.cs"),
    *("*_spec.rb", "*_test.rb", "*Test.php"),
)
"""Tests, and the data and fixtures that go with them."""

NOT_SOURCE = (
    *("/doc/", "/docs/", "*.md", "*.rst", "*.adoc", "/changelog.d/", "/.changeset/"),
    *(
        name + suffix
        for name in ("README", "CHANGELOG", "CHANGES", "NEWS", "AUTHORS", "LICENSE", "NOTICE")
        for suffix in ("", ".txt")
    ),
    *("/.devbot/", "/.github/", "/.gitea/", "/.circleci/", "/.gitlab-ci.yml"),
    *(".gitignore", ".editorconfig", ".mailmap", ".pre-commit-config.yaml", "CODEOWNERS"),
)
"""Documents and the repository's housekeeping, for which nobody expects a test."""
