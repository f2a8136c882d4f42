"""The scan job: fetch, scan main, and report."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from shiproom import scanner
from shiproom.errors import Interrupted, Refused, ShiproomError, Unavailable
from shiproom.roles.model_context import WorkspaceHooks
from shiproom.roles.scout import decisions, inventory, reconcile, shipped
from shiproom.roles.scout.fanout import FanOut, fan_out
from shiproom.roles.scout.reconcile import News
from shiproom.state import findings, memos
from shiproom.verify.history import History
from shiproom.workflow import work_branch
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.context import Context
from shiproom.workflow.history_cache import read_afresh
from shiproom.workflow.history_status import HistoryStatus
from shiproom.workflow.outcomes import claim
from shiproom.workflow.transaction import Transaction

RACES = 5


class Overtaken(Exception):
    """Main moved during the scan."""


@dataclass(frozen=True)
class Scanned:
    repo: str
    commit: str
    report: scanner.ScanReport
    history: History
    turn: int
    # Fixes that no scan can see, and that commits behind the gate may have undone.
    touched: frozenset[str]


def main_head(attempt: JobAttempt, repo: str) -> str:
    mirror, branch = attempt.context.mirror(repo), attempt.context.repository(repo).branch
    attempt.stage(f"fetching {repo}")
    mirror.fetch()
    head = mirror.head(branch)
    if head is None:
        raise Refused("no-branch", f"{repo} has no branch {branch}. Correct `branch` in shiproom.toml.")
    return head


def scan_commit(
    attempt: JobAttempt, repo: str, commit: str, *, decided: bool, options: scanner.Options | None = None
) -> scanner.ScanReport:
    """Where the lead has `decided` on a finding, it matters who calls its code."""
    attempt.stage(f"scanning {repo}")
    with attempt.context.mirror(repo).checkout(commit) as folder:
        report = attempt.scan(folder, options)
        return scanner.with_every_caller(folder, report) if decided else report


def scan(attempt: JobAttempt) -> None:
    """Asked for by a person, it reports everything. As a routine rescan, it reports only news."""
    asked = bool(attempt.origin.post_id)
    claim_numbers(attempt)
    repos, known = attempt["repos"], FanOut(attempt.context.config.repos)
    scanned = fan_out(known, repos, lambda repo: _scan_one(attempt, repo, asked), WorkspaceHooks(attempt))
    if scanned.failures and len(repos) == 1:
        raise scanned.failures[repos[0]]
    news = [item for item in scanned.results.values() if item]
    problems = {repo: str(error) for repo, error in scanned.failures.items()}
    with attempt.final_transaction() as tx:
        for repo, problem in problems.items():
            memos.REPO_PROBLEM.put(tx.db, problem, repo)
        if asked:
            _report(tx, attempt, news, problems)


def recover(attempt: JobAttempt) -> None:
    if outages := [error for error in claim_numbers(attempt) if isinstance(error, Unavailable)]:
        raise outages[0]
    with attempt.final_transaction() as tx:
        # A ship that was read back from Git may have kept old cryptography, which only a scan shows.
        scans, repos = memos.LAST_SCAN.every(tx.db), attempt.context.config.repos
        with_ships = {finding.repo for finding in findings.ranked(tx.db, "shipped")}
        if stale := sorted(with_ships & set(scans) & set(repos)):
            tx.enqueue("scan", "rescan", attempt.origin, repos=stale)


def _scan_one(attempt: JobAttempt, repo: str, asked: bool) -> News | None:
    """`None` when a routine rescan has nothing to look at."""
    for _ in range(RACES):
        with suppress(Overtaken):
            return _attempt(attempt, repo, asked)
    raise Unavailable(f"Main of {repo} kept moving while I scanned it.")


def _attempt(attempt: JobAttempt, repo: str, asked: bool) -> News | None:
    context = attempt.context
    with attempt.transaction() as tx:
        turn, last = _take_turn(tx, repo), memos.LAST_SCAN.get(tx.db, repo)
        troubled, listed = memos.REPO_PROBLEM.get(tx.db, repo), findings.ranked(tx.db, repo=repo)
    commit, mirror = main_head(attempt, repo), context.mirror(repo)
    reading = read_afresh(context.workspace, context.config, {repo: frozenset(map(claim, listed))}, repo)
    if not asked and not troubled and _still_holds(last, commit, context.now().date().isoformat()):
        return None
    history, highest = _history(context, repo, reading), work_branch.highest_in_branches(mirror)
    if history.head not in ("", commit) and not history.problem:
        raise Overtaken
    with attempt.transaction() as tx:
        _require_latest(tx, repo, turn)
        _reserve_numbers(tx, highest)
        reconcile.catch_up(tx, repo, history)
        unsettled = list(decisions.unsettled(tx.db, repo, history))
        decided = any(f.dismissed_by_lead or f.risk for f in findings.ranked(tx.db, repo=repo))
        unseen = [
            f for f in findings.ranked(tx.db, "shipped", repo=repo) if f.origin != "scan" and not f.is_change
        ]
    report = scan_commit(attempt, repo, commit, decided=decided)
    _settle_decisions(attempt, repo, unsettled, commit, report)
    touched = shipped.touched_by_bypass(mirror, history, (last and last.recovery) or "", unseen)
    scanned = Scanned(repo, commit, report, history, turn, frozenset(touched))
    with attempt.transaction() as tx:
        news = _record(tx, scanned)
        if not asked and (news.new or news.back):
            tx.post("scout", tx.intake, "scout.news", news=news)
    return news


def _still_holds(last: memos.ScanSummary | None, commit: str, today: str) -> bool:
    return bool(
        last and last.recovery is not None and last.commit == commit and today <= (last.sunset or today)
    )


def _settle_decisions(
    attempt: JobAttempt, repo: str, unsettled: list[decisions.Decision], head: str, report: scanner.ScanReport
) -> None:
    mirror = attempt.context.mirror(repo)

    def scan_as_of(commit: str, day: date) -> scanner.ScanReport | None:
        if (commit, day) == (head, report.options.today):
            return report
        if not mirror.has(commit):
            return None
        return scan_commit(attempt, repo, commit, decided=True, options=replace(report.options, today=day))

    for decision, seen, uses in decisions.look_up(unsettled, scan_as_of):
        with attempt.transaction() as tx:
            decisions.remember(tx.db, decision, uses)
            if seen and not decision.stored:
                tx.change(tx.finding(decision.finding.id), origin="scan", **reconcile.columns(seen))


def _take_turn(tx: Transaction, repo: str) -> int:
    """A counter, since a clock can be set back and each worker has its own."""
    turn = (memos.TURN_TAKEN.get(tx.db, repo) or 0) + 1
    memos.TURN_TAKEN.put(tx.db, turn, repo)
    return turn


def overtake_scans(tx: Transaction, repo: str) -> None:
    """Something has landed, so the scans that are under way must start again."""
    memos.TURN_RECORDED.put(tx.db, _take_turn(tx, repo), repo)


def _require_latest(tx: Transaction, repo: str, turn: int) -> None:
    """A slower scan of an older main must not undo a newer scan, or reopen what has shipped since."""
    if (memos.TURN_RECORDED.get(tx.db, repo) or 0) > turn:
        raise Overtaken


def _history(context: Context, repo: str, reading: HistoryStatus) -> History:
    """The signer's, since only it can tell that a branch was rewound. After `gate uninstall`, our own."""
    if context.repository(repo).pin:
        try:
            return context.signing.history(repo)
        except Refused as refusal:
            if refusal.code != "not-gated":
                raise
    return reading.history


