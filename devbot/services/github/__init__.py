"""What the GitHub forge and the GitHub tracker share."""

from devbot.core.adapters import Needs

CREDENTIALS = (
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GH_ENTERPRISE_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_APP_ID",
    "GITHUB_APP_PRIVATE_KEY_PATH",
)
"""The variables that agent-written code must never see."""

NEEDS = Needs("Without a token, `gh auth token` is asked.", optional={"GITHUB_TOKEN": ""})
