"""Gathers the exhibits and the figures, and writes the folder."""

import json
import shutil
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from shiproom.board import pages
from shiproom.board.export import Progress, claim_folder
from shiproom.board.programme import Programme
from shiproom.board.report.csv import write_sheet
from shiproom.board.report.figures import Figures, measure
from shiproom.board.report.repository import Exhibit, collect
from shiproom.board.snapshot import read_snapshot
from shiproom.config import Config, Workspace
from shiproom.state import artifacts, events
from shiproom.state.database import Database
from shiproom.verify.history import Landed
from shiproom.verify.records import one_line
from shiproom.workflow import gate_state
from shiproom.workflow.artifacts import HandoffRecord
from shiproom.workflow.endpoints import Endpoint
from shiproom.workflow.history_status import mirror_of

CHECK_COMMAND = "sh check.sh pins.txt"
DOCUMENTS = ("summary.html", "README.txt", "pins.txt", "check.sh")


@dataclass(frozen=True)
class AuditorReport:
    programme: Programme
    exhibits: list[Exhibit]
    figures: Figures

    @property
    def problems(self) -> list[str]:
        """Those that the programme does not already show."""
        gaps = [f"{exhibit.name}: {exhibit.gap}" for exhibit in self.exhibits if exhibit.gap]
        return [one_line(problem) for problem in (*self.figures.problems, *gaps)]

    @property
    def status(self) -> str:
        """An ungated repository claims nothing, so it is named but fails nothing."""
        trust = {repo.reading.trust for repo in self.programme.repos}
        if "failed" in trust or self.programme.disputed or self.figures.problems:
            return "failed"
        unchecked = trust & {"undecided", "unreachable"} or self.programme.counts["unconfirmed"]
        return "error" if unchecked or self.problems else "passed"

    @property
    def other_records(self) -> list[tuple[str, str, Landed[Any]]]:
        """The repository, the kind and the record, for all that is neither a ship nor a risk."""
        found: list[tuple[str, str, Landed[Any]]] = []
        for exhibit in self.exhibits:
            history = exhibit.reading.history
            kinds = {
                "revert": history.reverts,
                "delegation": history.delegations,
                "policy": history.policy_changes,
            }
            found += ((exhibit.name, kind, landed) for kind in kinds for landed in kinds[kind])
        return found

    def to_json(self) -> dict[str, Any]:
        contracts = {**asdict(self.figures), "rounds_per_fix": self.figures.rounds_per_fix}
        return {
            "format": 1,
            "status": self.status,
            "created": pages.moment(self.programme.snapshot.now_ms, "%Y-%m-%dT%H:%M:%SZ"),
            "counts": self.programme.counts,
            "changes": self.programme.tally.changes,
            "contracts": contracts,
            "disagreements": {row.key: row.disagreements for row in self.programme.disputed},
            "repos": [_exhibit_json(exhibit, self.programme.snapshot.endpoints) for exhibit in self.exhibits],
        }


def write_report(workspace: Workspace, database: Database, folder: Path, progress: Progress) -> AuditorReport:
    """Half a report could pass for a whole one, so one that breaks off leaves its folder empty."""
    claim_folder(folder)
    try:
        report = _gather(workspace, database, folder, progress)
        write_sheet(report.programme, folder / "findings.csv")
        (folder / "report.json").write_text(json.dumps(report.to_json(), indent=1) + "\n", encoding="utf-8")
        values = {"programme": report.programme, "command": CHECK_COMMAND, "version": version("shiproom")}
        for name in DOCUMENTS:
            (folder / name).write_text(
                pages.render(f"report/{name}", report=report, **values), encoding="utf-8"
            )
    except BaseException:
        for name in ("bundles", "cbom"):
            shutil.rmtree(folder / name, ignore_errors=True)
        for name in ("findings.csv", "report.json", *DOCUMENTS):
            (folder / name).unlink(missing_ok=True)
        raise
    return report


def _gather(workspace: Workspace, database: Database, folder: Path, progress: Progress) -> AuditorReport:
    snapshot, exhibits = read_snapshot(workspace, database), list[Exhibit]()
    config = snapshot.config
    for name in ("bundles", "cbom"):
        (folder / name).mkdir()
    for name, repo in config.repos.items():
        progress("Bundling and scanning", len(exhibits), len(config.repos))
        exhibit = collect(name, repo, mirror_of(workspace, config, name), config.scanning, folder)
        reading = replace(exhibit.reading, gate=gate_state.probe(workspace, config, name))
        exhibits.append(replace(exhibit, reading=reading))
    readings = {exhibit.name: exhibit.reading for exhibit in exhibits}
    # Work may have gone on meanwhile, and a ship that Git already holds is no disagreement.
    programme = Programme(
        replace(read_snapshot(workspace, database), config=config), readings, snapshot.claims()
    )
    return AuditorReport(programme, exhibits, _figures(workspace, config, database, exhibits))


def _figures(workspace: Workspace, config: Config, database: Database, exhibits: list[Exhibit]) -> Figures:
    ships = (
        (ship, mirror_of(workspace, config, exhibit.name).read)
        for exhibit in exhibits
        for ship in exhibit.reading.history.ships
    )
    with database.reading() as db:
        stored = list(artifacts.read(db, kind=HandoffRecord.kind))
        logged = {event.fields["digest"] for event in events.read(db, name="handoff")}
    return measure(stored, logged, ships)


def _exhibit_json(exhibit: Exhibit, endpoints: list[Endpoint]) -> dict[str, Any]:
    history = exhibit.reading.history
    return {
        "name": exhibit.name,
        "history": exhibit.reading.trust,
        "gate": exhibit.reading.gate.state,
        "caveat": exhibit.reading.gate.caveat or None,
        "detail": exhibit.gap or exhibit.reading.detail or None,
        "pin": exhibit.pin or None,
        "head": history.head or None,
        "head_digest": history.head_digest or None,
        "ships": len(history.ships) if history.head else None,
        "bundle": exhibit.bundle or None,
        "judge": exhibit.judge_command() if exhibit.bundle else None,
        "before": exhibit.before and asdict(exhibit.before),
        "after": exhibit.after and asdict(exhibit.after),
        "endpoints": [each.to_json() for each in endpoints if each.repo == exhibit.name],
    }
