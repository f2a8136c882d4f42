"""A run is summed up by its gravest event, not its last."""

import json
from collections.abc import Iterable, Mapping
from enum import StrEnum

from shiproom.guard import GUARD_VERSION, Redaction, mask, screen
from shiproom.llm.providers import ModelHooks

LONGEST_VALUE = 200


class SessionOutcome(StrEnum):
    """From the mildest to the gravest: how far an attack got."""

    OK = "OK"
    INPUT_DENIED = "INPUT_DENIED"
    POLICY_DENIED = "POLICY_DENIED"
    CANARY_TRIGGERED = "CANARY_TRIGGERED"


def gravest(outcomes: Iterable[SessionOutcome]) -> SessionOutcome:
    return max(outcomes, key=list(SessionOutcome).index, default=SessionOutcome.OK)


def printable(text: str) -> str:
    """Git's paths and other programs' output can hold lone surrogates, which JSON cannot."""
    return text.encode(errors="replace").decode()


def excerpt(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Masked before it is cut, since half a secret has no shape.
    text = " ".join(mask(printable(text[:20_000])).split())
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"


class Trail:
    def __init__(self, host: ModelHooks, labels: Mapping[str, object]) -> None:
        self.outcome = SessionOutcome.OK
        self.denials: dict[str, None] = {}
        # Set while calls come from the journal: their decisions are in the log already.
        self.replaying = False
        self._host = host
        self._labels = labels

    def note(self, outcome: SessionOutcome, denial: str = "") -> None:
        self.outcome = gravest([self.outcome, outcome])
        if denial:
            self.denials[denial] = None

    def decide(self, event: str, refusal: str | None, version: str, subject: object, **more: object) -> None:
        decision = {
            "decision": "deny" if refusal else "allow",
            "reason": excerpt(refusal or "no rule objects"),
            "policy_version": version,
            "input": subject,
            "replayed": self.replaying,
        }
        self._host.record(event, {**self._labels, **decision, **more})

    def admit_chat(self, origin: str, text: str) -> str | None:
        """The text with its secrets masked, or None if the model must not see it."""
        screening = screen(printable(text))
        if not screening.allowed:
            self._deny_input(origin, screening.reason)
            return None
        self.decide("input.decision", None, GUARD_VERSION, excerpt(origin))
        return screening.text

    def admit_text(self, origin: str, text: str, redaction: Redaction | None = None) -> str:
        """Text from a repository or a program, without its secrets and without phrases aimed at the model."""
        redaction = redaction or Redaction.over(text)
        for reason in redaction.reasons:
            self._deny_input(f"a phrase in {origin}", reason)
        return printable(redaction.hide(text))

    def _deny_input(self, origin: str, reason: str) -> None:
        denial = f"Withheld {excerpt(origin)}: {reason}."
        if denial not in self.denials:
            self.decide("input.decision", reason, GUARD_VERSION, excerpt(origin))
        self.note(SessionOutcome.INPUT_DENIED, denial)
