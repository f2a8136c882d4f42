"""One case: a migrator's fix through review to the hidden tests, or a prepared patch through review."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from shiproom.config import Limits
from shiproom.demo.eval.data import Patch
from shiproom.demo.eval.hooks import EvalHooks
from shiproom.demo.eval.results import FixScore, ReviewScore
from shiproom.demo.eval.steps import EvalRepository
from shiproom.errors import Unavailable
from shiproom.llm.evidence import UNTESTED
from shiproom.llm.providers import ModelFailure, ProviderSpec
from shiproom.repo import Edits
from shiproom.roles.migrator.with_model import fix_with_model
from shiproom.roles.reviewer.with_model import review_with_model


@dataclass(frozen=True)
class FixAttempt:
    edits: Edits
    declined: str = ""
    claimed_tests: tuple[str, ...] = ()


@dataclass(frozen=True)
class CaseVerdict:
    outcome: Literal["approved", "refused-by-checks", "refused-by-model"]
    detail: str
    feedback: str = ""


@dataclass(frozen=True)
class EvalCase:
    eval_repo: EvalRepository
    migrator: ProviderSpec
    reviewer: ProviderSpec
    meter: EvalHooks

    def score_fix(self, problem: str) -> FixScore:
        try:
            result = self.fix_in_rounds(problem)
        except (ModelFailure, Unavailable) as failure:
            result = FixScore(problem, "error", str(failure))
        return replace(result, cost=self.meter.cost())

    def score_review(self, patch: Patch) -> ReviewScore:
        try:
            verdict = self.review(patch.problem, self.eval_repo.commit(patch.edits), by_model=True)
        except (ModelFailure, Unavailable) as failure:
            return ReviewScore(patch.name, patch.flaw, "error", str(failure), self.meter.cost())
        return ReviewScore(patch.name, patch.flaw, verdict.outcome, verdict.detail, self.meter.cost())

    def fix_in_rounds(self, problem: str) -> FixScore:
        attempt, feedback = FixAttempt({}), ""
        # A recipe would give the same edits again.
        most = Limits().review_rounds if self.migrator.uses_model else 1
        for rounds in range(1, most + 1):
            attempt = self.write(problem, attempt, feedback)
            if attempt.declined:
                return FixScore(problem, "declined", attempt.declined, rounds=rounds)
            commit = self.eval_repo.commit(attempt.edits)
            verdict = self.review(problem, commit, self.migrator.uses_model, attempt.claimed_tests)
            if verdict.outcome == "approved":
                break
            feedback = verdict.feedback
        hidden = self.eval_repo.run_hidden_tests(problem, commit)
        approved = verdict.outcome == "approved"
        detail = hidden.detail if approved else f"{hidden.detail} The review refused it: {verdict.detail}"
        return FixScore(problem, hidden.status, detail, approved, rounds)

    def write(self, problem: str, previous: FixAttempt, feedback: str) -> FixAttempt:
        if not self.migrator.uses_model:
            proposal = self.eval_repo.recipe(problem)
            return FixAttempt(proposal.edits, proposal.declined)
        brief = self.eval_repo.brief("migrator", self.migrator, problem, self.eval_repo.base)
        fix = self.meter.patiently(partial(fix_with_model, brief, self.meter, previous.edits, feedback))
        return FixAttempt(fix.edits, fix.cannot, tuple(sorted(set(fix.coverage.values()) - {UNTESTED})))

    def review(
        self, problem: str, commit: str, by_model: bool, claimed_tests: tuple[str, ...] = ()
    ) -> CaseVerdict:
        checks = self.eval_repo.check(problem, commit, by_model, claimed_tests)
        if not checks.passed:
            detail = " ".join(f"{result.name}: {result.detail}" for result in checks.problems)
            if checks.status == "error":
                raise Unavailable(f"The fixed checks did not finish. {detail}")
            outputs = (result.output for result in checks.problems)
            return CaseVerdict("refused-by-checks", detail, "\n".join([detail, *outputs]))
        if not self.reviewer.uses_model:
            return CaseVerdict("approved", "The fixed checks passed; no model read the change.")
        brief = self.eval_repo.brief("reviewer", self.reviewer, problem, commit)
        lines = [f"{result.name}: {result.status}. {result.detail}" for result in checks.results]
        review = self.meter.patiently(
            partial(review_with_model, brief, self.meter, self.eval_repo.base, lines)
        )
        if review.approved:
            return CaseVerdict("approved", review.summary)
        return CaseVerdict("refused-by-model", " ".join(review.objections), "\n".join(review.objections))
