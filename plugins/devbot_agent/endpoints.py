"""From what `--model` says to the models that will be asked, each with its address and key."""

from collections.abc import Iterator, Mapping, Sequence

from devbot.api import AdapterContext, ConfigError, CredentialError, nearest
from devbot_agent import CONFIG_FILE, KEYS
from devbot_agent.config import Config, Profile

_NEED_NO_KEY = ("ollama", "openai-compatible")
_URL_VARIABLES = {
    "anthropic": "ANTHROPIC_BASE_URL",
    "openai": "OPENAI_BASE_URL",
    "gemini": "GOOGLE_GEMINI_BASE_URL",
    "mistral": "MISTRAL_BASE_URL",
    "cohere": "CO_BASE_URL",
    "ollama": "OLLAMA_BASE_URL",
    "openai-compatible": "OPENAI_BASE_URL",
}
_LOCAL_OLLAMA = "http://localhost:11434/v1"
_WHERE = "in the environment or in .devbot/.env"


def choose(asked: str | None, config: Config, context: AdapterContext) -> list[Profile]:
    """Return a model and then its fallbacks, with their addresses and keys' variables found."""
    # DEVBOT_MODEL may be meant for another agent, with this one as the fallback.
    usual = context.env.get("DEVBOT_MODEL", "").strip()
    is_ours = ":" in usual or usual in config.models
    if not (name := asked or (usual if is_ours else config.model or usual)):
        raise ConfigError(
            "The built-in agent has no model.",
            f"Pass --model PROVIDER:NAME, set DEVBOT_MODEL, or set model in "
            f"{context.home / CONFIG_FILE}. The providers are: {', '.join(KEYS)}.",
        )
    return [_completed(each, context) for each in _chain(name, config, seen=set())]


def keys_of(profiles: Sequence[Profile], env: Mapping[str, str]) -> dict[str, str]:
    """Return the keys that these models need, and no others, by variable."""
    return {
        each.key_variable: env[each.key_variable].strip() for each in profiles if each.key_variable
    }


def _chain(name: str, config: Config, seen: set[str]) -> Iterator[Profile]:
    if name in seen:
        return
    seen.add(name)
    profile = config.models.get(name) or Profile(model=name)
    provider, _, model = profile.model.partition(":")
    if not model.strip():
        profiles = f" Or name a profile. {nearest(name, config.models)}" if config.models else ""
        raise ConfigError(
            f"The model '{profile.model}' is not written as PROVIDER:NAME.",
            f"The providers are: {', '.join(KEYS)}.{profiles}",
        )
    if provider not in KEYS:
        raise ConfigError(f"There is no provider called '{provider}'.", nearest(provider, KEYS))

    yield profile
    for fallback in profile.fallback:
        yield from _chain(fallback, config, seen)


def _completed(profile: Profile, context: AdapterContext) -> Profile:
    provider, env = profile.model.partition(":")[0], context.env
    url_variable = _URL_VARIABLES[provider]
    url = profile.base_url or env.get(url_variable, "").strip() or None
    if (url or provider == "openai-compatible") and not str(url).startswith(
        ("http://", "https://")
    ):
        raise ConfigError(
            f"{url_variable} is {'not a URL' if url else 'not set'}, and {profile.model} needs it.",
            f"Set it to the server's address, such as http://localhost:8000/v1, {_WHERE}.",
        )

    # A profile's own server is not the one that OPENAI_API_KEY is for, so it is not sent that.
    is_elsewhere = profile.base_url and provider in _NEED_NO_KEY
    usual = () if is_elsewhere else KEYS[provider]
    names = (profile.key_variable,) if profile.key_variable else usual
    variable = next((name for name in names if env.get(name, "").strip()), None)
    if not variable and (profile.key_variable or provider not in _NEED_NO_KEY):
        raise CredentialError(
            f"{names[0]} is not set, and {profile.model} needs it.",
            f"Set it to your key, {_WHERE}.",
        )
    if variable:
        context.secrets.add(env[variable])

    url = url or (_LOCAL_OLLAMA if provider == "ollama" else None)
    return profile.model_copy(update={"base_url": url, "key_variable": variable})
