"""Holds every key and skips the signer, to make the commits that the gate must tell apart."""

import re
import shutil
import sys
import zlib
from dataclasses import replace
from hashlib import new as new_hash
from hashlib import sha256
from itertools import count

import pytest

from shiproom.errors import Refused
from shiproom.githooks.install import hook_script
from shiproom.githooks.judge import judge
from shiproom.signing.keys import KeyPair, seal
from shiproom.signing.merged_tree import edit_tree
from shiproom.verify import records as r
from shiproom.verify.changes import RawEntry, Trees
from shiproom.verify.commits import attach, carried_by, compose, read_commit
from shiproom.verify.envelope import decode_envelope, write_statement
from tests.support.trust import attempt, git

MAIN = "refs/heads/main"
LEAD, DEPUTY = r.Account("lead-id", "lead"), r.Account("deputy-id", "deputy")
CHAT = "https://chat.test"
ROLES = {"root": "root", "ship": "ship", "reviewer": "reviewer", "backup": "reviewer"}


def new_key(role, name):
    return KeyPair.generate(role, name, "ML-DSA-65")


class LooseObjects:
    """Writes straight into a repository, which also takes objects that Git would not make."""

    def __init__(self, git_dir, algorithm):
        self.git_dir, self.algorithm, self.contents = git_dir, algorithm, {}

    def file(self, oid):
        return self.git_dir / "objects" / oid[:2] / oid[2:]

    def write(self, kind, content):
        framed = b"%s %d\0%s" % (kind.encode(), len(content), content)
        oid = new_hash(self.algorithm, framed).hexdigest()
        self.file(oid).parent.mkdir(exist_ok=True)
        self.file(oid).write_bytes(zlib.compress(framed, 1))
        self.contents[oid] = content
        return oid

    def read(self, oid, kind):
        if oid not in self.contents:
            raise Refused("incomplete-history", f"The {kind} {oid} is missing.")
        return self.contents[oid]

    def blob_sha256(self, oid):
        return sha256(self.contents[oid]).hexdigest()


