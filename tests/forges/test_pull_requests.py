"""Pull requests from the chat's side, on the stand-ins. test_week.py plays the usual way on a real Gitea."""

from types import SimpleNamespace

import pytest

from shiproom.roles.scout.pulls.check import decide_check
from shiproom.state.memos import Examined
from shiproom.verify.changes import show_paths
from tests.support.forges.sites import stand_in_site
from tests.support.forges.teams import ForgeTeam
from tests.support.repos import git, push
from tests.support.workspaces import UNITTEST, hashing_module, hashing_service

SHA1 = hashing_module("etag").replace("md5", "sha1")


@pytest.fixture
def team_on(tmp_path, monkeypatch, local, request):
    def make(kind, *options, private=True, **params):
        serving = stand_in_site(kind, tmp_path, hashing_service("receipt"), private=private)
        site = serving.__enter__()
        request.addfinalizer(lambda: serving.__exit__(None, None, None))
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", site.server.git_settings())
        team = ForgeTeam(local(**params), site)
        team.add(*options)
        team.run("gate", "install", "pay", "--mode", "crypto", "--protect", "*.pem")
        team.rig.say("lead", "@scout scan")
        return team

    return make


def test_items_follow_their_pull_requests_and_a_bypass_is_told(team_on):
    team = team_on("gitlab", "--test", UNITTEST)
    rig, site, project = team.rig, team.site, team.site.project
    plain, guarded = site.push("plain", {"notes.txt": "x"}), site.push("key", {"a.pem": "x"})
    weak = site.push("etag", {"app/etag.py": SHA1})
    for branch in ("plain", "key"):
        project.open_pull(branch, "main")
    draft = project.open_pull("etag", "main", draft=True)

    assert team.poll() == ""
    assert site.check(plain)[0] == "success"
    assert site.check(guarded)[0] == "failure" and "@migrator submit key in pay" in site.check(guarded)[1]
    assert site.check(weak)[0] == "failure" and "app/etag.py:5: adds SHA-1" in site.check(weak)[1]

    del site.server.calls[:]
    team.poll()
    assert [status for _, _, status in site.server.calls] == [304, 304]

    draft.draft = False
    said = team.poll()
    assert "so it is now **F2**" in said and "merge_requests/3" in said and "is new and broken" in said
    assert site.check(weak)[1].startswith("F2 needs the security lead's order. app/etag.py:5")

    marked = SHA1.replace("    return", "    # shiproom: not-security a cache key\n    return")
    approved = site.push("etag", {"app/etag.py": marked}, start="etag")
    assert "F2 is approved" in team.poll() and site.check(approved)[0] == "failure"
    site.push("etag", {"app/etag.py": SHA1}, start="etag")
    assert "any earlier approval is withdrawn" in team.poll() and rig.state("F2") == "stuck"

    sound = site.push("etag", {"app/etag.py": SHA1.replace("sha1", "sha256")}, start="etag")
    assert "F2 is closed: its pull request no longer changes the cryptography" in team.poll()
    assert site.check(sound)[0] == "success"

    # With no hook, whoever may bypass the rules gets a change in.
    bypass = push(project.bare, {"app/etag.py": SHA1})
    push(project.bare, {"later.txt": "x"})
    said = team.poll()
    assert f"@lead **the cryptography of `pay` changed without a ship**, in `{bypass[:10]}`" in said
    push(project.bare, {"later.txt": "y"})
    assert "without a ship" not in team.poll()

    assert "F1 is pull request 4" in rig.approve("F1")
    assert "is approved" in project.pull(4).body and "~f1-pay-md5" in project.pull(4).body
    stacked = site.push("stacked", {"more.txt": "x"}, start="shiproom/F1")
    project.open_pull("stacked", "main")
    assert "changes the cryptography" in team.poll() and site.check(stacked)[0] == "failure"
    said = rig.say("lead", "@shipper ship F1")
    assert "Shipped F1" in said and "no longer changes the cryptography" in said
    assert project.pull(4).state == "merged" and "shiproom/F1" not in site.branches()
    assert site.check(stacked)[0] == "success"

    # A change of mode has the open pull requests checked again.
    edit = site.push(
        "edit", {"app/receipt.py": git(project.bare, "show", "main:app/receipt.py") + "\nX = 1\n"}
    )
    project.open_pull("edit", "main")
    for mode, states in (("scoped", ["success", "failure"]), ("strict", ["failure", "failure"])):
        team.run("gate", "install", "pay", "--mode", mode)
        team.poll()
        assert [site.check(commit)[0] for commit in (plain, edit)] == states

    site.server.faults = [(502, {})] * 4
    assert [bool(team.poll()) for _ in range(4)] == [False, False, True, False]
    assert "FAILED pull requests of pay" in team.run("doctor", code=1)
    team.poll()
    said = team.run("doctor", code=1)
    assert "pull requests of pay" not in said and "Allow no one to merge" in said


def test_a_public_repository_learns_nothing_and_a_fork_runs_only_when_asked(team_on, tmp_path):
    team = team_on("github", "--test", UNITTEST, private=False)
    rig, site, project = team.rig, team.site, team.site.project
    fork = tmp_path / "fork.git"
    git(tmp_path, "clone", "--bare", str(project.bare), str(fork))
    first = push(fork, {"app/receipt.py": hashing_module("receipt").replace("md5", "sha256")}, "fix")
    project.open_pull("fix", "main", fork=fork)

    assert f"`@migrator submit pull/1@{first} in pay`" in team.poll()
    assert site.check(first) == ("failure", "This change can land only by the maintainers' own review.", "")
    second = push(fork, {"later.py": "print()"}, "fix", start="fix")
    assert team.poll() == "" and rig.state("F2") is None
    assert f"pull/1@{second}" in rig.say("engineer", f"@migrator submit pull/1@{first} in pay")
    assert not rig.events("review.verdict")
    assert "F2 is approved" in rig.say("engineer", f"@migrator submit pull/1@{second}", "F2")
    assert site.check(second)[0] == "failure" and "MD5" not in site.check(second)[1]

    rig.say("lead", "@scout start F1")
    assert "`@shipper publish F1` allows that" in rig.say("engineer", "@migrator go", "F1")
    rig.say("engineer", "@shipper publish F1", "F1")
    rig.say("engineer", "@migrator go", "F1")
    assert "shiproom/F1" not in site.branches() and len(project.pulls) == 1
    assert "F1 is approved" in rig.say("lead", "@shipper publish F1")
    assert "MD5" in project.pull(2).title and site.check(project.pull(2).head)[0] == "pending"

    rig.say("lead", "@shipper dismiss F1: the fork's fix is better")
    assert project.pull(2).state == "closed"


def test_a_change_to_the_accepted_risks_is_not_sent_to_a_review_that_would_refuse_it():
    pull = SimpleNamespace(branch="edit", is_fork=False)
    for path, message in {b"ACCEPTED-RISKS.md": "check-risks", b"a.pem": "check-submit"}.items():
        examined = Examined(guarded=show_paths([path]))
        assert decide_check(pull, examined, None, "crypto", True) == ("failure", message)
