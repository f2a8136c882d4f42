"""Brings a repository's findings in line with a scan of its main branch."""

from dataclasses import dataclass, field, replace
from typing import Any

from shiproom import scanner
from shiproom.roles.scout import decisions, shipped
from shiproom.roles.scout.decisions import title_of
from shiproom.state import constraints, findings, jobs, memos
from shiproom.state.findings import Finding, Origin
from shiproom.verify.history import History, Landed
from shiproom.verify.records import Delegation, Risk
from shiproom.workflow import assign, batch_answer, lifecycle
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
    tx: Transaction, repo: str, origin: Origin, title: str, *, number: int = 0, by: str = "", **values: Any
) -> Finding:
    detail = values.pop("detail", {})
    number = number or max(findings.highest_number(tx.db), memos.HIGHEST_NUMBER_IN_GIT.get(tx.db) or 0) + 1
    times = {"created_ms": tx.now_ms, "changed_ms": tx.now_ms}
    finding = findings.add(tx.db, Finding(number, repo, origin, title, **{**times, **values}), detail)
    tx.event("finding.raised", finding.id, repo=repo, origin=origin, title=title, by=by)
    tx.touch_inventory()
    return finding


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


def reconcile(tx: Transaction, repo: str, commit: str, report: scanner.ScanReport, history: History) -> News:
    news, found_now = News(repo, commit, report), report.findings + report.kept
    known = {finding.number: finding for finding in findings.ranked(tx.db, repo=repo)}
    before = {n: scanner.ScanFinding.from_json(detail) for n, detail in findings.details(tx.db, repo).items()}
    matches = scanner.match_findings(before, found_now)
    matched = {found.fingerprint for found in matches.values()}
    # After a lost database, a ship is known from Git by its title alone.
    for number in sorted((n for n, f in known.items() if f.origin == "history"), reverse=True):
        free = [found for found in found_now if found.fingerprint not in matched]
        if found := decisions.named_by(known[number].title, free):
            known[number] = tx.change(known[number], origin="scan")
            before[number] = matches[number] = found
            matched.add(found.fingerprint)
    unread, in_part = (
        {gap.path for gap in gaps} for gaps in (report.files.not_assessed, report.files.read_in_part)
    )
    noted = memos.SCAN_NOTES.every(tx.db)
    for number in before:
        finding, notes = known[number], memos.ScanNotes()
        was = noted.get(finding.id, notes)
        if found := matches.get(number):
            notes = _notes(tx, finding, before[number], found, report, history)
            _update(tx, finding, before[number], found, news, history)
        # The review of a ship has made sure that its file reads no worse than when the finding was seen.
        elif finding.path in unread or (finding.path in in_part and finding.state != "shipped"):
            continue
        else:
            _absent(tx, finding, news)
        if notes != was:
            memos.SCAN_NOTES.put(tx.db, notes, finding.id)
        if notes.uncovered and not was.uncovered and finding.state == "open":
            news.back.append(replace(finding, reason=_unseen("accepted risk", notes.uncovered)))
    for found in report.findings:
        if found.fingerprint not in matched:
            news.new.append(raise_finding(tx, repo, "scan", **columns(found)))
    return news


def _notes(
    tx: Transaction,
    finding: Finding,
    before: scanner.ScanFinding,
    found: scanner.ScanFinding,
    report: scanner.ScanReport,
    history: History,
) -> memos.ScanNotes:
    if found.status not in scanner.OPEN:
        return memos.ScanNotes(protected_by=shipped.protected_by(finding, found, report, history))
    return memos.ScanNotes(
        uncovered=decisions.uncovered(tx.db, finding, "risk", before, found, report) if finding.risk else ()
    )


def _update(
    tx: Transaction,
    finding: Finding,
    before: scanner.ScanFinding,
    found: scanner.ScanFinding,
    news: News,
    history: History,
) -> None:
    is_open = found.status in scanner.OPEN
    kept_until = found.sunset.isoformat() if found.sunset and not is_open else ""
    was = finding
    # What a marker keeps has no priority of its own, so the finding keeps the one that it had.
    values = columns(with_answers(tx, finding, found)) | ({} if is_open else {"priority": was.priority})
    finding = tx.change(finding, **values, kept_until=kept_until)
    if not is_open:
        _absent(tx, finding, news, kept_until)
        return
    finding = tx.change(finding, present=True)
    if finding.dismissed_by_lead:
        if places := decisions.uncovered(tx.db, finding, "dismissal", before, found, news.report):
            reopen(tx, finding, _unseen("dismissal", places), news)
    # The scout's own dismissal lasts only while the code stays gone.
    elif finding.state in ("shipped", "dismissed"):
        reason = f"its sunset, {was.kept_until}, has passed" if was.kept_until else "it is back in main"
        if was.kept_until >= tx.now.date().isoformat():
            reason = "it is no longer marked as kept on purpose"
        if finding.state == "shipped" and history.head and not history.standing_ship(finding.id):
            reason = "main's signed history no longer holds its ship"
        reopen(tx, finding, reason, news)


def reopen(tx: Transaction, finding: Finding, reason: str, news: News) -> None:
    news.back.append(tx.move(finding, "reopen", SCOUT, candidate="", rounds=0, reason=reason))


def _unseen(decision: str, places: tuple[str, ...]) -> str:
    more = f" and {len(places) - 3} more" if places[3:] else ""
    return f"its {decision} does not cover the new use at {', '.join(places[:3])}{more}"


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
            batch_answer.done(tx, ship.record.order.post, finding, ship.commit, ship.digest)
            assign.stop_work(tx, finding)
            tx.move(finding, "ship", SHIPPER, ship=ship.commit, candidate=ship.approval.candidate)
        elif finding and finding.state == "shipped" and ship.reverted_by and finding.ship == ship.commit:
            tx.move(finding, "revert", SHIPPER, candidate="", rounds=0, present=True, kept_until="")
    for risk in {risk.record.finding: risk.record for risk in history.risks}.values():
        finding = _known(tx, repo, risk.finding, risk.title)
        # The valid part of a broken history may end before the latest risk.
        if finding is None or (finding.risk and history.problem):
            continue
        if (finding.risk, finding.risk_review_on) != (risk.reason, risk.review_on):
            note_risk(tx, finding, risk)
    if history.delegations:
        note_delegation(tx, history.delegations[-1])


def note_risk(tx: Transaction, finding: Finding, risk: Risk) -> Finding:
    decisions.forget(tx.db, finding, "risk")
    if notes := memos.SCAN_NOTES.get(tx.db, finding.id):
        memos.SCAN_NOTES.put(tx.db, replace(notes, uncovered=()), finding.id)
    return tx.change(finding, risk=risk.reason, risk_review_on=risk.review_on)


def note_delegation(tx: Transaction, landed: Landed[Delegation]) -> None:
    record, posted_ms, memo = landed.record, landed.record.order.posted_ms, memos.DEPUTY.get(tx.db)
    # The same order again tells whose it was, which an earlier release did not store.
    if memo is None or memo.ordered_ms < posted_ms or (memo.id and memo.ordered_ms == posted_ms):
        who = (record.deputy.id, record.deputy.name, record.until_ms) if record.deputy else ("", "", 0)
        memos.DEPUTY.put(tx.db, memos.Deputy(*who, posted_ms, record.order.by.id))


def _known(tx: Transaction, repo: str, finding_id: str, title: str) -> Finding | None:
    finding = findings.get(tx.db, finding_id)
    if finding is None:
        return raise_finding(tx, repo, "history", title, number=int(finding_id[1:]), present=False)
    return finding if finding.repo == repo else None
