"""The pull requests and branches that shiproom itself puts on a forge."""

from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

from shiproom.forges.protocol import PullRequest
from shiproom.repo import LeaseBroken
from shiproom.roles.scout.pulls.view import View
from shiproom.state import findings, jobs, memos, rooms
from shiproom.state.findings import Finding
from shiproom.state.memos import PullRecord
from shiproom.templates.messages import Markdown
from shiproom.workflow.artifacts import Candidate, ReviewResult
from shiproom.workflow.ci import TRIALS
from shiproom.workflow.lifecycle import IN_PROGRESS

UNDER_WAY = (*IN_PROGRESS, "stuck")
WAITS_FOR_CI = ("review", "ship", "revert")


def lacking_a_pull(view: View, pulls: list[PullRequest]) -> list[Finding]:
    """A pull request that somebody closed is not opened again until there is another candidate."""
    taken, tips = {pull.branch for pull in pulls if not pull.is_fork}, view.mirror.branches()
    with view.attempt.context.database.reading() as db:
        return [
            finding
            for finding in findings.ranked(db, *UNDER_WAY, repo=view.repo)
            if finding.branch not in taken
            and tips.get(finding.branch) == finding.candidate != memos.PULL_OPENED_FOR.get(db, finding.id)
            and Candidate.required(db, finding.id).written_by != "person"
        ]


def open_pull(view: View, finding: Finding) -> PullRequest:
    text = _text(view, finding)
    pull = view.forge.create_pull(finding.branch, view.settings.branch, *text)
    with view.attempt.transaction() as tx:
        memos.PULL_OPENED_FOR.put(tx.db, finding.candidate, finding.id)
        view.remember(tx, pull.number, PullRecord(finding=finding.id, text=_digest(text)))
    return pull


def update_pull(view: View, pull: PullRequest, finding: Finding, record: PullRecord) -> PullRecord:
    if pull.head != finding.candidate:
        return record
    text = _text(view, finding)
    if _digest(text) != record.text:
        view.forge.edit_pull(pull.number, *text)
        with view.attempt.transaction() as tx:
            memos.PULL_OPENED_FOR.put(tx.db, finding.candidate, finding.id)
    return replace(record, text=_digest(text))


def delete_shipped_branches(view: View, still_open: list[PullRequest]) -> None:
    """Not before the forge shows the pull request as merged: it closes one whose branch is gone."""
    taken, tips = {pull.branch for pull in still_open if not pull.is_fork}, view.mirror.branches()
    for ship in view.history.ships:
        branch, candidate = f"shiproom/{ship.record.finding}", ship.approval.candidate
        if tips.get(branch) == candidate and branch not in taken:
            with suppress(LeaseBroken):
                view.mirror.delete_branch(branch, candidate)


def is_trial(pull: PullRequest) -> bool:
    return pull.branch.startswith(TRIALS) and not pull.is_fork


def end_trials(view: View, pulls: list[PullRequest]) -> bool:
    """Close the trials for the CI that no job waits for. Returns whether none is left."""
    with view.attempt.context.database.reading() as db:
        trials = {
            finding_id: commits
            for finding_id, commits in memos.CI_TRIALS.every(db).items()
            if (finding := findings.get(db, finding_id)) and finding.repo == view.repo
        }
        awaited = {job.finding for job in jobs.pending(db) if job.kind in WAITS_FOR_CI}
    for finding_id in trials.keys() - awaited:
        tip = view.mirror.head(TRIALS + finding_id)
        if tip and tip in trials[finding_id]:
            for pull in pulls:
                if is_trial(pull) and pull.head == tip:
                    view.forge.close_pull(pull.number)
            with suppress(LeaseBroken):
                view.mirror.delete_branch(TRIALS + finding_id, tip)
        with view.attempt.transaction() as tx:
            if memos.CI_TRIALS.get(tx.db, finding_id) == trials[finding_id]:
                memos.CI_TRIALS.put(tx.db, None, finding_id)
    return not trials.keys() & awaited


def _text(view: View, finding: Finding) -> tuple[str, str]:
    context, may_describe = view.attempt.context, view.may_describe(finding.id)
    with context.database.reading() as db:
        room, verdict = rooms.by_subject(db, finding.id), ReviewResult.latest(db, finding.id)
        values = {
            "finding": finding,
            "proposal": Candidate.required(db, finding.id),
            "verdict": verdict if verdict and verdict.commit == finding.candidate else None,
            "room": Markdown(room.link if room else ""),
            "may_describe": may_describe,
        }
    return context.messages.render("forge.title", **values), context.messages.render("forge.body", **values)


def _digest(text: tuple[str, str]) -> str:
    return sha256(ascii(text).encode()).hexdigest()
