"""Secrets on and around changed lines, followed through a whole migration to every outlet."""

import logging
import sqlite3
from contextlib import closing

from shiproom.board.export import export
from shiproom.board.report import write_report
from shiproom.workspace.logs import JsonLines
from tests.support.modelserver import Call, approve
from tests.support.programs import require_sandbox, shiproom
from tests.support.repos import git, push, write_files
from tests.support.secrets import key_lines, leaked, made_up, planted

NEAR, ADDED, TYPED = planted("near"), planted("added"), planted("typed")
KEY, IN_COMMENT, IN_CALL = key_lines("outlets"), made_up("comment", 12), made_up("call", 14, "abcdefgh")
SECRETS = [*NEAR.values(), *ADDED.values(), *TYPED.values(), *KEY, IN_COMMENT, IN_CALL]
# Every third line changes, so each planted line is in the diff, and the key's first line is not.
MODULE = "\n".join(
    [
        "import hashlib, hmac, os",
        f"# Tags are kept for 10 years in postgres://app:{IN_COMMENT}@db.invalid/tags",
        'PEM = """-----BEGIN PRIVATE KEY-----',
        *KEY,
        '-----END PRIVATE KEY-----"""',
        f'def tag(data): return hmac.new(b"{IN_CALL}", data, hashlib.md5).hexdigest()',
        *(f"{line}\nSTEP = 1" for line in NEAR),
        "",
    ]
)
TEST = """import unittest
from app import tag

class Tag(unittest.TestCase):
    def test_tag(self):
        print(*[value for value in vars(tag).values() if isinstance(value, str)][6:], tag.PEM[100:])
        self.assertNotEqual(tag.tag(b"a"), tag.tag(b"b"))
        self.assertEqual(tag.db_password if tag.STEP == 2 else "", "")
"""
FILES = {"app/__init__.py": "", "app/tag.py": MODULE, "tests/__init__.py": "", "tests/test_tag.py": TEST}


def script(request):
    if request.job == "plan":
        turns = Call("read_file", path="app/tag.py"), Call("submit_plan", plan="Use SHA-256.", questions=[])
        return turns[request.turn]
    if request.job == "review":
        return Call("run_tests") if request.turn == 0 else approve(request)
    return Call("submit_answer", answer="It is not needed.")


def test_planted_secrets_reach_no_outlet(local, model, caplog):
    require_sandbox()
    caplog.set_level(logging.DEBUG, "shiproom")
    server, rig = model(script), local(provider="gemini")
    bare, posts = rig.add_repo("shop", FILES), []

    def say(name, text, room="intake"):
        said = rig.say(name, text, room)
        posts.extend(line.text + line.file_text for line in rig.lines)
        return said

    typed = " ".join(TYPED)
    say("lead", "@scout scan")
    say("lead", "@scout start F1")
    say("lead", f"@scout is this needed? {typed}")
    say("engineer", f"@migrator Old tags must stay readable with {typed}", "F1")
    fixed = MODULE.replace("hashlib.md5", "hashlib.sha256") + "\n".join(ADDED) + "\n"
    for step in (2, 3):
        push(bare, {"app/tag.py": fixed.replace("STEP = 1", f"STEP = {step}")}, f"fix{step}")
        said = say("engineer", f"@migrator submit fix{step}", "F1")
        assert (rig.state("F1") == "approved") == (step == 3), said
    said = say("lead", "@shipper ship F1")
    assert rig.state("F1") == "shipped", said

    export(rig.workspace, rig.database, rig.folder / "board", lambda *_: None)
    write_report(rig.workspace, rig.database, rig.folder / "report", lambda *_: None)
    # The report's bundles are the repository itself, for the auditor to verify.
    files = [
        p for name in ("board", "report") for p in (rig.folder / name).rglob("*.*") if p.suffix != ".bundle"
    ]
    with closing(sqlite3.connect(rig.workspace.database_file)) as db:
        # The local rooms stand in for the chat server, and hold what people typed.
        rows = [row for row in db.iterdump() if not row.startswith('INSERT INTO "local_')]
    ship = rig.judged("shop").history.ships[0]
    outlets = {
        "chat": "\n".join(posts),
        "board and report": "\n".join(
            file.read_text().replace("<wbr>", "") for file in files if file.is_file()
        ),
        "database": "\n".join(rows),
        "logs": "\n".join(map(JsonLines().format, caplog.records)),
        "records": repr(ship),
        "commit messages": git(bare, "log", "--format=%B", "--first-parent", "main"),
        "prompts": "\n".join(request.raw for request in server.requests),
    }
    assert [(name, secret) for name, text in outlets.items() for secret in leaked(SECRETS, text)] == []
    for name in ("chat", "board and report", "database", "prompts"):
        assert "hashlib.sha256" in outlets[name] and "@git.invalid/shop.git" in outlets[name]
    assert "AssertionError" in outlets["database"]


def test_no_format_of_a_scan_holds_a_secret(tmp_path):
    commented = f"import hashlib\nhashlib.md5(  # password: {IN_COMMENT}\n    data)\n"
    write_files(tmp_path, {"tag.py": MODULE, "other.py": commented})
    for form in ("table", "json", "sarif", "cbom"):
        done = shiproom("scan", tmp_path, "--format", form)
        assert "MD5" in done.stdout and not leaked(SECRETS, done.stdout + done.stderr)
        assert form != "json" or "10 years in postgres://app:[masked]@db.invalid/tags" in done.stdout
