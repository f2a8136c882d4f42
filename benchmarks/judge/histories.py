"""Long histories, built in memory with the product's own record writer and packed as Git would pack them."""

import hashlib
import struct
import subprocess
import textwrap
import zlib
from base64 import b64encode
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from shiproom.signing.keys import KeyPair, seal
from shiproom.signing.merged_tree import edit_tree
from shiproom.signing.signed_commit import Draft
from shiproom.verify import records as r
from shiproom.verify.changes import RawEntry, Trees
from shiproom.verify.commits import carried_by, compose, read_commit
from shiproom.verify.envelope import Envelope, decode_envelope, write_statement
from shiproom.verify.objects import Git

MAIN = "refs/heads/main"
FILES, FOLDERS = 500, 20
PACK_TYPES = {"commit": 1, "tree": 2, "blob": 3}
CHAT, LEAD = "https://chat.example", r.Account("l" * 26, "lead")
REVIEW = r.Review(
    "Replace SHA-1 in the receipts",
    "migrator",
    checks=("scope", "tests", "existing-tests", "rescan", "compatibility"),
    constraints=(r.Constraint("Old receipts must stay readable.", "engineer", "p" * 26, ("test_old",)),),
    before=("SHA-1",),
    after=("SHA-256",),
)


class Source:
    """A project of 500 files of 2 KB, in which each change rewrites one file."""

    files = FILES

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}
        self._unsent: dict[str, str] = {}
        self.changes = 0
        self.tree = edit_tree(self, "", dict(map(self._file, range(self.files))))
        self.tip = self.write("commit", compose(self.tree, (), "Begin", 0))

    def write(self, kind: str, content: bytes) -> str:
        oid = hashlib.sha1(b"%s %d\0%s" % (kind.encode(), len(content), content)).hexdigest()
        self.contents[oid], self._unsent[oid] = content, kind
        return oid

    def read(self, oid: str, kind: str) -> bytes:
        return self.contents[oid]

    def blob_sha256(self, oid: str) -> str:
        return hashlib.sha256(self.contents[oid]).hexdigest()

    def next_commit(self) -> bytes:
        self.changes += 1
        self.tree = edit_tree(self, self.tree, dict([self._file(FILES + self.changes * 7)]))
        return compose(self.tree, (self.tip,), f"Fix F{self.changes}", self.changes * 1000)

    def commit(self, files: dict[bytes, bytes]) -> None:
        """A commit without a record."""
        entries = {path: RawEntry(b"100644", self.write("blob", content)) for path, content in files.items()}
        self.tree = edit_tree(self, self.tree, entries)
        self.tip = self.write("commit", compose(self.tree, (self.tip,), "Ordinary work", 0))

    def send(self, git_dir: Path) -> None:
        """Move the repository's main to the tip, without a push."""
        git = Git(git_dir)
        git.run("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        rows = (_packed(PACK_TYPES[kind], self.contents[oid]) for oid, kind in self._unsent.items())
        pack = struct.pack(">4sII", b"PACK", 2, len(self._unsent)) + b"".join(rows)
        git.run("index-pack", "--stdin", stdin=pack + hashlib.sha1(pack).digest())
        git.run("update-ref", MAIN, self.tip)
        self._unsent.clear()

    def _file(self, number: int) -> tuple[bytes, RawEntry]:
        text = "".join(f"value_{line} = digest({number}, {line})  # a line of source\n" for line in range(40))
        path = f"package_{number % FOLDERS}/module_{number % FILES}.py"
        return path.encode(), RawEntry(b"100644", self.write("blob", text.encode()))


class Ships(Source):
    def __init__(self, mode: r.Mode = "strict", files: dict[bytes, bytes] | None = None) -> None:
        super().__init__()
        if files:
            self.tree = ""
            self.commit(files)
        self.keys = {role: KeyPair.generate(role, role, "ML-DSA-65") for role in ("root", "ship", "reviewer")}
        self.envelopes: list[tuple[KeyPair, Envelope]] = []
        identities = tuple(key.identity for key in self.keys.values())
        policy = r.Policy(CHAT, LEAD, identities, mode, scan=None if mode == "strict" else "nist")
        genesis = r.Genesis(MAIN, 0, self.tip, Trees(self).content_digest(self.tree), policy)
        self._land(Draft(genesis, self.tree, (self.tip,), "Start"), "root")
        self.pin = self.previous

    def ship(self) -> None:
        before, raw, trees = self.tree, self.next_commit(), Trees(self)
        finding, now, candidate = f"F{self.changes}", self.changes * 1000, self.write("commit", raw)
        change = trees.digest(trees.changes(before, self.tree))
        record = r.Approval(
            self.pin, MAIN, now, "0" * 32, finding, self.tip, candidate, change, "reviewer", REVIEW
        )
        approval = seal(write_statement(record, hashlib.sha256(raw).hexdigest()), self.keys["reviewer"])
        self.envelopes.append((self.keys["reviewer"], approval))
        order = r.Order(CHAT, "r" * 26, f"{self.changes:026}", LEAD, now, "0" * 64)
        link, tested = r.Link(self.pin, MAIN, self.previous, now), r.Tested(self.tree, True, "pytest -q")
        ship = r.Ship(link, finding, approval.digest, "c" * 26, tested, order)
        self._land(
            Draft(ship, self.tree, (self.tip, candidate), f"Ship {finding}", (), approval.encode()), "ship"
        )

    def _land(self, draft: Draft, role: str) -> None:
        self.tip = self.write("commit", draft.signed([self.keys[role]]))
        envelope = decode_envelope(carried_by(read_commit(self, self.tip)).record)
        self.envelopes.append((self.keys[role], envelope))
        self.previous = envelope.digest


def ssh_signed(git_dir: Path, commits: int) -> str:
    """The same changes as plain commits with SSH signatures. Returns the allowed-signers line."""
    source, key = Source(), Ed25519PrivateKey.generate()
    public = _strings(b"ssh-ed25519", key.public_key().public_bytes_raw())
    for _ in range(commits):
        raw = source.next_commit()
        signed = b"SSHSIG" + _strings(b"git", b"", b"sha512", hashlib.sha512(raw).digest())
        signature = _strings(b"ssh-ed25519", key.sign(signed))
        blob = b"SSHSIG\0\0\0\1" + _strings(public, b"git", b"", b"sha512", signature)
        lines = [
            "-----BEGIN SSH SIGNATURE-----",
            *textwrap.wrap(b64encode(blob).decode(), 70),
            "-----END SSH SIGNATURE-----",
        ]
        source.tip = source.write(
            "commit", raw.replace(b"\n\n", b"\ngpgsig " + "\n ".join(lines).encode() + b"\n\n", 1)
        )
    source.send(git_dir)
    repack(git_dir)
    return f"shiproom@localhost ssh-ed25519 {b64encode(public).decode()}\n"


def repack(git_dir: Path) -> None:
    subprocess.run(["git", f"--git-dir={git_dir}", "repack", "-adq"], check=True)


def _strings(*parts: bytes) -> bytes:
    return b"".join(struct.pack(">I", len(part)) + part for part in parts)


def _packed(kind: int, content: bytes) -> bytes:
    header, size = [kind << 4 | len(content) & 15], len(content) >> 4
    while size:
        header[-1] |= 128
        header.append(size & 127)
        size >>= 7
    return bytes(header) + zlib.compress(content, 1)
