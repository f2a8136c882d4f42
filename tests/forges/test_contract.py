"""What every forge must do. It runs on Gitea and the stand-ins, or on the real services.

For a real one, set SHIPROOM_TEST_GITHUB_URL and SHIPROOM_TEST_GITHUB_TOKEN, or those of GITLAB or GITEA.
"""

import secrets
from urllib.parse import quote

import pytest

from shiproom.config import ForgeSettings, Workspace
from shiproom.errors import Refused
from shiproom.forges.connect import Forges
from shiproom.forges.credentials import Credentials
from shiproom.forges.protocol import CHECK, CiResult
from tests.support.forges.description import INSTALL, github_description
from tests.support.forges.sites import gitea_site, real_site, stand_in_site
from tests.support.people import eventually
from tests.support.programs import missing
from tests.support.repos import git

FILES = {"README.md": "A service.\n"}


@pytest.fixture(scope="module", params=["gitea", "github", "gitlab"])
def site(request, tmp_path_factory):
    kind, folder = request.param, tmp_path_factory.mktemp("site")
    if real := real_site(kind, folder / "person"):
        yield real
    elif kind == "gitea":
        yield gitea_site(request.getfixturevalue("gitea"), folder / "person", FILES)
    else:
        with stand_in_site(kind, folder, FILES) as made:
            yield made


@pytest.fixture
def connect(site, tmp_path):
    Credentials(Workspace(tmp_path), site.host).keep_token(site.token_file)
    return Forges(Workspace(tmp_path)), ForgeSettings(forge=site.kind, forge_ca_file=site.ca_file)


@pytest.fixture
def forge(site, connect):
    return connect[0].repository(site.url, connect[1])


@pytest.fixture
def name():
    return f"contract/{secrets.token_hex(4)}"


def test_a_pull_request_is_opened_updated_checked_and_shown_as_merged(site, forge, name):
    if "shows-merged" in forge.rule_words:
        forge.add_rules("main", ["shows-merged"], "")
    site.push(name, {f"{name}.txt": "one"})
    number = forge.create_pull(name, "main", "First", "One").number
    forge.edit_pull(number, "Second", "Two")
    head = site.push(name, {f"{name}.txt": "two"}, start=name)

    pull = eventually(lambda: next((p for p in forge.open_pulls("main") if p.head == head), None))
    assert (pull.number, pull.branch, pull.is_fork, pull.is_draft) == (number, name, False, False)
    assert site.text(number) == ("Second", "Two") and pull.author and pull.url.startswith(site.home)
    eventually(lambda: git(site.clone, "ls-remote", "origin", pull.ref).startswith(head))

    forge.set_check(pull, "failure", "x" * 300, "https://chat.example.test/room")
    assert site.check(head) == ("failure", "x" * 140, "https://chat.example.test/room")
    forge.set_check(pull, "success", "Fine.", "")
    assert site.check(head)[:2] == ("success", "Fine.")

    git(site.clone, "checkout", "--detach", "origin/main")
    git(site.clone, "merge", "--no-ff", "-m", "Ship", head)
    git(site.clone, "push", "origin", "HEAD:main")
    ship = git(site.clone, "rev-parse", "HEAD")
    eventually(lambda: forge.pull(number).state == "merged" and forge.branch_tip("main") == ship)
    assert number not in [each.number for each in forge.open_pulls("main")]


def test_every_page_is_read_and_only_open_pull_requests_to_the_branch(site, connect, name, monkeypatch):
    for module in ("wire", "gitlab"):
        monkeypatch.setattr(f"shiproom.forges.{module}.PAGE_SIZE", 2)
    forge = connect[0].repository(site.url, connect[1])
    site.push(f"{name}-base", {})
    site.push(f"{name}-0", {"page.txt": name}, start=f"{name}-base")
    git(site.clone, "push", "origin", *(f"HEAD:refs/heads/{name}-{n}" for n in (1, 2, 3)))
    numbers = [forge.create_pull(f"{name}-{n}", f"{name}-base", "A page", "").number for n in range(4)]
    forge.close_pull(numbers[1])

    assert sorted(p.number for p in forge.open_pulls(f"{name}-base")) == [numbers[0], *numbers[2:]]
    assert not set(numbers) & {p.number for p in forge.open_pulls("main")}
    assert forge.pull(numbers[1]).state == "closed"


def test_required_ci_is_read_for_one_commit_and_leaves_out_our_check(site, forge, name):
    other, commit = site.push(f"{name}-other", {"a.txt": name}), site.push(name, {"b.txt": name})
    site.require(name, "ci/test")
    site.report(other, "ci/test", "success")
    site.report(commit, CHECK, "failure")
    assert [each.state for each in forge.required_ci(name, commit)] == ["absent"]

    for reported, read in (("pending", "running"), ("failure", "failed"), ("success", "passed")):
        site.report(commit, "ci/test", reported)
        assert forge.required_ci(name, commit) == [CiResult("ci/test", read)]


def test_rules_are_added_beside_the_teams_own(site, forge, name):
    commit = site.push(name, {})
    site.require(name, "ci/test")
    site.report(commit, "ci/test", "success")
    assert not forge.rules_in_force(name)["pushes"]

    forge.add_rules(name, [rule for rule in forge.rule_words if not forge.rules_in_force(name)[rule]], "")

    assert forge.rules_in_force(name) == dict.fromkeys(forge.rule_words, True)
    assert forge.required_ci(name, commit) == [CiResult("ci/test", "passed")]
    if site.kind == "gitea":
        rule = site.call("GET", f"/branch_protections/{quote(name, safe='')}")
        assert not rule["merge_whitelist_usernames"], "the token may be an administrator's, on loan"


def test_an_organisation_lists_its_repositories(site, forge, connect):
    listed = connect[0].organisation(f"{site.home}/{site.path.partition('/')[0]}", connect[1]).members()

    assert f"{site.home}/{site.path}.git" in [each.https_url for each in listed]
    assert not forge.is_public()


def test_a_wrong_token_and_a_wrong_name_are_named(site, forge, connect, tmp_path):
    with pytest.raises(Refused, match=r"HTTP 404.*may lack access"):
        connect[0].repository(f"{site.home}/{site.path}-gone.git", connect[1]).is_public()

    (tmp_path / "wrong").write_text("a-wrong-token-1234")
    Credentials(Workspace(tmp_path), site.host).keep_token(tmp_path / "wrong")
    with pytest.raises(Refused, match="does not accept the token") as refusal:
        forge.is_public()
    assert "a-wrong-token" not in str(refusal.value)


def test_githubs_description_catches_a_wrong_request_and_a_wrong_answer():
    """The stand-in holds every call of every test against it."""
    description = github_description() or missing("GitHub's API description", INSTALL)

    def mistakes(body, answer):
        return description.mistakes("POST", "/repos/{owner}/{repo}/statuses/{sha}", {}, body, 201, answer)

    assert not mistakes({"state": "failure"}, {"state": "failure"})
    for wrong in ({"state": "failed"}, {"context": "x"}, {"state": "failure", "name": "x"}):
        assert mistakes(wrong, {})
    assert mistakes({"state": "failure"}, {"status": "failure"}) and mistakes(
        {"state": "failure"}, {"id": "1"}
    )
