"""Ways to hold up a job, and to see what a worker left behind."""

import os
import re
from contextlib import suppress
from pathlib import Path

import requests

from shiproom.sandbox.processes import Process, descendants
from shiproom.state import jobs
from shiproom.templates.reader import default_template
from tests.support.people import eventually
from tests.support.workspaces import hashing_service

HOLDING = """import os
import subprocess

if os.path.exists("{folder}/armed"):
    subprocess.run(["sh", "-c", "while [ -e $0/held ]; do sleep 0.2; done", "{folder}"])
"""


def with_backup(provider="rules"):
    backup = f"  backup: {{type: agent, role: reviewer, provider: {provider}, addressing: owner-agents}}\n"
    return re.sub(r"^  shipper:$", backup + "  shipper:", default_template(), flags=re.MULTILINE)


class Hold:
    """Makes a repository's own tests hang, from outside the sandbox."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def add_repo(self, rig, name, *functions, **settings):
        files = hashing_service(*functions) | {"tests/__init__.py": HOLDING.format(folder=self.folder)}
        return rig.add_repo(name, files, read_only=[str(self.folder)], **settings)

    def arm(self):
        for name in ("held", "armed"):
            (self.folder / name).touch()

    def caught(self):
        """Wait until a run hangs, and return its process. Later runs pass."""
        process = eventually(lambda: running(f"\0{self.folder}\0", "while ["), 120, "a test run to hang")[0]
        (self.folder / "armed").unlink()
        return process

    def release(self):
        (self.folder / "held").unlink()


def running(*words, below=None):
    """The descendants whose command line holds these words."""
    found = []
    for process in descendants(below or os.getpid()):
        with suppress(OSError):
            line = Path(f"/proc/{process.pid}/cmdline").read_text()
            found += [process] if all(word in line for word in words) else []
    return found


def alive(process):
    now = Process.read(process.pid)
    return now is not None and not now.ended and now.started == process.started


def pending(rig, **equal):
    with rig.database.reading() as db:
        return jobs.pending(db, **equal)


def fetch(address):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(address, timeout=60)


def problems(address):
    return fetch(address).json()["problems"]


def said(rig, room):
    """The agents' posts in a room of the chat server."""
    return [post["message"] for post in rig.lead.read(room) if post["props"].get("from_bot")]


def assert_shipped_once(rig, *findings, repo="shop"):
    verdict = rig.judged(repo)
    assert verdict.status == "passed", verdict.problems
    assert sorted(ship.record.finding for ship in verdict.history.ships) == list(findings)
    return verdict.history.ships[0]
