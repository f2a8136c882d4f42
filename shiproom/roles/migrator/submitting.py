"""A person's own branch, squashed to one commit that credits them."""

from datetime import UTC, datetime

from shiproom.errors import Refused
from shiproom.roles import flow, guard
from shiproom.roles.migrator.proposing import MIGRATOR, describe, offer, open_task
from shiproom.roles.papers import Candidate
from shiproom.roles.run import JobAttempt
from shiproom.roles.scout.scanning import main_head
from shiproom.state.findings import Finding


def submit(attempt: JobAttempt) -> None:
    finding = attempt.finding()
    base = main_head(attempt, finding.repo)
    open_task(attempt, finding, base)
    try:
        proposal = _squash(attempt, finding, base)
    except Refused as refusal:
        with attempt.final_transaction() as tx:
            flow.stall(tx, tx.finding(finding.id), attempt.agent, str(refusal), advice="resubmit")
        return
    offer(attempt, finding, proposal)


def _squash(attempt: JobAttempt, finding: Finding, base: str) -> Candidate:
    mirror = attempt.context.mirror(finding.repo)
    branches = mirror.branches()
    typed = attempt["branch"]
    branch = typed if typed in branches else typed.removeprefix("refs/heads/").removeprefix("origin/")
    if branch not in branches:
        raise Refused("NO_BRANCH", f"{finding.repo} has no branch {typed}. Push it first.")
    tip = branches[branch]
    authors = mirror.authors(base, tip)
    message = mirror.describe(tip).message.strip() or f"Fix {finding.title}"
    when = datetime.fromtimestamp(finding.changed_ms // 1000, UTC)
    commit = mirror.squash(base, tip, f"{message}\n\nFinding: {finding.id}\n", MIGRATOR, when)
    names = [name.lower() for author in authors for name in (author.name, author.email.partition("@")[0])]
    return Candidate(
        **describe(mirror, base, commit),
        written_by="person",
        author=mirror.describe(commit).author.name,
        summary=guard.mask(message.partition("\n")[0]),
        model=_model_behind(attempt, finding, tip),
        submitter_id=attempt.origin.person_id,
        git_authors=tuple(dict.fromkeys(names)),
        # The work branch is about to be replaced by the squashed commit.
        branch="" if branch == finding.branch else branch,
        tip=tip,
    )


def _model_behind(attempt: JobAttempt, finding: Finding, tip: str) -> str:
    """A model's work still needs a model's review when a person submits it, or builds on it."""
    mirror = attempt.context.mirror(finding.repo)
    with attempt.context.database.reading() as db:
        earlier = [proposal for proposal in Candidate.every(db, finding.id) if proposal.model]
    beneath = (
        p.model for p in earlier if mirror.has(p.commit) and mirror.on_first_parent_line(p.commit, tip)
    )
    return next(beneath, "")
