"""A gated repository with a real signer, and chat that lives in memory."""

import os
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from itertools import count

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from typer.testing import CliRunner

from shiproom.chat.model import Person, Post, Room, room_marker
from shiproom.cli.app import build_app
from shiproom.cli.main import COMMANDS
from shiproom.config import Workspace
from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.githooks.judge import judge
from shiproom.signing.admin.gate import GateOptions, Target, install
from shiproom.signing.admin.root_key import RootKeys
from shiproom.signing.folder import AgentAccount, Setup, SignerFolder
from shiproom.signing.protocol import ApprovalRequest, OrderRef, SignerLease
from shiproom.signing.remote.wire import Credentials
from shiproom.signing.signer import Signer
from shiproom.verify import records
from shiproom.verify.records import Account, Review

DAY = 86_400
AGENTS = (
    AgentAccount("reviewer", "reviewer", "reviewer-id", "reviewer"),
    AgentAccount("backup", "reviewer", "backup-id", "backup-reviewer"),
    AgentAccount("shipper", "shipper", "shipper-id", "shipper"),
)
SETUP = Setup("ws", "https://chat.test", Account("lead-id", "lead"), "intake", AGENTS)
IDENTITY = {
    f"GIT_{who}_{what}": value
    for who in ("AUTHOR", "COMMITTER")
    for what, value in (("NAME", "engineer"), ("EMAIL", "engineer@example.test"))
}


def attempt(folder, *words, stdin=None, env=None):
    return subprocess.run(
        ["git", "-C", str(folder), *map(str, words)],
        input=stdin,
        env={**os.environ, **IDENTITY, "GIT_CONFIG_GLOBAL": os.devnull, **(env or {})},
        capture_output=True,
        text=True,
        errors="replace",
    )


def git(folder, *words, **options):
    result = attempt(folder, *words, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def refusal(call, *arguments):
    with pytest.raises(Refused) as caught:
        call(*arguments)
    return caught.value.code


def commit_files(clone, files, message="A change"):
    for name, text in files.items():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        (clone / name).write_text(text)
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", message)
    return git(clone, "rev-parse", "HEAD")


def make_repository(folder, branch="main"):
    """A bare repository with one commit, and a clone of it."""
    bare, clone = folder / "service.git", folder / "clone"
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "--bare", "--template=", "-b", branch, bare)
    git(folder, "init", "-q", "--template=", "-b", branch, clone)
    git(clone, "remote", "add", "origin", "../service.git")
    commit_files(clone, {"app.py": "sha1\n", "lib/vault.py": "rsa\n", ".github/ci.yml": "ci\n"}, "Begin")
    git(clone, "push", "-q", "origin", branch)
    return bare, clone


class Rooms:
    """A chat server, and the clock that it shares with the signer."""

    origin = SETUP.chat

    def __init__(self):
        self.now = 1_800_000_000.0
        self.down = self.moves_threads = False
        self.posts = {}
        names = ("lead", "deputy", "engineer")
        self.people = {f"{name}-id": Person(f"{name}-id", name) for name in names}
        self.people |= {a.user_id: Person(a.user_id, a.account_name, is_bot=True) for a in AGENTS}

    def say(self, name, text, room="intake", **fields):
        self.now += 1
        post = Post(f"post-{len(self.posts)}", room, f"{name}-id", text, int(self.now * 1000), **fields)
        self.posts[post.id] = post
        return post.id

    def change(self, post_id, **fields):
        self.posts[post_id] = replace(self.posts[post_id], **fields)

    def post(self, post_id):
        if self.down:
            raise Unavailable("The chat server is down.")
        return self.posts.get(post_id)

    def copies_posts(self):
        return self.moves_threads

    def person(self, user_id):
        return self.people.get(user_id)

    def find_person(self, name):
        return next((person for person in self.people.values() if person.name == name), None)

    def room(self, room_id):
        finding, _, creator = room_id.partition(" by ")
        marker = room_marker("ws", finding) if finding.startswith(("F", "campaign")) else ""
        return Room(room_id, room_id, creator_id=f"{creator or 'reviewer'}-id", marker=marker)


