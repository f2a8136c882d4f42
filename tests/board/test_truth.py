"""Shipped and accepted come from verified Git history, whatever the database says."""

import shutil
from contextlib import closing
from dataclasses import replace

import pytest

from shiproom.board.burndown import Burndown
from shiproom.board.programme import Programme
from shiproom.board.snapshot import read_snapshot
from shiproom.board.watcher import OVERDUE_SECONDS, Watcher
from shiproom.state import events
from shiproom.state.database import Database
from shiproom.state.findings import Finding
from shiproom.workflow.history_status import read_history
from shiproom.workflow.outcomes import Records, Row
from shiproom.workflow.progress import read_status
from tests.support.repos import git


def outcomes(programme):
    return {key: row.outcome for key, row in programme.rows.items()}


def snapshot_of(copy):
    with closing(Database.open_read_only(copy.workspace)) as database:
        return read_snapshot(copy.workspace, database)


def test_the_board_counts_as_status_does(copy):
    programme = copy.export()
    with closing(Database.open(copy.workspace)) as database:
        status = read_status(copy.workspace, database)
    assert programme.counts == status["counts"]
    assert [programme.counts[name] for name in ("to do", "fixed", "accepted", "dismissed")] == [3, 1, 1, 1]
    assert not programme.disputed
    assert [(repo.name, repo.reading.trust) for repo in programme.repos] == [
        ("plain", "ungated"),
        ("pay", "verified"),
    ]
    assert {who: [ask.row.key for ask in asks] for who, asks in programme.waiting.items()} == {
        "engineer": ["F4"]
    }


@pytest.mark.parametrize(
    ("change", "finding", "outcome", "words"),
    [
        ("state = 'shipped'", "F5", "to do", "Git holds no ship"),
        ("state = 'open'", "F1", "fixed", "the database says open"),
        ("state = 'dismissed', ship = ''", "F1", "fixed", "the database says dismissed"),
        ("ship = 'abc'", "F1", "fixed", "another commit"),
        ("risk = 'Fine', risk_review_on = '2099-01-01'", "F5", "to do", "Git has no record"),
        ("risk = '', risk_review_on = ''", "F2", "accepted", "the database has none"),
        ("risk_review_on = '2099-01-01'", "F2", "accepted", "differs from the signed risk"),
    ],
)
def test_git_wins_and_the_disagreement_is_shown(copy, change, finding, outcome, words):
    copy.sql(f"UPDATE findings SET {change} WHERE number = ?", int(finding[1:]))
    programme = copy.export()
    assert [(row.key, row.outcome) for row in programme.disputed] == [(finding, outcome)]
    assert "2099" not in programme.rows[finding].finding.risk_review_on
    for page in ("index.html", f"findings/{finding}.html"):
        assert words in (copy.folder / "export" / page).read_text()


def test_records_that_the_database_lacks_or_misplaces_are_shown(copy):
    copy.sql("DELETE FROM findings WHERE number = 2")
    copy.sql("UPDATE findings SET repo = 'plain' WHERE number = 1")
    programme = copy.export()
    assert {row.key: row.outcome for row in programme.disputed} == {"F1-pay": "fixed", "F2": "accepted"}
    assert outcomes(programme)["F1"] == "unconfirmed"
    assert "Approval by reviewer" in (copy.folder / "export/findings/F1-pay.html").read_text()


def test_a_history_that_was_cut_off_disagrees(copy):
    git(copy.pay, "update-ref", "refs/heads/main", "main~2")
    assert {row.key: row.outcome for row in copy.export().disputed} == {"F1": "to do", "F2": "to do"}


def set_pay(**values):
    def spoil(copy):
        with copy.workspace.editing() as document:
            document["repos"]["pay"].update(values)

    return spoil


def remove_pay(copy):
    with copy.workspace.editing() as document:
        del document["repos"]["pay"]


def name_another_branch(copy):
    git(copy.pay, "branch", "old", "main")
    set_pay(branch="old")(copy)


@pytest.mark.parametrize(
    ("spoil", "trust"),
    [
        (lambda copy: copy.bypass_gate(), "failed"),
        (lambda copy: shutil.rmtree(copy.pay), "unreachable"),
        (set_pay(pin="0" * 64), "failed"),
        (set_pay(pin="no pin"), "undecided"),
        (set_pay(pin=""), "ungated"),
        (set_pay(branch="gone"), "unreachable"),
        (name_another_branch, "failed"),
        (remove_pay, "removed"),
    ],
)
def test_without_a_verified_history_nothing_is_fixed_or_accepted(copy, spoil, trust):
    spoil(copy)
    programme = copy.export()
    assert programme.reading("pay").trust == trust
    assert [programme.counts[name] for name in ("fixed", "accepted", "unconfirmed")] == [0, 0, 2]
    assert "tag verified" not in (copy.folder / "export/index.html").read_text()
    assert "tag verified" not in (copy.folder / "export/findings/F1.html").read_text()


