"""What crypto mode would have said to each recent commit of the repositories in `SHIPROOM_REPLAY`.

That is a list of Git folders, separated like `PATH`. Each stopped commit is written to standard error.
"""

import os
import sys
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

from benchmarks.judge.histories import CHAT, LEAD, MAIN
from shiproom.githooks.crypto_check import CryptoCheck
from shiproom.githooks.install import install_hook
from shiproom.signing.keys import KeyPair
from shiproom.signing.signed_commit import Draft
from shiproom.verify import records as r
from shiproom.verify.changes import Trees
from shiproom.verify.commits import carried_by, compose, read_commit
from shiproom.verify.envelope import decode_envelope
from shiproom.verify.objects import Git, Objects

COMMITS = 200
# A push costs several comparisons, so of the commits that pass only one in so many is also pushed.
PUSHED_EVERY = 20


def gate(git_dir: Path, objects: Objects, adopted: str) -> None:
    keys = [KeyPair.generate(role, role, "ML-DSA-65") for role in ("root", "ship", "reviewer")]
    policy = r.Policy(CHAT, LEAD, tuple(key.identity for key in keys), "crypto", scan="nist")
    tree = read_commit(objects, adopted).tree
    genesis = r.Genesis(MAIN, 0, adopted, Trees(objects).content_digest(tree), policy)
    commit = objects.write("commit", Draft(genesis, tree, (adopted,), "Start").signed(keys[:1]))
    Git(git_dir).run("update-ref", MAIN, commit)
    record = carried_by(read_commit(objects, commit)).record
    install_hook(git_dir, decode_envelope(record or b"").digest, "main")


def hook_refuses(git_dir: Path, objects: Objects, old: str, new: str) -> bool:
    """Main is given the old commit's files without a push, and then the new commit's with one."""
    git = Git(git_dir)
    line = [git.run("rev-parse", MAIN)]
    for commit in (old, new):
        line.append(
            objects.write("commit", compose(read_commit(objects, commit).tree, (line[-1],), commit, 0))
        )
    git.run("update-ref", MAIN, line[1])
    pushed = git.attempt("push", "--quiet", str(git_dir), f"{line[2]}:{MAIN}")
    assert not pushed.returncode or b"[unsigned-crypto]" in pushed.stderr, pushed.stderr.decode()
    return bool(pushed.returncode)


def replay(source: Path, folder: Path, commits: int) -> Counter[str]:
    git_dir, counts = folder / "gated.git", Counter[str]()
    git = Git(git_dir)
    git.run("init", "--quiet", "--bare", "--template=")
    (git_dir / "objects/info/alternates").write_text(f"{source.resolve() / 'objects'}\n")
    line = Git(source).run("rev-list", "--first-parent", f"--max-count={commits + 1}", "HEAD").split()[::-1]
    check = CryptoCheck(git, folder / "cache")
    with Objects(git) as objects:
        gate(git_dir, objects, line[0])
        for number, (old, new) in enumerate(pairwise(line)):
            changes = check.changes(old, new)
            counts.update(commits=1, stopped=bool(changes))
            if changes or number % PUSHED_EVERY == 0:
                differs = hook_refuses(git_dir, objects, old, new) != bool(changes)
                counts.update(pushed=1, hook_disagreed=differs)
            for change in changes:
                print(f"{source} {new[:12]} {change}", file=sys.stderr)
    return counts


def measure(quick: bool) -> dict[str, float]:
    sources = [Path(name) for name in os.environ.get("SHIPROOM_REPLAY", "").split(os.pathsep) if name]
    if not sources:
        sys.exit("Set SHIPROOM_REPLAY to the Git folders to replay, such as service/.git.")
    counts = Counter[str]()
    for source in sources:
        with tempfile.TemporaryDirectory() as folder:
            counts.update(replay(source, Path(folder), 10 if quick else COMMITS))
    return {name: int(count) for name, count in counts.items()}
