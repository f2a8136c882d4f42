"""The commands as a person types them."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import typer.main

from shiproom.cli.app import build_app
from shiproom.cli.main import COMMANDS
from shiproom.config import Workspace
from shiproom.errors import ShiproomError
from shiproom.workspace.repositories import NewRepository, add_repositories, owners, read_listing
from tests.support.people import any_team
from tests.support.programs import require_sandbox, shiproom
from tests.support.repos import git, make_bare
from tests.support.workspaces import UNITTEST, hashing_service

MINIMAL = """version: 2
resources:
  scout: {type: agent, provider: "{provider}", addressing: anyone}
  migrator: {type: agent, provider: "{provider}", addressing: anyone}
  reviewer: {type: agent, provider: "{provider}", addressing: owner-agents, icon_url: x}
  shipper: {type: agent, provider: "{provider}", addressing: owner}
"""


def fails(done, words):
    assert done.returncode == 2 and words in done.stderr and "Traceback" not in done.stderr, done.stderr


def works(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_command_has_an_example():
    def leaves(command):
        inner = getattr(command, "commands", {}).values()
        return [leaf for each in inner for leaf in leaves(each)] or [command]

    commands = leaves(typer.main.get_command(build_app(COMMANDS)))
    assert len(commands) > len(COMMANDS)
    assert [command.name for command in commands if "Example: shiproom" not in command.help] == []


def test_help_and_completion_load_neither_the_engine_nor_a_model():
    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "shiproom", "--help"], capture_output=True
    )
    assert b"judge" in loaded.stdout
    assert not any(heavy in loaded.stderr for heavy in (b"dbos", b"pydantic_ai", b"sqlalchemy"))
    asking = {"_SHIPROOM_COMPLETE": "complete_bash", "COMP_WORDS": "shiproom ju", "COMP_CWORD": "1"}
    assert shiproom(env=asking).stdout.split() == ["judge"]


def test_init_reports_mistakes_before_it_writes_anything(tmp_path):
    template, target = tmp_path / "t.yaml", tmp_path / "w"
    template.write_text(
        MINIMAL.replace("owner-agents", "owner-agent").replace("version: 2", "version: 2\nparam: 1")
    )
    fails(shiproom("init", target, "--lead", "lead", "--template", template), "t.yaml:6")
    fails(shiproom("init", target, "--lead", "the lead"), "cannot be the lead")
    fails(shiproom("init", target, "--lead", "lead", "--param", "provider"), "KEY=VALUE")
    fails(shiproom("init", tmp_path, "--lead", "lead"), "not empty")
    fails(shiproom("status", cwd=tmp_path), "No workspace")
    assert not target.exists()


def test_from_an_empty_folder_to_a_judged_ship(tmp_path):
    require_sandbox()
    (tmp_path / "t.yaml").write_text(MINIMAL)
    make_bare(
        tmp_path / "shop.git", hashing_service("tag") | {"CODEOWNERS": "* @org/team @engineer\n"}, "trunk"
    )
    made = shiproom(
        "init", "w", "--lead", "lead", "--template", "t.yaml", cwd=tmp_path, env={"GOOGLE_API_KEY": "k"}
    )
    assert made.stderr.count("warning") == 1 and "gemini" not in works(made)

    def run(*words, **options):
        return shiproom("-C", "w", *words, cwd=tmp_path, **options)

    fails(run("repo", "add", "shop", "nowhere.git", "--test", "true"), "shop was not added")
    assert "branch trunk, engineer engineer" in works(
        run("repo", "add", "shop", "shop.git", "--test", UNITTEST)
    )
    fails(run("repo", "add", "again", "shop.git", "--test", "true"), "already has it, as shop")
    sick = run("doctor")
    assert sick.returncode == 1 and "fix: Run `shiproom gate install shop`" in sick.stdout
    works(run("gate", "install", "shop"))
    assert "gate shop: enforced" in works(run("doctor"))

    typed = "scout scan\n@scout scan\n@scout start F1\n/room F9\n/room F1\n"
    typed += "/as engineer\n/reply it is a cache key\n@migrator go\n"
    talk = run("chat", "--as", "lead", stdin=typed)
    assert "Noted as **C1**" in works(talk) and "is approved" in talk.stdout and "no room F9" in talk.stderr
    assert talk.stderr.count("No agent answered") == 1
    assert "Only the lead" in works(run("say", "--as", "engineer", "--room", "F1", "@shipper ship F1"))
    assert "Shipped F1" in works(run("say", "--as", "lead", "@shipper ship F1"))
    assert json.loads(works(run("judge", "shop", "--json")))["ships"] == 1

    fails(run("log", "--finding", "1"), "no finding 1")

    (tmp_path / "shop.git/hooks/pre-receive").chmod(0o644)
    assert "now only audited" in run("doctor").stdout
    config = tmp_path / "w/shiproom.toml"
    config.write_text(config.read_text() + "\n[limits]\nreview_round = 2\n")
    fails(run("status"), "limits.review_round: There is no such setting")


@pytest.mark.mattermost
def test_a_trial_moves_to_mattermost_and_then_refuses_local_posts(tmp_path, local):
    require_sandbox()
    rig = local()
    bare = rig.add_repo("shop", hashing_service("etag", "tag"))
    rig.say("lead", "@scout scan")
    rig.ship("F1")
    rig.say("lead", "@scout start F2")
    rig.stop()
    root = rig.workspace.root
    with any_team() as team:
        lead = team.person("lead")
        words = ["init", root, "--lead", lead.name, "--mattermost", team.url + "/", "--team", team.name]
        words += ["--prefix", team.prefix] if team.prefix else []
        env = {"SHIPROOM_MATTERMOST_ADMIN_TOKEN": team.admin_token}
        assert "keys publish" in works(shiproom(*words, env=env))
        works(shiproom("-C", root, "keys", "publish"))
        works(shiproom(*words))
        fails(shiproom("-C", root, "say", "--as", "lead", "@shipper ship F2"), "takes its orders from")

        from shiproom.workspace.open import open_worker

        with open_worker(rig.workspace, unattended=False):
            intake = lead.rooms()[f"{team.prefix}intake"]["id"]
            asked = lead.say(intake, f"@{team.prefix}shipper accept risk F2: it can wait")
            lead.wait_for(intake, "Signed a risk", after=asked, seconds=90)

    assert rig.state("F2") == "open"
    assert not list(root.rglob("root.pem")) and (tmp_path / "workspace-root-key.pem").exists()
    assert not any(
        team.admin_token.encode() in path.read_bytes() for path in root.rglob("*") if path.is_file()
    )
    history = rig.judged("shop").history
    assert (history.problem, len(history.ships), history.risks[0].record.order.chat) == (None, 1, team.url)
    assert "it can wait" in git(bare, "show", "main:ACCEPTED-RISKS.md")


@pytest.mark.parametrize(
    "saved",
    [
        'name,url,test\nshop,git@host:shop.git,"pytest -k a,b"\n',
        "\ufeffName; URL ;Test;\r\n\r\n shop ; git@host:shop.git ;pytest -k a,b;\r\n;;;\r\n",
        'name,owner team,url,test\nshop,sales,git@host:shop.git,"pytest -k a,b"\n',
        "Our services\n\ntest\tname\turl\npytest -k a,b\tshop\tgit@host:shop.git",
    ],
)
def test_a_listing_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "list.csv").write_bytes(saved.encode())
    (entry,) = read_listing(tmp_path / "list.csv", {"engineer": "engineer"})
    assert (entry.name, entry.url) == ("shop", "git@host:shop.git")
    assert entry.settings == {"engineer": "engineer", "test": "pytest -k a,b"}


def test_a_spreadsheets_boolean_is_the_command_true(tmp_path):
    (tmp_path / "list.csv").write_text("name,url,test\nshop,git@host:shop.git,TRUE\n")
    assert read_listing(tmp_path / "list.csv", {})[0].settings == {"test": "true"}


def test_a_listing_names_all_its_mistakes(tmp_path):
    (tmp_path / "list.csv").write_text("name,url,test\na,u,pytest -k a,b\nb,,t\nc,u,t\nC,v,t\n")
    with pytest.raises(
        ShiproomError, match=r"(?s)csv:2: a cell has no column.*csv:3: .*csv:5: C is listed twice"
    ):
        read_listing(tmp_path / "list.csv", {})


@pytest.mark.parametrize("column", ["provder", "Test command"])
def test_a_column_that_looks_like_ours_is_not_dropped(tmp_path, column):
    (tmp_path / "list.csv").write_text(f"name,url,{column}\na,u,rules\n")
    with pytest.raises(ShiproomError, match="Did you mean"):
        read_listing(tmp_path / "list.csv", {})


def test_a_repository_is_updated_by_name_and_can_be_pointed_elsewhere_until_it_is_gated(tmp_path, local):
    rig = local()
    rig.add_repo("trial", {"x.py": ""}, gate=False)
    rig.add_repo("gated", {"y.py": ""})
    real = str(make_bare(tmp_path / "real.git", {"z.py": ""}, "trunk"))
    entries = [
        NewRepository("gated", real, {}),
        NewRepository("gated", "", {"test": "make check"}),
        NewRepository("trial", real, {}),
        NewRepository("unknown", "", {"test": "true"}),
    ]
    said = [str(outcome) for _, outcome in add_repositories(rig.workspace, entries)]
    assert "is gated at" in said[0] and "in place of" in said[2] and "Give its PATH_OR_URL" in said[3]
    repos = rig.workspace.load().repos
    assert (repos["gated"].url, repos["gated"].test) == (str(rig.remotes["gated"]), "make check")
    assert (repos["trial"].url, repos["trial"].branch) == (real, "trunk")


def test_settings_survive_edits_at_once_and_a_slip_in_the_folder_finds_no_workspace(local):
    workspace = local().workspace

    def set_param(value):
        with workspace.editing() as document:
            time.sleep(0.02)
            document["params"][f"p{value}"] = value

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(set_param, [True, 3, "x"]))
    assert workspace.load().params == {"pTrue": "true", "p3": "3", "px": "x"}
    with pytest.raises(ShiproomError, match="no folder"):
        Workspace.find(workspace.root / "slip")
    workspace.config_file.write_text("format = 2")
    with pytest.raises(ShiproomError, match="format 2, which needs a newer"):
        workspace.load()


def test_one_bad_row_does_not_stop_the_rest(tmp_path, local):
    rig = local()
    for name in ("a", "b"):
        make_bare(tmp_path / f"{name}.git", {"x.py": ""})
    (tmp_path / "list.csv").write_text("name,url,provider\na,a.git,\ngone,gone.git,\nb,b.git,rules\n")
    done = shiproom(
        "-C", rig.workspace.root, "repo", "add", "--from", tmp_path / "list.csv", "--test", "true"
    )
    fails(done, "gone was not added")
    assert [repo["name"] for repo in rig.status()["repos"]] == ["a", "b"]


def test_owners_of_the_whole_repository_come_first():
    text = (
        "# @nobody\n/docs/ @writer\n/api/ @writer\n* @first\n*  @org/team  engineer@example.com # @late\r\n"
    )
    assert owners(text) == ["engineer", "writer", "first"]
