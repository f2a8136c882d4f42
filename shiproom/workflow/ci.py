"""The forge's required checks, where they stand in for our own test run."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from shiproom.errors import Refused, Unavailable
from shiproom.forges.protocol import CiResult
from shiproom.guard import mask
from shiproom.repo import GitAuthor, LeaseBroken
from shiproom.state import memos
from shiproom.state.findings import Finding
from shiproom.testrun.excerpts import some
from shiproom.verify.records import one_line
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.retries import CiRunning

SHIPPER = GitAuthor("shiproom shipper", "shipper@shiproom.invalid")
TRIALS = "shiproom/ci/"


@dataclass(frozen=True)
class CiOutcome:
    passed: bool
    detail: str


def decide(results: Sequence[CiResult], commit: str, branch: str) -> CiOutcome:
    """Raises unless there is a verdict. Nothing passes because no check ran."""

    def named(*states: str) -> str:
        return mask(some((one_line(each.name) for each in results if each.state in states), 10))

    if not results:
        raise Refused(
            "no-ci", f"The forge requires no CI check for {branch}. Require the one that runs the tests."
        )
    if any(each.state == "failed" for each in results):
        return CiOutcome(False, f"The forge's CI failed on {commit[:10]}: {named('failed')}.")
    if any(each.state in ("running", "absent") for each in results):
        raise CiRunning(f"The forge's CI has yet to report on {commit[:10]}: {named('running', 'absent')}.")
    if not any(each.state == "passed" for each in results):
        return CiOutcome(False, f"The forge's CI skipped every required check on {commit[:10]}.")
    skipped = f" It skipped {named('skipped')}." if any(each.state == "skipped" for each in results) else ""
    return CiOutcome(True, f"The forge's CI passed on {commit}: {named('passed')}.{skipped}")


def of_commit(attempt: JobAttempt, finding: Finding, commit: str, *, may_try: bool = True) -> CiOutcome:
    """The forge must have the commit. With `may_try`, one that has no pull request gets a trial."""
    branch = attempt.context.repository(finding.repo).branch
    try:
        return decide(attempt.context.forge(finding.repo).required_ci(branch, commit), commit, branch)
    except CiRunning:
        if may_try:
            _start_trial(attempt, finding, commit)
        raise


def of_tree(attempt: JobAttempt, finding: Finding, tree: str, onto: str) -> CiOutcome:
    """A ship is signed after its tests, so the CI gets another commit with the same tree."""
    mirror, commit = attempt.context.mirror(finding.repo), finding.candidate
    if commit and mirror.has(commit) and mirror.tree(commit) == tree:
        return of_commit(attempt, finding, commit)
    when = datetime.fromtimestamp(finding.changed_ms // 1000, UTC)
    commit = mirror.commit_tree(
        tree, (onto,), f"Try the tree that would land for {finding.id}", SHIPPER, when
    )
    _start_trial(attempt, finding, commit)
    return of_commit(attempt, finding, commit, may_try=False)


def _start_trial(attempt: JobAttempt, finding: Finding, commit: str) -> None:
    """Many pipelines run only for pull requests, so the commit gets one. The scout closes it afterwards."""
    context, branch = attempt.context, TRIALS + finding.id
    forge, base = context.forge(finding.repo), context.repository(finding.repo).branch
    pulls = [pull for pull in forge.open_pulls(base) if not pull.is_fork]
    if any(pull.head == commit for pull in pulls):
        return
    with attempt.transaction() as tx:
        ours = memos.CI_TRIALS.get(tx.db, finding.id) or []
        memos.CI_TRIALS.put(tx.db, list(dict.fromkeys([*ours, commit])), finding.id)
    mirror = context.mirror(finding.repo)
    mirror.fetch()
    tip = mirror.head(branch) or ""
    if tip not in ("", *ours):
        raise Refused("branch-taken", f"{branch} holds someone's own commits. Move them to another branch.")
    try:
        mirror.push_branch(commit, branch, lease=tip)
    except LeaseBroken as broken:
        raise Unavailable(str(broken)) from None
    if not any(pull.branch == branch for pull in pulls):
        title, body = (
            context.messages.render(f"forge.trial-{part}", finding=finding) for part in ("title", "body")
        )
        forge.create_pull(branch, base, title, body)
