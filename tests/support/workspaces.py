"""Workspaces for tests: in local rooms in this process, or as a real `shiproom up` on a chat server."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from shiproom.bot.adapters import ServerOptions
from shiproom.bot.local.session import LocalSession
from shiproom.githooks.judge import judge
from shiproom.state import events, findings
from shiproom.state.database import Database
from shiproom.workflow.progress import read_status
from shiproom.workspace.create import InitOptions, create_workspace
from shiproom.workspace.open import open_worker
from shiproom.workspace.repositories import NewRepository, add_repositories
from shiproom.workspace.signer import install_gate
from tests.support.people import eventually
from tests.support.repos import git, make_bare

UNITTEST = f"{shlex.quote(sys.executable)} -m unittest"


def hashing_module(name):
    return f"import hashlib\n\n\ndef {name}(data):\n    return hashlib.md5(data).hexdigest()\n"


def hashing_service(*names):
    """A service with one finding per name, each of which the `rules` recipe can fix."""
    cases = "".join(
        f"\n    def test_{name}(self):\n        from app.{name} import {name}\n\n"
        f"        self.assertNotEqual({name}(b'a'), {name}(b'b'))\n"
        for name in names
    )
    return {
        "app/__init__.py": "",
        **{f"app/{name}.py": hashing_module(name) for name in names},
        "tests/__init__.py": "",
        "tests/test_app.py": f"import unittest\n\n\nclass App(unittest.TestCase):{cases}",
    }


class Rig:
    """What both kinds share: the folder, its repositories, and ways to look at the result."""

    def __init__(self, folder, workspace, engineer):
        self.folder, self.workspace, self.engineer = folder, workspace, engineer
        self.database = Database.open(self.workspace)
        self.remotes = {}

    def add_repo(self, name, files, gate=True, **settings):
        self.remotes[name] = make_bare(self.folder / f"{name}.git", files)
        entry = NewRepository(
            name, str(self.remotes[name]), {"test": UNITTEST, "engineer": self.engineer, **settings}
        )
        for _, outcome in add_repositories(self.workspace, [entry]):
            assert isinstance(outcome, str), outcome
        if gate:
            install_gate(self.workspace, name)
        return self.remotes[name]

    def configure(self, section, **values):
        with self.workspace.editing() as document:
            table = document
            for part in section.split("."):
                table = table.setdefault(part, {})
            table.update(values)

    def status(self):
        return read_status(self.workspace, self.database)

    def finding(self, finding_id):
        return next(
            (found for found in self.status()["findings"] if found["id"] == finding_id),
            {},
        )

    def state(self, finding_id):
        with self.database.reading() as db:
            found = findings.get(db, finding_id)
        return found and found.state

    def events(self, name="", finding=""):
        with self.database.reading() as db:
            return [event.to_json() for event in events.read(db, name=name, finding=finding)]

    def main(self, repo):
        return git(self.remotes[repo], "rev-parse", "main")

    def judged(self, repo):
        """The verdict on a fresh clone."""
        clone = self.folder / f"clone-{time.monotonic_ns()}"
        git(self.folder, "clone", str(self.remotes[repo]), str(clone))
        return judge(clone, self.workspace.load().repos[repo].pin)


class Local(Rig):
    """Local rooms, served in this process. `skew` moves the clock, in seconds."""

    def __init__(self, folder, template=None, *, existing=None, **params):
        if template:
            (folder / "template.yaml").write_text(template)
        options = InitOptions("lead", template and folder / "template.yaml", params)
        workspace = existing or create_workspace(folder / "workspace", options).workspace
        super().__init__(folder, workspace, "engineer")
        self.skew = 0
        self.service = None
        self._stack = ExitStack()

    def start(self, unattended=False):
        worker = open_worker(self.workspace, unattended=unattended, clock=lambda: time.time() + self.skew)
        self.service = self._stack.enter_context(worker)
        context = self.service.context
        seen = self.conversation.seen if hasattr(self, "conversation") else 0
        self.conversation = LocalSession(context.chat, context.database, context.template, seen)
        return self.settle()

    def stop(self):
        self._stack.close()
        self.service = None

    def restart(self, days=0):
        self.stop()
        self.skew += days * 86400
        return self.start()

    def close(self):
        self.stop()
        self.database.close()

    def post(self, name, text, room="intake", reply=False):
        """Post without waiting."""
        if self.service is None:
            self.start()
        self.service.reload_config()
        room_id = self.conversation.room(room, name)
        return self.conversation.chat.say(
            name, room_id, text, self.conversation.question_in(room_id) if reply else ""
        )

    def settle(self, post_id=""):
        """What the agents say until they rest."""
        self.lines = [line for lines in self.conversation.follow(post_id) for line in lines if line.by_agent]
        return "\n\n".join(line.text for line in self.lines if not line.is_document)

    def say(self, name, text, room="intake", reply=False):
        return self.settle(self.post(name, text, room, reply))

    def approve(self, finding_id):
        self.say("lead", f"@scout start {finding_id}")
        said = self.say("engineer", "@migrator go", finding_id)
        assert self.state(finding_id) == "approved", said
        return said

    def ship(self, finding_id):
        self.approve(finding_id)
        said = self.say("lead", f"@shipper ship {finding_id}")
        assert self.state(finding_id) == "shipped", said
        return said


class Served(Rig):
    """A workspace on a `Team` of tests.support.people, served by real `shiproom up` processes."""

    def __init__(self, folder, team, template=None, env=None, **params):
        self.team, self.env = team, env or {}
        self.lead, self.author = team.person("lead"), team.person("engineer")
        if template:
            (folder / "template.yaml").write_text(template)
        server = ServerOptions(team.url, team.name, team.prefix, team.ca_file, team.admin_token)
        options = InitOptions(self.lead.name, template and folder / "template.yaml", params, server)
        super().__init__(folder, create_workspace(folder / "workspace", options).workspace, self.author.name)
        self.intake = self.lead.rooms()[f"{team.prefix}intake"]["id"]
        self.log_file = folder / "up.log"
        self.processes = []

    def up(self, root=None, env=None, command=("-m", "shiproom")):
        """Start a worker and wait until it is up."""
        with self.log_file.open("a") as log:
            process = subprocess.Popen(
                [
                    sys.executable,
                    *command,
                    "-C",
                    str(root or self.workspace.root),
                    "up",
                    "--health",
                    "127.0.0.1:0",
                ],
                env={**os.environ, **self.env, **(env or {})},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.processes.append(process)
        banner = process.stdout.readline()
        assert "is up" in banner, self.log_file.read_text()
        process.health = banner.split()[-1]
        return process

    def close(self):
        for process in self.processes:
            process.send_signal(signal.SIGTERM)
            process.communicate(timeout=90)
        self.processes.clear()
        self.database.close()

    def words(self, text):
        """With this workbench's prefix on each agent's name."""
        for agent in ("scout", "migrator", "reviewer", "shipper"):
            text = text.replace(f"@{agent}", f"@{self.team.prefix}{agent}")
        return text

    def ask(self, person, room, text, wanted, seconds=90):
        """Post, and return the agents' first later post that holds `wanted`."""
        post = person.say(room, self.words(text))
        return person.wait_for(room, self.words(wanted), after=post, seconds=seconds)

    def room(self, finding_id):
        name = eventually(lambda: self.finding(finding_id).get("room"), 60, f"the room of {finding_id}")
        return self.lead.rooms(archived_too=True)[name]["id"]

    def reach(self, finding_id, state, seconds=120):
        eventually(lambda: self.state(finding_id) == state, seconds, f"{finding_id} to be {state}")

    def logged(self):
        return [json.loads(line) for line in self.log_file.read_text().splitlines() if line.startswith("{")]


@contextmanager
def served(folder, team, **options):
    rig = Served(folder, team, **options)
    try:
        yield rig
    finally:
        rig.close()
