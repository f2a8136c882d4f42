"""What falls due with time: risk reviews, sunsets, reminders, a deputy's last day and the digest."""

from datetime import timedelta
from typing import Any

from shiproom.roles.bench import Bench
from shiproom.roles.overview import waits
from shiproom.roles.scout.starting import engineers
from shiproom.roles.turn import Origin, Place, Turn
from shiproom.state import artifacts, constraints, findings, jobs, memos, outbox, spending
from shiproom.state.findings import Finding

TRACE = "calendar"
REMIND_AFTER_MS = 24 * 3600 * 1000
DIGEST_HOUR_UTC = 7


def keep_dates(bench: Bench) -> None:
    """Each thing is said once, however often this runs and on however many workers."""
    with bench.turn(TRACE) as turn:
        for finding in findings.with_risk_due(turn.db, turn.now.date().isoformat()):
            if memos.changed(turn.db, f"risk-review:{finding.id}", finding.risk_review_on):
                turn.event("risk.due", finding.id, review_on=finding.risk_review_on)
                turn.post("shipper", turn.intake, "calendar.risk-due", finding=finding)
        for finding in findings.ranked(turn.db, "asking"):
            _remind(turn, finding)
        _end_delegation(turn)
        _digest(turn)
        today = turn.now.date().isoformat()
        rescan(
            turn,
            [repo for repo, last in memos.under(turn.db, "scan:").items() if "" < last["sunset"] < today],
        )
        if (memos.get(turn.db, "engineers") or []) != engineers(bench):
            memos.put(turn.db, "engineers", engineers(bench))
            turn.enqueue("admit", "admit", Origin("scout"))


def watch_branches(bench: Bench) -> None:
    """Look whether main has moved, in the repositories that someone has had scanned."""
    with bench.turn(TRACE) as turn:
        rescan(turn, list(memos.under(turn.db, "scan:")))


def rescan(turn: Turn, repos: list[str]) -> None:
    repos = [repo for repo in repos if repo in turn.bench.config.repos]
    if repos and not jobs.pending(turn.db, lane="rescan"):
        turn.enqueue("scan", "rescan", Origin("scout"), repos=repos)


def _remind(turn: Turn, finding: Finding) -> None:
    plan = artifacts.latest(turn.db, finding.id, "plan")
    if plan is None or turn.now_ms - plan.time_ms < REMIND_AFTER_MS or not finding.room_id:
        return
    if memos.changed(turn.db, f"reminded:{finding.id}", plan.time_ms):
        thread = outbox.latest_post(turn.db, f"question:{finding.id}")
        answered = bool(constraints.active(turn.db, finding.id))
        place = Place(finding.room_id, thread)
        turn.post("migrator", place, "calendar.reminder", finding=finding, answered=answered)


def _end_delegation(turn: Turn) -> None:
    memo = memos.get(turn.db, "deputy")
    ended = memo and memo["id"] and turn.now_ms >= memo["until_ms"]
    if ended and memos.changed(turn.db, "delegation-ended", memo["ordered_ms"]):
        turn.event("delegation.expired", deputy=memo["name"])
        turn.post("shipper", turn.intake, "calendar.delegation-ended", name=memo["name"])


def _digest(turn: Turn) -> None:
    day = (turn.now - timedelta(hours=DIGEST_HOUR_UTC)).date()
    last = memos.get(turn.db, "digest")
    # A workspace's first day has no yesterday to report on.
    if not memos.changed(turn.db, "digest", day.isoformat()) or last is None:
        return
    listed = findings.ranked(turn.db, "asking", "fixing", "in-review", "approved", "stuck")
    found = waits(listed, jobs.pending(turn.db), turn.bench.config.lead)
    values: dict[str, Any] = {
        "waits": [wait for wait in found if wait.is_person or (wait.job and wait.job.note)],
        "risks": findings.with_risk_due(turn.db, turn.now.date().isoformat()),
        "spent": spending.by_agent(turn.db, day=(day - timedelta(days=1)).isoformat()),
    }
    if any(values.values()):
        turn.post("scout", turn.intake, "calendar.digest", day=day, **values)
