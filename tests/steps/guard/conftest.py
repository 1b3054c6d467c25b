import pytest
from filelock import FileLock

from devbot.steps.guard.detection import Detector


@pytest.fixture(scope="session")
def rule_cache(tmp_path_factory):
    """Filled once for all workers, since compiling the rules takes seconds."""
    base = tmp_path_factory.getbasetemp()
    cache = (base.parent if base.name.startswith("popen-") else base) / "secret-rules"
    with FileLock(f"{cache}.lock"):
        if not cache.exists():
            Detector(cache).find(b"\0")
    return cache
