"""Adds up what the stages gave: results on one side, and on the other all that is missing."""

from contextlib import suppress
from dataclasses import dataclass, field

from shiproom.guard import mask
from shiproom.llm.brief import SessionSummary, one_line
from shiproom.llm.providers import models_in
from shiproom.llm.tools.trail import gravest, printable
from shiproom.roles.scout.audit.hunter import Suspicion
from shiproom.roles.scout.audit.report import Audit, Cost, Item, Question, Stage, status_of
from shiproom.roles.scout.audit.rules import AuditRule
from shiproom.roles.scout.audit.selection import Selection
from shiproom.roles.scout.audit.validator import MOST_QUESTIONS, Validation
from shiproom.roles.scout.audit.workers import AuditWorkers, worker_name


@dataclass
class AuditTally:
    stages: dict[str, Stage] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    items: list[tuple[str, Item]] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    # Rule and scenario.
    shown: set[tuple[str, str]] = field(default_factory=set)

    def ended(self, stage: str, worker: str, failure: str | None) -> Stage:
        detail = mask(printable(failure or ""))
        self.stages[worker] = Stage(
            stage=stage, worker=worker, status="passed" if failure is None else "error", detail=detail
        )
        if failure is not None:
            self.gaps.append(f"{worker} gave no result. {detail}")
        return self.stages[worker]

    def selected(self, rule: str, selection: Selection) -> bool:
        """Whether the rule goes on to a hunter."""
        worker = worker_name("context", rule)
        if selection.lacks:
            self.ended("context", worker, " ".join(selection.lacks))
        elif reason := selection.not_applicable:
            self.stages[worker] = Stage(stage="context", worker=worker, status="skipped", detail=reason)
        return self.stages[worker].status == "passed"

    def validated(self, rule: AuditRule, candidate: Suspicion, validation: Validation, asked: int) -> None:
        verdict, name, title = validation.verdict, candidate.id_under(rule.id), one_line(candidate.title)
        for run in validation.scenarios:
            if run.result == "error":
                self.gaps.append(f"The scenario {run.name} of {rule.id} {run.detail}")
            elif run.result == "shown":
                self.shown.add((rule.id, run.name))
        if verdict.question is None:
            item = Item(
                id=name,
                rule=rule.id,
                title=title,
                path=verdict.evidence[0].path,
                line=verdict.evidence[0].line,
                family=verdict.family,
                severity=verdict.severity or rule.definition.severity,
                reasoning=verdict.reasoning,
                scenarios=tuple(f"{run.name}: {run.result}" for run in validation.scenarios),
            )
            self.items.append((verdict.status, item))
        elif asked < MOST_QUESTIONS:
            self.questions.append(Question(candidate=name, rule=rule.id, text=verdict.question))
            self.gaps.append(f'"{title}" waits for an answer from the engineer.')
        else:
            self.gaps.append(f'"{title}" is undecided after {asked} answers. Still open: {verdict.question}')

    def close(self, crew: AuditWorkers) -> Audit:
        confirmed, source = self._with("confirmed"), crew.brief.source
        unexplained = [
            f"The scenario {scenario} showed a weakness under {rule}, and no candidate was confirmed."
            for rule, scenario in sorted(self.shown)
            if all(item.rule != rule for item in confirmed)
        ]
        gaps = list(dict.fromkeys([*self.gaps, *unexplained]))
        # A resumed audit has cost what its earlier runs cost, and their denials stand.
        earlier = _earlier(crew)
        runs: list[Audit | SessionSummary] = [
            *earlier,
            *(crew.hired[worker][0].run for worker in sorted(crew.hired)),
        ]
        return Audit(
            repo=source.repo,
            commit=source.commit,
            status=status_of(confirmed, gaps),
            partial=bool(gaps),
            problems=(
                *(f"{item.path}:{item.line}: {item.title} ({item.severity})" for item in confirmed),
                *gaps,
            ),
            stages=(*self.stages.values(), Stage(stage="report", worker="report", status="passed")),
            confirmed=confirmed,
            hardening=self._with("hardening"),
            rejected=self._with("rejected"),
            questions=tuple(self.questions),
            costs=(*(cost for audit in earlier for cost in audit.costs), *self._costs(crew)),
            outcome=gravest(run.outcome for run in runs),
            denials=tuple(dict.fromkeys(denial for run in runs for denial in run.denials)),
        )

    def _with(self, status: str) -> tuple[Item, ...]:
        return tuple(item for verdict, item in self.items if verdict == status)

    def _costs(self, crew: AuditWorkers) -> list[Cost]:
        meters = [crew.hired[worker][1] for worker in self.stages if worker in crew.hired]
        return [
            Cost(
                worker=meter.worker,
                model=models_in(meter.usage),
                requests=meter.requests,
                tokens=sum(usage.tokens for usage in meter.usage),
            )
            for meter in meters
        ]


def _earlier(crew: AuditWorkers) -> list[Audit]:
    with suppress(FileNotFoundError, ValueError):
        return [Audit.model_validate_json((crew.folder / "report.json").read_bytes())]
    return []
