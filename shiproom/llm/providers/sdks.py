"""One client per provider. Each SDK is imported only when its provider is used."""

import os
from typing import cast

import pydantic_ai
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from shiproom.guard import mask
from shiproom.llm.providers.failures import FailureKind, ModelFailure
from shiproom.llm.providers.spec import ProviderSpec, first_set

# The banner comes with a daily check for updates, over the network.
pydantic_ai.BANNER_ENABLED = False

# `codex` and `local` share the SDK's variables. This one lets a workspace use both.
CODEX_ADDRESS = "SHIPROOM_CODEX_BASE_URL"
CLOUD_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
# For a Claude model whose limit the SDK does not know. Every model since Claude 4 allows this much.
CLAUDE_OUTPUT_TOKENS = 32_000

SETTINGS: dict[str, dict[str, object]] = {
    "gemini": {"max_tokens": 32_000},
    "claude": {"anthropic_cache": True},
    "codex": {"max_tokens": 32_000, "openai_store": False},
    "local": {},
}


def request_settings(spec: ProviderSpec, seconds: float) -> ModelSettings:
    # The SDK must not retry by itself: every attempt has to pass the budget.
    shared = {"max_retries": 0, "timeout": seconds, "request_timeout": seconds}
    return cast(ModelSettings, shared | SETTINGS[spec.name])


def open_client(spec: ProviderSpec) -> Model:
    if problems := spec.problems():
        raise ModelFailure(FailureKind.AUTH, " ".join(problems))
    return {"gemini": _gemini, "claude": _claude, "codex": _codex, "local": _local}[spec.name](spec)


def _gemini(spec: ProviderSpec) -> Model:
    import google.auth
    from google.auth.exceptions import GoogleAuthError
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider
    from pydantic_ai.providers.google_cloud import GoogleCloudProvider

    if not spec.uses_vertex:
        return GoogleModel(spec.model, provider=GoogleProvider(api_key=spec.setting))
    if not spec.uses_cloud_credentials:
        return GoogleModel(spec.model, provider=GoogleCloudProvider(api_key=spec.setting))
    try:
        credentials, project = google.auth.default(scopes=[CLOUD_SCOPE])
    except GoogleAuthError as error:
        raise ModelFailure(
            FailureKind.AUTH, f"{spec} has no Google Cloud credentials. {mask(str(error))}"
        ) from None
    if not (project := first_set("GOOGLE_CLOUD_PROJECT") or project):
        raise ModelFailure(FailureKind.AUTH, f"{spec} needs GOOGLE_CLOUD_PROJECT in the environment.")
    location = first_set("GOOGLE_CLOUD_LOCATION") or "global"
    provider = GoogleCloudProvider(credentials=credentials, project=project, location=location)
    return GoogleModel(spec.model, provider=provider)


def _claude(spec: ProviderSpec) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.profiles.anthropic import anthropic_model_profile
    from pydantic_ai.providers.anthropic import AnthropicProvider

    # Thinking counts against this, so it is all that the model allows. With a time-out, no stream is needed.
    most = (anthropic_model_profile(spec.model) or {}).get("anthropic_max_output_tokens")
    settings = ModelSettings(max_tokens=cast(int, most or CLAUDE_OUTPUT_TOKENS))
    return AnthropicModel(spec.model, provider=AnthropicProvider(api_key=spec.setting), settings=settings)


def _codex(spec: ProviderSpec) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=os.environ.get(CODEX_ADDRESS) or None, api_key=spec.setting)
    return OpenAIResponsesModel(spec.model, provider=provider)


def _local(spec: ProviderSpec) -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    key = "" if os.environ.get(CODEX_ADDRESS) else ProviderSpec("codex").setting
    return OpenAIChatModel(spec.model, provider=OpenAIProvider(base_url=spec.setting, api_key=key or "none"))
