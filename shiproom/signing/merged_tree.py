"""Builds the tree that will land by applying a change list. No merge engine takes part."""

from collections import defaultdict
from pathlib import Path

from shiproom.errors import Refused, ShiproomError
from shiproom.signing.protocol import Landing
from shiproom.verify.changes import RawEntry, Trees, show_paths
from shiproom.verify.commits import read_commit
from shiproom.verify.objects import Git, Objects, ObjectStore


def edit_tree(store: ObjectStore, tree: str, edits: dict[bytes, RawEntry | None]) -> str:
    return _edit(store, Trees(store), tree, edits) or store.write("tree", b"")


def plan_landing(store: ObjectStore, onto: str, before: str, after: str) -> Landing:
    trees = Trees(store)
    head, old, new = (read_commit(store, commit).tree for commit in (onto, before, after))
    wanted = trees.changes(old, new)
    tree = edit_tree(store, head, {change.path: change.new for change in wanted})
    if clashes := set(wanted) ^ set(trees.changes(head, tree)):
        paths = show_paths(change.path for change in clashes)
        raise Refused(
            "conflict", f"The protected branch has since changed {paths}. This needs a new fix and review."
        )
    return Landing(onto, before, after, tree)


def build_landing(git_dir: Path, landing: Landing) -> str:
    """Write the signer's tree into another repository that holds the three commits."""
    with Objects(Git(git_dir)) as store:
        if plan_landing(store, landing.onto, landing.before, landing.after) != landing:
            raise ShiproomError(f"The signer's tree {landing.tree} is not what its commits give.")
    return landing.tree


def _edit(store: ObjectStore, trees: Trees, tree: str, edits: dict[bytes, RawEntry | None]) -> str:
    entries: dict[bytes, RawEntry | None] = dict(trees.entries(tree))
    below: dict[bytes, dict[bytes, RawEntry | None]] = defaultdict(dict)
    for path, entry in edits.items():
        name, slash, rest = path.partition(b"/")
        if slash:
            below[name][rest] = entry
        else:
            entries[name] = entry
    for name, inner in below.items():
        # A file that replaces a folder makes the deletions inside that folder moot.
        if edits.get(name) is None:
            held = entries.get(name)
            folder = _edit(store, trees, held.oid if held and held.is_folder else "", inner)
            entries[name] = RawEntry(b"40000", folder) if folder else None
    rows = sorted((name + b"/" * e.is_folder, name, e) for name, e in entries.items() if e)
    content = b"".join(b"%s %s\0%s" % (e.mode, name, bytes.fromhex(e.oid)) for _, name, e in rows)
    return store.write("tree", content) if content else ""
