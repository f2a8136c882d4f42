import re
import sys

import pytest

from shiproom.errors import ShiproomError
from shiproom.llm.brief import BriefUse
from shiproom.roles.scout.audit import load_rules
from shiproom.roles.scout.audit.scenarios import run_scenario
from tests.roles.scout.audit.projects import MANUAL, scout_on
from tests.support.programs import require, require_sandbox
from tests.support.repos import make_mirror, write_files

RULE = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
SCRIPT = re.search(r"```python\n(# audit-rules/card_in_log.py.*?)```", MANUAL, re.DOTALL)[1]
SHIPPED = ["cross-account", "key-handling", "run-time-algorithm", "signature-replay"]


@pytest.fixture
def rules(tmp_path):
    def load(files, repo="payments"):
        write_files(tmp_path / "audit-rules", {"card_in_log.py": SCRIPT, **files})
        return {rule.id: rule for rule in load_rules(tmp_path / "audit-rules", repo, ["payments", "other"])}

    return load


@pytest.fixture
def play(rules, tmp_path):
    def run(rule, scenario, code, workspace=None, uses=(), **settings):
        require_sandbox()
        source = scout_on(make_mirror(tmp_path, code), tmp_path / "cache", **settings).source
        return run_scenario(source, rules(workspace or {})[rule], scenario, uses)

    return run


def test_a_teams_rule_joins_the_shipped_ones_for_the_repositories_it_names(rules):
    assert list(rules({"logs.toml": RULE})) == [*SHIPPED, "card-in-log"]
    assert list(rules({}, "other")) == SHIPPED


def test_replacing_a_shipped_rule_for_one_repository_leaves_it_to_the_others(rules):
    ours = {"ours.toml": RULE.replace('"card-in-log"', '"cross-account"')}
    assert rules(ours)["cross-account"].definition.severity == "high"
    assert rules(ours, "other")["cross-account"].definition.severity == "critical"


def test_a_rule_saved_on_windows_is_the_same_rule(rules):
    clean = rules({"logs.toml": RULE})
    assert rules({"logs.toml": b"\xef\xbb\xbf" + RULE.replace("\n", "\r\n").encode()}) == clean


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"a.toml": RULE.replace("severity", "severty")}, "severty: Extra inputs"),
        ({"a.toml": RULE.replace("format = 1", "format = 2")}, "format"),
        ({"a.toml": RULE.replace('"high"', "high")}, "not valid TOML.*line"),
        ({"a.toml": RULE.replace('"card_in_log.py"', '"../secrets/a.py"')}, "script"),
        ({"a.toml": RULE.replace('"card_in_log.py"', '"absent.py"')}, "Cannot read .*absent.py"),
        ({"a.toml": RULE.encode("utf-16")}, "not UTF-8"),
        ({"a.toml": ""}, "question: Field required"),
        ({"a.toml": "a = " + "[" * 5000}, "nested too deeply"),
        ({"a.toml": "#" * 1_000_001}, "larger than"),
        ({"a.toml": RULE, "b.toml": RULE}, "both have the id"),
        ({"a.toml": RULE.replace('"payments"', '"paymnets"')}, "paymnets, which is not a repository"),
        ({"payments/a.toml": RULE}, "Move it to"),
        ({"a.yaml": "id: a"}, "NAME.toml"),
    ],
)
def test_a_mistake_in_a_rule_is_named(rules, files, complaint):
    with pytest.raises(ShiproomError, match=complaint):
        rules(files)


@pytest.mark.parametrize(("logged", "result"), [("card", "shown"), ("card[-4:]", "not-shown")])
def test_the_manuals_scenario(play, logged, result):
    code = {
        "payments.py": f"import logging\ndef charge(card, cents):\n    logging.info('charged %s', {logged})\n"
    }
    assert play("card-in-log", "charge-once", code, {"logs.toml": RULE}).result == result


MESSAGES = """
import hmac
def mac(name, message):
    return hmac.new(b"k", b"%d" % message["at"] + message["payload"], name).digest()
def sign(payload, at):
    message = {"payload": payload, "at": at}
    return message | {name: mac(name, message) for name in ("sha1", "sha384")}
def accepts(message, at):
    name = %s
    return %s and message.get(name) == mac(name, message)
def downgrades(message):
    return [{key: value for key, value in message.items() if key != "sha384"}]
"""
FALLS_BACK, INSISTS = '"sha384" if "sha384" in message else "sha1"', '"sha384"'
RECENT = 'at - message["at"] < 300'


@pytest.mark.parametrize(
    ("scenario", "choice", "window", "result"),
    [
        ("replay", INSISTS, "True", "shown"),
        ("replay", INSISTS, RECENT, "not-shown"),
        ("replay", INSISTS, "False", "error"),
        ("downgrade", FALLS_BACK, RECENT, "shown"),
        ("downgrade", INSISTS, RECENT, "not-shown"),
    ],
)
def test_replay_and_downgrade(play, scenario, choice, window, result):
    code = {"hooks.py": MESSAGES.replace("%s", choice, 1).replace("%s", window, 1)}
    adapter = {"payments/messages_adapter.py": "from hooks import *"}
    assert play("signature-replay", scenario, code, adapter).result == result


@pytest.mark.parametrize(("nonce", "result"), [("bytes(12)", "shown"), ("os.urandom(12)", "not-shown")])
def test_seal_twice(play, nonce, result):
    vault = (
        "import os\nfrom cryptography.hazmat.primitives.ciphers.aead import AESGCM\n"
        f"cipher = AESGCM(os.urandom(32))\ndef seal(data):\n    return cipher.encrypt({nonce}, data, None)\n"
    )
    adapter = {"payments/sealing_adapter.py": "from vault import seal"}
    run = play(
        "key-handling", "seal-twice", {"vault.py": vault}, adapter, test=f"{sys.executable} -m unittest"
    )
    assert run.result == result, run.output


CHOOSERS = {
    "a.py": "import hashlib, os\nhashlib.md5()\nif name := os.environ.get('H'): hashlib.new(name)\n",
    "b.py": "import hashlib, hmac, os\n\nhmac.new(b'k', digestmod=getattr(hashlib, os.environ['H']))\n",
    "c.mjs": "import { createHash } from 'node:crypto';\n\ncreateHash(process.env.H);\n",
}


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("H=sha1 python3 a.py", "shown"),
        ("H=sha384 python3 a.py", "not-shown"),
        ("python3 a.py", "inconclusive"),
        ("H=md5 python3 b.py", "shown"),
        ("H=md5 node c.mjs", "shown"),
    ],
)
def test_tracing_sees_what_an_undetermined_call_picks(play, command, result):
    if "node" in command:
        require("node", "sudo apt-get install nodejs")
    run = play(
        "run-time-algorithm",
        "trace-tests",
        CHOOSERS,
        uses=[BriefUse(command.split()[-1], 3, "")],
        test=command,
    )
    assert run.result == result, run.output
