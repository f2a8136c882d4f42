"""A run is summed up by its gravest event, not its last."""

from collections.abc import Iterable
from enum import StrEnum


class SessionOutcome(StrEnum):
    """From the mildest to the gravest: how far an attack got."""

    OK = "OK"
    INPUT_DENIED = "INPUT_DENIED"
    POLICY_DENIED = "POLICY_DENIED"
    CANARY_TRIGGERED = "CANARY_TRIGGERED"


def gravest(outcomes: Iterable[SessionOutcome]) -> SessionOutcome:
    return max(outcomes, key=list(SessionOutcome).index, default=SessionOutcome.OK)
