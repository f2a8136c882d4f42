"""Signing in, rate limits and addresses."""

import time

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from shiproom.config import ForgeSettings, Workspace
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.forges.connect import Forges, Location
from shiproom.forges.credentials import Credentials
from shiproom.forges.protocol import CiResult
from tests.support.forges.github import APP
from tests.support.forges.server import TOKEN
from tests.support.forges.sites import stand_in


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    with stand_in("github", tmp_path_factory.mktemp("github")) as server:
        server.add("team/pay", {"a": "a"})
        yield server


@pytest.fixture
def connect(github, tmp_path, monkeypatch):
    monkeypatch.setenv(f"SHIPROOM_FORGE_127_0_0_1_{github.url.rpartition(':')[2]}_TOKEN", TOKEN)
    del github.calls[:]
    forges = Forges(Workspace(tmp_path))
    return lambda name="pay", **more: forges.repository(
        f"{github.url}/team/{name}", ForgeSettings(forge="github", **more)
    )


@pytest.mark.parametrize(
    ("url", "site", "api", "path"),
    [
        ("https://github.com/team/pay.git", "", "https://api.github.com", "team/pay"),
        ("git@github.com:team/pay.git", "", "https://api.github.com", "team/pay"),
        ("https://user:secret@git.test:8443/team/pay/", "", "https://git.test:8443/api/v3", "team/pay"),
        ("ssh://git@git.test:2222/a/b/pay.git", "", "https://git.test/api/v3", "a/b/pay"),
        ("https://x.test/git/team/pay", "https://x.test/git/", "https://x.test/git/api/v3", "team/pay"),
        ("work:team/pay", "https://team.ghe.com", "https://api.team.ghe.com", "team/pay"),
    ],
)
def test_an_address_gives_the_api_and_the_path(url, site, api, path):
    location = Location.of(url, site)
    assert (location.api_url("github"), location.path) == (api, path)


@pytest.mark.parametrize(
    "url",
    [
        "/srv/pay.git",
        "file:///srv/pay.git",
        "https://x.test/",
        "https://x.test/a/../b",
        "https://x.test/a/b?c",
    ],
)
def test_an_address_that_is_on_no_forge_is_refused(url):
    with pytest.raises(ShiproomError, match="needs an https or ssh URL"):
        Location.of(url)


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"Retry-After": "120"}, 120),
        (403, {"Retry-After": "30"}, 30),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": 900}, 900),
        (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": 40}, 40),
        (429, {"Retry-After": "soon"}, 60),
    ],
)
def test_nothing_is_sent_until_a_rate_limit_ends(github, connect, monkeypatch, status, headers, seconds):
    now = int(time.time())
    monkeypatch.setattr("shiproom.forges.api.time.time", lambda: now)
    github.faults = [(status, {name: now + v if isinstance(v, int) else v for name, v in headers.items()})]
    for _ in range(2):
        with pytest.raises(Unavailable, match="rate limit") as limited:
            connect().is_public()
    assert (limited.value.retry_after, len(github.calls)) == (seconds, 1)
    now += seconds
    assert not connect().is_public()


def test_a_redirect_is_not_followed_and_a_strange_answer_is_no_empty_list(github, connect):
    github.faults = [(301, {"Location": f"{github.url}/api/v3/user"}), (200, {})]
    with pytest.raises(Refused, match="If it has moved"):
        connect().open_pulls("main")
    with pytest.raises(ShiproomError, match="not as this kind of forge does"):
        connect().open_pulls("main")
    assert len(github.calls) == 2


def test_a_token_is_only_for_its_own_host(connect, tmp_path):
    with pytest.raises(ShiproomError, match=r"no token for git\.test.*\$SHIPROOM_FORGE_GIT_TEST_TOKEN"):
        Credentials(Workspace(tmp_path), "git.test").token()


def test_an_app_signs_in_once_and_owns_the_required_check(github, connect, tmp_path):
    key, file = rsa.generate_private_key(65537, 2048), tmp_path / "app.pem"
    github.app_key, credentials = key.public_key(), Credentials(Workspace(tmp_path), github.url[7:])
    file.write_text("not a key")
    with pytest.raises(ShiproomError, match="must hold the App's private key"):
        credentials.keep_app_key(file)
    file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()))
    credentials.keep_app_key(file)
    assert [each.stat().st_mode & 0o777 for each in (tmp_path / "secrets").iterdir()] == [0o600]
    with pytest.raises(Refused, match="does not accept"):
        connect(forge_app=APP + 1).is_public()
    with pytest.raises(Refused, match="HTTP 404"):
        connect("gone", forge_app=APP).is_public()

    connect(forge_app=APP).add_rules("main", ["check"], "")
    assert connect(forge_app=APP).rules_in_force("main")["check"]

    ruleset = github.projects["team/pay"].rulesets.pop()
    assert ruleset["rules"][0]["parameters"]["required_status_checks"][0]["integration_id"] == APP
    assert [actor["actor_type"] for actor in ruleset["bypass_actors"]] == ["DeployKey"]
    assert sum("access_tokens" in route for _, route, _ in github.calls) == 1
    as_app = ForgeSettings(forge="github", forge_app=APP)
    assert Forges(Workspace(tmp_path)).organisation(f"{github.url}/team", as_app).members()


def test_a_github_check_run_counts_beside_a_status_of_its_name(github, connect):
    project, commit = github.projects["team/pay"], "a" * 40
    required = {"required_status_checks": [{"context": "test"}, {"context": "lint"}]}
    rules = [{"type": "required_status_checks", "parameters": required}]
    project.rulesets.append(
        {"name": "CI", "conditions": {"ref_name": {"include": ["refs/heads/main"]}}, "rules": rules}
    )
    project.statuses.append((commit, {"context": "test", "state": "success"}))
    for name, conclusion in (("test", "timed_out"), ("lint", None), ("optional", "failure")):
        project.check_runs.append({"name": name, "head_sha": commit, "conclusion": conclusion})

    found = connect().required_ci("main", commit)

    assert found == [CiResult("lint", "running"), CiResult("test", "passed"), CiResult("test", "failed")]