def test_a_reverted_or_kept_ship_is_not_a_fix(copy):
    history = read_history(copy.workspace, copy.workspace.load(), "pay").history
    shipped = next(finding for finding in snapshot_of(copy).findings if finding.id == "F1")
    assert Records(history).row(replace(shipped, kept_until="2030-01-01"), False).outcome == "kept on purpose"
    undone = Records(replace(history, ships=(replace(history.ships[0], reverted_by="f" * 40),)))
    assert not undone.row(replace(shipped, state="open", ship=""), False).disagreements
    stale = undone.row(shipped, False)
    assert stale.outcome == "to do" and "reverted" in stale.disagreements[0]


def test_a_ship_that_the_scout_reopened_is_no_disagreement(copy):
    copy.sql("UPDATE findings SET state = 'open' WHERE number = 1")
    with closing(Database.open(copy.workspace)) as database, database.writing() as db:
        step = {"from": "shipped", "to": "open", "cause": "reopen", "by": "scout", "reason": ""}
        events.add(db, events.Event(0, "finding.moved", "", "F1", step))
    programme = copy.export()
    assert (outcomes(programme)["F1"], programme.disputed) == ("to do", [])


def test_a_reading_older_than_a_claim_does_not_contradict_it(copy):
    before = snapshot_of(copy)
    readings = {"pay": read_history(copy.workspace, before.config, "pay")}
    copy.sql("UPDATE findings SET state = 'shipped' WHERE number = 5")
    programme = Programme(snapshot_of(copy), readings, before.claims())
    assert (outcomes(programme)["F5"], programme.disputed) == ("unconfirmed", [])


def test_a_head_is_replayed_once_but_asked_for_every_time(copy):
    config = copy.workspace.load()
    first = read_history(copy.workspace, config, "pay")
    assert read_history(copy.workspace, config, "pay", first) is first
    copy.bypass_gate()
    assert read_history(copy.workspace, config, "pay", first).trust == "failed"


def test_any_other_repository_is_fetched_first(copy):
    git(copy.folder, "clone", "pay.git", "clone")
    set_pay(url=str(copy.folder / "clone"))(copy)
    first = read_history(copy.workspace, copy.workspace.load(), "pay")
    git(copy.folder / "clone", "commit", "--allow-empty", "-m", "Behind the gate")
    assert (first.trust, read_history(copy.workspace, copy.workspace.load(), "pay", first).trust) == (
        "verified",
        "failed",
    )


def test_a_reading_that_is_long_overdue_no_longer_counts(copy, monkeypatch):
    snapshot = snapshot_of(copy)
    with closing(Watcher(copy.workspace)) as watcher:
        look = watcher.looks(snapshot.config, snapshot.claims(), patience=60)["pay"]
    assert look.reading.trust == "verified"
    monkeypatch.setattr("shiproom.board.watcher.time.monotonic", lambda: look.due + OVERDUE_SECONDS + 60)
    assert watcher.looks(snapshot.config, snapshot.claims())["pay"].reading.trust == "unreachable"


def test_a_risk_that_is_due_waits_on_the_lead(copy):
    programme = copy.export()
    later = replace(
        programme, snapshot=replace(programme.snapshot, now_ms=programme.snapshot.now_ms + 91 * 86_400_000)
    )
    assert list(later.waiting) == ["lead", "engineer"]
    assert [ask.row.key for ask in later.waiting["lead"]] == ["F2"]


def test_the_burn_down_keeps_each_outcome_apart():
    def row(found_ms, settled_ms=0, **values):
        return Row(Finding(1, "pay", "scan", "", created_ms=found_ms, **values), "F1", settled_ms=settled_ms)

    rows = [
        row(0),
        row(0, 100_000, state="shipped"),
        row(0, 300_000, risk="Vendor"),
        row(400_000, 500_000, state="dismissed"),
        row(590_000, 200_000, state="shipped", kept_until="2030-01-01"),
    ]
    chart = Burndown.of(rows, 540_000)
    assert [heights[0] for heights in chart.series.values()] == [3, 0, 0, 0, 0, 0]
    assert [heights[-1] for heights in chart.series.values()] == [1, 1, 0, 1, 1, 1]
    assert [chart.series["open"][at] for at in (10, 30, 50, 70, 90, 110)] == [3, 2, 2, 1, 2, 1]
