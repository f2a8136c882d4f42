"""Mosca's rule: we are late when the data's lifetime plus the migration outlasts the years left."""

from dataclasses import replace
from datetime import date

from shiproom.scanner.model import Lifetime, Options, Priority, ScanFinding

ORDER: tuple[Priority, ...] = ("broken-today", "harvest-now", "signature", "below-policy", "review")
DAYS_A_YEAR = 365.25


def years_left(options: Options) -> float:
    """Until the first day of the quantum year."""
    return (date(options.quantum_year, 1, 1) - options.today).days / DAYS_A_YEAR


def with_lifetime(finding: ScanFinding, lifetime: Lifetime | None, options: Options) -> ScanFinding:
    if lifetime is None:
        return replace(finding, lifetime=None, lateness=None)
    lateness = lifetime.years + options.migration_years - years_left(options)
    return replace(finding, lifetime=lifetime, lateness=round(lateness, 1) + 0.0)


def urgency(finding: ScanFinding) -> tuple[int, float, str, int, str]:
    """First what a quantum computer will break too soon, latest first. Then by priority and lateness.

    An unknown lifetime counts as just in time.
    """
    lateness = finding.lateness or 0.0
    is_late = lateness > 0 and finding.priority in ("harvest-now", "signature")
    return (
        -1 if is_late else ORDER.index(finding.priority),
        -lateness,
        finding.path,
        finding.line,
        finding.family,
    )
