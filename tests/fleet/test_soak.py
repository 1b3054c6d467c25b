import pytest

from benchmarks.havoc import KINDS
from benchmarks.soak import Soak


@pytest.mark.slow
def test_a_short_soak_loses_duplicates_and_leaks_nothing(tmp_path):
    # This seed's decks have every kind of fault near the top.
    found = Soak(tmp_path, seed=3).run(tickets=12)

    assert (found.lost, found.duplicated, found.leaked) == ([], [], [])
    assert all(found.injected[kind] for kind in KINDS), found.injected
