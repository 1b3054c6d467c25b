# Each target sets up what it needs, in .venv, .real and .bench.
PYTHON ?= python3
# Many tests wait on other processes, so this suits two cores.
JOBS ?= 4
BIN := .venv/bin
READY := .venv/ready
# Container images often set this, and each process would then compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow examples test-real soak bench bench-evidence lint format reference constraints

demo: $(READY)
	$(BIN)/devbot demo

test: $(READY)
	$(BIN)/pytest --quiet --numprocesses=$(JOBS) --dist=worksteal -m 'not slow'

test-slow: $(READY)
	$(BIN)/pytest --quiet --numprocesses=$(JOBS) --dist=worksteal -m slow

examples: $(READY)
	$(BIN)/pytest --numprocesses=auto examples

test-real: $(READY) .real/wheels/ready
	$(BIN)/pytest --quiet --numprocesses=auto tests/packaging/test_installs.py
	$(BIN)/python -m tests.real --quiet

bench: $(READY)
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.fleet
	$(BIN)/python -m benchmarks.following
	$(BIN)/python -m benchmarks.panel
	$(BIN)/python -m benchmarks.dashboard

soak: $(READY)
	$(BIN)/python -m benchmarks.soak

bench-evidence: $(READY)
	$(BIN)/python -m benchmarks.evidence

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format .

reference: $(READY)
	$(BIN)/python scripts/generate_reference.py

# Moves every pin to its newest release.
constraints:
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --editable '.[dev,acp,agent,gitlab,otel,s3]'
	$(BIN)/pip freeze --all --exclude setuptools --exclude-editable > constraints.txt

# The pip that comes with Python 3.11 takes twice as long as the pinned one. Most of what is
# installed is never imported, and compiling all of it takes a minute.
$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt pip
	$(BIN)/pip install --quiet --no-compile --disable-pip-version-check --constraint constraints.txt --editable '.[dev,acp,agent,gitlab,otel,s3]'
	touch $@

.real/wheels/ready: $(READY)
	$(BIN)/pip wheel --quiet --disable-pip-version-check --constraint constraints.txt --wheel-dir $(@D) hatchling .
	rm $(@D)/devbot-*.whl
	touch $@
