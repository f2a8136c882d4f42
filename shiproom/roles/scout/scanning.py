"""The scan job: fetch, scan main, and report."""

import time
from contextlib import suppress
from dataclasses import dataclass

from shiproom import scanner
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.roles.fanout import FanOut, fan_out
from shiproom.roles.host import Host
from shiproom.roles.run import Run
from shiproom.roles.scout import inventory, recovery, survey
from shiproom.roles.scout.survey import News
from shiproom.roles.turn import Turn
from shiproom.signing.history import History
from shiproom.state import findings, memos

RACES = 5


class Overtaken(Exception):
    """Main moved during the scan."""


@dataclass(frozen=True)
class Scanned:
    repo: str
    commit: str
    report: scanner.Report
    began: float


def main_head(run: Run, repo: str) -> str:
    mirror, branch = run.bench.mirror(repo), run.bench.repository(repo).branch
    run.stage(f"fetching {repo}")
    mirror.fetch()
    head = mirror.head(branch)
    if head is None:
        raise Refused("NO_BRANCH", f"{repo} has no branch {branch}. Correct `branch` in shiproom.toml.")
    return head


def scan_commit(run: Run, repo: str, commit: str) -> scanner.Report:
    run.stage(f"scanning {repo}")
    with run.bench.mirror(repo).checkout(commit) as folder:
        return run.scan(folder)


def scan(run: Run) -> None:
    """Asked for by a person, it reports everything. As a routine rescan, it reports only news."""
    asked = bool(run.origin.post_id)
    claim_numbers(run)
    repos, known = run["repos"], FanOut(run.bench.config.repos)
    scanned = fan_out(known, repos, lambda repo: _scan_one(run, repo, asked), Host(run))
    if scanned.failures and len(repos) == 1:
        raise scanned.failures[repos[0]]
    news = [item for item in scanned.results.values() if item]
    problems = {repo: str(error) for repo, error in scanned.failures.items()}
    with run.finishing() as turn:
        for repo, problem in problems.items():
            memos.put(turn.db, f"repo-problem:{repo}", problem)
        if asked:
            _report(turn, run, news, problems)


def recover(run: Run) -> None:
    if outages := [error for error in claim_numbers(run) if isinstance(error, Unavailable)]:
        raise outages[0]
    with run.finishing() as turn:
        # A ship that was read back from Git may have kept old cryptography, which only a scan shows.
        scans, repos = memos.under(turn.db, "scan:"), run.bench.config.repos
        shipped = {finding.repo for finding in findings.ranked(turn.db, "shipped")}
        if stale := sorted(shipped & set(scans) & set(repos)):
            turn.enqueue("scan", "rescan", run.origin, repos=stale)


def _scan_one(run: Run, repo: str, asked: bool) -> News | None:
    """`None` when a routine rescan has nothing to look at."""
    for _ in range(RACES):
        with suppress(Overtaken):
            return _attempt(run, repo, asked)
    raise Unavailable(f"Main of {repo} kept moving while I scanned it.")


def _attempt(run: Run, repo: str, asked: bool) -> News | None:
    bench, began = run.bench, time.time()
    commit = main_head(run, repo)
    today = bench.now().date().isoformat()
    with bench.database.reading() as db:
        last = memos.get(db, f"scan:{repo}")
        troubled = memos.get(db, f"repo-problem:{repo}")
    if (
        not asked
        and not troubled
        and last
        and last["commit"] == commit
        and today <= (last["sunset"] or today)
    ):
        return None
    history = bench.signing.history(repo) if bench.repository(repo).pin else History()
    report = scan_commit(run, repo, commit)
    with run.meanwhile() as turn:
        news = _record(turn, Scanned(repo, commit, report, began), history)
        if not asked and (news.new or news.back):
            turn.post("scout", turn.intake, "scout.news", news=news)
    return news


def _record(turn: Turn, scanned: Scanned, history: History) -> News:
    repo, report = scanned.repo, scanned.report
    last = memos.get(turn.db, f"scan:{repo}")
    landed = memos.get(turn.db, f"landed:{repo}") or 0
    # A slower scan of an older main must not undo a newer scan, or reopen what has shipped since.
    overtaken = max(last["began"] if last else 0, landed) > scanned.began
    if overtaken or (history.head not in ("", scanned.commit) and not history.problem):
        raise Overtaken
    recovery.catch_up(turn, repo, history)
    problem = history.problem.message if history.problem else None
    if memos.changed(turn.db, f"repo-problem:{repo}", problem) and problem:
        turn.post("scout", turn.intake, "scout.history-broken", repo=repo, problem=problem)
    today = report.options.today
    sunsets = [use.sunset for use in report.uses if use.sunset and use.sunset >= today]
    summary = {
        "commit": scanned.commit,
        "began": scanned.began,
        "verdict": report.verdict,
        "read": report.files.read,
        "gaps": len(report.files.not_assessed) + len(report.files.read_in_part),
        "sunset": min(sunsets).isoformat() if sunsets else "",
    }
    memos.put(turn.db, f"scan:{repo}", summary)
    turn.event(
        "scan", repo=repo, commit=scanned.commit, verdict=report.verdict, findings=len(report.findings)
    )
    turn.touch_inventory()
    return survey.reconcile(turn, repo, scanned.commit, report)


def claim_numbers(run: Run) -> list[ShiproomError]:
    """Numbers that Git already holds are claimed, in every repository, before any new one is given out."""
    bench, failures = run.bench, []
    with bench.database.reading() as db:
        recovered = memos.under(db, "recovered:")
    for repo, settings in bench.config.repos.items():
        if settings.pin and repo not in recovered:
            try:
                history = bench.signing.history(repo)
            except ShiproomError as error:
                failures.append(error)
                continue
            with run.meanwhile() as turn:
                recovery.catch_up(turn, repo, history)
                memos.put(turn.db, f"recovered:{repo}", True)
    return failures


def _report(turn: Turn, run: Run, news: list[News], problems: dict[str, str]) -> None:
    repos = {item.repo for item in news}
    listed = [finding for finding in findings.ranked(turn.db) if finding.repo in repos]
    table = inventory.Table.of(turn.bench, listed)
    turn.post(
        "scout", run.place(turn), "scout.scanned", file=table.file, table=table, news=news, problems=problems
    )
