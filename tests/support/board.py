"""A programme that the real agents have worked on, copies of it to spoil, and a served board."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from unittest.mock import patch

from shiproom.board.export import export
from shiproom.board.report import write_report
from shiproom.config import Workspace
from shiproom.state import findings
from shiproom.state.database import Database
from tests.support.modelserver import Call, ModelServer, approve, request_changes
from tests.support.repos import git
from tests.support.scripts import sound_hash
from tests.support.workspaces import Local, hashing_module, hashing_service

CONSTRAINT = "Keep <script>window.ran = 1</script> & <b>receipts</b> readable"
PATH = "app/z<img src=x onerror=window.ran=2>.py"
REPLY = '</p><iframe src="https://elsewhere.invalid/"></iframe><u>{{ 7 * 7 }}</u>'
FORMULA = '=HYPERLINK("https://elsewhere.invalid/", "vendor")'


def script():
    """The first fix is sent back once, and the migrator tries a file that it may not read."""
    reviews = [lambda request: request_changes(request, f"Say why. {REPLY}")]

    def fix(request):
        source = sound_hash("a") + ("" if reviews else "\n\n# MD5 is <em>broken</em>.\n")
        turns = (
            [Call("read_file", path="../outside"), Call("write_file", path="app/a.py", content=source)],
            Call("submit_fix", summary=f"Use SHA-256. {REPLY}"),
        )
        return turns[request.turn]

    replies = {
        "plan": lambda _: Call("submit_plan", plan=f"Replace it. {REPLY}", questions=["Who reads these?"]),
        "fix": fix,
        "review": lambda request: reviews.pop()(request) if reviews else approve(request, summary=REPLY),
    }
    return lambda request: replies[request.job](request)


def work_on(folder):
    """F1 is shipped, F2 accepted, F3 dismissed, F4 asking. F5, F6 and the ungated F7 are to do."""
    with (
        ModelServer(script()) as server,
        patch.dict(os.environ, server.env),
        closing(Local(folder, provider="gemini")) as rig,
    ):
        rig.add_repo("pay", {**hashing_service(*"abcde"), PATH: hashing_module("z")})
        rig.add_repo("plain", hashing_service("f"), gate=False)
        rig.say("lead", "@scout scan pay")
        rig.say("lead", "@scout scan plain")
        rig.say("lead", "@scout start F1 and F4")
        rig.say("engineer", f"@migrator {CONSTRAINT}", "F1")
        rig.say("engineer", "@migrator go", "F1")
        rig.say("engineer", "@shipper ship F1", "F1")
        rig.say("lead", "@shipper ship F4")
        said = rig.say("lead", "@shipper ship F1")
        assert rig.state("F1") == "shipped", said
        rig.say("lead", f"@shipper accept risk F2: {FORMULA}, review in 90 days")
        rig.say("lead", "@shipper dismiss F3: only a cache key")


class Copy:
    """The worked-on programme, with repositories of its own."""

    def __init__(self, original, folder):
        self.folder = folder
        shutil.copytree(original, folder)
        self.workspace = Workspace(folder / "workspace")
        self.pay = folder / "pay.git"
        with self.workspace.editing() as document:
            for name, repo in document["repos"].items():
                repo["url"] = str(folder / f"{name}.git")
        enrolment = self.workspace.signer_dir / "repos/pay.json"
        enrolment.write_text(enrolment.read_text().replace(str(original), str(folder)))

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.workspace.database_file)) as db, db:
            return db.execute(statement, values).fetchall()

    def bypass_gate(self):
        """Main moves with no push, so no hook runs."""
        commit = git(self.pay, "commit-tree", "main^{tree}", "-p", "main", "-m", "Behind the gate")
        git(self.pay, "update-ref", "refs/heads/main", commit)

    def export(self):
        return self._write(export, "export")

    def report(self):
        return self._write(write_report, "report")

    def _write(self, write, name):
        with closing(Database.open_read_only(self.workspace)) as database:
            return write(self.workspace, database, self.folder / name, lambda *_: None)


def exported(copy):
    copy.export()
    return (copy.folder / "export/index.html").as_uri()


def add_findings(copy, count):
    database = Database.open(copy.workspace)
    with database.writing() as db:
        first = findings.highest_number(db) + 1
        for number in range(first, first + count):
            finding = findings.Finding(
                number, "plain", "hand", f"RSA key {number}", years_late=number % 2 - 0.5
            )
            findings.add(db, finding, {})
    database.close()


@contextmanager
def serving_board(workspace):
    """A real `shiproom board`. Its `url` ends with a slash."""
    command = [sys.executable, "-m", "shiproom", "-C", str(workspace.root), "board", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            process.url = next(word for word in process.stdout.readline().split() if "://" in word)
            yield process
        finally:
            process.send_signal(signal.SIGINT)