class Forge:
    """Each maker returns a commit on `tip`. `on(commit)` builds further; `land(commit)` also pushes."""

    def __init__(self, folder, mode="strict", algorithm="sha1"):
        self.folder, self.work, self.bare = folder, folder / "work.git", folder / "gated.git"
        folder.mkdir(exist_ok=True)
        git(
            folder,
            "init",
            "-q",
            "--bare",
            "--template=",
            f"--object-format={algorithm}",
            "-b",
            "main",
            self.work,
        )
        self.store, self.serial = LooseObjects(self.work, algorithm), count(1)
        self.keys = {name: new_key(role, name) for name, role in ROLES.items()}
        identities, scan = tuple(k.identity for k in self.keys.values()), "nist" if mode == "crypto" else None
        self.policy = r.Policy(CHAT, LEAD, identities, mode, (".github",), scan)
        files = {"app.py": "sha1\n", "lib/vault.py": "rsa\n", "lib/old.py": "md5\n", ".github/ci.yml": "ci\n"}
        self.first = self.store.write("commit", compose(self.edited("", files), (), "Begin", 0))
        self.tip = self.first
        self.adopted = self.tip = self.plain({"README": "a service\n"})
        content = Trees(self.store).content_digest(self.tree())
        self.genesis = self.signed(r.Genesis(MAIN, 1, self.tip, content, self.policy), keys=["root"])
        self.on(self.genesis)
        self.pin = self.policy_digest = self.previous
        self.version = 1
        (self.work / MAIN).write_text(self.genesis + "\n")
        shutil.copytree(self.work, self.bare)
        self.hook = self.bare / "hooks" / "pre-receive"
        self.hook.parent.mkdir()
        self.hook.write_text(hook_script(self.pin, "main", sys.executable))
        self.hook.chmod(0o755)

    def tree(self, commit=None):
        return read_commit(self.store, commit or self.tip).tree

    def edited(self, tree, files):
        """A value is text, (mode, bytes), a ready entry, or None to delete."""

        def entry(value):
            if value is None or isinstance(value, RawEntry):
                return value
            mode, content = (b"100644", value.encode()) if isinstance(value, str) else value
            return RawEntry(mode, self.store.write("blob", content))

        paths = (path if isinstance(path, bytes) else path.encode() for path in files)
        return edit_tree(self.store, tree, dict(zip(paths, map(entry, files.values()), strict=True)))

    def plain(self, files, parents=None, message="A change"):
        parents = parents or (self.tip,)
        tree = self.edited(self.tree(parents[0]), files)
        return self.store.write("commit", compose(tree, parents, message, next(self.serial) * 1000))

    def link(self, **changes):
        return replace(r.Link(self.pin, MAIN, self.previous, 1), **changes)

    def order(self, **changes):
        number = next(self.serial)
        return replace(r.Order(CHAT, "intake", f"post-{number}", LEAD, number, "0" * 64), **changes)

    def seal(self, payload, keys):
        return seal(payload, *(self.keys[key] if isinstance(key, str) else key for key in keys))

    def signed(self, record, tree=None, parents=None, keys=("ship",), approval=None, edit=bytes):
        """`edit` alters the payload before it is signed."""
        bare = compose(tree or self.tree(), parents or (self.tip,), "A record", 1000)
        envelope = self.seal(edit(write_statement(record, sha256(bare).hexdigest())), keys)
        return self.store.write("commit", attach(bare, envelope, approval and approval.encode()))

    def approval(self, candidate, finding="F1", keys=None, **changes):
        commit = read_commit(self.store, candidate)
        trees, base = Trees(self.store), commit.parents[0]
        change = trees.digest(trees.changes(self.tree(base), commit.tree))
        review = r.Review("Replace SHA-1", "migrator")
        record = r.Approval(
            self.pin, MAIN, 1, str(next(self.serial)), finding, base, candidate, change, "reviewer", review
        )
        record = replace(record, **changes)
        return self.seal(write_statement(record, sha256(commit.raw).hexdigest()), keys or [record.reviewer])

    def ship(
        self, files=None, finding="F1", candidate=None, approval=None, landed=None, record=None, **options
    ):
        """`landed` is what really changes on the branch; `record` alters fields of the ship record."""
        files = files or {"app.py": f"sha256 {next(self.serial)}\n"}
        candidate = candidate or self.plain(files)
        approval = approval or self.approval(candidate, finding)
        tree = options.pop("tree", None) or self.edited(self.tree(), files if landed is None else landed)
        ship = r.Ship(
            self.link(), finding, approval.digest, "card", r.Tested(tree, True, "true"), self.order()
        )
        options = {"parents": (self.tip, candidate), "approval": approval, **options}
        return self.signed(replace(ship, **(record or {})), tree, **options)

    def ship_approved(self, **changes):
        """A ship whose approval has these fields."""
        candidate = self.plain({"app.py": "sha3\n"})
        return self.ship(
            {"app.py": "sha3\n"}, candidate=candidate, approval=self.approval(candidate, **changes)
        )

    def revert(self, ship, files, finding="F1", **changes):
        tree = self.edited(self.tree(), files)
        record = r.Revert(self.link(), finding, ship, r.Tested(tree, True, "true"), self.order())
        return self.signed(replace(record, **changes), tree)

    def risk(self, entry="## F3\n", files=None, **options):
        record = r.Risk(
            self.link(),
            "F3",
            "TLS",
            "gateway",
            "2030-01-01",
            sha256(entry.encode()).hexdigest(),
            self.order(),
        )
        return self.signed(record, self.edited(self.tree(), files or {r.RISK_FILE: entry}), **options)

    def delegation(self, deputy=DEPUTY, until_ms=1000, **order):
        return self.signed(r.Delegation(self.link(), deputy, until_ms, self.order(**order)))

    def policy_change(self, policy=None, keys=("root",), tree=None, **changes):
        record = r.PolicyChange(
            self.link(), self.version + 1, self.policy_digest, "rotate", policy or self.policy
        )
        return self.signed(replace(record, **changes), tree, keys=keys)

    def with_key(self, key):
        """The policy, with this key in place of the one that has its name."""
        kept = (identity for identity in self.policy.identities if identity.name != key.name)
        return replace(self.policy, identities=(*kept, key.identity))

    def rotate(self, name):
        """Land a policy with a new key, and return the old key."""
        old, new = self.keys[name], new_key(ROLES[name], name)
        policy = self.with_key(new)
        self.land(self.policy_change(policy, ["root", new] if name == "root" else ["root"]))
        self.keys[name], self.policy, self.policy_digest = new, policy, self.previous
        self.version += 1
        return old

    def recovery(self, last_good, keys=("root",), tree=None):
        content = Trees(self.store).content_digest(tree or self.tree())
        return self.signed(r.Recovery(self.link(), last_good, content, "outage"), tree, keys=keys)

    def rewritten(self, commit, change):
        return self.store.write("commit", change(self.store.read(commit, "commit")))

    def resealed(self, commit, change, header="record"):
        """The commit with one of its envelopes changed after signing."""
        text = getattr(carried_by(read_commit(self.store, commit)), header)
        return self.rewritten(commit, lambda raw: raw.replace(text, change(decode_envelope(text)).encode()))

    def without(self, commit, header):
        return self.rewritten(commit, lambda raw: re.sub(rb"\nshiproom-%s .*" % header, b"", raw))

    def on(self, commit):
        self.tip = commit
        if record := carried_by(read_commit(self.store, commit)).record:
            self.previous = decode_envelope(record).digest
        return commit

    @property
    def main(self):
        return git(self.bare, "rev-parse", MAIN)

    def push(self, *refspecs, source=None):
        return attempt(source or self.work, "push", "--force", self.bare, *refspecs)

    def land(self, commit):
        result = self.push(f"{commit}:{MAIN}")
        assert result.returncode == 0, result.stderr
        assert self.main == commit
        return self.on(commit)

    def bypass(self, commit):
        git(self.work, "update-ref", "refs/heads/bypass", commit)
        git(self.bare, "fetch", "-q", self.work, f"+bypass:{MAIN}")
        return self.on(commit)

    def refuses(self, code, *refspecs):
        before = git(self.bare, "for-each-ref")
        result = self.push(*refspecs)
        assert result.returncode != 0
        assert f"[{code}]" in result.stderr, result.stderr
        assert git(self.bare, "for-each-ref") == before
        return result.stderr

    def verdict(self, commit, **options):
        (self.work / MAIN).write_text(commit + "\n")
        return judge(self.work, self.pin, **options)

    def rejects(self, code, commit, bad=None):
        """The hook refuses the commit and leaves main alone. The judge names the same commit and code."""
        assert f"commit {bad or commit}" in self.refuses(code, f"{commit}:{MAIN}")
        verdict = self.verdict(commit)
        assert verdict.status == "failed"
        assert [(problem.code, problem.commit) for problem in verdict.problems] == [(code, bad or commit)]

    def passes(self, commit):
        self.land(commit)
        verdict = judge(self.bare, self.pin)
        assert (verdict.status, verdict.history.head) == ("passed", commit), verdict.problems
        return verdict.history


@pytest.fixture
def forge(tmp_path):
    return Forge(tmp_path)


@pytest.fixture
def scoped(tmp_path):
    return Forge(tmp_path, mode="scoped")
