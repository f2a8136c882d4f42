"""Small named values that outlive a restart, each with its type. The names are stored: never change one."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, delete, insert, select

from shiproom.state.schema import memos

T = TypeVar("T")
_GET = select(memos.c.value).where(memos.c.name == bindparam("memo"))


@dataclass(frozen=True)
class Memo(Generic[T]):
    """A name that ends in a colon holds one value for each key."""

    name: str
    shape: type[T]

    def get(self, db: Connection, key: str = "") -> T | None:
        stored = db.scalar(_GET, {"memo": self.name + key})
        return None if stored is None else self._adapter.validate_python(stored)

    def every(self, db: Connection) -> dict[str, T]:
        rows = db.execute(select(memos).where(memos.c.name.startswith(self.name, autoescape=True)))
        return {name.removeprefix(self.name): self._adapter.validate_python(value) for name, value in rows}

    def put(self, db: Connection, value: T | None, key: str = "") -> None:
        """`None` removes it."""
        db.execute(delete(memos).where(memos.c.name == self.name + key))
        if value is not None:
            stored: Any = self._adapter.dump_python(value, mode="json")
            db.execute(insert(memos).values(name=self.name + key, value=stored))

    def changed(self, db: Connection, value: T | None, key: str = "") -> bool:
        """Store the value, and say whether it is news."""
        if self.get(db, key) == value:
            return False
        self.put(db, value, key)
        return True

    @cached_property
    def _adapter(self) -> TypeAdapter[T]:
        return TypeAdapter(self.shape)


@dataclass(frozen=True)
class ScanSummary:
    commit: str
    verdict: str
    read: int
    gaps: int
    # The earliest date on which a marker runs out, if there is one.
    sunset: str
    # The commit of the last recovery in the history that was scanned. `None` if the scan did not note it.
    recovery: str | None = None


@dataclass(frozen=True)
class ScanNotes:
    """What the last scan added about a finding that was shipped or decided."""

    # The algorithms that now protect new data, while the old one is kept.
    protected_by: tuple[str, ...] = ()
    # Where the uses stand that its accepted risk does not cover.
    uncovered: tuple[str, ...] = ()


@dataclass(frozen=True)
class Deputy:
    """After a withdrawal, the id and the name are empty."""

    id: str
    name: str
    until_ms: int
    ordered_ms: int
    # The lead who gave the order. Empty if an earlier release stored it.
    lead_id: str = ""

    def stands_in_for(self, lead_id: str) -> bool:
        return bool(self.id) and self.lead_id in ("", lead_id)


@dataclass(frozen=True)
class QueuedWork:
    """What was asked of a finding that waits for a place: the transition, who asked, and the job."""

    event: str
    by: str
    job: str
    origin: dict[str, str]
    payload: dict[str, Any]
    by_agent: bool = False


@dataclass(frozen=True)
class AuditRequest:
    repo: str
    person: str


@dataclass(frozen=True)
class StoredEdits:
    """A model's edits that are no candidate yet."""

    base: str
    # In base64. None deletes the file.
    files: dict[str, str | None]
    # The finding's candidate at the time. A newer one outdates these edits.
    after: str
    # A digest of all that the job was told.
    job: str
    gave_up: str


@dataclass(frozen=True)
class EndpointRecord:
    """What the probes of one address have shown. A time of 0 means never."""

    probed_ms: int = 0
    note: str = ""
    # Set while the probes are inconclusive.
    inconclusive_since_ms: int = 0
    # The latest probe that was not: "post-quantum" or "classical", and its key exchange.
    seen: str = ""
    group: str = ""
    seen_ms: int = 0
    post_quantum_ms: int = 0
    # The status that the chat last heard of, or else the first, and when it last heard of a fall.
    announced: str = ""
    fell_ms: int = 0


@dataclass(frozen=True)
class Examined:
    """What the gate would say of a pull request's `head`, where `rules` digests its base and the policy."""

    head: str = ""
    rules: str = ""
    # The first few of its changes to the cryptography, and their number.
    changes: tuple[str, ...] = ()
    total: int = 0
    # Names the protected files that it touches.
    guarded: str = ""


@dataclass(frozen=True)
class PullRecord:
    examined: Examined = Examined()
    finding: str = ""
    # Whether that item was raised for this pull request, and so ends with it.
    is_raised: bool = False
    # The head that was last submitted, or told of.
    handled: str = ""
    # The room that has its link.
    linked_in: str = ""
    # What the forge was last sent: the check, and for a pull request of ours a digest of its text.
    check: str = ""
    text: str = ""
    # Its page on the forge, for the board.
    url: str = ""


