"""The migrator's plan and fix, by a recipe or by a model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from shiproom import scanner
from shiproom.errors import Refused
from shiproom.roles import flow, recipes, thinking
from shiproom.roles.host import Host, brief_for, provider_of
from shiproom.roles.migrator.proposing import MIGRATOR, describe, offer, open_task
from shiproom.roles.papers import Plan, Proposal
from shiproom.roles.run import Run
from shiproom.roles.scout.scanning import main_head
from shiproom.roles.testing import refresh_digests
from shiproom.state import constraints, findings
from shiproom.state.findings import Finding


@dataclass(frozen=True)
class Draft:
    edits: Mapping[str, bytes | None]
    summary: str
    declined: str
    model: str = ""
    coverage: Mapping[int, str] = field(default_factory=dict)
    denials: tuple[str, ...] = ()


def plan(run: Run) -> None:
    finding, host = run.finding(), Host(run)
    head = main_head(run, finding.repo)
    open_task(run, finding, head)
    if provider_of(run.bench, run.agent, finding.repo).uses_model:
        planned = thinking.plan(brief_for(run, finding.repo, head, finding), host)
        paper, declined = Plan(text=planned.text, questions=planned.questions), ""
    else:
        recipe = _recipe(run, finding, head)
        paper, declined = Plan(text=recipe.plan, questions=recipe.questions), recipe.declined
    with run.finishing() as turn:
        host.forget(turn)
        finding = turn.change(turn.finding(finding.id), resume="by-hand" if declined else "")
        turn.keep(finding.id, paper)
        asked = any("how long" in question.lower() for question in paper.questions)
        values: dict[str, Any] = {
            "plan": paper,
            "declined": declined,
            "ask_lifetime": _needs_lifetime(finding) and not asked,
        }
        turn.post(
            run.agent,
            run.place(turn),
            "migrator.plan",
            slot=f"question:{finding.id}",
            finding=finding,
            **values,
        )


def fix(run: Run) -> None:
    finding, host = run.finding(), Host(run)
    base = main_head(run, finding.repo)
    open_task(run, finding, base)
    with run.bench.database.reading() as db:
        told = constraints.active(db, finding.id)
    by_model = provider_of(run.bench, run.agent, finding.repo).uses_model
    draft = _by_model(run, host, finding, base) if by_model else _by_recipe(run, finding, base)
    if draft.declined:
        with run.finishing() as turn:
            host.forget(turn)
            advice = "submit" if by_model else "by-hand"
            flow.stall(turn, turn.finding(finding.id), run.agent, draft.declined, advice=advice)
        return
    mirror = run.bench.mirror(finding.repo)
    # The same job makes the same commit, however often a crash has it run.
    when = datetime.fromtimestamp(finding.changed_ms // 1000, run.bench.now().tzinfo)
    commit = mirror.commit(base, draft.edits, _message(finding, draft.summary), MIGRATOR, when)
    proposal = Proposal(
        **describe(mirror, base, commit),
        written_by="model" if by_model else "rules",
        author=run.agent,
        summary=draft.summary,
        model=draft.model,
        coverage=dict(draft.coverage),
        denials=draft.denials,
    )
    offer(run, finding, proposal, told if by_model else None)


def _needs_lifetime(finding: Finding) -> bool:
    return finding.priority == "harvest-now" and not finding.lifetime


def _message(finding: Finding, summary: str) -> str:
    subject, _, body = summary.strip().partition("\n")
    if len(subject) > 100:
        subject, body = f"Fix {finding.title}"[:100], summary
    return f"{subject}\n\n{body.strip()}\n\nFinding: {finding.id}\n".replace("\n\n\n\n", "\n\n")


def _recipe(run: Run, finding: Finding, commit: str) -> recipes.Proposal:
    """Recipes edit by byte offset, so they get the finding as this very commit has it."""
    with run.bench.database.reading() as db:
        detail = findings.detail(db, finding)
    if not detail:
        return recipes.plan_for("unknown")
    mirror, profile = run.bench.mirror(finding.repo), run.bench.config.scanning.profile
    # Regular files only: the checkout's links are real ones.
    paths = {path for path, entry in mirror.entries(commit).items() if entry.is_file}
    with mirror.checkout(commit) as folder:
        run.stage("reading the code")
        found = scanner.match_findings({0: scanner.Finding.from_json(detail)}, run.scan(folder).findings)
        if not found:
            raise Refused("GONE", f"Main no longer holds {finding.id}. A new scan will close it.")
        return recipes.propose(found[0], lambda path: (folder / path).read_bytes(), paths, profile)


def _by_recipe(run: Run, finding: Finding, base: str) -> Draft:
    recipe = _recipe(run, finding, base)
    edits: Mapping[str, bytes | None] = recipe.edits
    if edits and finding.family != "TLS":
        edits = refresh_digests(run.tests(finding.repo), base, recipe.edits)
    return Draft(edits, recipe.summary, recipe.declined)


def _by_model(run: Run, host: Host, finding: Finding, base: str) -> Draft:
    with run.bench.database.reading() as db:
        earlier = Proposal.latest(db, finding.id) if finding.candidate else None
    previous, note = _carried_over(run, finding, earlier, base) if earlier else ({}, "")
    feedback = "\n\n".join(filter(None, [run.job.payload.get("feedback", ""), note]))
    fixed = thinking.fix(brief_for(run, finding.repo, base, finding), host, previous, feedback)
    denials = tuple(dict.fromkeys([*(earlier.denials if earlier else ()), *fixed.run.denials]))
    return Draft(fixed.edits, fixed.summary, fixed.cannot, fixed.run.model, fixed.coverage, denials)


def _carried_over(
    run: Run, finding: Finding, earlier: Proposal, base: str
) -> tuple[dict[str, bytes | None], str]:
    """The last candidate's edits, except where they would overwrite what main has changed since."""
    mirror = run.bench.mirror(finding.repo)
    if earlier.written_by == "person" or not mirror.has(earlier.commit):
        return {}, ""
    moved = {change.path for change in mirror.changed(earlier.base, base)} & set(earlier.paths)
    edits = {path: content for path, content in mirror.edits(earlier.commit).items() if path not in moved}
    if not moved:
        return edits, ""
    return edits, run.bench.messages.render("migrator.redo", paths=sorted(moved), diff=earlier.diff)
