"""An ordinary week of a team on a real Gitea, in crypto mode."""

import pytest

from shiproom.board.snapshot import read_snapshot
from shiproom.githooks.install import hook_script
from tests.support.forges.sites import gitea_site
from tests.support.forges.teams import ForgeTeam
from tests.support.gitea import PASSWORD
from tests.support.people import eventually
from tests.support.repos import git
from tests.support.workspaces import UNITTEST, hashing_module, hashing_service

ETAG = hashing_module("etag")
MARKED_ETAG = ETAG.replace("    return", "    # shiproom: not-security a cache key\n    return")


class Week(ForgeTeam):
    """`engineer` is an ordinary writer there. The token is an administrator's."""

    def __init__(self, rig, site, gitea):
        super().__init__(rig, site)
        self.gitea = gitea
        account = {"email": "engineer@example.test", "password": PASSWORD, "must_change_password": False}
        assert gitea.call("POST", "/admin/users", username="engineer", **account).ok
        site.call("PUT", "/collaborators/engineer", permission="write")

    def as_engineer(self, path, **body):
        return self.gitea.call("POST", f"{self.site.repo}{path}", account="engineer", **body)

    def propose(self, branch):
        made = self.as_engineer("/pulls", head=branch, base="main", title=f"Work on {branch}")
        assert made.ok, made.text
        return made.json()["number"]

    def press(self, number, button):
        """Gitea takes a moment to work out whether a pull request can be merged."""

        def answer():
            response = self.as_engineer(f"/pulls/{number}/merge", Do=button)
            return None if "try again later" in response.text else [response]

        return eventually(answer)[0]

    def is_merged(self, number):
        return self.site.call("GET", f"/pulls/{number}")["merged"]

    def poll_at(self, number, head):
        eventually(lambda: self.site.call("GET", f"/pulls/{number}")["head"]["sha"] == head)
        return self.poll()


@pytest.mark.timeout(600)
def test_a_week_in_crypto_mode(gitea, tmp_path, monkeypatch, local):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", gitea.git_settings(tmp_path))
    monkeypatch.delenv("GIT_SSL_CAINFO", raising=False)
    site = gitea_site(gitea, tmp_path / "person", {**hashing_service("receipt"), "uv.lock": "version = 1\n"})
    week = Week(local(), site, gitea)
    rig = week.rig
    week.add("--test", UNITTEST)
    said = week.run("gate", "install", "pay", "--mode", "crypto")
    assert "Done on the forge" in said and "Left to" not in said
    hook = gitea.folder / f"repositories/{site.path}.git/hooks/pre-receive.d/shiproom"
    pin = rig.workspace.load().repos["pay"].pin
    hook.write_text(hook_script(pin, "main", gitea.python))
    hook.chmod(0o755)
    rig.say("lead", "@scout scan")

    # Ordinary work goes in by all three buttons, and the lead hears nothing.
    git(site.clone, "fetch", "origin")
    site.commit("search", {"app/search.py": "def search():\n    return []\n"})
    site.commit("bump", {"uv.lock": "version = 1\nrevision = 2\n"})
    site.commit("ci", {".gitea/workflows/test.yml": "on: push\n"})
    first = site.commit("pair", {"app/one.py": "ONE = 1\n"})
    release = site.commit("pair", {"app/two.py": "TWO = 2\n"}, start="pair", author="lead")
    buttons = {"search": "squash", "bump": "rebase", "ci": "squash", "pair": "merge"}
    git(site.clone, "push", "origin", *buttons, f"{release}:refs/tags/v1.0")
    numbers = {branch: week.propose(branch) for branch in buttons}
    assert "status check" in week.press(numbers["search"], "squash").text
    assert week.poll() == ""
    for branch, button in buttons.items():
        assert (pressed := week.press(numbers[branch], button)).ok, pressed.text
    assert week.poll() == ""

    # An agent's fix is a pull request, which only the lead's order lands.
    assert f"F1 is pull request 5: {site.home}/{site.path}/pulls/5" in rig.approve("F1")
    assert read_snapshot(rig.workspace, rig.database).pulls["F1"].url == f"{site.home}/{site.path}/pulls/5"
    fix = rig.finding("F1")["candidate"]
    assert site.check(fix)[0] == "pending" and "is approved" in site.text(5)[1]
    assert week.as_engineer("/issues/5/comments", body="@shipper ship F1").ok
    assert not week.press(5, "merge").ok and week.poll() == ""
    assert "Shipped F1" in rig.say("lead", "@shipper ship F1")
    eventually(lambda: week.is_merged(5))
    week.poll()
    assert site.check(fix)[0] == "success" and "shiproom/F1" not in site.branches()

    # The check stops new MD5 and the undoing of the fix. Whoever forges the check meets the hook.
    git(site.clone, "fetch", "origin")
    weak = site.commit("etag", {"app/etag.py": ETAG})
    undone = site.commit("undo", {"app/receipt.py": hashing_module("receipt")})
    git(site.clone, "push", "origin", "etag", "undo")
    etag, undo = week.propose("etag"), week.propose("undo")
    said = week.poll()
    assert "so it is now **F2**" in said and "so it is now **F3**" in said
    assert "app/etag.py:5: adds MD5" in site.check(weak)[1] and "app/receipt.py:5" in site.check(undone)[1]
    assert not week.press(etag, "squash").ok and not week.press(undo, "merge").ok
    assert week.as_engineer(f"/statuses/{undone}", context="shiproom/crypto", state="success").ok
    assert "unsigned-crypto" in week.press(undo, "merge").text
    site.call("PATCH", f"/pulls/{undo}", state="closed")

    # Its author says why MD5 will do. That is reviewed unasked, and the lead ships it.
    marked = site.push("etag", {"app/etag.py": MARKED_ETAG}, start="etag")
    said = week.poll_at(etag, marked)
    assert "F2 is approved" in said and "F3 is closed: its pull request was closed" in said
    assert not week.press(etag, "merge").ok
    assert "Shipped F2" in rig.say("lead", "@shipper ship F2")
    assert eventually(lambda: week.is_merged(etag)) and not week.is_merged(undo)

    git(
        site.clone, "clone", "-c", f"http.sslCAInfo={site.ca_file}", "-c", "http.proxy=", site.url, "../fresh"
    )
    fresh = tmp_path / "person" / "fresh"
    assert "PASSED: 2 ships" in week.run("judge", fresh, "--trust", pin, "--rescan")
    assert {first, release, weak, marked} <= set(git(fresh, "rev-list", "main").split())
    assert git(fresh, "describe", "--tags", "main").startswith("v1.0")
