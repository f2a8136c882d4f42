"""The migrator's plan and fix, by a recipe or by a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from shiproom import scanner
from shiproom.errors import Refused
from shiproom.roles.migrator import recipes
from shiproom.roles.migrator.propose import MIGRATOR, describe, offer, open_task
from shiproom.roles.migrator.recipes.update_test_digests import refresh_digests
from shiproom.roles.migrator.with_model import fix_with_model, plan_with_model
from shiproom.roles.model_context import WorkspaceHooks, brief_for, provider_of
from shiproom.roles.scout.scan import main_head
from shiproom.state import constraints, findings
from shiproom.state.findings import Finding
from shiproom.workflow import assign
from shiproom.workflow.answers import LIFETIME_QUESTION, asks_lifetime
from shiproom.workflow.artifacts import Candidate, Plan
from shiproom.workflow.attempt import JobAttempt


@dataclass(frozen=True)
class FixDraft:
    edits: Mapping[str, bytes | None]
    summary: str
    declined: str
    model: str = ""
    coverage: Mapping[int, str] = field(default_factory=dict)
    denials: tuple[str, ...] = ()


def plan(attempt: JobAttempt) -> None:
    finding, host = attempt.finding(), WorkspaceHooks(attempt)
    head = main_head(attempt, finding.repo)
    open_task(attempt, finding, head)
    if provider_of(attempt.context, attempt.agent, finding.repo).uses_model:
        planned = plan_with_model(brief_for(attempt, finding.repo, head, finding), host)
        artifact, declined = Plan(text=planned.text, questions=planned.questions), ""
    else:
        recipe = _recipe(attempt, finding, head)
        artifact, declined = Plan(text=recipe.plan, questions=recipe.questions), recipe.declined
    with attempt.final_transaction() as tx:
        host.forget(tx)
        finding = tx.change(tx.finding(finding.id), resume="by-hand" if declined else "")
        if _needs_lifetime(finding) and not any(map(asks_lifetime, artifact.questions)):
            artifact = artifact.model_copy(update={"questions": (*artifact.questions, LIFETIME_QUESTION)})
        tx.save(finding.id, artifact)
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
    base = main_head(attempt, finding.repo)
    open_task(attempt, finding, base)
    with attempt.context.database.reading() as db:
        told = constraints.active(db, finding.id)
    by_model = provider_of(attempt.context, attempt.agent, finding.repo).uses_model
    draft = _by_model(attempt, host, finding, base) if by_model else _by_recipe(attempt, finding, base)
    if draft.declined:
        with attempt.final_transaction() as tx:
            host.forget(tx)
            advice = "submit" if by_model else "by-hand"
            assign.stall(tx, tx.finding(finding.id), attempt.agent, draft.declined, advice=advice)
        return
    mirror = attempt.context.mirror(finding.repo)
    # The same job makes the same commit, however often a crash has it run.
    when = datetime.fromtimestamp(finding.changed_ms // 1000, attempt.context.now().tzinfo)
    commit = mirror.commit(base, draft.edits, _message(finding, draft.summary), MIGRATOR, when)
    proposal = Candidate(
        **describe(mirror, base, commit),
        written_by="model" if by_model else "rules",
        author=attempt.agent,
        summary=draft.summary,
        model=draft.model,
        coverage=dict(draft.coverage),
        denials=draft.denials,
    )
    offer(attempt, finding, proposal, told if by_model else None)


def _needs_lifetime(finding: Finding) -> bool:
    return finding.priority == "harvest-now" and not finding.lifetime


def _message(finding: Finding, summary: str) -> str:
    subject, _, body = summary.strip().partition("\n")
    if len(subject) > 100:
        subject, body = f"Fix {finding.title}"[:100], summary
    return f"{subject}\n\n{body.strip()}\n\nFinding: {finding.id}\n".replace("\n\n\n\n", "\n\n")


def _recipe(attempt: JobAttempt, finding: Finding, commit: str) -> recipes.RecipeResult:
    """Recipes edit by byte offset, so they get the finding as this very commit has it."""
    with attempt.context.database.reading() as db:
        detail = findings.detail(db, finding)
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
        return recipes.propose(found[0], lambda path: (folder / path).read_bytes(), paths, profile)


def _by_recipe(attempt: JobAttempt, finding: Finding, base: str) -> FixDraft:
    recipe = _recipe(attempt, finding, base)
    edits: Mapping[str, bytes | None] = recipe.edits
    if edits and finding.family != "TLS":
        edits = refresh_digests(attempt.tests(finding.repo), base, recipe.edits)
    return FixDraft(edits, recipe.summary, recipe.declined)


def _by_model(attempt: JobAttempt, host: WorkspaceHooks, finding: Finding, base: str) -> FixDraft:
    with attempt.context.database.reading() as db:
        earlier = Candidate.latest(db, finding.id) if finding.candidate else None
    previous, note = _carried_over(attempt, finding, earlier, base) if earlier else ({}, "")
    feedback = "\n\n".join(filter(None, [attempt.job.payload.get("feedback", ""), note]))
    fixed = fix_with_model(brief_for(attempt, finding.repo, base, finding), host, previous, feedback)
    denials = tuple(dict.fromkeys([*(earlier.denials if earlier else ()), *fixed.run.denials]))
    return FixDraft(fixed.edits, fixed.summary, fixed.cannot, fixed.run.model, fixed.coverage, denials)


def _carried_over(
    attempt: JobAttempt, finding: Finding, earlier: Candidate, base: str
) -> tuple[dict[str, bytes | None], str]:
    """The last candidate's edits, except where they would overwrite what main has changed since."""
    mirror = attempt.context.mirror(finding.repo)
    if earlier.written_by == "person" or not mirror.has(earlier.commit):
        return {}, ""
    moved = {change.path for change in mirror.changed(earlier.base, base)} & set(earlier.paths)
    edits = {path: content for path, content in mirror.edits(earlier.commit).items() if path not in moved}
    if not moved:
        return edits, ""
    return edits, attempt.context.messages.render("migrator.redo", paths=sorted(moved), diff=earlier.diff)
