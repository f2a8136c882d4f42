"""From a commit to the reviewer's desk, whoever wrote it."""

from datetime import UTC, datetime
from typing import Any

from shiproom.contracts import Evidence
from shiproom.errors import Refused
from shiproom.guard.repository import masked_diff, secrets_of
from shiproom.llm.tools import POLICY
from shiproom.repo import Commit, GitAuthor, Mirror
from shiproom.roles.migrator.recipes.questions import yes_or_no
from shiproom.roles.model_context import WorkspaceHooks
from shiproom.roles.reviewer.commands import first_reviewer
from shiproom.roles.scout.scan import main_head
from shiproom.state import constraints
from shiproom.state.constraints import StoredConstraint
from shiproom.state.findings import Finding
from shiproom.verify.records import one_line
from shiproom.verify.side_history import MAX_COMMITS
from shiproom.workflow import assign, pull_names, work_branch
from shiproom.workflow.artifacts import BranchCommit, Candidate, HandoffRecord
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.lifecycle import Actor

MIGRATOR = GitAuthor("shiproom migrator", "migrator@shiproom.invalid")
LONGEST_STORED_DIFF = 1_000_000
MOST_CREDITED = 4


def open_task(attempt: JobAttempt, finding: Finding, commit: str) -> None:
    """The scout's Task is the first link of every finding's hand-offs."""
    with attempt.transaction() as tx:
        if not any(handoff.envelope.says == "task" for handoff in HandoffRecord.every(tx.db, finding.id)):
            task = assign.envelopes(tx, finding, "scout").task(
                attempt.agent, finding.title, finding.repo, commit, POLICY.tools_of("migrator")
            )
            assign.file_handoff(tx, task)


def describe(mirror: Mirror, base: str, commit: str) -> dict[str, Any]:
    diff = masked_diff(mirror, base, commit)
    if len(diff) > LONGEST_STORED_DIFF:
        diff = diff[:LONGEST_STORED_DIFF] + f"\n[cut here; `git diff {base} {commit}` has the rest]\n"
    paths = tuple(change.path.encode(errors="replace").decode() for change in mirror.changed(base, commit))
    return {"base": base, "commit": commit, "paths": paths, "diff": diff}


def offer(
    attempt: JobAttempt, finding: Finding, proposal: Candidate, told: list[StoredConstraint] | None = None
) -> None:
    """`told` is what the migrator knew when it began. If that has changed, it goes round again first."""
    attempt.stage("pushing the candidate")
    if proposal.is_withheld:
        attempt.context.mirror(finding.repo).push_ref(proposal.commit, work_branch.withheld_ref(finding))
    else:
        work_branch.push_candidate(attempt, finding, proposal)
    with attempt.final_transaction() as tx:
        WorkspaceHooks(attempt).forget(tx)
        finding = tx.change(tx.finding(finding.id), base=proposal.base, candidate=proposal.commit)
        tx.save(finding.id, proposal)
        if told is not None and told != constraints.active(tx.db, finding.id):
            feedback = "The constraints changed while you worked. Check your change against them."
            assign.assign(tx, finding, "fix", attempt.origin, feedback=feedback)
            return
        reviewer = first_reviewer(tx.context, finding, proposal)
        evidence = [Evidence.of("diff", proposal.diff, tx.now)]
        handoffs = assign.envelopes(tx, finding, attempt.agent)
        assign.file_handoff(
            tx, handoffs.decision(reviewer, "propose", proposal.commit, proposal.summary, evidence)
        )
        finding = tx.move(finding, "propose", Actor.agent("migrator"))
        standing = constraints.active(tx.db, finding.id) if proposal.written_by == "rules" else []
        unread = [each for each in standing if not each.question or yes_or_no(each.text) is None]
        tx.post(
            attempt.agent,
            attempt.place(tx),
            "migrator.proposed",
            finding=finding,
            proposal=proposal,
            unread=unread,
            withheld_ref=work_branch.withheld_ref(finding),
        )
        assign.hand_off(tx, finding, "review", attempt.origin, agent=reviewer)


def submit(attempt: JobAttempt) -> None:
    finding = attempt.finding()
    base = main_head(attempt, finding.repo)
    open_task(attempt, finding, base)
    try:
        proposal = _from_branch(attempt, finding, base)
    except Refused as refusal:
        with attempt.final_transaction() as tx:
            assign.stall(tx, tx.finding(finding.id), attempt.agent, str(refusal), advice="resubmit")
        return
    offer(attempt, finding, proposal)


def _from_branch(attempt: JobAttempt, finding: Finding, base: str) -> Candidate:
    mirror = attempt.context.mirror(finding.repo)
    branches = mirror.branches()
    typed = attempt["branch"]
    branch = typed if typed in branches else typed.removeprefix("refs/heads/").removeprefix("origin/")
    tip = pull_names.fetch_named(attempt.context, finding.repo, typed) or branches.get(branch)
    if tip is None:
        raise Refused("no-branch", f"{finding.repo} has no branch {typed}. Push it first.")
    commits = _new_commits(mirror, base, tip)
    when = datetime.fromtimestamp(finding.changed_ms // 1000, UTC)
    commit = mirror.merge(
        base, tip, f"Merge a branch for its review\n\nFinding: {finding.id}", MIGRATOR, when
    )
    secrets = secrets_of(mirror, base, *(each.id for each in commits))
    listed = [
        BranchCommit(
            id=each.id,
            author=one_line(each.author.name)[:100],
            subject=one_line(secrets.mask(each.message).strip().partition("\n")[0])[:200],
        )
        for each in commits
    ]
    # A merge's subject says nothing about the work.
    work = [shown for shown, each in zip(listed, commits, strict=True) if len(each.parents) < 2] or listed
    authors = mirror.authors(base, tip)
    names = [name.lower() for author in authors for name in (author.name, author.email.partition("@")[0])]
    return Candidate(
        **describe(mirror, base, commit),
        written_by="person",
        author=_credit(work),
        summary=work[-1].subject or f"Fix {finding.title}",
        model=_model_behind(attempt, finding, commits),
        submitter_id=attempt.origin.person_id,
        git_authors=tuple(dict.fromkeys(names)),
        # The work branch is about to hold the candidate, which may be a merge.
        branch="" if branch == finding.branch else branch,
        tip=tip,
        commits=tuple(listed),
    )


def _credit(commits: list[BranchCommit]) -> str:
    """Every author, since a person may have added to an agent's fix or to a colleague's."""
    names = list(dict.fromkeys(each.author or "unknown" for each in commits))
    more = f" and {len(names) - MOST_CREDITED} more" if names[MOST_CREDITED:] else ""
    return ", ".join(names[:MOST_CREDITED]) + more


def _new_commits(mirror: Mirror, base: str, tip: str) -> list[Commit]:
    commits = mirror.commits(base, tip)
    if not commits:
        raise Refused(
            "empty-change",
            "That changes nothing: main's history has every commit of the branch. To bring back a ship that "
            "was reverted, run `git revert` on the revert, on a new branch.",
        )
    if len(commits) > MAX_COMMITS:
        advice = "Submit it in parts, or squash some."
        raise Refused(
            "too-large", f"The branch has {len(commits)} commits, and a ship takes {MAX_COMMITS}. {advice}"
        )
    return commits


def _model_behind(attempt: JobAttempt, finding: Finding, commits: list[Commit]) -> str:
    """A model's work still needs a model's review when a person submits it, or builds on it."""
    with attempt.context.database.reading() as db:
        models = {each.commit: each.model for each in Candidate.every(db, finding.id) if each.model}
    return next((models[commit.id] for commit in commits if commit.id in models), "")
