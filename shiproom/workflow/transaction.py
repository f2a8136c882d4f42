"""One transaction: a change of state, with the events, posts and jobs that belong to it."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection

from shiproom.chat.model import Attachment
from shiproom.errors import Refused
from shiproom.guard import mask, mask_values
from shiproom.state import artifacts, events, findings, jobs, outbox, rooms
from shiproom.state.findings import Finding
from shiproom.state.jobs import Job
from shiproom.state.outbox import Action, OutboxItem
from shiproom.templates.template import INTAKE
from shiproom.workflow import lifecycle
from shiproom.workflow.artifacts import Artifact, HeldPost
from shiproom.workflow.context import Context
from shiproom.workflow.lifecycle import Actor

SHOWN_ON_FORGE = {"state", "candidate", "room_id"}
BUSY_JOBS = 10
# Shorter than what `shiproom say` waits for.
BUSY_PAUSE_SECONDS = 1.4


@dataclass(frozen=True, slots=True)
class Place:
    room_id: str
    thread_id: str = ""
    # A finding's id. Posts are then kept until it gets a room, so that a campaign floods none.
    held_for: str = ""


@dataclass(frozen=True, slots=True)
class Origin:
    """The post that caused some work, and the person behind it. It carries no permission."""

    person: str
    person_id: str = ""
    post_id: str = ""
    room_id: str = ""
    thread_id: str = ""

    @property
    def place(self) -> Place:
        return Place(self.room_id, self.thread_id)


class Transaction:
    def __init__(self, context: Context, db: Connection, trace: str) -> None:
        self.context = context
        self.db = db
        self.trace = trace
        self.now = context.now()
        self.now_ms = int(self.now.timestamp() * 1000)
        self.outgoing: list[OutboxItem] = []
        self.has_enqueued = False
        self._findings_changed = False
        self._changed_repos: set[str] = set()

    @property
    def intake(self) -> Place:
        room = rooms.by_subject(self.db, INTAKE)
        return Place(room.room_id if room else "")

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """An exception undoes this block alone, its posts included."""
        kept = len(self.outgoing)
        try:
            with self.db.begin_nested():
                yield
        except Exception:
            del self.outgoing[kept:]
            raise

    def room_of(self, finding: Finding) -> Place:
        """Its own room while that is open. Otherwise the first room, unless a campaign speaks for it."""
        if finding.is_quiet:
            return Place("", held_for=finding.id)
        return Place(finding.room_id) if finding.room_id else self.intake

    def finding(self, finding_id: str) -> Finding:
        finding = findings.get(self.db, finding_id)
        if finding is None:
            raise Refused("no-finding", f"There is no finding {finding_id}.")
        return finding

    def event(self, name: str, finding: str = "", /, **fields: Any) -> None:
        events.add(self.db, events.Event(self.now_ms, name, self.trace, finding, fields))

    def save(self, subject: str, artifact: Artifact) -> None:
        body = artifact.model_dump(mode="json")
        artifacts.add(self.db, artifacts.ArtifactRow(subject, artifact.kind, self.now_ms, body))

    def change(self, finding: Finding, **values: Any) -> Finding:
        self.touch_inventory()
        if values.keys() & SHOWN_ON_FORGE:
            self._changed_repos.add(finding.repo)
        return findings.change(self.db, finding, **values)

    def touch_inventory(self) -> None:
        self._findings_changed = True

    def move(self, finding: Finding, event: str, actor: Actor, **values: Any) -> Finding:
        state = lifecycle.advance(finding.id, finding.state, event, actor)
        values = {"reason": "", "helper": "", "resume": "", "queued": 0, **values}
        values["reason"] = mask(values["reason"])
        if state == "open":
            values["campaign"] = 0
        step = {"from": finding.state, "to": state, "cause": event, "by": actor.name}
        self.event("finding.moved", finding.id, **step, reason=values["reason"])
        return self.change(finding, state=state, changed_ms=self.now_ms, **values)

    def post(
        self,
        agent: str,
        place: Place,
        message: str,
        /,
        *,
        action: Action = "post",
        slot: str = "",
        file: Attachment | None = None,
        **values: Any,
    ) -> None:
        text = self.context.messages.render(message, lead=self.context.config.lead, **values)
        attached = {"file_name": file.name, "file_text": mask(file.text)} if file else {}
        self.send(action, agent, place, text=text, slot=slot, **attached)

    def send(self, action: Action, agent: str, place: Place, **content: Any) -> None:
        key = uuid.uuid4().hex
        sender = self.context.key(agent)
        if place.held_for:
            if action == "post":
                self.save(place.held_for, HeldPost(agent=sender, **content))
            return
        # The server's posts are searched by this time, so it is the real one.
        created_ms = int(time.time() * 1000)
        item = OutboxItem(
            key, action, sender, place.room_id, thread_id=place.thread_id, created_ms=created_ms, **content
        )
        outbox.add(self.db, item, self.context.worker)
        self.outgoing.append(item)

    def enqueue(self, kind: str, lane: str, origin: Origin, finding: str = "", /, **payload: Any) -> None:
        self.schedule(self._job(kind, lane, origin, finding, payload))

    def _job(self, kind: str, lane: str, origin: Origin, finding: str, payload: dict[str, Any]) -> Job:
        payload = {**mask_values(payload), "origin": asdict(origin)}
        return Job("", kind, self.context.job_kinds[kind].queue, lane, finding, payload, self.trace)

    def schedule(self, job: Job, *, delay: float = 0, **kept: Any) -> None:
        """Queue a job, or another go at one, under a new id. Its counts and note start anew unless kept."""
        due_ms = int((time.time() + delay) * 1000)
        fresh = {"id": uuid.uuid4().hex, "due_ms": due_ms, "starts": 0, "failures": {}, "note": ""}
        job = Job(**{**asdict(job), **fresh, **kept, "note": mask(kept.get("note", ""))})
        jobs.add(self.db, job)
        self.has_enqueued = True

    def look_at_forge(self, repo: str) -> None:
        """A look that has begun may have read everything already. One that has not is enough."""
        settings, lane = self.context.config.repos.get(repo), f"forge:{repo}"
        if not (settings and settings.is_watched_on_forge):
            return
        if all(job.starts for job in jobs.pending(self.db, lane=lane)):
            self.enqueue("look-at-forge", lane, Origin("scout"), repo=repo)

    def close(self) -> None:
        for repo in sorted(self._changed_repos):
            self.look_at_forge(repo)
        # One refresh may be running, and it may have read the findings already. One more behind it is enough.
        if self._findings_changed and len(jobs.pending(self.db, lane="inventory")) < 2:
            # A refresh reads every finding and edits a post, and a campaign changes one many times a second.
            is_busy = jobs.count_pending(self.db) > BUSY_JOBS
            job = self._job("inventory", "inventory", Origin("scout"), "", {})
            self.schedule(job, delay=BUSY_PAUSE_SECONDS if is_busy else 0)


@contextmanager
def open_transaction(context: Context, trace: str) -> Iterator[Transaction]:
    with context.database.writing() as db:
        tx = Transaction(context, db, trace)
        yield tx
        tx.close()
    context.outbox_sender.take(tx.outgoing)
    if tx.has_enqueued:
        context.queues.wake()