class Service:
    """Plays the agents' part against a signer."""

    def __init__(self, folder, bare, clone, rooms=None):
        self.folder, self.bare, self.clone = folder, bare, clone
        self.rooms = rooms or Rooms()
        self.home = SignerFolder(folder / "signer")
        self.roots = RootKeys((folder / "root.pem",))
        self.tokens = count(1)
        self.restart()

    @classmethod
    def create(cls, folder, algorithm="ML-DSA-65", setup=SETUP, rooms=None):
        service = cls(folder, *make_repository(folder), rooms)
        service.home.create(setup, algorithm, folder / "root.pem")
        return service

    def install(self, url=None, **options):
        return install(
            self.home, Target("pay", url or str(self.bare), "main"), GateOptions(**options), self.roots
        )

    def restart(self):
        self.signer = Signer(self.home, self.rooms, lambda: self.rooms.now)

    @property
    def main(self):
        return git(self.bare, "rev-parse", "refs/heads/main")

    def judge(self, **options):
        return judge(self.bare, self.home.enrolment("pay").pin, **options)

    def sync(self):
        git(self.clone, "fetch", "-q", "origin")
        git(self.clone, "checkout", "-q", "--detach", "origin/main")
        return git(self.clone, "rev-parse", "HEAD")

    def request(self, finding="F1", files=None, reviewer="reviewer", **lease):
        """A pushed candidate, and a lease to review it."""
        base, token = self.sync(), next(self.tokens)
        candidate = commit_files(self.clone, files or {f"{finding}.py": f"fix {token}\n"})
        git(self.clone, "push", "-qf", "origin", f"HEAD:refs/heads/shiproom/{finding}")
        self.signer.grant_lease(SignerLease("pay", finding, reviewer, token, **lease))
        review = Review("Replace SHA-1", "migrator", checks=("tests",), before=("SHA-1",), after=("SHA-256",))
        return ApprovalRequest("pay", finding, reviewer, token, base, candidate, review)

    def branch_request(self, finding="F1"):
        """The same for a person's branch of two commits."""
        request = self.request(finding)
        tip = commit_files(self.clone, {"NOTES": "why\n"})
        git(self.clone, "push", "-q", "origin", "HEAD:refs/heads/mine")
        return replace(request, candidate=tip, tip=tip)

    def approve(self, finding="F1", files=None, room="intake", **options):
        """The id of the approval card."""
        return self.card(self.signer.approve(self.request(finding, files, **options)), room)

    def card(self, approved, room="intake"):
        return self.rooms.say("reviewer", f"**Approved**\n{approved.card_line}\nAll checks passed.", room)

    def order(self, card, finding="F1", by="lead", text=None, **fields):
        return OrderRef(
            "pay", finding, self.rooms.say(by, text or f"@shipper ship {finding}", **fields), card
        )

    def tested(self, finding="F1"):
        return passing(self.signer.prepare_ship("pay", finding))

    def ship(self, finding="F1", files=None, by="lead"):
        order = self.order(self.approve(finding, files), finding, by)
        return self.signer.ship(order, self.tested(finding))

    def bypass(self, files):
        """An administrator moves main with no push, so no hook runs."""
        self.sync()
        commit = commit_files(self.clone, files, "Behind the gate")
        git(self.bare, "fetch", "-q", self.clone, "HEAD:refs/heads/main")
        return commit


def passing(landing, command="true"):
    return records.Tested(landing.tree, True, command)


def command(*words):
    """Run the command in this process, which is much cheaper. Returns its exit code and all it printed."""
    words = list(map(str, words))
    name = words[2] if words[0] == "-C" else words[0]
    result = CliRunner().invoke(build_app({name: COMMANDS[name]}), words)
    if isinstance(result.exception, ShiproomError):
        return 2, result.output + str(result.exception)
    assert result.exception is None or isinstance(result.exception, SystemExit), repr(result.exception)
    return result.exit_code, result.output


def write_workspace(service, **repos):
    """Make the service's folder a workspace, whose signer folder is the service's."""
    with Workspace(service.folder).editing() as document:
        document.update(format=1, id="ws", lead="lead", lead_id="lead-id", created_ms=0)
        document["repos"] = {
            name: {"url": str(url), "test": "true"} for name, url in {"pay": service.bare, **repos}.items()
        }
    return Workspace(service.folder)


def issue_certificates(folder, *names):
    """A new authority, and TLS credentials from it for each name, valid for 127.0.0.1."""
    folder.mkdir(exist_ok=True)
    authority, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)

    def issue(name, key, extension):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={word}") for word in (name, "ca"))
        builder = x509.CertificateBuilder(
            issuer,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(1),
            now + timedelta(1),
        )
        certificate = builder.add_extension(extension, critical=name == "ca").sign(authority, hashes.SHA256())
        (folder / f"{name}.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
        (folder / f"{name}.key").write_bytes(
            key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )
        return Credentials(folder / "ca.pem", folder / f"{name}.pem", folder / f"{name}.key")

    issue("ca", authority, x509.BasicConstraints(ca=True, path_length=0))
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    return [issue(name, ec.generate_private_key(ec.SECP256R1()), loopback) for name in names]
