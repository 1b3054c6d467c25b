import pytest

from devbot.store import schema
from tests.dashboard.scene import dashboard


@pytest.fixture(scope="module")
def _served(tmp_path_factory):
    with dashboard({"HOME": str(tmp_path_factory.mktemp("user"))}) as page:
        yield page


@pytest.fixture
def page(_served):
    """A dashboard over an empty store."""

    def empty(connection):
        for table in reversed(schema.metadata.sorted_tables):
            connection.execute(table.delete())

    _served.store.database.write(empty)
    _served.cookies.clear()
    return _served
