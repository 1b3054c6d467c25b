import json

import pytest

from devbot.core.errors import ConfigError
from devbot.git.repository import Repository
from devbot.onboarding.toolchains import Commands, detect
from devbot.onboarding.toolchains.toolchain import Tree

PYTEST = {"tests/test_tea.py": "def test_tea(): ...\n"}
UNITTEST = "import unittest\nclass Tea(unittest.TestCase):\n    def test_tea(self): ...\n"
PROJECT = '[project]\nname = "tea"\n'
IGNORED = {".gitignore": ".venv/\n"}
PIP = "python3 -m venv .venv && .venv/bin/pip install"
POETRY = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
DISCOVER = "python3 -m unittest discover"


def package(test="node --test", **more):
    return {"package.json": json.dumps({"scripts": {"test": test}, **more})}


@pytest.fixture
def commands_for(devbot_project):
    def find(files, untracked=()):
        devbot_project.write(files)
        devbot_project.git("add", "--", *(name for name in files if name not in untracked))
        repository = Repository.find(devbot_project.checkout, devbot_project.env)
        return Commands.of(detect(Tree.of(repository)))

    return find


CASES = {
    "uv, with pytest in an extra": (
        {
            "pyproject.toml": PROJECT + 'optional-dependencies = {test = ["pytest"], gpu = []}',
            "uv.lock": 'name = "pytest"',
            **PYTEST,
        },
        "uv sync --extra test",
        "uv run python -m pytest",
    ),
    "uv, with pytest not declared": (
        {"pyproject.toml": PROJECT, "uv.lock": "", **PYTEST},
        "uv sync",
        "uv run --with pytest python -m pytest",
    ),
    "Poetry, with an optional group": (
        {
            "pyproject.toml": '[tool.poetry]\nname = "green-tea"\n'
            'group.test = {optional = true, dependencies = {pytest = "*"}}',
            "green_tea/__init__.py": "",
            **PYTEST,
        },
        f"{POETRY} --with test",
        "poetry run python -m pytest",
    ),
    "Poetry, with no package of its own": (
        {"pyproject.toml": PROJECT, "poetry.lock": "", "test_tea.py": UNITTEST},
        f"{POETRY} --no-root",
        "poetry run python -m unittest discover",
    ),
    "requirements": (
        {"requirements.txt": "", "requirements-dev.txt": "", "requirements-docs.txt": ""}
        | IGNORED
        | PYTEST,
        f"{PIP} -r requirements-dev.txt -r requirements.txt pytest",
        ".venv/bin/python -m pytest",
    ),
    "a package, where git would see the environment": (
        {"setup.py": 'setup(extras_require={"dev": []})', "test_tea.py": UNITTEST},
        "python3 -m venv .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install -e '.[dev]'",
        ".venv/bin/python -m unittest discover",
    ),
    "tox": (
        {"tox.ini": "[testenv]\ncommands = pytest\n", **IGNORED},
        f"{PIP} tox",
        ".venv/bin/tox -e py",
    ),
    "a tox.ini that only configures a linter": (
        {"tox.ini": "[flake8]\n", "test_tea.py": UNITTEST},
        None,
        DISCOVER,
    ),
    "Django": (
        {"manage.py": "", "requirements.txt": "django", "shop/tests.py": UNITTEST, **IGNORED},
        f"{PIP} -r requirements.txt",
        ".venv/bin/python manage.py test",
    ),
    "unittest, in folders that are not packages": (
        {"tests/unit/test_a.py": UNITTEST, "tests/slow/b_test.py": UNITTEST},
        None,
        f"{DISCOVER} -s tests/slow -p '*_test.py' && {DISCOVER} -s tests/unit",
    ),
    "unittest, in a package beside src": (
        {"tests/__init__.py": "", "tests/test_a.py": UNITTEST, "src/tea.py": ""},
        None,
        f"PYTHONPATH=src {DISCOVER}",
    ),
    "npm": (package() | {"package-lock.json": "{}"}, "npm ci", "CI=true npm run test"),
    "npm's placeholder": (
        package('echo "Error: no test specified" && exit 1'),
        "npm install --no-package-lock",
        None,
    ),
    "pnpm": (
        package() | {"pnpm-lock.yaml": ""},
        "pnpm install --frozen-lockfile",
        "CI=true pnpm run test",
    ),
    "Yarn 1": (
        package() | {"yarn.lock": "# yarn lockfile v1"},
        "yarn install --frozen-lockfile",
        "CI=true yarn run test",
    ),
    "packageManager, over a stray lock file": (
        package(packageManager="yarn@4.1.0") | {"yarn.lock": "", "pnpm-lock.yaml": ""},
        "yarn install --immutable",
        "CI=true yarn run test",
    ),
    "Bun, with no script": (
        {"package.json": "\ufeff{}\r\n", "bun.lock": "", "tea.test.ts": ""},
        "bun install --frozen-lockfile",
        "bun test",
    ),
    "Go": ({"go.mod": ""}, "go mod download", "go test ./..."),
    "a Rust workspace": (
        {"Cargo.toml": "", "crates/tea/Cargo.toml": ""},
        "cargo fetch",
        "cargo test --workspace",
    ),
    "Make, whose install is no set-up": (
        {"Makefile": "test := no\n.PHONY: test\ninstall:\n\tcp a /usr\nlint check: a\n\ttrue\n"},
        None,
        "make check",
    ),
    "Make, in front of pytest": (
        {"Makefile": "test: unit\n\nunit:\n\tpytest -q\n", **IGNORED, **PYTEST},
        f"{PIP} pytest",
        ". .venv/bin/activate && make test",
    ),
    "only examples": ({"examples/a/go.mod": "", "docs/requirements.txt": ""}, None, None),
}


@pytest.mark.parametrize(("files", "setup", "test"), CASES.values(), ids=CASES)
def test_the_commands_fit_the_project(commands_for, files, setup, test):
    assert commands_for(files) == Commands(setup, {"tests": test} if test else {})


def test_each_of_several_toolchains_gets_a_check_in_its_own_folder(commands_for):
    files = {"go.mod": "", "web app/package.json": package()["package.json"]}

    assert commands_for(files | {"Makefile": "test:\n\t./smoke.sh\n"}) == Commands(
        "(cd 'web app' && npm install --no-package-lock) && go mod download",
        {
            "web-app-node-tests": "(cd 'web app' && CI=true npm run test)",
            "go-tests": "go test ./...",
            "make-tests": "make test",
        },
    )


def test_a_lock_file_that_a_worktree_would_lack_is_not_relied_on(commands_for):
    found = commands_for(package() | {"package-lock.json": "{}"}, untracked=["package-lock.json"])

    assert found.setup == "npm install --no-package-lock"


@pytest.mark.parametrize(
    ("name", "text"), [("package.json", "{,}"), ("package.json", "[]"), ("pyproject.toml", "[a")]
)
def test_a_broken_manifest_is_named(commands_for, name, text):
    with pytest.raises(ConfigError, match=name):
        commands_for({name: text})


@pytest.mark.parametrize(
    ("checks", "proof"),
    [
        (["uv run python -m pytest"], "uv run python -m pytest {tests}"),
        (["go test -race ./..."], "go test -race {tests}"),
        (["(cd api && python -m pytest)"], "(cd api && python -m pytest)"),
        (["cargo test", "cd web; npm test"], "( cargo test ) && ( cd web; npm test )"),
        ([], None),
    ],
)
def test_prove_names_the_changed_tests_only_to_runners_that_take_them(checks, proof):
    assert Commands(None, {str(n): each for n, each in enumerate(checks)}).proof == proof
