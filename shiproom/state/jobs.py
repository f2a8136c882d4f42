"""Slow work, waiting or running. The engine runs a job; this table says whether it is still wanted."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from shiproom.state.schema import jobs

Queue = Literal["rooms", "work", "ship"]


class Pool(NamedTuple):
    """Each has slots of its own, so bulk work neither holds up the rest nor is starved by it."""

    queue: Queue
    is_bulk: bool


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    kind: str
    queue: Queue
    # Jobs of one lane run one at a time, in order.
    lane: str
    finding: str
    payload: dict[str, Any]
    trace: str
    # How often it was begun. Only the latest runner's work counts, so this is also its fencing token.
    starts: int = 0
    # How often it was put off, by cause.
    failures: dict[str, int] = field(default_factory=dict)
    due_ms: int = 0
    # Why it is waiting, when it was put off.
    note: str = ""

    @property
    def pool(self) -> Pool:
        """A bulk job is one of the many that a campaign or a batch order makes."""
        return Pool(self.queue, bool(self.payload.get("bulk") or self.payload.get("batch")))

    @property
    def is_routine(self) -> bool:
        """No post asked for it, and no finding waits for it."""
        return not (self.finding or self.payload["origin"].get("post_id"))


_PENDING = jobs.c.status == "pending"
_SELECT = select(*jobs.c[*Job.__slots__]).where(_PENDING).order_by(jobs.c.seq)


def add(db: Connection, job: Job) -> None:
    db.execute(insert(jobs), {**{name: getattr(job, name) for name in Job.__slots__}, "status": "pending"})


def claim(db: Connection, job_id: str) -> Job | None:
    """Become its runner, in place of any earlier one. `None` if it is done or cancelled."""
    db.execute(update(jobs).where(_PENDING, jobs.c.id == job_id).values(starts=jobs.c.starts + 1))
    return next(iter(pending(db, id=job_id)), None)


def wanted(db: Connection, job: Job) -> bool:
    return db.scalar(select(jobs.c.seq).where(_PENDING, _this_run(job))) is not None


def pending(db: Connection, **equal: str) -> list[Job]:
    return [Job(*row) for row in db.execute(_SELECT.filter_by(**equal) if equal else _SELECT)]


def count_pending(db: Connection) -> int:
    return db.scalar(select(func.count()).select_from(jobs).where(_PENDING)) or 0


def finish(db: Connection, job: Job) -> bool:
    """True for exactly one caller, and for none once the job is cancelled."""
    return _close(db, _this_run(job), "done") == 1


def cancel(db: Connection, finding: str, kinds: tuple[str, ...]) -> int:
    return _close(db, (jobs.c.finding == finding) & jobs.c.kind.in_(kinds), "cancelled")


def prune(db: Connection, before_ms: int) -> None:
    db.execute(delete(jobs).where(~_PENDING, jobs.c.due_ms < before_ms))


def _this_run(job: Job) -> ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.starts == job.starts)


def _close(db: Connection, which: ColumnElement[bool], status: str) -> int:
    return db.execute(update(jobs).where(_PENDING, which).values(status=status)).rowcount
