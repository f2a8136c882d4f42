"""Brings a repository's findings in line with a scan of its main branch."""

from dataclasses import dataclass, field, replace
from typing import Any

from shiproom import scanner
from shiproom.state import constraints, findings, jobs, memos
from shiproom.state.findings import Finding, Origin
from shiproom.verify.history import History, Landed
from shiproom.verify.records import Delegation
from shiproom.workflow import assign, lifecycle
from shiproom.workflow.answers import lifetime_in
from shiproom.workflow.lifecycle import Actor
from shiproom.workflow.transaction import Place, Transaction

SCOUT = Actor.agent("scout")

SHIPPER = Actor.agent("shipper")


@dataclass
class News:
    repo: str
    commit: str
    report: scanner.ScanReport
    new: list[Finding] = field(default_factory=list)
    back: list[Finding] = field(default_factory=list)
    gone: list[Finding] = field(default_factory=list)


def raise_finding(
    tx: Transaction, repo: str, origin: Origin, title: str, *, number: int = 0, **values: Any
) -> Finding:
    detail = values.pop("detail", {})
    number = number or max(findings.highest_number(tx.db), memos.HIGHEST_NUMBER_IN_GIT.get(tx.db) or 0) + 1
    times = {"created_ms": tx.now_ms, "changed_ms": tx.now_ms}
    finding = findings.add(tx.db, Finding(number, repo, origin, title, **{**times, **values}), detail)
    tx.event("finding.raised", finding.id, repo=repo, origin=origin, title=title)
    tx.touch_inventory()
    return finding


def title_of(found: scanner.ScanFinding) -> str:
    return f"{found.title} in {found.path}".encode(errors="replace").decode()


def columns(found: scanner.ScanFinding) -> dict[str, Any]:
    lifetime = found.lifetime
    return {
        "title": title_of(found),
        "path": found.path.encode(errors="replace").decode(),
        "family": found.family,
        "priority": found.priority,
        # Equally urgent findings go by number, which keeps each repository's together.
        "rank": list(scanner.urgency(found)[:2]),
        "years_late": found.lateness,
        "lifetime": f"{_span(lifetime.years)} ({lifetime.source})" if lifetime else "",
        "detail": found.to_json(),
    }


def with_answers(tx: Transaction, finding: Finding, found: scanner.ScanFinding) -> scanner.ScanFinding:
    """An engineer's word on how long the data lives outranks the repository's."""
    options = tx.context.scan_options()
    for constraint in reversed(constraints.active(tx.db, finding.id)):
        years = lifetime_in(constraint.text, constraint.question, options.today)
        if years is not None:
            lifetime = scanner.Lifetime(years, f"{constraint.author}, {constraint.id}", constraint.in_full)
            return scanner.with_lifetime(found, lifetime, options)
    return found


def reconcile(tx: Transaction, repo: str, commit: str, report: scanner.ScanReport) -> News:
    news = News(repo, commit, report)
    known = {finding.number: finding for finding in findings.ranked(tx.db, repo=repo)}
    before = {n: scanner.ScanFinding.from_json(detail) for n, detail in findings.details(tx.db, repo).items()}
    matches = scanner.match_findings(before, report.findings + report.kept)
    unreadable = {gap.path for gap in (*report.files.not_assessed, *report.files.read_in_part)}
    for number in before:
        if number in matches:
            _update(tx, known[number], matches[number], news)
        elif known[number].path not in unreadable:
            _absent(tx, known[number], news)
    matched = {found.fingerprint for found in matches.values()}
    # After a lost database, an accepted risk is known from Git by its title alone.
    recovered = {f.title: f for f in known.values() if f.origin == "history" and f.state == "open"}
    for found in report.findings:
        if found.fingerprint in matched:
            continue
        if adopted := recovered.pop(title_of(found), None):
            tx.change(adopted, origin="scan", **columns(found))
        else:
            news.new.append(raise_finding(tx, repo, "scan", **columns(found)))
    return news


