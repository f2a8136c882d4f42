"""One repository's part of the report: its bundle, the verdict on that very bundle, and its CBOMs."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from shiproom import scanner
from shiproom.config import Repository, Scanning
from shiproom.errors import ShiproomError
from shiproom.githooks.judge import judge
from shiproom.repo import Mirror
from shiproom.signing.hook_probe import server_refs
from shiproom.verify.commits import read_commit
from shiproom.verify.objects import Git, Objects
from shiproom.verify.replay import line_since
from shiproom.verify.verifier import genesis_in
from shiproom.workflow.history_status import UNGATED, HistoryStatus, head_of


@dataclass(frozen=True)
class Inventory:
    """A scan of one commit."""

    file: str
    commit: str
    verdict: str
    open_uses: int
    kept_uses: int
    files_read: int
    files_not_fully_assessed: int


@dataclass(frozen=True)
class Exhibit:
    name: str
    pin: str
    reading: HistoryStatus
    bundle: str = ""
    before: Inventory | None = None
    after: Inventory | None = None
    # Why something above is missing.
    gap: str = ""

    @property
    def head_digest(self) -> str:
        return self.reading.history.head_digest

    def judge_command(self) -> str:
        head = f" --expect-head {self.head_digest}" if self.head_digest else ""
        return f"shiproom judge bundles/{self.name}.bundle --trust PIN{head} --rescan"


def collect(name: str, repo: Repository, mirror: Mirror, scanning: Scanning, folder: Path) -> Exhibit:
    """Trouble with one repository is written down in its exhibit, and does not stop the report."""
    try:
        mirror.fetch()
        head = head_of(mirror, repo.branch)
        exhibit = _bundle(name, repo, mirror, folder) if repo.pin else Exhibit(name, "", UNGATED)
    except ShiproomError as error:
        return Exhibit(name, repo.pin, HistoryStatus("unreachable", str(error)))
    verified_head = exhibit.reading.history.head
    options = scanner.Options(**scanning.model_dump(), today=datetime.now(UTC).date(), gitignore=False)
    try:
        after = _inventory(name, "after", mirror, verified_head or head, options, folder)
        adopted = verified_head and _adopted(mirror, verified_head, repo.pin)
        before = _inventory(name, "before", mirror, adopted, options, folder) if adopted else None
    except ShiproomError as error:
        return replace(exhibit, gap=f"The scan did not finish: {error}")
    return replace(exhibit, before=before, after=after)


def _bundle(name: str, repo: Repository, mirror: Mirror, folder: Path) -> Exhibit:
    file = f"bundles/{name}.bundle"
    mirror.bundle(repo.branch, folder / file)
    # The bundle holds one branch, and another ref on the server can pass for it.
    verdict = judge(folder / file, repo.pin, server_refs=server_refs(repo.url), rescan=True)
    return Exhibit(name, repo.pin, HistoryStatus.of(verdict, repo.branch), file)


def _adopted(mirror: Mirror, head: str, pin: str) -> str:
    """The genesis has one parent: the commit that the gate took over."""
    with Objects(Git(mirror.path)) as objects:
        line = line_since(objects, head, lambda commit: genesis_in(commit, pin))
        return read_commit(objects, line[0]).parents[0] if line else ""


def _inventory(
    name: str, when: str, mirror: Mirror, commit: str, options: scanner.Options, folder: Path
) -> Inventory:
    with mirror.checkout(commit) as checkout:
        report = scanner.scan(checkout, options)
    cbom, file = scanner.to_cbom(report, name), f"cbom/{name}.{when}.cdx.json"
    cbom["metadata"]["component"]["version"] = commit
    (folder / file).write_text(json.dumps(cbom, indent=1) + "\n", encoding="utf-8")
    return Inventory(
        file=file,
        commit=commit,
        verdict=report.verdict,
        open_uses=sum(len(finding.uses) for finding in report.findings),
        kept_uses=sum(use.status in scanner.KEPT and not use.via for use in report.uses),
        files_read=report.files.read,
        files_not_fully_assessed=len(report.files.not_assessed) + len(report.files.read_in_part),
    )
