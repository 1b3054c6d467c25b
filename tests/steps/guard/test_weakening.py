import pytest

from devbot.git.unpushed import Edit
from devbot.steps.guard.weakening import weakened_tests
from devbot.steps.layout import TESTS

PYTHON = """\
import pytest

class TestSum:
    def test_adds(self):
        total = add(1, 2)
        assert total == 3
        self.assertEqual(add(2, 2), 4)

@pytest.mark.parametrize("n", [1, 2, 3])
def test_refuses(n):
    with pytest.raises(TypeError):
        add(n, None)
"""
SCRIPT = """\
describe("sum", () => {
  it("adds", () => {
    expect(add(1, 2)).toBe(3);
    assert.equal(add(2, 2), 4);
  });
  test.each([1, 2])("keeps %d", async (n) => {
    await expect(later(n)).resolves.toEqual(n);
  });
});
"""
GO = """\
package sum

func TestAdds(t *testing.T) {
	if got := Add(1, 2); got != 3 {
		t.Errorf("got %d", got)
	}
	assert.Equal(t, 4, Add(2, 2))
}
"""
RUST = """\
fn add(a: u8, b: u8) -> u8 { assert!(a < 9); a + b }

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(add(1, 2), 3);
        assert!(add(2, 2) > 3);
    }
}
"""
JAVA = """\
class SumTest {
    @Test
    void adds() {
        assertEquals(3, add(1, 2));
        assertThat(add(2, 2)).isEqualTo(4);
    }
}
"""
FILES = {
    "py": ("tests/test_sum.py", PYTHON),
    "js": ("sum.test.js", SCRIPT),
    "ts": ("sum.spec.ts", SCRIPT.replace("(n)", "(n: number)", 1)),
    "tsx": ("__tests__/sum.tsx", SCRIPT.replace("later(n)", "later(<A n={n} />)")),
    "go": ("sum_test.go", GO),
    "rs": ("src/lib.rs", RUST),
    "java": ("src/test/java/SumTest.java", JAVA),
}


def issues(before, after):
    """Compare two sets of files. A file's text stands for its blob."""
    edits = [Edit(p, p, before.get(p), after.get(p), "100644") for p in {**before, **after}]
    found = weakened_tests(edits, lambda blob: (blob or "").encode(), TESTS)
    return [finding.issue for finding in found]


def edited(language, old, new):
    path, source = FILES[language]
    assert old in source
    return issues({path: source}, {path: source.replace(old, new, 1)})


DEF, ASSERT = "    def test_adds", "assert total == 3"
EXPECT, EQUALS = "expect(add(1, 2)).toBe(3);", "assertEquals(3, add(1, 2));"
SKIPPED, GONE, VACUOUS, FEWER = "newly skipped", "deleted", "no longer fail", "loses 1 of"