def _update(tx: Transaction, finding: Finding, found: scanner.ScanFinding, news: News) -> None:
    is_open = found.status in scanner.OPEN
    kept_until = found.sunset.isoformat() if found.sunset and not is_open else ""
    was = finding
    finding = tx.change(finding, **columns(with_answers(tx, finding, found)), kept_until=kept_until)
    if not is_open:
        _absent(tx, finding, news, kept_until)
        return
    finding = tx.change(finding, present=True)
    # The lead's dismissal survives every rescan. The scout's own lasts only while the code stays gone.
    if finding.state == "shipped" or (finding.state == "dismissed" and finding.helper == SCOUT.name):
        reason = f"its sunset, {was.kept_until}, has passed" if was.kept_until else "it is back in main"
        if was.kept_until >= tx.now.date().isoformat():
            reason = "it is no longer marked as kept on purpose"
        news.back.append(replace(tx.move(finding, "reopen", SCOUT, candidate="", rounds=0), reason=reason))


def _absent(tx: Transaction, finding: Finding, news: News, kept_until: str = "") -> None:
    if finding.present or finding.kept_until != kept_until:
        finding = tx.change(finding, present=False, kept_until=kept_until)
    if lifecycle.allows("vanish", finding.state):
        assign.stop_work(tx, finding)
        what = f"kept on purpose until {kept_until}" if kept_until else "no longer found"
        reason = f"{what} in main at {news.commit[:10]}, without a ship of its own"
        finding = tx.move(finding, "vanish", SCOUT, reason=reason, helper=SCOUT.name)
        news.gone.append(finding)
        if finding.room_id:
            tx.post("scout", Place(finding.room_id), "scout.vanished", finding=finding)
        close_room(tx, finding)


def close_room(tx: Transaction, finding: Finding) -> Finding:
    if not finding.room_id:
        return finding
    tx.send("archive", "scout", Place(finding.room_id))
    return tx.change(finding, room_id="")


def _span(years: float) -> str:
    if years >= 1:
        return f"{years:.3g} year{'' if years == 1 else 's'}"
    return f"{round(years * 365)} days"


def catch_up(tx: Transaction, repo: str, history: History) -> None:
    ships = {ship.record.finding: ship for ship in history.ships}
    for finding_id, ship in ships.items():
        # A job that was cut off after its push comes back to answer the order and close the room.
        if jobs.pending(tx.db, finding=finding_id, kind="ship"):
            continue
        finding = _known(tx, repo, finding_id, ship.approval.review.title)
        if finding and finding.ship != ship.commit and not ship.reverted_by and finding.state != "shipped":
            assign.stop_work(tx, finding)
            tx.move(finding, "ship", SHIPPER, ship=ship.commit, candidate=ship.approval.candidate)
        elif finding and finding.state == "shipped" and ship.reverted_by and finding.ship == ship.commit:
            tx.move(finding, "revert", SHIPPER, candidate="", rounds=0, present=True)
    for risk in {risk.record.finding: risk.record for risk in history.risks}.values():
        finding = _known(tx, repo, risk.finding, risk.title)
        if finding and not finding.risk:
            tx.change(finding, risk=risk.reason, risk_review_on=risk.review_on)
    if history.delegations:
        note_delegation(tx, history.delegations[-1])


def note_delegation(tx: Transaction, landed: Landed[Delegation]) -> None:
    record, memo = landed.record, memos.DEPUTY.get(tx.db)
    if memo is None or memo.ordered_ms < record.order.posted_ms:
        who = (record.deputy.id, record.deputy.name, record.until_ms) if record.deputy else ("", "", 0)
        memos.DEPUTY.put(tx.db, memos.Deputy(*who, record.order.posted_ms))


def _known(tx: Transaction, repo: str, finding_id: str, title: str) -> Finding | None:
    finding = findings.get(tx.db, finding_id)
    if finding is None:
        return raise_finding(tx, repo, "history", title, number=int(finding_id[1:]), present=False)
    return finding if finding.repo == repo else None
