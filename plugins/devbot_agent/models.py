"""pydantic-ai's model for each provider. Only the client that is used is imported."""

from collections.abc import Mapping

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from devbot_agent.config import Profile

_NO_KEY = "none"
_UNKNOWN_WINDOW = 32_000


def model_of(profile: Profile, keys: Mapping[str, str]) -> Model:
    """Build a model. Its key and its address are given, so that none is looked for elsewhere."""
    provider, _, name = profile.model.partition(":")
    key, url = keys[profile.key_variable] if profile.key_variable else _NO_KEY, profile.base_url
    settings = ModelSettings()
    if profile.max_output_tokens:
        settings["max_tokens"] = profile.max_output_tokens
    if profile.temperature is not None:
        settings["temperature"] = profile.temperature

    match provider:
        case "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            anthropic = AnthropicProvider(api_key=key, base_url=url)
            return AnthropicModel(name, provider=anthropic, settings=settings)
        case "gemini":
            from pydantic_ai.models.google import GoogleModel
            from pydantic_ai.providers.google import GoogleProvider

            google = GoogleProvider(api_key=key, base_url=url)
            return GoogleModel(name, provider=google, settings=settings)
        case "mistral":
            from pydantic_ai.models.mistral import MistralModel
            from pydantic_ai.providers.mistral import MistralProvider

            mistral = MistralProvider(api_key=key, base_url=url)
            return MistralModel(name, provider=mistral, settings=settings)
        case "cohere":
            from pydantic_ai.models.cohere import CohereModel
            from pydantic_ai.providers.cohere import CohereProvider

            cohere = CohereProvider(api_key=key, base_url=url)
            return CohereModel(name, provider=cohere, settings=settings)
        case "ollama":
            from pydantic_ai.models.ollama import OllamaModel
            from pydantic_ai.providers.ollama import OllamaProvider

            ollama = OllamaProvider(api_key=key, base_url=url)
            return OllamaModel(name, provider=ollama, settings=settings)

    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = OpenAIProvider(api_key=key, base_url=url)
    if provider == "openai":
        return OpenAIResponsesModel(name, provider=openai, settings=settings)
    return OpenAIChatModel(name, provider=openai, settings=settings)


def window_of(profile: Profile, model: Model) -> int:
    """Return a model's context window, in tokens."""
    # Ollama serves a model with a window of its own choosing, not the one that it was trained for.
    known = None if profile.model.startswith("ollama:") else model.context_window
    return profile.context_window or known or _UNKNOWN_WINDOW
