"""SARIF 2.1.0, as GitHub code scanning takes it."""

import hashlib
import re
from collections import Counter
from typing import Any
from urllib.parse import quote

from shiproom.scanner.compare import essence
from shiproom.scanner.model import KEPT, OPEN, Priority, ScanReport, Use

# GitHub refuses a run with more results than the first, and keeps only as many as the second.
MAX_RESULTS = 25_000
KEPT_RESULTS = 5_000
# GitHub reads severity from the rule, so each priority has rules of its own: level, severity, meaning.
GRADES: dict[Priority, tuple[str, str, str]] = {
    "harvest-now": (
        "error",
        "8.0",
        "What is recorded today can be read with a quantum computer. Move to hybrid ML-KEM.",
    ),
    "broken-today": ("error", "7.5", "It can be attacked without a quantum computer. Replace it."),
    "signature": ("warning", "5.5", "A quantum computer can forge these signatures. Add ML-DSA beside them."),
    "below-policy": (
        "warning",
        "3.5",
        "It is weaker than the chosen profile allows. Move to a stronger one.",
    ),
    "review": ("note", "1.0", "The scanner could not work out the algorithm. Check what it can be."),
}


def to_sarif(report: ScanReport, prefix: str = "") -> dict[str, Any]:
    """`prefix` leads from the repository's top to the scanned folder."""
    from importlib.metadata import version

    graded = [(use, each.priority) for each in report.findings for use in each.uses if use.status in OPEN]
    shown = sorted(graded[:MAX_RESULTS], key=lambda pair: (pair[0].path, pair[0].start_byte))
    rules = {rule_id(use, priority): rule(use, priority) for use, priority in shown}
    order = {name: index for index, name in enumerate(sorted(rules))}
    seen: Counter[str] = Counter()
    results = [
        {
            "ruleId": rule_id(use, priority),
            "ruleIndex": order[rule_id(use, priority)],
            "level": GRADES[priority][0],
            "message": {
                "text": " ".join(filter(None, [f"{plain(use.algorithm)}: {GRADES[priority][2]}", use.note]))
            },
            "locations": [location(prefix + use.path, use)],
            # `primaryLocationLineHash` is left to `upload-sarif`, which warns of any value but its own.
            "partialFingerprints": {"shiproomUse/v1": use_hash(use, seen)},
        }
        for use, priority in shown
    ]
    driver = {"name": "shiproom", "version": version("shiproom"), "rules": [rules[name] for name in order]}
    invocation = {
        "executionSuccessful": report.verdict != "not-assessed",
        "toolExecutionNotifications": notifications(report, prefix),
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def plain(text: str) -> str:
    """In a message, brackets make links and braces make placeholders."""
    return re.sub(r"[\[\]{}\\]", "", text)


def rule_id(use: Use, priority: Priority) -> str:
    return f"{priority}/{use.family.lower()}"


def rule(use: Use, priority: Priority) -> dict[str, Any]:
    level, severity, meaning = GRADES[priority]
    markers = ", ".join(KEPT)
    return {
        "id": rule_id(use, priority),
        "shortDescription": {"text": f"{use.family}: {priority.replace('-', ' ')}"},
        "fullDescription": {"text": meaning},
        "help": {"text": f"{meaning} To keep it on purpose, mark it as one of {markers}."},
        "defaultConfiguration": {"level": level},
        "properties": {"tags": ["security", "cryptography"], "security-severity": severity},
    }


def location(path: str, use: Use | None = None) -> dict[str, Any]:
    place: dict[str, Any] = {"artifactLocation": {"uri": quote(path)}}
    if use:
        place["region"] = {
            "startLine": use.line,
            "startColumn": use.column,
            "endLine": use.end_line,
            "endColumn": use.end_column,
        }
    return {"physicalLocation": place}


def use_hash(use: Use, seen: Counter[str]) -> str:
    digest = hashlib.sha256(repr((use.scope, essence(use))).encode()).hexdigest()[:16]
    seen[use.path + digest] += 1
    return f"{digest}:{seen[use.path + digest]}"


def notifications(report: ScanReport, prefix: str) -> list[dict[str, Any]]:
    found = [
        {"level": "warning", "message": {"text": gap.reason}, "locations": [location(prefix + gap.path)]}
        for gap in (*report.files.not_assessed, *report.files.read_in_part)
    ]
    warning = overflow(report)
    return [*found, {"level": "warning", "message": {"text": warning}}] if warning else found


def overflow(report: ScanReport) -> str:
    """A warning, if there are more results than GitHub shows."""
    total = sum(use.status in OPEN for each in report.findings for use in each.uses)
    cut = f" The {total - MAX_RESULTS} least urgent did not fit in the file." if total > MAX_RESULTS else ""
    advice = "Scan the repository in parts, and upload each under a category of its own."
    return (
        f"GitHub keeps {KEPT_RESULTS} of these {total} results.{cut} {advice}" if total > KEPT_RESULTS else ""
    )