def _record(tx: Transaction, scanned: Scanned) -> News:
    repo, report, history = scanned.repo, scanned.report, scanned.history
    _require_latest(tx, repo, scanned.turn)
    memos.TURN_RECORDED.put(tx.db, scanned.turn, repo)
    problem = history.problem.message if history.problem else None
    if memos.REPO_PROBLEM.changed(tx.db, problem, repo) and history.problem:
        # What is left after a rewind passes `judge`: only the signer knows that there was more.
        is_rewound = history.problem.code == "history-rewound"
        tx.post("scout", tx.intake, "scout.history-broken", repo=repo, problem=problem, is_rewound=is_rewound)
    today = report.options.today
    sunsets = [use.sunset for use in report.uses if use.sunset and use.sunset >= today]
    summary = memos.ScanSummary(
        commit=scanned.commit,
        verdict=report.verdict,
        read=report.files.read,
        gaps=len(report.files.not_assessed) + len(report.files.read_in_part),
        sunset=min(sunsets).isoformat() if sunsets else "",
        recovery=history.recoveries[-1].commit if history.recoveries else "",
    )
    memos.LAST_SCAN.put(tx.db, summary, repo)
    tx.event("scan", repo=repo, commit=scanned.commit, verdict=report.verdict, findings=len(report.findings))
    tx.touch_inventory()
    news = reconcile.reconcile(tx, repo, scanned.commit, report, history)
    for finding in map(tx.finding, sorted(scanned.touched)):
        if finding.state == "shipped" and finding.origin != "scan":
            reconcile.reopen(tx, finding, "commits that bypassed the gate changed the files of its fix", news)
    return news


def claim_numbers(attempt: JobAttempt) -> list[ShiproomError]:
    """Numbers that Git already holds are claimed, in every repository, before any new one is given out."""
    context, failures = attempt.context, []
    with context.database.reading() as db:
        recovered = memos.NUMBERS_RECOVERED.every(db)
    for repo, settings in context.config.repos.items():
        if repo in recovered and (recovered[repo] or not settings.pin):
            continue
        try:
            _claim_in(attempt, repo)
        except Interrupted:
            raise
        except ShiproomError as error:
            failures.append(error)
    return failures


def _claim_in(attempt: JobAttempt, repo: str) -> None:
    context, mirror = attempt.context, attempt.context.mirror(repo)
    try:
        mirror.fetch()
    finally:
        # While it is out of reach, our last copy of it still tells what was taken.
        highest = max(work_branch.highest_in_branches(mirror), work_branch.highest_in_commits(mirror))
        with attempt.transaction() as tx:
            _reserve_numbers(tx, highest)
    history = _history(context, repo, read_afresh(context.workspace, context.config, {}, repo))
    with attempt.transaction() as tx:
        reconcile.catch_up(tx, repo, history)
        memos.NUMBERS_RECOVERED.put(tx.db, bool(context.repository(repo).pin), repo)


def _reserve_numbers(tx: Transaction, highest: int) -> None:
    if highest > (memos.HIGHEST_NUMBER_IN_GIT.get(tx.db) or 0):
        memos.HIGHEST_NUMBER_IN_GIT.put(tx.db, highest)


def _report(tx: Transaction, attempt: JobAttempt, news: list[News], problems: dict[str, str]) -> None:
    listed = inventory.last_known_rows(tx.context, tx.db, *(item.repo for item in news)) if news else []
    table = inventory.InventoryTable.of(tx.context, listed)
    tx.post(
        "scout",
        attempt.place(tx),
        "scout.scanned",
        file=table.file,
        table=table,
        news=news,
        problems=problems,
    )
