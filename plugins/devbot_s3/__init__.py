"""The `s3` uploader, for Amazon S3 and any store that speaks its protocol."""

from devbot.api import (
    AdapterContext,
    Uploader,
    UploaderSpec,
    hookimpl,
    lazy,
    require_extra,
)
from devbot_s3.bucket import SECRET_KEY, SESSION_TOKEN, Bucket


@hookimpl
def devbot_uploaders() -> list[UploaderSpec]:
    """Register the uploader."""
    return [UploaderSpec("s3", _create, credentials=(SECRET_KEY, SESSION_TOKEN))]


def _create(context: AdapterContext) -> Uploader:
    require_extra("s3", "boto3")
    uploader: Uploader = lazy("devbot_s3.uploader:S3Uploader")(Bucket.of(context))
    return uploader
