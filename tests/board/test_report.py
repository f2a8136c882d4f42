import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from shiproom.board.export import export
from shiproom.board.report import write_report
from shiproom.board.report.csv import cell
from shiproom.errors import ShiproomError
from tests.support.board import FORMULA, Copy
from tests.support.programs import require_sandbox, shiproom
from tests.support.repos import git
from tests.support.workspaces import hashing_service


@pytest.fixture(scope="module")
def made(original, tmp_path_factory):
    """A report from the real command, made without the signer's folder."""
    copy = Copy(original, tmp_path_factory.mktemp("made") / "copy")
    shutil.rmtree(copy.workspace.signer_dir)
    copy.out = copy.folder / "for the auditor"
    done = shiproom("-C", copy.workspace.root, "report", copy.out)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "another way" in done.stdout
    copy.json = json.loads((copy.out / "report.json").read_text())
    copy.pin = copy.workspace.load().repos["pay"].pin
    return copy


@pytest.fixture
def received(made, tmp_path):
    return shutil.copytree(made.out, tmp_path / "an empty folder")


def check(folder, pins=None):
    """The command that the README gives, with nothing of the workspace in reach."""
    command = next(line for line in (folder / "README.txt").read_text().splitlines() if "check.sh" in line)
    if pins is not None:
        (folder.parent / "mine.txt").write_bytes(pins.encode())
        command = command.replace("pins.txt", "../mine.txt")
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    return subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)


def test_the_given_command_passes_in_an_empty_folder(received):
    done = check(received)
    assert done.returncode == 0, done.stdout + done.stderr
    for words in ("PASSED: 1 ship, 1 accepted risk", "plain has no gate", "These pins came with the report"):
        assert words in done.stdout


def test_pins_are_read_as_people_save_them(made, received):
    done = check(received, f"\ufeff pay\u00a0\t{made.pin.upper()} \r\n\r\n# From the lead\r\n")
    assert done.returncode == 0 and "came with the report" not in done.stdout


@pytest.mark.parametrize(
    ("pins", "code", "words"),
    [
        ("pay " + "0" * 64, 1, "wrong-pin"),
        ("", 2, "gives no pin for pay"),
        ("pay {pin}\nledger {pin}", 2, "no history of it"),
    ],
)
def test_a_wrong_or_missing_pin_or_a_repository_left_out_does_not_pass(made, received, pins, code, words):
    done = check(received, pins.format(pin=made.pin))
    assert done.returncode == code and words in done.stdout


def test_a_bundle_without_its_last_record_fails(copy, received):
    git(copy.pay, "update-ref", "refs/heads/main", "main~1")
    git(copy.pay, "bundle", "create", str(received / "bundles/pay.bundle"), "HEAD", "main")
    done = check(received)
    assert done.returncode == 1 and "head-missing" in done.stdout


def test_the_cboms_are_of_the_adopted_commit_and_of_the_head(made):
    pay, plain = made.json["repos"]
    assert pay["before"]["commit"] == git(made.pay, "rev-list", "--max-parents=0", "main")
    assert pay["after"]["commit"] == git(made.pay, "rev-parse", "main")
    assert (pay["before"]["open_uses"], pay["after"]["open_uses"]) == (6, 5)
    before, after = ((made.out / pay[when]["file"]).read_text() for when in ("before", "after"))
    assert "SHA-256" in after and "SHA-256" not in before
    assert JsonStrictValidator(SchemaVersion.V1_7).validate_str(after) is None
    assert (plain["history"], plain["bundle"], plain["before"]) == ("ungated", None, None)