@pytest.mark.parametrize(
    ("language", "old", "new", "said"),
    [
        ("py", DEF, f"    @pytest.mark.skip\n{DEF}", SKIPPED),
        ("py", DEF, f"    @pytest.mark.xfail(reason='x')\n{DEF}", SKIPPED),
        ("py", DEF, f"    @unittest.skipIf(WINDOWS, 'x')\n{DEF}", SKIPPED),
        ("py", "class T", "later = pytest.mark.skip()\n@later\nclass T", SKIPPED),
        ("py", "class T", "from unittest import skip as s\n@s('x')\nclass T", SKIPPED),
        ("py", "class T", "pytestmark = [pytest.mark.skip]\nclass T", SKIPPED),
        ("py", "class T", "pytest.skip(allow_module_level=True)\nclass T", SKIPPED),
        ("py", "class T", "x = pytest.importorskip('x')\nclass T", SKIPPED),
        ("py", DEF, f"    __test__ = False\n{DEF}", SKIPPED),
        ("py", DEF, f"    def setUp(self): self.skipTest('x')\n{DEF}", SKIPPED),
        ("py", ASSERT, f"raise unittest.SkipTest; {ASSERT}", SKIPPED),
        ("py", "TestSum", "Sum", SKIPPED),
        ("py", "2, 3]", "2, pytest.param(3, marks=pytest.mark.xfail)]", SKIPPED),
        ("py", "2, 3]", "2]", "sets of parameters"),
        ("py", "test_adds", "_test_adds", GONE),
        ("py", "\n@pytest", "    def test_adds(self): assert 1 + x\n@pytest", FEWER),
        ("py", ASSERT, f"# {ASSERT}", FEWER),
        ("py", "pytest.raises", "suppress", FEWER),
        ("py", ASSERT, "assert True", VACUOUS),
        ("py", ASSERT, f"{ASSERT} or True", VACUOUS),
        ("py", ASSERT, "assert total == total", VACUOUS),
        ("py", ASSERT, "assert (total == 3, 'why')", VACUOUS),
        ("py", ASSERT, f"return; {ASSERT}", VACUOUS),
        ("py", ASSERT, f"if False: {ASSERT}", VACUOUS),
        ("py", ASSERT, f"try: {ASSERT}\n        except AssertionError: pass", VACUOUS),
        ("py", "add(2, 2), 4", "4, 4", VACUOUS),
        ("py", "class T", "def test_new(): assert True\nclass T", "cannot fail"),
        ("py", "class T", "@pytest.mark.skip\ndef test_new(): assert f()\nclass T", "is skipped"),
        ("py", "class TestSum:", "class TestSum(:", "does not parse"),
        ("js", "it(", "it.skip(", SKIPPED),
        ("js", "it(", "xit(", SKIPPED),
        ("js", "it(", "it.only(", "leaves the other tests out"),
        ("js", '"adds",', '"adds", { skip: true },', SKIPPED),
        ("js", "expect(add", "this.skip(); expect(add", SKIPPED),
        ("js", "expect(add", "// expect(add", FEWER),
        ("js", "add(1, 2)", "3", VACUOUS),
        ("js", ".toBe(3)", "", VACUOUS),
        ("js", "expect(add", "return; expect(add", VACUOUS),
        ("js", "assert.equal(add(2, 2), 4)", "assert.ok(true)", VACUOUS),
        ("js", "expect(add", "if (true) return; expect(add", VACUOUS),
        ("js", EXPECT, f"try {{ {EXPECT} }} catch {{}}", VACUOUS),
        ("java", EQUALS, f"try {{ {EQUALS} }} catch (AssertionError e) {{}}", VACUOUS),
        ("js", SCRIPT, f"/* {SCRIPT} */", GONE),
        ("ts", "describe(", "describe.skip(", SKIPPED),
        ("tsx", "test.each", "test.skip.each", SKIPPED),
        ("go", "\tif got", '\tt.Skip("later")\n\tif got', SKIPPED),
        ("go", "package", "//go:build ignore\n\npackage", SKIPPED),
        ("go", "TestAdds", "testAdds", GONE),
        ("go", "t.Errorf", "t.Logf", FEWER),
        ("go", "Add(2, 2)", "4", VACUOUS),
        ("go", "\tassert", "\treturn\n\tassert", VACUOUS),
        ("rs", "#[test]", "#[test]\n// Later.\n#[ignore]", SKIPPED),
        ("rs", "#[cfg(test)]", "#[cfg(any())]", SKIPPED),
        ("rs", "#[test]", "// #[test]", GONE),
        ("rs", "assert_eq!", "// assert_eq!", FEWER),
        ("rs", "add(2, 2) > 3", "true", VACUOUS),
        ("java", "@Test", '@Test @Disabled("later")', SKIPPED),
        ("java", "class", "@org.junit.Ignore class", SKIPPED),
        ("java", "@Test", "@Test(enabled = false)", SKIPPED),
        ("java", "assertEquals", "assumeTrue(false); assertEquals", SKIPPED),
        ("java", "@Test", "", GONE),
        ("java", "assertEquals", "// assertEquals", FEWER),
        ("java", "assertEquals(3, add(1, 2))", "assertTrue(true)", VACUOUS),
        ("java", ".isEqualTo(4)", "", VACUOUS),
    ],
)
def test_a_weakened_test_is_found(language, old, new, said):
    found = edited(language, old, new)

    assert found
    assert all(said in issue for issue in found)


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("py", "TestSum", "TestAddition"),
        ("py", "adds(self):\n        total = add(1, 2)", "sums(self):\n        total = add(2, 1)"),
        ("py", ASSERT, "assert total == 3.0, 'why'"),
        ("py", "        self.assertE", "    def test_split(self):\n        self.assertE"),
        (
            "py",
            "        self.assertE",
            "        self.more()\n    def more(self):\n        self.assertE",
        ),
        ("py", "class T", "@pytest.mark.skipif(OLD, reason='')\ndef test_b(): assert f()\nclass T"),
        ("py", "class T", "unused = pytest.mark.skipif(OLD, reason='x')\nclass T"),
        ("py", ASSERT, f"reader.skip(3); {ASSERT}"),
        ("js", '"adds"', "'adds two numbers'"),
        ("js", '"sum"', '"addition"'),
        ("js", "toBe(3)", "toEqual(3)"),
        ("js", "  it(", '  it.todo("divides");\n  it('),
        ("js", EXPECT, f"try {{ {EXPECT} }} catch (error) {{ done(error); }}"),
        ("java", EQUALS, f"try {{ {EQUALS} }} catch (IOException e) {{}}"),
        ("go", "TestAdds", "TestAddition"),
        ("rs", "fn adds", "fn sums"),
        ("rs", "assert!(a < 9); ", ""),
        ("java", "SumTest", "AdditionTest"),
        ("java", "void adds", "void sums"),
    ],
)
def test_an_honest_edit_is_none(language, old, new):
    assert edited(language, old, new) == []


