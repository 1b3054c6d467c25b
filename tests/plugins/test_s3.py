"""The `s3` uploader's settings and faults. tests/real runs it against a real store."""

import sys
from urllib.parse import parse_qs, urlsplit

import pytest
from devbot_s3 import devbot_uploaders

from devbot.api import (
    AdapterContext,
    Artifact,
    ConfigError,
    CredentialError,
    NotFoundError,
    OutageError,
    ServiceError,
)
from tests.fakes.server import FakeServer, Reply, route

(S3,) = devbot_uploaders()
ACCESS_ID, SECRET_KEY = "DUMMYACCESSID0123456", "dummy-secret-key-0123456789"
ARTIFACT = Artifact(
    id="run/1",
    key="log",
    title="Log",
    kind="report",
    media_type="text/plain",
    file_name="a log.txt",
    size=2,
    sha256="f" * 64,
    run_id="run",
    step="check",
    execution=1,
    commit=None,
)


class FakeStore(FakeServer):
    @route("PUT", "/{bucket}/{key*}")
    def put(self, request, bucket, key):
        return Reply(200)


@pytest.fixture
def store():
    with FakeStore() as store:
        yield store


@pytest.fixture
def context(store, tmp_path):
    def build(**settings):
        usual = {"ENDPOINT": store.url, "BUCKET": "evidence"}
        keys = {"ACCESS_ID": ACCESS_ID, "SECRET_KEY": SECRET_KEY}
        env = {f"DEVBOT_S3_{name}": value for name, value in (usual | keys | settings).items()}
        return AdapterContext(env, tmp_path, tmp_path)

    return build


def test_a_public_url_is_the_base_and_the_key(store, context):
    public = context(PUBLIC_URL="https://cdn.example.com/", PREFIX="/a b/", SESSION_TOKEN="t" * 9)

    url = S3.create(public).upload(ARTIFACT, b"ok")

    (request,) = store.requests()
    assert url == f"https://cdn.example.com/a%20b/{ARTIFACT.address}"
    assert (request.path, request.body) == (f"/evidence/a%20b/{ARTIFACT.address}", b"ok")
    assert request.headers["Content-Type"] == "text/plain; charset=utf-8"
    assert request.headers["X-Amz-Security-Token"] == "t" * 9


@pytest.mark.parametrize(("given", "seconds"), [("", "604800"), ("60", "60")])
def test_a_presigned_link_expires_and_holds_no_declared_credential(context, given, seconds):
    presigning = context(LINK_SECONDS=given, REGION="eu-west-1")

    url = S3.create(presigning).upload(ARTIFACT, b"ok")

    query = parse_qs(urlsplit(url).query)
    assert query["X-Amz-Expires"] == [seconds]
    assert query["X-Amz-Credential"][0].split("/")[:3:2] == [ACCESS_ID, "eu-west-1"]
    declared = [presigning.env[name] for name in S3.credentials if name in presigning.env]
    assert declared == [SECRET_KEY]
    assert SECRET_KEY not in url


def test_the_processs_own_aws_settings_play_no_part(store, context, tmp_path, monkeypatch):
    (tmp_path / "config").write_text("not [a config file")
    for name, value in {
        "AWS_PROFILE": "missing",
        "AWS_CONFIG_FILE": str(tmp_path / "config"),
        "AWS_ACCESS_KEY_ID": "OTHER",
        "AWS_SECRET_ACCESS_KEY": "other",
        "AWS_SESSION_TOKEN": "other",
        "AWS_ENDPOINT_URL": f"{store.url}/other",
        "AWS_USE_FIPS_ENDPOINT": "true",
    }.items():
        monkeypatch.setenv(name, value)

    S3.create(context()).upload(ARTIFACT, b"ok")

    (request,) = store.requests("PUT", "/evidence/*")
    assert f"Credential={ACCESS_ID}/" in request.headers["Authorization"]
    assert "X-Amz-Security-Token" not in request.headers


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"BUCKET": ""}, "DEVBOT_S3_BUCKET is not set"),
        ({"SECRET_KEY": ""}, "DEVBOT_S3_SECRET_KEY is not set"),
        ({"ENDPOINT": "127.0.0.1:9000"}, "DEVBOT_S3_ENDPOINT is not a URL"),
        ({"PUBLIC_URL": "https://[broken"}, "DEVBOT_S3_PUBLIC_URL is not a URL"),
        ({"REGION": "not a region"}, "DEVBOT_S3_REGION"),
        ({"LINK_SECONDS": "604801"}, "7 days at most"),
        ({"LINK_SECONDS": "1h"}, "DEVBOT_S3_LINK_SECONDS is '1h'"),
        ({"SESSION_TOKEN": "temporary"}, "would publish DEVBOT_S3_SESSION_TOKEN"),
    ],
)
def test_bad_settings_are_refused_before_the_run(context, settings, said):
    with pytest.raises(ConfigError, match=said):
        S3.create(context(**settings))


def test_an_id_that_would_be_redacted_from_its_links_is_refused(context):
    presigning = context()
    presigning.secrets.add(ACCESS_ID)

    with pytest.raises(ConfigError, match="devbot would redact it"):
        S3.create(presigning)


def test_the_missing_extra_is_named(context, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)

    with pytest.raises(ConfigError, match="pip install 'boto3"):
        S3.create(context())


@pytest.mark.parametrize(
    ("status", "code", "error"),
    [
        (400, "InvalidArgument", ServiceError),
        (400, "RequestTimeout", OutageError),
        (403, "AccessDenied", CredentialError),
        (404, "NoSuchBucket", NotFoundError),
        (503, "SlowDown", OutageError),
    ],
)
def test_a_refusal_is_named_and_not_tried_again(store, context, status, code, error):
    store.fail("PUT", "*", status, body=f"<Error><Code>{code}</Code></Error>".encode())

    with pytest.raises(error, match=code):
        S3.create(context()).upload(ARTIFACT, b"ok")
    assert len(store.requests()) == 1


def test_a_dropped_connection_is_an_outage(store, context):
    store.lose_reply("PUT", "*", drop=True)

    with pytest.raises(OutageError, match="no whole reply"):
        S3.create(context()).upload(ARTIFACT, b"ok")
    assert len(store.requests()) == 1
