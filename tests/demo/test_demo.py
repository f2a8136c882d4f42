import json
import re
import shutil
from pathlib import Path

import pytest

from shiproom.config import Workspace
from shiproom.demo.play import run_sheet
from shiproom.githooks.judge import judge
from tests.support.programs import shiproom
from tests.support.tokens import KRYOPTIC, Tokens, require_kryoptic, secrets_in
from tests.support.trust import git

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """Played with little but Git on PATH, as on a machine with no bubblewrap.

    One play serves two tests, so the keys are in a token where there is one. `.ci/run` plays it with files.
    """
    folder = tmp_path_factory.mktemp("demo")
    (folder / "bin").mkdir()
    for program in ("git", "sh", "env"):
        (folder / "bin" / program).symlink_to(shutil.which(program))
    with pytest.MonkeyPatch.context() as patch:
        store = ()
        if KRYOPTIC:
            tokens = Tokens(folder / "tokens")
            patch.setenv("KRYOPTIC_CONF", str(tokens.config_file))
            store = ("--key-store", tokens.add("daily"))
        done = shiproom("demo", *store, cwd=folder, env={"PATH": str(folder / "bin")})
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "shiproom-demo", " ".join(done.stdout.split())


def test_the_demo_plays_the_run_sheet_and_leaves_an_ordinary_workspace(played):
    workspace, said = played
    for shown in (
        "run unsandboxed here",
        "Only the lead and the lead's agents may address me",
        "Only the lead may address me",
        "will never use that order",
        "pre-receive hook declined",
        "comes prepared with this example",
        "no model read this change",
        "PASSED: 3 ships, 1 accepted risk",
        "3 findings still open",
    ):
        assert shown in said

    status = json.loads(shiproom("status", "--json", cwd=workspace).stdout)
    states = {found["family"]: found["state"] for found in status["findings"]}
    assert states == dict.fromkeys(("RSA", "ECDH", "AES-128"), "open") | dict.fromkeys(
        ("SHA-1", "TLS", "ECDSA"), "shipped"
    )
    assert [found["family"] for found in status["findings"] if found["risk"]] == ["TLS"]
    assert "gate enforced" in shiproom("-C", workspace, "status").stdout
    assert json.loads(shiproom("judge", "payments", "--json", "-C", workspace).stdout)["ships"] == 3
    events = [json.loads(line) for line in shiproom("log", "--json", cwd=workspace).stdout.splitlines()]
    decisions = [event for event in events if event["event"] == "addressing.decision"]
    assert sum(event["decision"] == "deny" for event in decisions) == 2
    assert not any(event["event"] == "model.request" for event in events)

    # The written sheet has the same posts, senders and ids, in the same order.
    ids = {Path(found["path"]).stem.replace("nginx", "tls"): found["id"] for found in status["findings"]}
    written = re.findall(
        r"^\| *\d+ *\| (\w+) *\|[^|]*\| `(@[^`]+)`", (ROOT / "RUN-SHEET.md").read_text(), re.M
    )
    steps = [step for act in run_sheet() for step in act["steps"] if "say" in step]
    assert len(written) == len(steps)
    for (sender, post), step in zip(written, steps, strict=True):
        pattern = re.sub(r"\\\{\w+_answer\\\}", ".+", re.escape(step["say"]))
        assert sender == step["as"]
        assert re.fullmatch(re.sub(r"\\\{(\w+)\\\}", lambda name: ids[name[1]], pattern), post)


def test_the_run_sheet_passes_with_its_keys_in_a_token(played, tmp_path):
    require_kryoptic()
    workspace, _ = played
    git(tmp_path, "clone", "-q", workspace / "payments.git", "fresh")
    verdict = judge(tmp_path / "fresh", Workspace(workspace).load().repos["payments"].pin)
    assert (verdict.status, len(verdict.history.ships), len(verdict.history.risks)) == ("passed", 3, 1)
    assert not secrets_in(workspace)


def test_the_demo_keeps_off_a_folder_in_use_and_spends_nothing_unasked(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "not an empty folder" in shiproom("demo", "--dir", tmp_path).stderr
    done = shiproom("demo", "--dir", tmp_path / "new", "--provider", "gemini")
    assert done.returncode == 2 and "API_KEY" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]