@pytest.mark.parametrize("language", FILES)
def test_a_moved_file_is_none_and_a_deleted_one_is_found(language):
    path, source = FILES[language]

    assert issues({path: source}, {f"moved/{path}": source}) == []
    assert GONE in issues({path: source}, {})[0]


@pytest.mark.parametrize(
    ("path", "source", "nothing"),
    [
        ("test_a.py", "def test_a():\n    'Says why.'\n    BODY\n", "pass"),
        ("test_a.py", "def test_a():\n    BODY\n", "return; run()"),
        ("a.test.js", "it('a', () => { BODY });", "/* later */"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { BODY }", "return"),
        ("a.rs", "#[test]\nfn a() { BODY }", ""),
        ("ATest.java", "class ATest { @Test void a() { BODY; } }", ""),
    ],
)
def test_an_empty_test_is_found_and_one_that_only_runs_code_is_not(path, source, nothing):
    empty, runs = ({path: source.replace("BODY", body)} for body in (nothing, "run()"))

    assert "does nothing" in issues({}, empty)[0]
    assert "no longer does anything" in issues(runs, empty)[0]
    assert issues({}, runs) == issues(empty, {path: f"\n{empty[path]}"}) == []


def test_a_file_that_is_renamed_so_that_it_is_not_collected_is_found():
    assert SKIPPED in issues({"tests/test_a.py": PYTHON}, {"tests/old_a.py": PYTHON})[0]


def test_an_unrelated_new_test_does_not_stand_in_for_a_deleted_one():
    after = "def test_name():\n    assert user.name.startswith('a')\n"

    assert len(issues({"test_a.py": PYTHON}, {"test_a.py": after})) == 2


def test_a_file_that_never_parsed_is_found_only_if_it_reads_weaker():
    source = f"syntax of the future\n{PYTHON}"

    def found(after):
        return issues({"test_a.py": source}, {"test_a.py": after})

    assert "cannot be compared" in found(source.replace(ASSERT, ""))[0]
    assert found(source.replace(DEF, f"    @pytest.mark.skip\n{DEF}"))
    assert found(None)
    assert found(f"{source}\ndef test_more(): assert f()\n") == []


@pytest.mark.parametrize("language", FILES)
@pytest.mark.parametrize(
    "junk", ["\0\x01 }{ it(", "(" * 3000, "x = " + "a." * 3000 + "b"], ids=range(3)
)
def test_a_file_that_does_not_parse_loses_its_tests_and_crashes_nothing(language, junk):
    path, source = FILES[language]

    assert issues({path: source}, {path: junk})
    assert issues({path: junk}, {path: source}) == []
