"""A person's commits, and the numbers that Git has seen, outlive whatever the agents do."""

import time
from datetime import UTC, datetime

import pytest

from shiproom.repo import GitAuthor, Mirror
from shiproom.state.database import Database
from shiproom.state.findings import Finding
from shiproom.workflow import work_branch
from shiproom.workflow.artifacts import Candidate
from tests.support.programs import require_sandbox
from tests.support.repos import git, make_mirror, push
from tests.support.workspaces import hashing_service

F1 = Finding(1, "shop", "scan", "MD5 hashing in a.py")


@pytest.fixture
def mirror(tmp_path):
    return make_mirror(tmp_path, {"a.py": "old\n"})


def candidate(mirror, text, written_by="rules", **values):
    base, who = mirror.head("main"), GitAuthor("migrator", "migrator@example.com")
    commit = mirror.commit(base, {"a.py": text}, "Fix it", who, datetime.now(UTC))
    return Candidate(
        base=base, commit=commit, written_by=written_by, author="", summary="", paths=(), diff="", **values
    )


def test_only_our_own_candidate_is_replaced_without_a_copy(mirror):
    first, second = candidate(mirror, b"1"), candidate(mirror, b"2")
    assert work_branch.publish(mirror, F1, first, []) == work_branch.publish(mirror, F1, first, []) == ""
    assert work_branch.publish(mirror, F1, second, [first]) == ""
    kept = work_branch.publish(mirror, F1, first, [])
    assert git(mirror.url, "rev-parse", kept, F1.branch).split() == [second.commit, first.commit]


def test_a_candidate_is_kept_once_it_is_the_last_copy_of_a_persons_branch(mirror):
    tip, fix = push(mirror.url, {"a.py": "mine"}, "mine"), candidate(mirror, b"2")
    theirs = fix.model_copy(update={"written_by": "person", "branch": "mine", "commit": tip, "tip": tip})
    work_branch.publish(mirror, F1, theirs, [])
    assert work_branch.publish(mirror, F1, fix, [theirs]) == ""
    work_branch.publish(mirror, F1, theirs, [fix])
    git(mirror.url, "branch", "-D", "mine")
    assert git(mirror.url, "rev-parse", work_branch.publish(mirror, F1, fix, [theirs])) == tip


def test_a_push_between_our_look_and_our_push_is_kept(mirror, monkeypatch):
    fetch, theirs = Mirror.fetch, []

    def overtaken(self):
        fetch(self)
        theirs.extend([] if theirs else [push(mirror.url, {"b.py": "x"}, F1.branch)])

    monkeypatch.setattr(Mirror, "fetch", overtaken)
    kept = work_branch.publish(mirror, F1, candidate(mirror, b"1"), [])
    assert [git(mirror.url, "rev-parse", kept)] == theirs


def test_numbers_are_read_from_branches_and_messages(mirror):
    assert (work_branch.highest_in_branches(mirror), work_branch.highest_in_commits(mirror)) == (0, 0)
    for name in ("shiproom/F3", "shiproom/kept/F12-0123456789", "shiproom/F999999999", "F40"):
        git(mirror.url, "branch", name, "main")
    push(mirror.url, {}, message="Use SHA-256, as F90 asks\n\nFinding: F21")
    mirror.fetch()
    assert (work_branch.highest_in_branches(mirror), work_branch.highest_in_commits(mirror)) == (12, 21)


def test_an_engineers_commits_survive_a_new_fix_and_a_ship(local, monkeypatch):
    require_sandbox()
    rig = local()
    bare = rig.add_repo("shop", hashing_service("tag"))
    rig.say("lead", "@scout scan")
    rig.approve("F1")
    assert "**F1**" in rig.say("lead", "@scout scan"), "the table, though nothing is left to start"
    rig.say("lead", "@shipper reject F1: explain it")
    mine = push(bare, {"NOTES": "why"}, "shiproom/F1", start="shiproom/F1")
    kept = f"shiproom/kept/F1-{mine[:10]}"
    assert f"I kept it as `{kept}`" in rig.say("engineer", "@migrator go", "F1")
    assert git(bare, "rev-parse", kept) == mine

    delete, late = Mirror.delete_branch, []

    def overtaken(self, branch, lease):
        late.append(push(bare, {"NOTES": "more"}, branch, start=branch))
        delete(self, branch, lease)

    monkeypatch.setattr(Mirror, "delete_branch", overtaken)
    said = rig.say("lead", f"@shipper ship F1 {rig.finding('F1')['candidate']}")
    assert "Shipped F1" in said and "Those commits did not ship" in said
    assert [git(bare, "rev-parse", "shiproom/F1")] == late


def test_a_lost_database_gives_out_no_number_that_any_repository_has_seen(local):
    rig = local()
    rig.add_repo("shop", hashing_service("tag"), gate=False)
    push(rig.add_repo("other", {"x.py": "x = 1\n"}, gate=False), {"x.py": "x = 2\n"}, "shiproom/F2")
    rig.database.close()
    for file in rig.workspace.root.glob("shiproom.db*"):
        file.unlink()
    rig.database = Database.open(rig.workspace)
    rig.say("lead", "@scout scan shop")
    assert [finding["id"] for finding in rig.status()["findings"]] == ["F3"]


def test_a_scan_works_after_the_clock_was_set_back(local, monkeypatch):
    rig = local()
    rig.add_repo("shop", hashing_service("tag"), gate=False)
    true_time = time.time
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: true_time() + 3600)
        rig.say("lead", "@scout scan")
        rig.stop()
    assert "0 new findings" in rig.say("lead", "@scout scan")
