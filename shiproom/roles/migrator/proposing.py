"""From a commit to the reviewer's desk, whoever wrote it."""

from typing import Any

from shiproom.chat.model import Attachment
from shiproom.repo import Mirror, Person
from shiproom.roles import flow, guard
from shiproom.roles.contracts import Evidence
from shiproom.roles.host import Host
from shiproom.roles.lifecycle import Actor
from shiproom.roles.papers import Handoff, Proposal
from shiproom.roles.reviewer.role import first_reviewer
from shiproom.roles.run import Run
from shiproom.state import constraints
from shiproom.state.constraints import Constraint
from shiproom.state.findings import Finding

MIGRATOR = Person("shiproom migrator", "migrator@shiproom.invalid")
LONGEST_STORED_DIFF = 1_000_000
LINES_IN_A_POST = 40


def open_task(run: Run, finding: Finding, commit: str) -> None:
    """The scout's Task is the first link of every finding's hand-offs."""
    with run.meanwhile() as turn:
        if not any(handoff.envelope.says == "task" for handoff in Handoff.every(turn.db, finding.id)):
            task = flow.envelopes(turn, finding, "scout").task(run.agent, finding.title, finding.repo, commit)
            flow.file_handoff(turn, task)


def describe(mirror: Mirror, base: str, commit: str) -> dict[str, Any]:
    diff = guard.mask(mirror.diff(base, commit))
    if len(diff) > LONGEST_STORED_DIFF:
        diff = diff[:LONGEST_STORED_DIFF] + f"\n[cut here; `git show {commit}` has the rest]\n"
    paths = tuple(change.path.encode(errors="replace").decode() for change in mirror.changed(base, commit))
    return {"base": base, "commit": commit, "paths": paths, "diff": diff}


def diff_file(finding: Finding, proposal: Proposal) -> Attachment | None:
    """A diff too long to show in the post."""
    if proposal.diff.count("\n") <= LINES_IN_A_POST and len(proposal.diff) < 100 * LINES_IN_A_POST:
        return None
    return Attachment(f"{finding.id}-{proposal.commit[:10]}.diff", proposal.diff)


def offer(run: Run, finding: Finding, proposal: Proposal, told: list[Constraint] | None = None) -> None:
    """`told` is what a model knew when it began. If that has changed, it goes round again first."""
    run.stage("pushing the candidate")
    with run.meanwhile():
        pass
    run.bench.mirror(finding.repo).push_branch(proposal.commit, finding.branch, force=True)
    with run.finishing() as turn:
        Host(run).forget(turn)
        finding = turn.change(turn.finding(finding.id), base=proposal.base, candidate=proposal.commit)
        turn.keep(finding.id, proposal)
        if told is not None and told != constraints.active(turn.db, finding.id):
            feedback = "The constraints changed while you worked. Check your change against them."
            flow.assign(turn, finding, "fix", run.origin, feedback=feedback)
            return
        reviewer = first_reviewer(turn.bench, finding, proposal)
        evidence = [Evidence.of("diff", proposal.diff, turn.now)]
        handoffs = flow.envelopes(turn, finding, run.agent)
        flow.file_handoff(
            turn, handoffs.decision(reviewer, "propose", proposal.commit, proposal.summary, evidence)
        )
        finding = turn.move(finding, "propose", Actor.agent("migrator"))
        unread = constraints.active(turn.db, finding.id) if proposal.written_by == "rules" else []
        turn.post(
            run.agent, run.place(turn), "migrator.proposed", finding=finding, proposal=proposal, unread=unread
        )
        flow.hand_off(turn, finding, "review", run.origin, agent=reviewer)
