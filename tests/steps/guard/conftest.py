import pytest


@pytest.fixture(scope="session")
def rule_cache(tmp_path_factory):
    """One for all workers, since compiling the rules takes seconds."""
    base = tmp_path_factory.getbasetemp()
    return (base.parent if base.name.startswith("popen-") else base) / "secret-rules"
