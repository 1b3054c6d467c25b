"""Telling a change's tests from its source, by where the common languages keep them."""

TESTS = (
    *("test/", "tests/", "testing/", "testdata/", "__tests__/", "__snapshots__/", "spec/"),
    *("test_*.py", "*_test.py", "tests.py", "conftest.py"),
    *("*.test.*", "*.spec.*"),
    "*_test.go",
    "tests.rs",
    *("*Test.java", "*Tests.java", "*IT.java", "*Test.kt", "*Tests.cs"),
    *("*_spec.rb", "*_test.rb", "*Test.php"),
)
"""Tests, and the data and fixtures that go with them."""
