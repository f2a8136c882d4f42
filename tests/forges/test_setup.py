"""`repo add`, `gate install` and `doctor` on a forge."""

import pytest

from tests.support.forges.sites import stand_in_site
from tests.support.forges.teams import ForgeTeam

FILES = {"README.md": "A service.\n"}


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_an_organisation_is_imported_and_its_rules_are_set_or_printed(kind, tmp_path, monkeypatch, local):
    with stand_in_site(kind, tmp_path, FILES) as site:
        server, team = site.server, ForgeTeam(local(), site)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", server.git_settings())
        server.largest_page = 1
        server.add("team/ledger", FILES)
        server.add("team/retired", FILES, archived=True)
        add = ("repo", "add", "--org", f"{server.url}/team", "--test", "true")
        assert "Say which forge" in team.run(*add, code=2)
        assert "There is no token" in team.run(*add, "--forge", kind, code=2)

        said = team.run(*add, "--forge", kind, "--token-file", site.token_file)
        assert "Added ledger" in said and "Added pay" in said and "retired" not in said
        (tmp_path / "wrong").write_text("a-wrong-token")
        assert "does not accept" in team.run("repo", "add", "pay", "--token-file", tmp_path / "wrong", code=2)
        assert "left as they are: ledger, pay" in team.run(*add, "--forge", kind)
        assert site.token not in team.rig.workspace.config_file.read_text()

        server.is_admin = False
        said = team.run("gate", "install", "pay", "--mode", "crypto")
        assert "HTTP 403" in said and "Left to an administrator" in said and "force pushes" in said
        assert "FAILED forge pay: main lacks branch rules" in team.run("doctor", code=1)

        server.is_admin = True
        said = team.run("gate", "install", "--all")
        assert said.count("Done on the forge") == 2 and "Left to" not in said
        assert "The forge has the branch rules" in team.run("gate", "install", "pay")
        assert team.run("doctor").count("has the branch rules that its gate needs") == 2
        assert "Nobody may use the merge buttons" in team.run("gate", "install", "ledger", "--mode", "crypto")


def test_options_that_do_not_fit_are_named_and_nothing_is_added(tmp_path, monkeypatch, local):
    with stand_in_site("gitlab", tmp_path, FILES) as site:
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", site.server.git_settings())
        team = ForgeTeam(local(), site)
        for url, options, words in (
            (site.url, ["--ci"], "`ci` needs a `forge`"),
            (site.url, ["--pusher", "lead"], "need --forge"),
            (site.url, ["--token-file", site.token_file], "with --forge"),
            (site.url, ["--forge", "gitlab", "--app-id", 7], "only GitHub has Apps"),
            (site.url, ["--forge", "github", "--app-key-file", site.token_file], "--app-id with"),
            (site.url, ["--forge", "gitlab", "--forge-url", "git.test"], "the forge's home page"),
            (site.url, ["--forge", "gitlab", "--token-file", tmp_path / "none"], "Cannot read"),
            (site.url, ["--forge", "gitea", "--token-file", site.token_file], "HTTP 404"),
            (site.project.bare, ["--forge", "gitlab"], "needs an https or ssh URL"),
        ):
            assert words in team.run("repo", "add", "pay", url, "--test", "true", *options, code=2)
        workspace = team.rig.workspace
        assert not workspace.load().repos and not list(workspace.secrets_dir.glob("forge-*"))
