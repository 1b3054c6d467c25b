"""Checks requests to the fake GitLab against what python-gitlab's source says of the API."""

import re
from functools import cache

from gitlab import mixins
from gitlab.base import RESTManager
from gitlab.v4 import objects

_PAGING = {"page", "per_page"}

# What python-gitlab passes on without listing it. Each is in that page of GitLab's `doc/api`.
_DOCUMENTED = {
    "GET /projects/*/issues": {"author_username", "assignee_username"},
    "PUT /projects/*/issues/*": {"add_labels", "remove_labels"},
    "GET /projects/*/issues/*/notes": {"order_by", "sort"},
    "GET /projects/*/merge_requests": {"with_merge_status_recheck"},
    "PUT /projects/*/merge_requests/*": {"add_labels"},
    "GET /projects/*/merge_requests/*/notes": {"order_by", "sort"},
    "GET /projects/*/uploads/*/*": set(),
}

# What it does in methods of their own.
_ACTIONS = {
    "GET /user": set(),
    "GET /projects/*/repository/commits/*/merge_requests": _PAGING,
    "GET /projects/*/jobs/*/trace": set(),
    "POST /projects/*/jobs/*/retry": set(),
    "POST /projects/*/uploads": set(),
}


def violations(gitlab):
    """List the REST calls that do not exist, or that have a parameter that does not."""
    found = []
    for request in gitlab.requests("*", "*/api/v4/*"):
        call = f"{request.method} {request.path.partition('/api/v4')[2]}"
        is_json = request.body.startswith(b"{")
        given = {name.removesuffix("[]") for name in request.query}
        given |= set(request.json if is_json else ())
        known = [names for pattern, names in _operations() if pattern.fullmatch(call)]
        if not known:
            found.append(f"{call}: no such operation")
        elif unknown := given.difference(*known):
            found.append(f"{call}: unknown {sorted(unknown)}")
    return found


@cache
def _operations():
    calls = [*_DOCUMENTED.items(), *_ACTIONS.items()]
    for manager in vars(objects).values():
        if not (isinstance(manager, type) and issubclass(manager, RESTManager)):
            continue
        path = re.sub(r"\{\w+\}", "*", getattr(manager, "_path", ""))
        # It lists statuses at one path and creates them at another.
        new = "/projects/*/statuses/*" if manager is objects.ProjectCommitStatusManager else path
        if issubclass(manager, mixins.ListMixin):
            calls.append((f"GET {path}", {*manager._list_filters, *_PAGING}))
        if issubclass(manager, mixins.GetMixin):
            calls.append((f"GET {path}/*", set()))
        if issubclass(manager, mixins.CreateMixin):
            calls.append((f"POST {new}", _fields(manager._create_attrs)))
        if issubclass(manager, mixins.UpdateMixin):
            calls.append((f"PUT {path}/*", _fields(manager._update_attrs)))
    return [(re.compile(re.escape(call).replace(r"\*", "[^/]+")), names) for call, names in calls]


def _fields(attributes):
    return {*attributes.required, *attributes.optional, *attributes.exclusive}
