"""From a commit to the reviewer's desk, whoever wrote it."""

from typing import Any

from shiproom.chat.model import Attachment
from shiproom.repo import GitAuthor, Mirror
from shiproom.roles import flow, guard
from shiproom.roles.contracts import Evidence
from shiproom.roles.host import WorkspaceHooks
from shiproom.roles.lifecycle import Actor
from shiproom.roles.papers import Candidate, HandoffRecord
from shiproom.roles.reviewer.role import first_reviewer
from shiproom.roles.run import JobAttempt
from shiproom.state import constraints
from shiproom.state.constraints import StoredConstraint
from shiproom.state.findings import Finding

MIGRATOR = GitAuthor("shiproom migrator", "migrator@shiproom.invalid")
LONGEST_STORED_DIFF = 1_000_000
LINES_IN_A_POST = 40


def open_task(attempt: JobAttempt, finding: Finding, commit: str) -> None:
    """The scout's Task is the first link of every finding's hand-offs."""
    with attempt.transaction() as tx:
        if not any(handoff.envelope.says == "task" for handoff in HandoffRecord.every(tx.db, finding.id)):
            task = flow.envelopes(tx, finding, "scout").task(
                attempt.agent, finding.title, finding.repo, commit
            )
            flow.file_handoff(tx, task)


def describe(mirror: Mirror, base: str, commit: str) -> dict[str, Any]:
    diff = guard.mask(mirror.diff(base, commit))
    if len(diff) > LONGEST_STORED_DIFF:
        diff = diff[:LONGEST_STORED_DIFF] + f"\n[cut here; `git show {commit}` has the rest]\n"
    paths = tuple(change.path.encode(errors="replace").decode() for change in mirror.changed(base, commit))
    return {"base": base, "commit": commit, "paths": paths, "diff": diff}


def diff_file(finding: Finding, proposal: Candidate) -> Attachment | None:
    """A diff too long to show in the post."""
    if proposal.diff.count("\n") <= LINES_IN_A_POST and len(proposal.diff) < 100 * LINES_IN_A_POST:
        return None
    return Attachment(f"{finding.id}-{proposal.commit[:10]}.diff", proposal.diff)


def offer(
    attempt: JobAttempt, finding: Finding, proposal: Candidate, told: list[StoredConstraint] | None = None
) -> None:
    """`told` is what a model knew when it began. If that has changed, it goes round again first."""
    attempt.stage("pushing the candidate")
    with attempt.transaction():
        pass
    attempt.context.mirror(finding.repo).push_branch(proposal.commit, finding.branch, force=True)
    with attempt.final_transaction() as tx:
        WorkspaceHooks(attempt).forget(tx)
        finding = tx.change(tx.finding(finding.id), base=proposal.base, candidate=proposal.commit)
        tx.save(finding.id, proposal)
        if told is not None and told != constraints.active(tx.db, finding.id):
            feedback = "The constraints changed while you worked. Check your change against them."
            flow.assign(tx, finding, "fix", attempt.origin, feedback=feedback)
            return
        reviewer = first_reviewer(tx.context, finding, proposal)
        evidence = [Evidence.of("diff", proposal.diff, tx.now)]
        handoffs = flow.envelopes(tx, finding, attempt.agent)
        flow.file_handoff(
            tx, handoffs.decision(reviewer, "propose", proposal.commit, proposal.summary, evidence)
        )
        finding = tx.move(finding, "propose", Actor.agent("migrator"))
        unread = constraints.active(tx.db, finding.id) if proposal.written_by == "rules" else []
        tx.post(
            attempt.agent,
            attempt.place(tx),
            "migrator.proposed",
            finding=finding,
            proposal=proposal,
            unread=unread,
        )
        flow.hand_off(tx, finding, "review", attempt.origin, agent=reviewer)
