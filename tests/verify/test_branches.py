"""Ships that keep a person's commits, through a real hook and `judge`."""

from dataclasses import replace
from hashlib import sha256

import pytest

from shiproom.githooks.verdict import summary
from shiproom.verify.changes import Trees
from shiproom.verify.envelope import read_statement, write_statement
from shiproom.verify.records import RISK_FILE
from tests.support.forgery import Forge

FIX = {"app.py": "sha256\n"}


def branch(forge, *steps, start=None):
    commits = [start or forge.tip]
    for number, files in enumerate(steps, 1):
        commits.append(forge.plain(files, (commits[-1],), f"Step {number}"))
    return tuple(commits[1:])


def ship(forge, listed, files=FIX, finding="F1", tip=None, landed=None, edit=bytes, **changes):
    """The approval is of a trial merge with these files, which no clone ever gets."""
    tip = tip or listed[-1]
    trial = forge.plain(files, (forge.tip, tip))
    record = replace(read_statement(forge.approval(trial, finding).payload)[0], commits=listed, **changes)
    payload = write_statement(record, sha256(forge.store.read(record.tip, "commit")).hexdigest())
    return forge.ship(files, finding, tip, forge.seal(edit(payload), ["reviewer"]), landed)


def test_a_branch_from_before_the_genesis_ships_goes_on_and_ships_again(forge):
    commits = branch(forge, {"draft": "x\n"}, {"draft": None, **FIX}, start=forge.first)
    forge.land(ship(forge, commits))
    later = branch(forge, {"more": "x\n"}, start=commits[-1])
    history = forge.passes(ship(forge, later, {"more": "x\n"}, "F2"))
    assert [each.approval.commits for each in history.ships] == [commits, later]
    verdict = forge.verdict(forge.tip)
    assert "the net change of 2 commits" in summary(verdict)
    assert f"- {commits[0][:12]} Step 1 (shiproom)" in summary(verdict)
    assert [each["commit"] for each in verdict.to_json()["shipped"][0]["commits"]] == list(commits)


def test_a_branch_may_hold_merges_and_start_on_a_branch_that_a_button_merged(tmp_path):
    forge = Forge(tmp_path, mode="crypto")
    (merged,) = branch(forge, {"notes": "x\n"})
    forge.land(forge.plain({"notes": "x\n"}, (forge.tip, merged)))
    (work,) = branch(forge, FIX, start=merged)
    forge.passes(ship(forge, (work, forge.plain({}, (work, forge.tip)))))


def test_44_a_commit_that_the_approval_does_not_list(forge):
    commits = branch(forge, {"draft": "x\n"}, {"draft": None}, FIX)
    forge.rejects("unlisted-commit", ship(forge, commits[1:]))
    (side,) = branch(forge, {"side": "x\n"})
    forge.rejects("unlisted-commit", ship(forge, (*commits, forge.plain({}, (commits[-1], side)))))


def test_44_a_list_that_is_not_the_branch(forge):
    first, second = branch(forge, {"draft": "x\n"}, FIX)
    (stranger,) = branch(forge, {"side": "x\n"})
    for listed in ((stranger, first, second), (first, first, second)):
        forge.rejects("bad-candidate", ship(forge, listed))
    forge.rejects("bad-candidate", ship(forge, (), tip=second, candidate=second))
    forge.rejects("base-not-on-main", ship(forge, (first, second), base=first))


def test_45_a_commit_added_after_the_approval(forge):
    *approved, late = branch(forge, {"draft": "x\n"}, {"draft": None, **FIX}, {})
    forge.rejects("wrong-candidate", ship(forge, tuple(approved), tip=late))


@pytest.mark.parametrize("tip_is_candidate", [True, False])
def test_45_a_ship_that_is_not_the_net_change(forge, tip_is_candidate):
    commits = branch(forge, {"draft": "x\n"}, {"draft": None, **FIX})
    fields = {"candidate": commits[-1]} if tip_is_candidate else {}
    forge.rejects("change-mismatch", ship(forge, commits, landed={**FIX, "draft": "x\n"}, **fields))
    trees, base = Trees(forge.store), forge.tip
    change = trees.digest(trees.changes(forge.tree(), forge.tree(commits[-1])))
    forge.land(forge.ship({"app.py": "other\n"}, "F2"))
    forge.rejects("change-mismatch", ship(forge, commits, base=base, change=change, **fields))


def test_31_a_branch_that_changes_the_risk_file(forge):
    files = {RISK_FILE: "none\n"}
    forge.rejects("protected-path", ship(forge, branch(forge, FIX, files), FIX | files))


def test_43_an_approval_that_two_verifiers_could_read_differently(forge):
    commits = branch(forge, {}, FIX)
    as_version_1 = ship(forge, commits, edit=lambda payload: payload.replace(b"approval:v2", b"approval:v1"))
    forge.rejects("malformed-record", as_version_1)
