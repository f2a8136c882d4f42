"""One client per provider. Each SDK is imported only when its provider is used."""

import os
from typing import cast

import pydantic_ai
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from shiproom.llm.providers.failures import FailureKind, ModelFailure
from shiproom.llm.providers.spec import ProviderSpec

# The banner comes with a daily check for updates, over the network.
pydantic_ai.BANNER_ENABLED = False

# `codex` and `local` share the SDK's variables. This one lets a workspace use both.
CODEX_ADDRESS = "SHIPROOM_CODEX_BASE_URL"

SETTINGS: dict[str, dict[str, object]] = {
    "gemini": {"max_tokens": 32_000},
    # Above about 21,000 the SDK insists on streaming.
    "claude": {"max_tokens": 20_000, "anthropic_cache": True},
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
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    return GoogleModel(spec.model, provider=GoogleProvider(api_key=spec.setting))


def _claude(spec: ProviderSpec) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    return AnthropicModel(spec.model, provider=AnthropicProvider(api_key=spec.setting))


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
