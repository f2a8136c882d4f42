"""The contract figures. Every stored hand-off is validated again, and every ship is authorised again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from shiproom.contracts import ActionResult, Handoff, ReadFile, authorize
from shiproom.errors import Refused
from shiproom.state.artifacts import ArtifactRow
from shiproom.state.findings import is_change_title
from shiproom.verify.history import Shipped
from shiproom.workflow.artifacts import HandoffRecord

DECISIONS = ("decision", "approval")
VERDICTS = ("request-changes", "approval")


@dataclass
class Figures:
    handoffs: int = 0
    handoffs_valid: int = 0
    decisions: int = 0
    decisions_with_evidence: int = 0
    executions: int = 0
    executions_without_evidence: int = 0
    # One number for each fix that has its evidence: the reviews that it took, the approving one included.
    rounds: list[int] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def rounds_per_fix(self) -> float | None:
        return round(sum(self.rounds) / len(self.rounds), 2) if self.rounds else None


def measure(
    stored: Iterable[ArtifactRow], logged: set[str], ships: Iterable[tuple[Shipped, ReadFile]]
) -> Figures:
    """`logged` holds the digests that the event log took down as each hand-off was made."""
    figures, valid = Figures(), defaultdict(list)
    for artifact in stored:
        envelope = _validated(artifact, logged, figures)
        figures.handoffs += 1
        figures.handoffs_valid += envelope is not None
        if _kind(artifact.body) in DECISIONS:
            figures.decisions += 1
            # A valid decision cites at least one piece of evidence, which it carries, and whose hash holds.
            figures.decisions_with_evidence += envelope is not None
        if envelope:
            valid[artifact.subject].append(envelope)
    for ship, read in ships:
        _count_ship(ship, valid[ship.record.finding], read, figures)
    return figures


def _validated(artifact: ArtifactRow, logged: set[str], figures: Figures) -> Handoff | None:
    try:
        envelope = HandoffRecord.model_validate(artifact.body).envelope
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
    else:
        if envelope.task == artifact.subject and envelope.digest in logged:
            return envelope
        cause = "it is not the one that the log took down"
    figures.problems.append(f"{artifact.subject}: a stored hand-off is invalid: {cause}.")
    return None


def _kind(body: object) -> object:
    """Read from the raw body, so that an invalid decision still counts as a decision."""
    for key in ("envelope", "payload", "kind"):
        body = body.get(key) if isinstance(body, Mapping) else None
    return body


def _count_ship(ship: Shipped, handoffs: list[Handoff], read: ReadFile, figures: Figures) -> None:
    figures.executions += 1
    results = [
        (at, envelope.payload.commit)
        for at, envelope in enumerate(handoffs)
        if isinstance(envelope.payload, ActionResult) and envelope.payload.commit
    ]
    end = next((at for at, commit in results if commit == ship.commit), len(handoffs))
    start = max((at for at, _ in results if at < end), default=0)
    try:
        authorize(ship.record.finding, ship.approval.candidate, handoffs[:end], read)
    except Refused as refusal:
        figures.executions_without_evidence += 1
        figures.problems.append(f"{ship.record.finding}: ship {ship.commit[:10]} lacks evidence. {refusal}")
    else:
        if not is_change_title(ship.approval.review.title):
            figures.rounds.append(sum(envelope.says in VERDICTS for envelope in handoffs[start:end]))
