"""Where the programme stands. Chat, `status`, the board and the report all count this way."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import Connection

from shiproom.chat.model import Person
from shiproom.roles.job_kinds import JOB_KINDS, WORK
from shiproom.state import memos
from shiproom.state.findings import Finding
from shiproom.state.jobs import Job

Outcome = Literal["to do", "in progress", "stuck", "fixed", "kept on purpose", "accepted", "dismissed"]


def outcome(finding: Finding) -> Outcome:
    """Each finding has exactly one. Neither a risk nor old cryptography that was kept counts as a fix."""
    if finding.state in ("shipped", "dismissed") and finding.kept_until:
        return "kept on purpose"
    if finding.state == "shipped":
        return "fixed"
    if finding.state == "open":
        return "accepted" if finding.risk else "to do"
    if finding.state == "dismissed":
        return "dismissed"
    return "stuck" if finding.state == "stuck" else "in progress"


def standing(finding: Finding) -> str:
    notes = [
        "queued" if finding.queued else "",
        f"old form kept until {finding.kept_until}" if finding.kept_until else "",
        "risk accepted" if finding.risk else "",
    ]
    return ", ".join(filter(None, [finding.state, *notes]))


@dataclass(frozen=True)
class Tally:
    total: int
    counts: dict[Outcome, int]
    # Accepted risks, whatever their finding's state.
    risks: int

    @classmethod
    def of(cls, listed: Sequence[Finding]) -> "Tally":
        found = Counter(map(outcome, listed))
        order: tuple[Outcome, ...] = (
            "to do", "in progress", "stuck", "fixed", "kept on purpose", "accepted", "dismissed",
        )  # fmt: skip
        return cls(len(listed), {name: found[name] for name in order}, sum(bool(f.risk) for f in listed))


@dataclass(frozen=True, slots=True)
class Wait:
    finding: Finding
    # A person's name or an agent's role. Empty means nobody, which the watchdog reports.
    who: str
    is_person: bool
    what: str
    job: Job | None = None


def waits(listed: Iterable[Finding], pending: Iterable[Job], lead: str) -> list[Wait]:
    working = {job.finding: job for job in pending if job.kind in WORK}
    found = (_wait(finding, working.get(finding.id), lead) for finding in listed)
    return [wait for wait in found if wait]


def _wait(finding: Finding, job: Job | None, lead: str) -> Wait | None:
    if job:
        doing = f"{job.kind} is put off: {job.note}" if job.note else f"{job.kind} is under way"
        return Wait(finding, job.payload.get("agent") or JOB_KINDS[job.kind][0], False, doing, job)
    match finding.state:
        case "asking" if finding.room_id:
            what = "a fix by hand, since no recipe fits" if finding.resume else "answers, then go"
            return Wait(finding, finding.engineer or lead, True, what)
        case "approved":
            return Wait(finding, lead, True, "the order to ship")
        case "stuck":
            return Wait(finding, finding.helper, True, finding.reason)
        case "asking" | "fixing" | "in-review":
            return Wait(finding, "", False, "no job is working on it")
    return None


def deputy(db: Connection, time_ms: int) -> Person | None:
    memo = memos.get(db, "deputy")
    return Person(memo["id"], memo["name"]) if memo and time_ms < memo["until_ms"] else None
