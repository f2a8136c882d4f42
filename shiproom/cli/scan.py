"""`shiproom scan`."""

from __future__ import annotations

import gc
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shiproom.errors import ShiproomError

if TYPE_CHECKING:
    from shiproom.scanner import ScanReport, Use

Format = Literal["table", "json", "cbom", "sarif"]
Threshold = Literal["broken", "vulnerable", "below-policy", "review"]


def scan(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Folders or files.")],
    output: Annotated[Format, typer.Option("--format", help="How to print the report.")] = "table",
    include_all: Annotated[
        bool, typer.Option("--all", help="Read tests, vendored code and untracked builds too.")
    ] = False,
    profile: Annotated[Literal["nist", "cnsa2"], typer.Option(help="The policy to judge by.")] = "nist",
    migration_years: Annotated[int, typer.Option(min=0, max=100, help="How long a migration takes.")] = 3,
    quantum_year: Annotated[
        int, typer.Option(min=2000, max=2200, help="When a quantum computer arrives.")
    ] = 2035,
    cbom_version: Annotated[Literal["1.7", "1.6"], typer.Option(help="The CycloneDX version.")] = "1.7",
    baseline: Annotated[
        Path | None, typer.Option(help="An earlier JSON report. Only what is new can fail.")
    ] = None,
    fail_on: Annotated[
        Threshold | None, typer.Option(help="Exit with 1 on this status or a graver one.")
    ] = None,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Neither use nor keep earlier results.")
    ] = False,
) -> None:
    """List the cryptography in source code, server settings and key files. Needs no workspace.

    Example: shiproom scan . --baseline crypto-baseline.json --fail-on vulnerable
    """
    from shiproom import scanner
    from shiproom.scanner.cache.store import user_cache

    # A scan makes millions of small objects and hardly any cycles.
    gc.set_threshold(200_000)
    before = read_baseline(baseline) if baseline else None
    root, only = common_root(paths)
    options = scanner.Options(profile, migration_years, quantum_year, include_all=include_all)
    cache = None if no_cache else user_cache()
    report = scanner.scan(
        root, options, only=only, cache=cache, progress=progress_line(), seconds=float("inf")
    )
    gc.freeze()
    new = scanner.new_uses(within(before, root, only), report) if before else None
    print(rendered(report, output, root, cbom_version, new))
    if report.verdict == "not-assessed":
        raise ShiproomError(
            "Nothing was assessed. Check the path; --all reads tests, vendored code and untracked builds too."
        )
    threshold = fail_on or ("below-policy" if baseline else None)
    failing = scanner.OPEN[: scanner.OPEN.index(threshold) + 1] if threshold else ()
    if failures := [
        use for use in (report.uses if new is None else new) if use.finding and use.status in failing
    ]:
        print(f"Failed: {len(failures)} {'new ' if before else ''}at {threshold} or graver.", file=sys.stderr)
        raise typer.Exit(1)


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
    report: ScanReport, output: Format, root: Path, cbom_version: str, new: tuple[Use, ...] | None
) -> str:
    from shiproom.scanner import to_cbom, to_sarif
    from shiproom.scanner.output.sarif import overflow
    from shiproom.scanner.output.table import to_table
    from shiproom.scanner.tracked import repository_top

    if output == "table":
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
