"""`shiproom scan`. It parses with argparse, since loading Typer would cost as much as a whole rescan."""

from __future__ import annotations

import gc
import json
import os
import sys
import time
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.scanner import ScanReport, Use


def scan(_workspace: Path, words: list[str]) -> int:
    """List the cryptography in source code, server settings and key files. Needs no workspace.

    Example: shiproom scan . --baseline crypto-baseline.json --fail-on vulnerable
    """
    # A scan makes millions of small objects and hardly any cycles.
    gc.set_threshold(200_000)
    asked = parse(words)
    from shiproom import scanner
    from shiproom.scanner.cache.store import user_cache

    before = read_baseline(asked.baseline) if asked.baseline else None
    root, only = common_root(asked.paths)
    options = scanner.Options(asked.profile, asked.migration_years, asked.quantum_year, include_all=asked.all)
    cache = None if asked.no_cache else user_cache()
    report = scanner.scan(
        root, options, only=only, cache=cache, progress=progress_line(), seconds=float("inf")
    )
    new = scanner.new_uses(within(before, root, only), report) if before else None
    print(rendered(report, asked.format, root, asked.cbom_version, new))
    if report.verdict == "not-assessed":
        raise ShiproomError(
            "Nothing was assessed. Check the path; --all reads tests, vendored code and untracked builds too."
        )
    threshold = asked.fail_on or ("below-policy" if before else None)
    failing = scanner.OPEN[: scanner.OPEN.index(threshold) + 1] if threshold else ()
    failures = [use for use in (report.uses if new is None else new) if use.finding and use.status in failing]
    if failures:
        print(f"Failed: {len(failures)} {'new ' if before else ''}at {threshold} or graver.", file=sys.stderr)
    return 1 if failures else 0


def parse(words: list[str]) -> Namespace:
    description, _, example = (scan.__doc__ or "").partition("\n\n")
    parser = ArgumentParser("shiproom scan", description=description, epilog=example, allow_abbrev=False)
    add = parser.add_argument
    add("paths", metavar="PATH", type=Path, nargs="+", help="Folders or files.")
    add("--all", action="store_true", help="Read tests, vendored code and untracked builds too.")
    for option, choices, meaning in (
        ("--format", ("table", "json", "cbom", "sarif"), "How to print the report."),
        ("--profile", ("nist", "cnsa2"), "The policy to judge by."),
        ("--cbom-version", ("1.7", "1.6"), "The CycloneDX version."),
    ):
        add(option, choices=choices, default=choices[0], help=f"{meaning} Default: %(default)s.")
    for option, check, default, meaning in (
        ("--migration-years", between(0, 100), 3, "How long a migration takes."),
        ("--quantum-year", between(2000, 2200), 2035, "When a quantum computer arrives."),
    ):
        add(option, metavar="N", type=check, default=default, help=f"{meaning} Default: %(default)s.")
    add("--baseline", metavar="FILE", type=Path, help="An earlier JSON report. Only what is new can fail.")
    thresholds = "broken", "vulnerable", "below-policy", "review"
    add("--fail-on", choices=thresholds, help="Exit with 1 on this status or a graver one.")
    add("--no-cache", action="store_true", help="Neither use nor keep earlier results.")
    # Mixing paths and options would lose the meaning of `--`.
    return parser.parse_args(words) if "--" in words else parser.parse_intermixed_args(words)


def between(lowest: int, highest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not lowest <= int(text) <= highest:
            raise ArgumentTypeError(f"{text} is not from {lowest} to {highest}")
        return int(text)

    return number


def common_root(paths: list[Path]) -> tuple[Path, list[str]]:
    """One folder is its own root. Otherwise paths are given from here, or from the folder that they share."""
    for path in paths:
        if not (path.is_dir() or path.is_file()):
            raise ShiproomError(f"There is no file or folder {path}.")
    resolved = [path.resolve() for path in paths]
    root = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in resolved]))
    if resolved != [root] and root.is_relative_to(Path.cwd()):
        root = Path.cwd()
    return root, ["" if path == root else path.relative_to(root).as_posix() for path in resolved]


def read_baseline(path: Path) -> ScanReport:
    from shiproom.scanner import ScanReport

    try:
        return ScanReport.from_json(json.loads(path.read_bytes()))
    except (ValueError, RecursionError, ShiproomError) as error:
        raise ShiproomError(f"Cannot use {path} as a baseline: {error}") from None
    except FileNotFoundError:
        raise ShiproomError(
            f"There is no baseline {path}. Make it with `shiproom scan . --format json`."
        ) from None


def within(baseline: ScanReport, root: Path, only: list[str]) -> ScanReport:
    """A use in a file that still exists, and that this scan was not asked to read, has not moved."""

    def may_have_moved(path: str) -> bool:
        return any(Path(path).is_relative_to(each) for each in only) or not (root / path).exists()

    return replace(baseline, uses=tuple(each for each in baseline.uses if may_have_moved(each.path)))


def rendered(
    report: ScanReport, output: str, root: Path, cbom_version: str, new: tuple[Use, ...] | None
) -> str:
    from shiproom.scanner import to_cbom, to_sarif
    from shiproom.scanner.output.sarif import overflow
    from shiproom.scanner.tracked import repository_top

    if output == "table":
        from shiproom.scanner.output.table import to_table

        return to_table(report, new)
    if output == "cbom":
        document = to_cbom(report, root.name or "root", cbom_version)
    elif output == "sarif":
        document = to_sarif(
            report, "".join(f"{part}/" for part in root.relative_to(repository_top(root) or root).parts)
        )
        if warning := overflow(report):
            print(warning, file=sys.stderr)
    else:
        document = report.to_json() | ({} if new is None else {"new": [use.to_json() for use in new]})
    return json_lines(document)


def json_lines(document: dict[str, object]) -> str:
    """Each item of a top-level list gets a line, so that a committed baseline has readable diffs."""

    def spelled(value: object) -> str:
        if isinstance(value, list) and value:
            return "[\n    " + ",\n    ".join(map(json.dumps, value)) + "\n  ]"
        return json.dumps(value)

    return (
        "{\n"
        + ",\n".join(f"  {json.dumps(name)}: {spelled(value)}" for name, value in document.items())
        + "\n}"
    )


def progress_line() -> Callable[[int, int], None]:
    """Silent for a short scan. A terminal gets one line that updates; a log gets a line now and then."""
    live = sys.stderr.isatty()
    pause = 0.2 if live else 10.0
    due, shown = time.monotonic() + (1.0 if live else pause), False

    def show(done: int, total: int) -> None:
        nonlocal due, shown
        if done == total and shown and live:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
        elif done < total and time.monotonic() >= due:
            print(f"Read {done} of {total} files", end="\r" if live else "\n", file=sys.stderr, flush=True)
            due, shown = time.monotonic() + pause, True

    return show
