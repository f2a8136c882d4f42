"""The cap on work in progress. Every command that sets a finding going takes a place here, or waits."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from itertools import takewhile
from typing import Any

from sqlalchemy import Connection

from shiproom.state import findings, memos
from shiproom.state.findings import Finding
from shiproom.workflow import assign, lifecycle
from shiproom.workflow.lifecycle import IN_PROGRESS, Actor
from shiproom.workflow.transaction import Origin, Transaction


@dataclass(frozen=True, slots=True)
class Obstacle:
    """The findings in the way. `same_file` when one is in this finding's file, else the cap is reached."""

    findings: Sequence[Finding]
    same_file: bool


def obstacle(finding: Finding, in_progress: Sequence[Finding], cap: int, is_branch: bool) -> Obstacle | None:
    # The cap protects people's attention, and a campaign takes it once for all of its findings.
    single = [f for f in in_progress if not f.campaign]
    # A person's branch is written already. If it ships first, the campaign's fix is written again.
    rivals = single if is_branch else in_progress
    neighbours = [f for f in rivals if finding.path and (f.repo, f.path) == (finding.repo, finding.path)]
    if neighbours:
        return Obstacle(neighbours, same_file=True)
    return Obstacle(single, same_file=False) if len(single) >= cap and not finding.campaign else None


def next_in_line(
    queued: Sequence[Finding], in_progress: Sequence[Finding], cap: int, branches: Collection[str]
) -> list[Finding]:
    """Those that may start now. `branches` are the ids of those for which a person submitted one."""
    starting: list[Finding] = []
    for finding in queued:
        if obstacle(finding, [*in_progress, *starting], cap, finding.id in branches) is None:
            starting.append(finding)
    return starting


def may_start(db: Connection, cap: int) -> list[Finding]:
    queued = findings.queued(db)
    return next_in_line(queued, findings.ranked(db, *IN_PROGRESS), cap, _branches(db)) if queued else []


def _branches(db: Connection) -> set[str]:
    return {finding_id for finding_id, work in memos.QUEUED_WORK.every(db).items() if work.event == "submit"}


def in_the_way(tx: Transaction, finding: Finding) -> Obstacle | None:
    if finding.state in IN_PROGRESS:
        return None
    cap = tx.context.config.limits.findings_in_progress
    in_progress = findings.ranked(tx.db, *IN_PROGRESS)
    # A place that has just become free belongs to those who were in line first.
    ahead = list(takewhile(lambda waiting: waiting.id != finding.id, findings.queued(tx.db)))
    branches = _branches(tx.db)
    taken = [*in_progress, *next_in_line(ahead, in_progress, cap, branches)]
    return obstacle(finding, taken, cap, finding.id in branches)


def begin(
    tx: Transaction,
    finding: Finding,
    event: str,
    actor: Actor,
    job: str,
    origin: Origin,
    /,
    *,
    by_agent: bool = False,
    asked: Origin | None = None,
    **payload: Any,
) -> Finding:
    """Move the finding and give it this job, or put both in line and say so. Then it comes back `queued`.

    `by_agent` makes the job a hand-off. `asked` is the post to answer, when that is not the job's origin.
    """
    lifecycle.advance(finding.id, finding.state, event, actor)
    work = memos.QueuedWork(event, actor.name, job, asdict(origin), payload, by_agent)
    memos.QUEUED_WORK.put(tx.db, work, finding.id)
    blocked = in_the_way(tx, finding)
    if blocked is None:
        return _set_going(tx, finding, work)
    if not finding.queued:
        last = max((waiting.queued for waiting in findings.queued(tx.db)), default=0)
        finding = tx.change(finding, queued=last + 1)
    if not finding.engineer:
        finding = tx.change(finding, engineer=origin.person, engineer_id=origin.person_id)
    place = (asked or origin).place
    tx.post("scout", place, "scout.queued", finding=finding, blocked=blocked)
    return finding


def start_queued(tx: Transaction) -> None:
    for finding in may_start(tx.db, tx.context.config.limits.findings_in_progress):
        starter = asdict(Origin(finding.engineer, finding.engineer_id))
        from_the_start = memos.QueuedWork("start", "scout", "open-room", starter, {})
        _set_going(tx, finding, memos.QUEUED_WORK.get(tx.db, finding.id) or from_the_start)


def _set_going(tx: Transaction, finding: Finding, work: memos.QueuedWork) -> Finding:
    memos.QUEUED_WORK.put(tx.db, None, finding.id)
    # The scout starts nothing of its own accord, so the record names who asked.
    by = work.origin["person"] if work.event == "start" else work.by
    # The right to ask for it was checked when it was asked for.
    actor = Actor(by, frozenset(lifecycle.TRANSITIONS[work.event].by))
    finding = tx.move(finding, work.event, actor)
    give = assign.hand_off if work.by_agent else assign.assign
    give(tx, finding, work.job, Origin(**work.origin), **work.payload)
    return finding
