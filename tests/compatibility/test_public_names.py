import pytest

from devbot import api
from scripts.list_public_names import kept, names


def test_no_public_name_has_gone_away():
    assert sorted(kept() - names()) == []


@pytest.mark.slow
def test_a_name_that_goes_away_is_noticed(monkeypatch):
    monkeypatch.delattr(api.Context, "run_agent")

    assert "python devbot.api.Context.run_agent(read_only)" in kept() - names()
