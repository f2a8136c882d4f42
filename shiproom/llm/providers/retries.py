"""What each error of a provider means, and whether to try again. No I/O."""

import random
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pydantic_ai import exceptions as sdk

from shiproom.guard import MASK, mask
from shiproom.llm.providers.failures import FailureKind, ModelFailure
from shiproom.llm.providers.spec import VENDORS, ProviderSpec

FIRST_PAUSE_SECONDS = 1.0
# A longer wait goes back to the queue, and frees the worker.
LONGEST_PAUSE_SECONDS = 90.0
REQUEUE_SECONDS = 60.0
# Gemini's daily quotas reset at midnight Pacific time, which is never later than this.
GEMINI_RESET_HOUR_UTC = 8
EXPLAINED = (FailureKind.REJECTED, FailureKind.QUOTA, FailureKind.RATE_LIMIT)


@dataclass(frozen=True)
class Handling:
    kind: FailureKind
    attempts: int
    sentence: str
    passes_with_time: bool = False


# The first row that fits counts.
HANDLINGS: list[tuple[type[Exception] | tuple[type[Exception], ...], Handling]] = [
    (sdk.ModelQuotaExceededError, Handling(FailureKind.QUOTA, 1, "has spent its quota or credit")),
    (sdk.ModelRateLimitError, Handling(FailureKind.RATE_LIMIT, 4, "is at its rate limit", True)),
    (
        (sdk.ModelTimeoutError, sdk.ModelRequestTimeout),
        Handling(FailureKind.TIMEOUT, 2, "did not answer within limits.model_seconds", True),
    ),
    (sdk.ModelAuthenticationError, Handling(FailureKind.AUTH, 1, "refused the key. Check {variables}")),
    (sdk.ModelNotFoundError, Handling(FailureKind.REJECTED, 1, "was not found. Check the model's name")),
    (
        sdk.ModelContextWindowExceededError,
        Handling(FailureKind.REJECTED, 1, "cannot hold this much text. Choose a model with a larger context"),
    ),
    (sdk.ModelRequestRejectedError, Handling(FailureKind.REJECTED, 1, "rejected the request")),
    (
        sdk.ContentFilterError,
        Handling(FailureKind.BLOCKED, 1, "was stopped by its provider's content filter"),
    ),
    (
        (sdk.ModelConnectionError, sdk.ModelUnavailableError, sdk.ModelServerError, sdk.ModelHTTPError),
        Handling(FailureKind.UNREACHABLE, 3, "cannot be reached", True),
    ),
]
# On a body that they cannot parse, the SDKs raise errors of many kinds.
GARBLED = Handling(FailureKind.MALFORMED, 2, "sent a reply that cannot be read")
# These come as a 429 like any rate limit, and only the words tell that no wait will help.
NEVER_PASSING = {
    r"\blimit: 0\b(?!\.\d)": Handling(
        FailureKind.REJECTED, 1, "has no quota in this project. Turn on billing, or choose another model"
    ),
    r"Request too large": Handling(
        FailureKind.REJECTED,
        1,
        "allows this account fewer tokens a minute than one request needs. Raise that limit",
    ),
}


def handling_of(error: Exception) -> Handling:
    if isinstance(error, sdk.ModelRateLimitError | sdk.ModelQuotaExceededError):
        for words, handling in NEVER_PASSING.items():
            if re.search(words, str(getattr(error, "body", ""))):
                return handling
    return next((handling for kinds, handling in HANDLINGS if isinstance(error, kinds)), GARBLED)


def pause_before_retry(error: Exception, attempt: int) -> float | None:
    """Seconds to wait after the given attempt, counted from 1. None means give up."""
    pause = _asked_delay(error) or FIRST_PAUSE_SECONDS * 3 ** (attempt - 1) * random.uniform(1, 1.25)
    return pause if attempt < handling_of(error).attempts and pause <= LONGEST_PAUSE_SECONDS else None


def failure_of(error: Exception, spec: ProviderSpec, now: datetime) -> ModelFailure:
    handling = handling_of(error)
    is_local = spec.name == "local"
    # A local server that wants a key is sent OpenAI's variable.
    keys = VENDORS["codex" if is_local else spec.name].variables
    sentence = handling.sentence.format(variables=" or ".join(keys))
    if handling.kind is FailureKind.AUTH and spec.uses_cloud_credentials:
        sentence = "refused the Google Cloud credentials. Check that they may use Vertex AI in that project"
    message, retry_after = f"{spec} {sentence}.", None
    if is_local and isinstance(error, sdk.ModelNotFoundError | sdk.ModelConnectionError):
        message += " OPENAI_BASE_URL must name a running server, and usually ends in /v1."
    if handling.passes_with_time:
        retry_after = _asked_delay(error) or REQUEUE_SECONDS
    if handling.kind is FailureKind.QUOTA and (reset := _quota_reset(error, now)):
        message += f" It resets by {reset:%Y-%m-%d %H:%M} UTC."
        retry_after = (reset - now).total_seconds()
    # A refusal of a key tends to quote part of it.
    if handling.kind in EXPLAINED or (handling.kind is FailureKind.AUTH and spec.uses_cloud_credentials):
        message += f" The provider said: {_explanation(error, spec)}"
    return ModelFailure(handling.kind, message, retry_after)


def _asked_delay(error: Exception) -> float | None:
    return error.retry_after if isinstance(error, sdk.ModelAPIError) else None


def _quota_reset(error: Exception, now: datetime) -> datetime | None:
    """Spent credit has no reset. A daily quota comes with a delay of seconds, which is not to be believed."""
    if "PerDay" not in str(getattr(error, "body", "")):
        return None
    reset = now.astimezone(UTC).replace(hour=GEMINI_RESET_HOUR_UTC, minute=0, second=0, microsecond=0)
    return reset if reset > now else reset + timedelta(days=1)


def _explanation(error: Exception, spec: ProviderSpec) -> str:
    detail = getattr(error, "body", None) or error
    for key in ("error", "message"):
        if isinstance(detail, dict):
            detail = detail.get(key, detail)
    text = " ".join(str(detail).split())
    for secret in filter(None, (spec.setting, ProviderSpec("codex").setting)):
        text = text.replace(secret, MASK)
    return mask(text)[:600]
