"""Where a user's credentials are kept, and the sockets that act in a user's name."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from devbot.core import limits
from devbot.process.sandbox.places import Places

_AT_HOME = (
    # Signing in and signing
    *(".ssh", ".gnupg", ".netrc", ".authinfo", ".pki", ".password-store", ".Xauthority"),
    *(".1password", ".config/op", ".config/sops", ".local/share/keyrings", ".local/share/kwalletd"),
    # git and forges
    *(".git-credentials", ".config/git/credentials", ".git-credential-cache", ".gcm"),
    *(".config/gh", ".config/hub", ".config/glab-cli", ".config/tea", ".config/github-copilot"),
    *(".config/.jira", ".jira.d", ".devbot"),
    # Clouds, clusters and databases
    *(".aws", ".azure", ".config/gcloud", ".boto", ".gsutil", ".s3cfg", ".oci", ".config/doctl"),
    *(".fly", ".config/.wrangler", ".config/netlify", ".config/rclone", ".databrickscfg"),
    *(".kube", ".minikube", ".config/helm", ".docker", ".config/containers/auth.json"),
    *(".terraform.d/credentials.tfrc.json", ".terraformrc", ".pulumi/credentials.json"),
    *(".vault-token", ".pgpass", ".pg_service.conf", ".postgresql", ".my.cnf", ".mylogin.cnf"),
    # Registries
    *(".pypirc", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials"),
    *(".local/share/gem/credentials", ".config/pypoetry/auth.toml", ".local/share/uv/credentials"),
    *(".local/share/python_keyring", ".composer/auth.json", ".config/composer/auth.json"),
    *(".m2/settings-security.xml", ".nuget/NuGet", ".ivy2/.credentials", ".sbt/.credentials"),
    *(".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".huggingface"),
    # Shells' files export tokens, and an agent's shell would read them back in.
    *(".env", ".envrc", ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_aliases"),
    *(".zshrc", ".zshenv", ".zprofile", ".config/fish", ".config/environment.d"),
    *(".bash_history", ".zsh_history", ".local/share/fish", ".local/share/atuin"),
    *(".python_history", ".psql_history", ".mysql_history", ".viminfo"),
    # Browsers and mail
    *(".mozilla", ".config/mozilla", ".thunderbird", ".config/google-chrome", ".config/chromium"),
    *(".config/BraveSoftware", ".config/microsoft-edge", ".config/Slack", ".config/Code"),
    *("snap/firefox", "snap/chromium", ".var/app"),
)
_NAMED_BY = (
    *("SSH_AUTH_SOCK", "GNUPGHOME", "NETRC", "XAUTHORITY", "PASSWORD_STORE_DIR", "KRB5CCNAME"),
    *("GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"),
    *("AZURE_CONFIG_DIR", "CLOUDSDK_CONFIG", "KUBECONFIG", "DOCKER_CONFIG", "DOCKER_CERT_PATH"),
    *("REGISTRY_AUTH_FILE", "TF_CLI_CONFIG_FILE", "PGPASSFILE", "PGSERVICEFILE", "PGSSLKEY"),
    "HISTFILE",
)
_ON_THE_HOST = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/ssl/private", "/etc/krb5.keytab"),
    *("/etc/kubernetes", "/etc/rancher", "/var/lib/docker", "/var/lib/kubelet"),
    *(f"/etc/ssh/ssh_host_{kind}_key" for kind in ("rsa", "ecdsa", "ed25519")),
)

# The last only tells users' names. The sandbox has a /dev and a /proc of its own.
_HARMLESS_SOCKETS = ("/dev/", "/proc/", "/var/lib/sss/pipes/nss")

# These name a registry too. Without them, private packages would be sought in the public one.
_MIXED = (
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc", ".condarc"),
    *(".pip/pip.conf", ".config/pip/pip.conf", ".config/uv/uv.toml", ".cargo/config.toml"),
    *(".m2/settings.xml", ".gradle/gradle.properties", ".gemrc", ".config/go/env"),
    ".bundle/config",
)
_MIXED_NAMED_BY = (
    *("NPM_CONFIG_USERCONFIG", "npm_config_userconfig", "PIP_CONFIG_FILE", "UV_CONFIG_FILE"),
    "CONDARC",
)
_SECRET = rb"(?:token|password|passphrase|secret|_auth|authident|api[_.-]?key|signing\.?key)"
# A value such as ${NPM_TOKEN} holds nothing, and works with DEVBOT_PASS_ENV.
_LITERALS = (
    (rb"(://)(?![^/\s@]*\$\{)[^/\s@]+@", rb"\1"),
    (rb"(<\w*" + _SECRET + rb">)(?!\s*\$\{)[^<]*", rb"\1"),
    (rb"^[^<\n]*" + _SECRET + rb"""["']?[ \t]*[=: ](?![ \t=:"']*\$\{).*\n?""", b""),
    (rb"^BUNDLE_\w+__(?:COM|ORG|NET|IO|DEV)\b.*\n?", b""),
)


def credential_files(places: Places) -> list[Path]:
    """List the well-known files and folders of credentials, whether or not they exist."""
    named = [path for variable in _NAMED_BY for path in places.named(variable)]
    found = [*places.at_home(*_AT_HOME), *named, *map(Path, _ON_THE_HOST)]
    config = _content(places.home / ".ssh/config").decode(errors="replace")
    keys = re.findall(r'(?im)^\s*Identity(?:File|Agent)[\s=]+"?([~/][^"\n]*?)"?\s*$', config)
    return [*found, *map(places.path, keys)]


def with_linked(paths: Iterable[Path]) -> Iterator[Path]:
    """Add what the links in each folder lead to, as a dotfile manager leaves them."""
    for path in paths:
        yield path
        with suppress(OSError), os.scandir(path) as entries:
            linked = [Path(entry) for entry in entries if entry.is_symlink()]
            # A link to /dev/null or to a program is no credential, and others need what it names.
            yield from (each for each in linked if not _is_shared(each.resolve()))


def cleaned_settings(places: Places) -> dict[Path, bytes]:
    """Return the package managers' settings that hold a credential, each without it."""
    named = [path for variable in _MIXED_NAMED_BY for path in places.named(variable)]
    cleaned = {}
    for file in [*places.at_home(*_MIXED), *named, Path("/etc/pip.conf")]:
        content = original = _content(file)
        for literal, rest in _LITERALS if content else ():
            content = re.sub(literal, rest, content, flags=re.IGNORECASE | re.MULTILINE)
        if content != original:
            cleaned[file] = content
    return cleaned


def sockets() -> set[str]:
    """List the host's named sockets. A read-only mount does not stop a connection to one."""
    with suppress(OSError):
        lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).split("\n")
        names = {line.split(maxsplit=7)[-1] for line in lines if " /" in line}
        return {name for name in names if name.startswith("/") and _is_socket(name)}
    return set()


def _is_socket(name: str) -> bool:
    with suppress(OSError):
        return not name.startswith(_HARMLESS_SOCKETS) and Path(name).is_socket()
    return False


def _is_shared(path: Path) -> bool:
    return path.parts[1:2] in (("dev",), ("proc",), ("usr",), ("nix",))


def _content(file: Path) -> bytes:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as content:
                return content.read(limits.MIB)
    return b""
