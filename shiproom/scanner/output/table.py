"""The report for a terminal: plain text, so that it reads the same in a CI log."""

from collections.abc import Iterator, Sequence

from shiproom.scanner.model import Gap, ScanFinding, ScanReport, Use

MAX_NAMED = 20
MAX_LEFT_OUT = 6
VERDICTS = {
    "clean": "No weak cryptography found.",
    "incomplete": "No weak cryptography in what was read, but some files were not assessed in full.",
    "not-assessed": "Not assessed: there is no file here that we can read.",
}


def to_table(report: ScanReport, new: Sequence[Use] | None = None) -> str:
    sections = [
        open_findings(report),
        kept_findings(report),
        protocols(report),
        listed("Markers that do not hold", [use for use in report.uses if use.note and use.status != "ok"]),
        listed(
            "Keys of unknown length or type",
            [use for use in report.uses if use.status == "review" and not use.finding],
        ),
        gaps("Read in part", report.files.read_in_part),
        gaps("Not assessed", report.files.not_assessed),
        listed("New since the baseline", new or (), limit=None),
        summary(report, new),
    ]
    return "\n\n".join(filter(None, ("\n".join(map(harmless, lines)) for lines in sections)))


def harmless(line: str) -> str:
    """A file's name must not be able to steer the terminal."""
    return "".join(each if each.isprintable() else "?" for each in line)


def aligned(rows: Sequence[Sequence[str]], indent: str = "") -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def open_findings(report: ScanReport) -> Iterator[str]:
    rows = [
        (
            each.priority,
            each.title,
            lifetime(each),
            lateness(each),
            str(len(each.uses)),
            f"{each.path}:{each.line}",
        )
        for each in report.findings
    ]
    yield from aligned([("PRIORITY", "FINDING", "LIFETIME", "MOSCA", "USES", "WHERE"), *rows]) if rows else ()


def lifetime(finding: ScanFinding) -> str:
    if finding.lifetime is None:
        return "unknown"
    years = finding.lifetime.years
    length = count(round(years, 1), "year") if years >= 1 else count(max(1, round(years * 365)), "day")
    return f"{length} ({finding.lifetime.source})"


def lateness(finding: ScanFinding) -> str:
    if finding.lateness is None:
        return "-"
    return f"{count(abs(finding.lateness), 'year')} {'late' if finding.lateness > 0 else 'left'}"


def kept_findings(report: ScanReport) -> Iterator[str]:
    rows = [
        (each.status, f"until {each.sunset}" if each.sunset else "", each.title, f"{each.path}:{each.line}")
        for each in report.kept
    ]
    if rows:
        yield "Kept on purpose"
        yield from aligned(rows, "  ")


def protocols(report: ScanReport) -> Iterator[str]:
    rows = [
        (
            each.protocol,
            each.hybrid,
            "{}:{}".format(*each.places[0]) + more(len(each.places) - 1),
            each.evidence,
        )
        for each in report.protocols
    ]
    return section("Is a hybrid key exchange offered?", rows, MAX_NAMED)


def more(files: int) -> str:
    return f" and {count(files, 'more file')}" if files else ""


def listed(heading: str, uses: Sequence[Use], limit: int | None = MAX_NAMED) -> Iterator[str]:
    return section(
        heading, [(f"{use.path}:{use.line}", use.algorithm, use.note or use.snippet) for use in uses], limit
    )


def gaps(heading: str, found: Sequence[Gap]) -> Iterator[str]:
    return section(heading, [(gap.path, gap.reason) for gap in found], MAX_NAMED)


def section(heading: str, rows: Sequence[Sequence[str]], limit: int | None) -> Iterator[str]:
    if rows:
        yield f"{heading} ({len(rows)})"
        yield from aligned(rows[:limit], "  ")
    if limit and len(rows) > limit:
        yield f"  and {len(rows) - limit} more; --format json names them all"


def summary(report: ScanReport, new: Sequence[Use] | None) -> Iterator[str]:
    files, options = report.files, report.options
    yield VERDICTS.get(report.verdict) or f"{count(len(report.findings), 'finding')}."
    if new is not None and not new:
        yield "Nothing is new since the baseline."
    read = f"{count(files.read, 'file')} read, {len(files.read_in_part)} only in part"
    left_out = f"; {count(files.left_out, 'ignored, test, vendored or built path')} left out"
    yield f"{read}; {len(files.not_assessed)} not assessed{left_out if files.left_out else ''}."
    if files.left_out_paths:
        more = "; --format json names them all" if len(files.left_out_paths) > MAX_LEFT_OUT else ""
        yield f"Left out: {', '.join(files.left_out_paths[:MAX_LEFT_OUT])}{more}."
    yield (
        f"Assumes the {options.profile} profile, {count(options.migration_years, 'year')} to migrate "
        f"and a quantum computer in {options.quantum_year}."
    )


def count(number: float, noun: str) -> str:
    return f"{number:g} {noun}{'' if number == 1 else 's'}"
