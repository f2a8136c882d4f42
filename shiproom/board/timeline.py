"""Everything that happened to one finding, in order: from the database, and from its signed records."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from shiproom.state import artifacts, constraints, events, findings
from shiproom.state.constraints import StoredConstraint
from shiproom.verify.history import History
from shiproom.workflow.artifacts import Artifact, Candidate, Plan, ReviewResult, Waiver
from shiproom.workflow.outcomes import Row

PAPERS: dict[str, type[Artifact]] = {
    artifact.kind: artifact for artifact in (Plan, Candidate, ReviewResult, Waiver)
}
# A paper or a signed record tells each of these better.
TOLD_ELSEWHERE = {"review.verdict", "test.waived", "shipped", "reverted", "risk.accepted"}
ORDER_JOBS = {"ship", "revert", "accept-risk"}
ROUTINE = {"model.request", "lease.granted"}


@dataclass(frozen=True, slots=True)
class TimelineEntry:
    time_ms: int
    # Names the macro that shows it, in `timeline.html.j2`.
    kind: str
    item: Any
    # Unique on the page, so that a live update keeps what the reader has unfolded.
    anchor: str
    signed: bool = False


@dataclass(frozen=True)
class Timeline:
    entries: list[TimelineEntry]
    constraints: list[StoredConstraint]
    # Call sites, as the scanner last saw them.
    uses: list[dict[str, Any]]
    # Allowed decisions and model requests, which only `shiproom log` lists.
    routine: int


def read_timeline(db: Connection, row: Row, history: History) -> Timeline:
    finding = row.finding
    records, stored = list(_records(finding.id, history)), findings.get(db, row.key)
    if stored is None:
        return Timeline(sorted(records, key=lambda entry: entry.time_ms), [], [], 0)
    logged = [event for event in events.read(db, finding=finding.id) if event.event not in TOLD_ELSEWHERE]
    shown = [event for event in logged if event.event not in ROUTINE and _kind(event)]
    signed_ms = {ship.record.approval: ship.approval.signed_ms for ship in history.ships}
    told = [
        TimelineEntry(event.time_ms, _kind(event), event, f"event-{at}") for at, event in enumerate(shown)
    ]
    # Times only weave the sources together. The database's own order holds, even if its clock was set back.
    sources = _papers(db, finding.id, signed_ms), sorted(records, key=lambda entry: entry.time_ms), told
    return Timeline(
        list(heapq.merge(*sources, key=lambda entry: entry.time_ms)),
        constraints.every(db, finding.id),
        findings.detail(db, stored).get("uses", []),
        len(logged) - len(shown),
    )


def _kind(event: events.Event) -> str:
    decision = event.fields.get("decision")
    # The signer refuses an order inside its job.
    is_refused_order = (
        event.event == "job.failed"
        and event.fields.get("job") in ORDER_JOBS
        and event.fields.get("then") == "give up"
    )
    if decision == "deny" or event.event.endswith(".refused") or is_refused_order:
        return "" if event.fields.get("replayed") else "denial"
    return "" if decision == "allow" else "event"


def _papers(db: Connection, finding: str, signed_ms: dict[str, int]) -> Iterator[TimelineEntry]:
    for at, found in enumerate(artifacts.read(db, subject=finding)):
        if found.kind not in PAPERS:
            continue
        try:
            artifact = PAPERS[found.kind].model_validate(found.body)
        except ValidationError:
            yield TimelineEntry(found.time_ms, "damaged", found, f"paper-{at}")
            continue
        # A verdict is stored once its approval is signed, but it was reached first.
        time_ms = (
            signed_ms.get(artifact.approval, found.time_ms)
            if isinstance(artifact, ReviewResult)
            else found.time_ms
        )
        yield TimelineEntry(time_ms, found.kind, artifact, f"paper-{at}")


def _records(finding: str, history: History) -> Iterator[TimelineEntry]:
    for ship in history.ships:
        if ship.record.finding == finding:
            yield TimelineEntry(ship.approval.signed_ms, "approval", ship, f"approval-{ship.commit}", True)
            yield TimelineEntry(ship.record.link.signed_ms, "ship", ship, f"record-{ship.commit}", True)
    for kind, records in (("revert", history.reverts), ("risk", history.risks)):
        for landed in records:
            if landed.record.finding == finding:
                yield TimelineEntry(
                    landed.record.link.signed_ms, kind, landed, f"record-{landed.commit}", True
                )
