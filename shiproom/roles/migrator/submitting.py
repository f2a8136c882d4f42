"""A person's own branch, squashed to one commit that credits them."""

from datetime import UTC, datetime

from shiproom.errors import Refused
from shiproom.roles import flow, guard
from shiproom.roles.migrator.proposing import MIGRATOR, describe, offer, open_task
from shiproom.roles.papers import Proposal
from shiproom.roles.run import Run
from shiproom.roles.scout.scanning import main_head
from shiproom.state.findings import Finding


def submit(run: Run) -> None:
    finding = run.finding()
    base = main_head(run, finding.repo)
    open_task(run, finding, base)
    try:
        proposal = _squash(run, finding, base)
    except Refused as refusal:
        with run.finishing() as turn:
            flow.stall(turn, turn.finding(finding.id), run.agent, str(refusal), advice="resubmit")
        return
    offer(run, finding, proposal)


def _squash(run: Run, finding: Finding, base: str) -> Proposal:
    mirror = run.bench.mirror(finding.repo)
    branches = mirror.branches()
    typed = run["branch"]
    branch = typed if typed in branches else typed.removeprefix("refs/heads/").removeprefix("origin/")
    if branch not in branches:
        raise Refused("NO_BRANCH", f"{finding.repo} has no branch {typed}. Push it first.")
    tip = branches[branch]
    authors = mirror.authors(base, tip)
    message = mirror.describe(tip).message.strip() or f"Fix {finding.title}"
    when = datetime.fromtimestamp(finding.changed_ms // 1000, UTC)
    commit = mirror.squash(base, tip, f"{message}\n\nFinding: {finding.id}\n", MIGRATOR, when)
    names = [name.lower() for author in authors for name in (author.name, author.email.partition("@")[0])]
    return Proposal(
        **describe(mirror, base, commit),
        written_by="person",
        author=mirror.describe(commit).author.name,
        summary=guard.mask(message.partition("\n")[0]),
        model=_model_behind(run, finding, tip),
        submitter_id=run.origin.person_id,
        git_authors=tuple(dict.fromkeys(names)),
        # The work branch is about to be replaced by the squashed commit.
        branch="" if branch == finding.branch else branch,
        tip=tip,
    )


def _model_behind(run: Run, finding: Finding, tip: str) -> str:
    """A model's work still needs a model's review when a person submits it, or builds on it."""
    mirror = run.bench.mirror(finding.repo)
    with run.bench.database.reading() as db:
        earlier = [proposal for proposal in Proposal.every(db, finding.id) if proposal.model]
    beneath = (
        p.model for p in earlier if mirror.has(p.commit) and mirror.on_first_parent_line(p.commit, tip)
    )
    return next(beneath, "")
