"""Code drives the stages, in a fixed order. No model chooses what runs next."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from shiproom.config import write_private
from shiproom.errors import Refused
from shiproom.llm.brief import Brief, BriefUse
from shiproom.llm.providers import ModelHooks
from shiproom.roles.scout.audit.hunter import Suspicion, Suspicions, hunt
from shiproom.roles.scout.audit.recon import Facts, survey
from shiproom.roles.scout.audit.report import Audit, render_report
from shiproom.roles.scout.audit.rules import AuditRule
from shiproom.roles.scout.audit.selection import Selection, select
from shiproom.roles.scout.audit.tally import AuditTally
from shiproom.roles.scout.audit.validator import Answered, Validation, validate
from shiproom.roles.scout.audit.workers import AuditWorkers, worker_name
from shiproom.roles.scout.fanout import FanOut, fan_out

Result = TypeVar("Result")


def run_audit(
    brief: Brief,
    host: ModelHooks,
    rules: Sequence[AuditRule],
    folder: Path,
    answers: Sequence[Answered] = (),
    hunters: int = 2,
) -> Audit:
    """Run again on the same folder and commit, it repeats only what failed or has a new answer."""
    crew, tally = AuditWorkers(brief, host, folder), AuditTally()
    if brief.agent.provider.uses_model:
        Stages(crew, tally, {rule.id: rule for rule in rules}, answers, hunters).run()
    else:
        tally.gaps.append(
            "An audit needs a model, and its provider is `rules`. Give the scout another provider."
        )
    audit = tally.close(crew)
    write_private(folder / "report.json", audit.model_dump_json(indent=2).encode())
    write_private(folder / "report.txt", f"{render_report(audit)}\n".encode())
    return audit


class Stages:
    def __init__(
        self,
        crew: AuditWorkers,
        tally: AuditTally,
        rules: Mapping[str, AuditRule],
        answers: Sequence[Answered],
        most: int,
    ) -> None:
        self._crew, self._tally, self._rules, self._answers, self._most = crew, tally, rules, answers, most
        self._uses: dict[str, list[BriefUse]] = {name: [] for name in rules}

    def run(self) -> None:
        surveyed = self._each("recon", [""], lambda _: self._survey())
        if not surveyed:
            return
        selections = self._each("context", list(self._rules), lambda name: self._select(name, surveyed[""]))
        ready = [name for name, selection in selections.items() if self._tally.selected(name, selection)]
        if not ready and not self._tally.gaps:
            self._tally.gaps.append("No rule applies to this repository, so nothing was examined.")
        hunted = self._each("hunt", ready, lambda name: self._hunt(name, selections[name]))
        candidates = {
            candidate.id_under(name): (self._rules[name], candidate)
            for name, result in hunted.items()
            for candidate in result.candidates
        }
        validations = self._each("validate", list(candidates), lambda name: self._validate(*candidates[name]))
        for name, validation in validations.items():
            self._tally.validated(*candidates[name], validation, len(self._answers_to(name)))

    def _each(self, stage: str, subjects: list[str], work: Callable[[str], Result]) -> Mapping[str, Result]:
        workers = {worker_name(stage, subject): subject for subject in subjects}
        host = self._crew.host
        gathered = fan_out(FanOut(workers, self._most), workers, lambda name: work(workers[name]), host)
        for worker in workers:
            failure = str(gathered.failures[worker]) if worker in gathered.failures else None
            host.record("audit.stage", self._tally.ended(stage, worker, failure).model_dump())
        return {workers[worker]: result for worker, result in gathered.results.items()}

    def _survey(self) -> Facts:
        return self._crew.kept("recon", "", Facts, (), lambda: survey(self._crew))

    def _select(self, name: str, facts: Facts) -> Selection:
        rule = self._rules[name].definition
        if rule.from_review_uses:
            self._uses[name] = self._review_uses()
        inputs = (rule, facts, self._uses[name])
        return self._crew.kept("context", name, Selection, inputs, lambda: select(self._crew, *inputs))

    def _hunt(self, name: str, selection: Selection) -> Suspicions:
        inputs = (self._rules[name].definition, selection)
        return self._crew.kept("hunt", name, Suspicions, inputs, lambda: hunt(self._crew, *inputs))

    def _validate(self, rule: AuditRule, candidate: Suspicion) -> Validation:
        name = candidate.id_under(rule.id)
        inputs = (rule, candidate, self._uses[rule.id], self._answers_to(name))
        return self._crew.kept("validate", name, Validation, inputs, lambda: validate(self._crew, *inputs))

    def _answers_to(self, candidate: str) -> list[Answered]:
        return [answer for answer in self._answers if answer.candidate == candidate]

    def _review_uses(self) -> list[BriefUse]:
        source = self._crew.brief.source
        if source.scan is None:
            raise Refused("no-scanner", "The scanner cannot be run here.")
        with source.mirror.checkout(source.commit) as folder:
            report = source.scan(folder)
        if report.verdict == "not-assessed":
            raise Refused("not-assessed", "The scanner cannot read this repository's languages.")
        return [BriefUse(use.path, use.line, use.algorithm) for use in report.uses if use.status == "review"]
