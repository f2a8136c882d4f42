"""A finding's branch on the remote. People may push to it too, and nothing of theirs is overwritten."""

import re
from collections.abc import Sequence

from shiproom.errors import Unavailable
from shiproom.repo import LeaseBroken, Mirror
from shiproom.state.findings import Finding
from shiproom.workflow.artifacts import Candidate
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.transaction import open_transaction

RACES = 5
# No workspace counts beyond six digits, and a stray name must not use up the numbers.
_IN_BRANCH = re.compile(r"shiproom/(?:kept/)?F([0-9]{1,6})(?![0-9])")
_IN_MESSAGE = "^(Finding:|Ship|Revert|Accept the risk of) F([0-9]{1,6})(:|$)"


def push_candidate(attempt: JobAttempt, finding: Finding, proposal: Candidate) -> None:
    mirror = attempt.context.mirror(finding.repo)
    with attempt.transaction() as tx:
        earlier = Candidate.every(tx.db, finding.id)
    if kept := publish(mirror, finding, proposal, earlier):
        # This is said even if the job was cancelled meanwhile.
        with open_transaction(attempt.context, attempt.job.trace) as tx:
            tx.event("branch.kept", finding.id, branch=kept)
            tx.post(attempt.agent, attempt.place(tx), "scout.branch-kept", finding=finding, kept=kept)
    if any(each.is_withheld for each in earlier):
        mirror.push_ref("", withheld_ref(finding))


def withheld_ref(finding: Finding) -> str:
    """No forge starts a pipeline for a ref like this, and every worker can fetch it."""
    return f"refs/shiproom/unreviewed/{finding.id}"


def fetch_withheld(mirror: Mirror, finding: Finding, proposal: Candidate) -> None:
    """Another worker may have written it."""
    if proposal.is_withheld and not mirror.has(proposal.commit):
        mirror.fetch_ref(withheld_ref(finding))


def publish(mirror: Mirror, finding: Finding, proposal: Candidate, earlier: Sequence[Candidate]) -> str:
    """Make the candidate the branch's tip. Returns the branch that keeps what a person had there, if any."""
    for _ in range(RACES):
        mirror.fetch()
        tip, kept = mirror.head(finding.branch) or "", ""
        if tip and not _replaceable(mirror, finding, tip, proposal, earlier):
            kept = kept_name(finding, tip)
            # It is there already after a crash, and someone may have built on it since.
            if kept not in mirror.branches_with(tip):
                mirror.push_branch(tip, kept)
        try:
            mirror.push_branch(proposal.commit, finding.branch, lease=tip)
        except LeaseBroken:
            continue
        return kept
    raise Unavailable(f"{finding.branch} kept moving while I pushed to it.")


def kept_name(finding: Finding, tip: str) -> str:
    return f"shiproom/kept/{finding.id}-{tip[:10]}"


def _replaceable(
    mirror: Mirror, finding: Finding, tip: str, proposal: Candidate, earlier: Sequence[Candidate]
) -> bool:
    if mirror.is_ancestor(tip, proposal.commit):
        return True
    ours = next((candidate for candidate in earlier if candidate.commit == tip), None)
    if ours is None or ours.written_by != "person":
        return ours is not None
    # The candidate of a person's branch may be the last copy of their work.
    superseded = bool(ours.branch) and ours.branch == proposal.branch
    return superseded or (mirror.has(ours.tip) and bool({*mirror.branches_with(ours.tip)} - {finding.branch}))


def highest_in_branches(mirror: Mirror) -> int:
    return max((int(found[1]) for found in map(_IN_BRANCH.match, mirror.branches()) if found), default=0)


def highest_in_commits(mirror: Mirror) -> int:
    """Also finds a fix that was merged by hand, and the records of a signed history that was given up."""
    messages = mirror.messages_matching(_IN_MESSAGE)
    return max((int(found[2]) for found in re.finditer(_IN_MESSAGE, messages, re.MULTILINE)), default=0)
