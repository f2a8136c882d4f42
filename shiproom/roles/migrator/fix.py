"""The migrator's plan and fix, by a recipe or by a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from importlib.metadata import version
from typing import Any

from shiproom import scanner
from shiproom.errors import Refused
from shiproom.roles.migrator import drafts, recipes
from shiproom.roles.migrator.example import example_for
from shiproom.roles.migrator.propose import MIGRATOR, describe, offer, open_task
from shiproom.roles.migrator.with_model import fix_with_model, plan_with_model
from shiproom.roles.model_context import WorkspaceHooks, brief_for, provider_of
from shiproom.roles.scout.scan import main_head
from shiproom.state import constraints, findings, memos
from shiproom.state.findings import Finding
from shiproom.workflow import assign
from shiproom.workflow.answers import with_lifetime_question
from shiproom.workflow.artifacts import Candidate, Plan, Stalled
from shiproom.workflow.attempt import JobAttempt


@dataclass(frozen=True)
class FixDraft:
    edits: Mapping[str, bytes | None]
    summary: str
    declined: str
    model: str = ""
    coverage: Mapping[int, str] = field(default_factory=dict)
    denials: tuple[str, ...] = ()
    awaits_answer: bool = False


def plan(attempt: JobAttempt) -> None:
    finding, host = attempt.finding(), WorkspaceHooks(attempt)
    head = main_head(attempt, finding.repo)
    open_task(attempt, finding, head)
    by_model = provider_of(attempt.context, attempt.agent, finding.repo).uses_model
    # A model would word each finding's questions anew, and a campaign asks each only once.
    if by_model and not finding.campaign:
        planned = plan_with_model(brief_for(attempt, finding.repo, head, finding), host)
        artifact, declined = Plan(text=planned.text, questions=planned.questions, notes=planned.notes), ""
    else:
        recipe = _recipe(attempt, finding, head)
        artifact = Plan(text=recipe.plan, questions=recipe.questions)
        declined = "" if recipe.awaits_answer or by_model else recipe.declined
    with attempt.final_transaction() as tx:
        host.forget(tx)
        finding = tx.change(tx.finding(finding.id), resume="by-hand" if declined else "")
        artifact = artifact.model_copy(
            update={"questions": with_lifetime_question(artifact.questions, finding)}
        )
        tx.save(finding.id, artifact)
        if finding.campaign:
            if declined:
                assign.stall(tx, finding, attempt.agent, declined, advice="declined")
            return
        values: dict[str, Any] = {"plan": artifact, "declined": declined}
        tx.post(
            attempt.agent,
            attempt.place(tx),
            "migrator.plan",
            slot=f"question:{finding.id}",
            finding=finding,
            **values,
        )


def fix(attempt: JobAttempt) -> None:
    finding, host = attempt.finding(), WorkspaceHooks(attempt)
    if _awaits_publishing(attempt, finding):
        return
    base = main_head(attempt, finding.repo)
    open_task(attempt, finding, base)
    with attempt.context.database.reading() as db:
        told = constraints.active(db, finding.id)
    by_model = provider_of(attempt.context, attempt.agent, finding.repo).uses_model
    draft = _by_model(attempt, host, finding, base) if by_model else _by_recipe(attempt, finding, base)
    if draft is None:
        return
    if draft.declined:
        with attempt.final_transaction() as tx:
            host.forget(tx)
            advice = "answer" if draft.awaits_answer else "declined"
            assign.stall(tx, tx.finding(finding.id), attempt.agent, draft.declined, advice=advice)
        return
    mirror = attempt.context.mirror(finding.repo)
    # The same job makes the same commit, however often a crash has it run.
    when = datetime.fromtimestamp(finding.changed_ms // 1000, attempt.context.now().tzinfo)
    commit = mirror.commit(base, draft.edits, _message(finding, draft.summary), MIGRATOR, when)
    # If a new answer changes nothing, neither does the commit that the lead has seen.
    if (
        (keep := attempt.job.payload.get("keep"))
        and base == finding.base
        and not mirror.changed(keep, commit)
    ):
        commit = keep
    proposal = Candidate(
        **describe(mirror, base, commit),
        written_by="model" if by_model else "rules",
        author=attempt.agent,
        summary=draft.summary,
        model=draft.model,
        coverage=dict(draft.coverage),
        denials=draft.denials,
        is_withheld=by_model,
    )
    offer(attempt, finding, proposal, told)
    drafts.discard(attempt, finding)


def _awaits_publishing(attempt: JobAttempt, finding: Finding) -> bool:
    """A fix is pushed for review, and in a public repository its diff would point at the weak spot."""
    context = attempt.context
    if not context.repository(finding.repo).forge:
        return False
    with context.database.reading() as db:
        is_allowed = bool(memos.PUBLISHED_BY.get(db, finding.id))
    if is_allowed or not context.forge(finding.repo).is_public():
        return False
    reason = (
        f"{finding.repo} is public, so the branch and the pull request of a fix show everyone the weak spot."
    )
    with attempt.final_transaction() as tx:
        again = Stalled(job=attempt.job.kind, payload=attempt.job.payload)
        assign.stall(
            tx, tx.finding(finding.id), attempt.agent, reason, again, needs_lead=True, advice="publish"
        )
    return True


def _message(finding: Finding, summary: str) -> str:
    subject, _, body = summary.strip().partition("\n")
    if len(subject) > 100:
        subject, body = f"Fix {finding.title}"[:100], summary
    return f"{subject}\n\n{body.strip()}\n\nFinding: {finding.id}\n".replace("\n\n\n\n", "\n\n")


def _recipe(attempt: JobAttempt, finding: Finding, commit: str) -> recipes.RecipeResult:
    """Recipes edit by byte offset, so they get the finding as this very commit has it."""
    with attempt.context.database.reading() as db:
        detail = findings.detail(db, finding)
        answers = {told.question: told.text for told in constraints.active(db, finding.id) if told.question}
    if not detail:
        return recipes.plan_for("unknown")
    mirror, profile = attempt.context.mirror(finding.repo), attempt.context.config.scanning.profile
    # Regular files only: the checkout's links are real ones.
    paths = {path for path, entry in mirror.entries(commit).items() if entry.is_file}
    with mirror.checkout(commit) as folder:
        attempt.stage("reading the code")
        found = scanner.match_findings(
            {0: scanner.ScanFinding.from_json(detail)}, attempt.scan(folder).findings
        )
        if not found:
            raise Refused("gone", f"Main no longer holds {finding.id}. A new scan will close it.")
        return recipes.propose(found[0], lambda path: (folder / path).read_bytes(), paths, profile, answers)


def _by_recipe(attempt: JobAttempt, finding: Finding, base: str) -> FixDraft:
    recipe = _recipe(attempt, finding, base)
    edits: Mapping[str, bytes | None] = recipe.edits
    if recipe.after:
        edits = recipe.after(attempt.tests(finding.repo), base, recipe.edits)
    return FixDraft(edits, recipe.summary, recipe.declined, awaits_answer=recipe.awaits_answer)


def _by_model(attempt: JobAttempt, host: WorkspaceHooks, finding: Finding, base: str) -> FixDraft | None:
    """None if the model gave up. The finding is stuck then, and the edits wait for the next try."""
    brief, feedback = brief_for(attempt, finding.repo, base, finding), attempt.job.payload.get("feedback", "")
    told = [brief.agent, brief.source.config, brief.finding, brief.constraints, brief.playbook, brief.plan]
    saved = drafts.Drafts(attempt, finding, base, [version("shiproom"), *told, brief.today, feedback])
    previous, note = saved.resume()
    fixed = fix_with_model(
        brief, host, previous, feedback, note, saved.checkpoint, example_for(attempt, finding)
    )
    if fixed.cannot:
        with attempt.final_transaction() as tx:
            host.forget(tx)
            saved.give_up(tx, fixed.edits, fixed.cannot)
            again = Stalled(job=attempt.job.kind, payload=attempt.job.payload)
            assign.stall(tx, tx.finding(finding.id), attempt.agent, fixed.cannot, again, advice="gave-up")
        return None
    with attempt.context.database.reading() as db:
        earlier = Candidate.latest(db, finding.id) if finding.candidate else None
    denials = tuple(dict.fromkeys([*(earlier.denials if earlier else ()), *fixed.run.denials]))
    return FixDraft(fixed.edits, fixed.summary, "", fixed.run.model, fixed.coverage, denials)
