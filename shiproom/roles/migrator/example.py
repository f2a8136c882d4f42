"""A fix that has shipped elsewhere, as an example for the model that writes its like."""

from pathlib import PurePosixPath

from shiproom.roles.model_context import provider_of
from shiproom.state import findings
from shiproom.state.findings import Finding
from shiproom.workflow.artifacts import Candidate
from shiproom.workflow.attempt import JobAttempt

LONGEST_EXAMPLE = 20_000


def example_for(attempt: JobAttempt, finding: Finding) -> str:
    """The masked diff of the earliest such ship, which later ships do not change. Empty if there is none."""
    context = attempt.context
    provider = provider_of(context, attempt.agent, finding.repo)
    with context.database.reading() as db:
        purpose = findings.detail(db, finding).get("purpose")
        shipped = [each for each in findings.ranked(db, "shipped") if each.family == finding.family]
        for other in sorted(shipped, key=lambda each: (_kind(each) != _kind(finding), each.changed_ms)):
            # Only this very model may be shown it: a repository can be kept to a local one, or from all.
            if (
                other.repo not in context.config.repos
                or provider_of(context, attempt.agent, other.repo) != provider
            ):
                continue
            is_alike = purpose and findings.detail(db, other).get("purpose") == purpose
            fix = Candidate.latest(db, other.id) if is_alike else None
            if fix and fix.commit == other.candidate and len(fix.diff) <= LONGEST_EXAMPLE:
                return fix.diff
    return ""


def _kind(finding: Finding) -> str:
    return PurePosixPath(finding.path).suffix