@dataclass(frozen=True)
class ForgeTrouble:
    reason: str
    failures: int


@dataclass(frozen=True)
class BatchItem:
    finding: str
    status: Literal["waiting", "done", "failed"]
    # What the answer says of it, as Markdown that is already inert.
    text: str = ""
    commit: str = ""
    # How a new order would name it, where that could help.
    again: str = ""


@dataclass(frozen=True)
class Batch:
    """An order that lists several findings, where its answer stands, and how each finding has fared."""

    verb: str
    agent: str
    by: str
    room_id: str
    thread_id: str
    items: tuple[BatchItem, ...]
    repeated: tuple[str, ...] = ()
    reason: str = ""
    review_on: str = ""


# The workspace.
WORKSPACE_ID = Memo("workspace", str)
CHAT_ORIGIN = Memo("chat", str)
LISTEN_SINCE_MS = Memo("since", int)
DATABASE_REPLACED = Memo("replaced", bool)
PAUSED_BY = Memo("paused", str)
DEPUTY = Memo("deputy", Deputy)
HIGHEST_NUMBER_IN_GIT = Memo("highest-in-git", int)
ADMITTED_ENGINEERS = Memo("engineers", list[str])

# By repository.
LAST_SCAN = Memo("scan:", ScanSummary)
REPO_PROBLEM = Memo("repo-problem:", str)
# Scans and landings take rising turns. These are the last one given out, and the last one recorded.
TURN_TAKEN = Memo("turn-taken:", int)
TURN_RECORDED = Memo("turn-recorded:", int)
# False while only its branches and commits were read, since it has no signed history.
NUMBERS_RECOVERED = Memo("recovered:", bool)
# Of a ship or a revert.
LAST_LANDING_MS = Memo("landed:", int)

# By repository: its open pull requests, and the tip up to which bypasses were looked for.
PULLS = Memo("pulls:", dict[int, PullRecord])
FORGE_TIP = Memo("forge-tip:", str)
# A digest of what the forge showed at the last look, unless that left something undone.
FORGE_SETTLED = Memo("forge-settled:", str)
FORGE_TROUBLE = Memo("forge-trouble:", ForgeTrouble)
# By finding: the candidate that last had a pull request, and who allowed it to be described in public.
PULL_OPENED_FOR = Memo("pull-opened:", str)
PUBLISHED_BY = Memo("published:", str)
# By finding: the commits that we have pushed to its branch for the CI alone.
CI_TRIALS = Memo("ci-trials:", list[str])

# By the order's post.
BATCH = Memo("batch:", Batch)

# By address.
ENDPOINT = Memo("endpoint:", EndpointRecord)

# By finding: the question that each constraint answers, by the constraint's number.
ANSWERED_QUESTIONS = Memo("answered:", dict[int, str])
# By finding: the edits that the next job starts from, and those of the job that ran last.
KEPT_EDITS = Memo("kept-edits:", StoredEdits)
EDITS_IN_PROGRESS = Memo("edits-in-progress:", StoredEdits)

# By finding.
QUEUED_WORK = Memo("queued:", QueuedWork)
SCAN_NOTES = Memo("scan-notes:", ScanNotes)
# By finding and kind of decision: a digest of each use that the lead saw.
SEEN_USES = Memo("seen-uses:", list[str])

# By the slot that an approval's own card would have: the slot of the campaign's card that first showed it.
SHARED_CARD = Memo("shared-card:", str)

# Audits.
AUDIT_COUNT = Memo("audits", int)
AUDIT_REQUEST = Memo("audit-wish:", AuditRequest)
LAST_AUDIT = Memo("last-audit:", str)
CONFIRMED_FINDING = Memo("confirmed:", str)

# By room.
UNDELIVERED = Memo("undelivered:", str)
MACHINE_ANSWERED_MS = Memo("machine:", int)

# What has been said already, so that it is said once.
SAID_KICKOFF = Memo("kickoff:", str)
SAID_SHIPPED = Memo("announced:", str)
SAID_RISK_DUE = Memo("risk-review:", str)
SAID_REMINDER = Memo("reminded:", int)
SAID_DELEGATION_ENDED = Memo("delegation-ended", int)
SAID_DIGEST = Memo("digest", str)
SAID_ROOM_REFUSES = Memo("room-refuses:", str)
