"""The ways in which a model's job can end without a result."""

from enum import StrEnum

from shiproom.errors import ShiproomError


class FailureKind(StrEnum):
    TIMEOUT = "timeout"
    RATE_LIMIT = "rate-limit"
    QUOTA = "quota"
    UNREACHABLE = "unreachable"
    CUT_OFF = "cut-off"
    BLOCKED = "blocked"
    MALFORMED = "malformed"
    AUTH = "auth"
    REJECTED = "rejected"
    UNFINISHED = "unfinished"
    BUDGET = "budget"


class ModelFailure(ShiproomError):
    """`retry_after` is in seconds, and is set only where waiting alone can help."""

    def __init__(self, kind: FailureKind, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
