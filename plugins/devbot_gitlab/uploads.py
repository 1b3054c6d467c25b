"""Files that people upload into an issue's text, and artifacts that devbot uploads."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from devbot.api import AdapterContext, Artifact, Attachment, NotFoundError, limits
from devbot_gitlab.client import Client, read
from devbot_gitlab.project import Project
from devbot_gitlab.replies import Upload

_UPLOAD = r"/uploads/([0-9a-f]{32})/([\w%+~-]+(?:\.+[\w%+~-]+)*|\.[\w%+~-][\w%+~.-]*)"


class GitLabUploader:
    """Uploads to the remote's project, as dropping a file into a comment does."""

    def __init__(self, context: AdapterContext) -> None:
        client = Client(context)
        self._project = Project(client, client.site.required_project(context))

    def upload(self, artifact: Artifact, content: bytes) -> str:
        """Upload and return the URL. After a lost reply, a copy stays that nothing links to."""
        project, name = self._project, artifact.address.rpartition("/")[2]
        with project.client.trying(f"upload {artifact.file_name} to {project.name}"):
            path = read(Upload, project.api.upload(name, filedata=content)).url
        return f"{project.client.site.url}/-/project/{project.overview.id}{path}"


def find_uploads(project: Project, texts: Iterable[str]) -> tuple[Attachment, ...]:
    """List this project's uploads once each. Any other link stays a link."""
    site, overview = project.client.site, project.overview
    homes = (f"/-/project/{overview.id}", f"/{overview.path_with_namespace}")
    starts = "|".join(re.escape(root + home) for root in (site.url, site.path) for home in homes)
    pattern = re.compile(rf"(?<![^\s(<\"'])(?:{starts}|){_UPLOAD}")
    found = {secret: unquote(name) for text in texts for secret, name in pattern.findall(text)}
    return tuple(
        Attachment(
            id=secret,
            name=name,
            location=f"/projects/{overview.id}/uploads/{secret}/{quote(name, '')}",
        )
        for secret, name in found.items()
        if name.strip(".")
    )


def download(client: Client, attachment: Attachment) -> Iterator[bytes]:
    """Stream an upload, which GitLab may hand over to its object storage."""
    url = f"{client.site.url}/api/v4{attachment.location}"
    try:
        with (
            client.trying(f"download {attachment.name}"),
            client.gitlab.http_request("get", url, streamed=True) as reply,
        ):
            yield from reply.iter_content(64 * limits.KIB)
    except NotFoundError as error:
        fix = "It may be deleted. Downloading uploads needs GitLab 17.4 or newer."
        raise NotFoundError(error.cause, fix) from None
