"""A bare git repository, and what people do to it."""

import os
import shutil
import subprocess
import uuid
from email.parser import BytesHeaderParser
from pathlib import Path
from urllib.parse import urlencode

from tests.fakes.server import Reply

# Found on import, since fixtures may clear the environment.
_GIT = shutil.which("git")


class Bare:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path):
        """Make one with a commit on `main`."""
        bare = cls(path)
        bare.git("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        bare.commit("main", {"README.md": "Widgets\n"})
        return bare

    def git(self, *arguments, stdin=b"", env=None, check=True):
        """Return what git printed, or None if it failed and `check` is off."""
        env = {
            "PATH": os.defpath,
            "HOME": str(self.path),
            "GIT_DIR": str(self.path),
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{role}_NAME": "Maya" for role in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{role}_EMAIL": "maya@example.com" for role in ("AUTHOR", "COMMITTER")},
            **(env or {}),
        }
        ended = subprocess.run(
            [_GIT, *arguments], input=stdin, env=env, capture_output=True, check=check
        )
        return None if ended.returncode else ended.stdout

    def tips(self):
        lines = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in lines.decode().split("\n")[:-1])

    def commit(self, branch, files=None):
        """Commit to a branch, which starts from `main` if it is new, and return the commit."""
        tips = self.tips()
        parent = tips.get(branch, tips.get("main"))
        script = f"commit refs/heads/{branch}\ncommitter Maya <maya@example.com> now\n"
        script += "data 8\nA change\n" + (f"from {parent}\n" if parent else "")
        for path, text in (files or {f"{uuid.uuid4()}.txt": "A change\n"}).items():
            if text is None:
                script += f"D {path}\n"
            else:
                script += f"M 644 inline {path}\ndata {len(text.encode())}\n{text}\n"
        self.git("fast-import", "--quiet", "--date-format=now", stdin=script.encode())
        return self.tips()[branch]

    def merges_cleanly(self, base, head):
        return self.git("merge-tree", "--write-tree", base, head, check=False) is not None

    def merge(self, branch, base, message="Merge"):
        base, head = f"refs/heads/{base}", f"refs/heads/{branch}"
        tree = self.git("merge-tree", "--write-tree", base, head).strip()
        commit = self.git("commit-tree", tree, "-p", base, "-p", head, "-m", message)
        self.git("update-ref", base, commit.strip())

    def serve(self, request, rest, login):
        """Answer a request of git's smart HTTP, for the path `rest` inside the repository."""
        gateway = {
            "GIT_PROJECT_ROOT": str(self.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": login,
            "REQUEST_METHOD": request.method,
            "PATH_INFO": f"/{rest}",
            "QUERY_STRING": urlencode(request.query, doseq=True),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        }
        output = self.git("http-backend", stdin=request.body, env=gateway)
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(BytesHeaderParser().parsebytes(head))
        return Reply(int(headers.pop("Status", "200").split()[0]), body, headers)