def test_the_sheet_lists_every_finding_and_holds_no_formula(made):
    with (made.out / "findings.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["outcome"] for row in rows[:5]] == ["fixed", "accepted", "dismissed", "in progress", "to do"]
    assert (rows[0]["ordered_by"], rows[1]["risk_reason"]) == ("lead", f"'{FORMULA}")


@pytest.mark.parametrize(
    ("value", "safe"),
    [
        *((f"{start}1", f"'{start}1") for start in "=+-@＝"),
        ("\t\r =1", "'=1"),
        ('a;"=1', "a;'\"=1"),
        ("a\n=1", "a =1"),
        ("SHA-1 in é.py", "SHA-1 in é.py"),
        (-2.5, -2.5),
    ],
)
def test_cells(value, safe):
    assert cell(value) == safe


def test_the_contract_figures(made):
    assert made.json["contracts"] == {
        "handoffs": 7,
        "handoffs_valid": 7,
        "decisions": 4,
        "decisions_with_evidence": 4,
        "executions": 1,
        "executions_without_evidence": 0,
        "rounds": [2],
        "rounds_per_fix": 2,
        "problems": [],
    }


@pytest.mark.parametrize(
    ("path", "value"),
    [("evidence[0].content", '"Rewritten"'), ("payload.evidence_ids", "[]"), ("sender.agent", '"another"')],
)
def test_a_spoilt_approval_shows_in_every_figure(copy, path, value):
    copy.sql(
        "UPDATE artifacts SET body = json_set(body, ?, json(?)) "
        "WHERE json_extract(body, '$.envelope.payload.kind') = 'approval'",
        f"$.envelope.{path}",
        value,
    )
    report = copy.report()
    figures = report.figures
    assert (figures.handoffs_valid, figures.decisions, figures.decisions_with_evidence) == (6, 4, 3)
    assert (figures.executions_without_evidence, figures.rounds_per_fix, report.status) == (1, None, "failed")
    assert "lacks evidence" in (copy.folder / "report/summary.html").read_text()


@pytest.mark.parametrize(
    ("spoil", "status", "code"),
    [(Copy.bypass_gate, "failed", 1), (lambda copy: shutil.rmtree(copy.pay), "error", 2)],
)
def test_a_broken_or_unreachable_history_passes_neither_the_report_nor_its_check(copy, spoil, status, code):
    spoil(copy)
    report = copy.report()
    assert (report.status, report.programme.counts["fixed"]) == (status, 0)
    assert check(copy.folder / "report").returncode == code


def test_it_overwrites_nothing_and_leaves_no_half_report(copy, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr("shiproom.board.report.folder.write_sheet", fail)
    with pytest.raises(OSError, match="No space"):
        copy.report()
    assert not list((copy.folder / "report").iterdir())
    (copy.folder / "report/notes.txt").touch()
    with pytest.raises(ShiproomError, match="not an empty folder"):
        copy.report()
    assert (copy.folder / "report/notes.txt").exists()


def test_a_deputys_ship_its_revert_and_a_pause_are_told_while_a_worker_is_up(local, tmp_path):
    require_sandbox()
    rig = local()
    rig.add_repo("pay", hashing_service("a"))
    rig.say("deputy", "@scout scan")
    rig.say("lead", "@shipper delegate to @deputy until tomorrow")
    rig.approve("F1")
    rig.say("deputy", "@shipper ship F1")
    rig.say("lead", "@shipper revert F1")
    rig.say("lead", "@shipper pause")
    report = write_report(rig.workspace, rig.database, tmp_path / "report", lambda *_: None)
    export(rig.workspace, rig.database, tmp_path / "export", lambda *_: None)
    assert (report.status, report.programme.counts["to do"], report.figures.rounds) == ("passed", 1, [1])
    for page, phrases in {
        "report/summary.html": ("Delegation to deputy until", "Revert of F1, ordered by lead"),
        "export/index.html": ("Shipping is paused", "deputy @deputy"),
        "export/findings/F1.html": ("Ordered by deputy, deputy of lead", "Reverted by", "Undoes"),
    }.items():
        text = (tmp_path / page).read_text()
        assert [phrase for phrase in phrases if phrase not in text] == []
