"""What the property tests of parsers share."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

repeatable = settings(
    max_examples=120,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)

_AWKWARD = [None, True, -1, 10**400, 1e308, float("nan"), float("inf"), "", "\0", "\ud800", "{"]
JSON = st.recursive(
    st.sampled_from(_AWKWARD) | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


@st.composite
def mutated(draw, document):
    """A good document with one part replaced or left out, so that it gets past the first check."""
    return _with(document, draw(st.sampled_from([*_paths(document)])), draw(JSON | st.just(...)))


def _children(value):
    return (
        value if isinstance(value, dict) else dict(enumerate(value)) if type(value) is list else {}
    )


def _paths(value):
    for key, child in _children(value).items():
        yield (key,)
        yield from ((key, *rest) for rest in _paths(child))


def _with(value, path, new):
    if not path:
        return new
    children = _children(value) | {path[0]: _with(value[path[0]], path[1:], new)}
    kept = {key: child for key, child in children.items() if child is not ...}
    return kept if isinstance(value, dict) else [*kept.values()]
