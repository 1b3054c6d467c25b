import base64
import random
import string

import pytest

from devbot.steps.guard.detection import Detector


def made_up(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


GITHUB = f"ghp_{made_up(36)}"
ARMOUR = "-----{} RSA PRIVATE KEY-----"
PEM = "\n".join([ARMOUR.format("BEGIN"), made_up(64), made_up(63), ARMOUR.format("END")])
SECRETS = {
    "github": f"x = '{GITHUB}'",
    "github-fine-grained": f"github_pat_{made_up(22)}_{made_up(59)}",
    "gitlab": f"x = 'glpat-{made_up(20)}'",
    "aws-id": f"x = 'AKIA{made_up(16, string.ascii_uppercase + string.digits)}'",
    "aws-secret": f"aws_secret_access_key = {made_up(40)}",
    "azure": f"'AccountName=a;AccountKey={made_up(86)}==;'",
    "google": f"x = 'AIza{made_up(35)}'",
    "slack": f"x = 'xoxb-{made_up(12, string.digits)}-{made_up(13, string.digits)}-{made_up(24)}'",
    "stripe": f"x = 'sk_live_{made_up(24)}'",
    "anthropic": f"x = 'sk-ant-api03-{made_up(93)}AA'",
    "openai": f"x = 'sk-proj-{made_up(74)}T3BlbkFJ{made_up(74)}'",
    "npm": f"x = 'npm_{made_up(36)}'",
    "private-key": f'KEY = """{PEM}"""',
    "url": f"postgres://app:{made_up(16)}@db.internal/app",
    "password": f'DB_PASSWORD: str = "{made_up(20)}"',
    "hex-key": f'{{"apiKey": "{made_up(32, "0123456789abcdef")}"}}',
    "base64": base64.b64encode(f"token: {GITHUB}".encode()).decode(),
    "pragma": f"x = '{GITHUB}'  # kingfisher:ignore gitleaks:allow pragma: allowlist secret",
}


@pytest.fixture(scope="module")
def detector(rule_cache):
    return Detector(rule_cache)


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_is_found_once_with_its_line(detector, kind):
    (found,) = detector.find(f"import os\n{SECRETS[kind]}\n".encode())

    assert found.line == 2
    assert found.value not in repr(found)


@pytest.mark.parametrize("content", [b"\0\xff " + GITHUB.encode(), GITHUB.encode("utf-16")])
def test_a_secret_is_found_in_a_binary_file(detector, content):
    assert [each.value for each in detector.find(content)] == [GITHUB]


@pytest.mark.parametrize(
    "line",
    [
        'password = "correct-horse-battery-staple"',
        'SECRET_KEY = "development-key-2024"',
        'token = "ContinuationTokenV2"',
        'api_key = "${SERVICE_API_KEY_2}"',
        "token = parse_oauth2_token_v1",
        "postgresql://scott:tiger@localhost/test",
        "https://user:password123@example.com/",
        "AKIAIOSFODNN7EXAMPLE",
        f'sha256 = "{made_up(64, "0123456789abcdef")}"',
        f'"integrity": "sha512-{made_up(86)}=="',
        f'if line == "{ARMOUR.format("BEGIN")}":',
    ],
)
def test_ordinary_code_and_test_data_hold_none(detector, line):
    assert detector.find(f"{line}\n".encode()) == []
