"""Refs that Git could take for the protected branch.

Git resolves NAME to the first that exists of refs/NAME, refs/tags/NAME, refs/heads/NAME, refs/remotes/NAME
and refs/remotes/NAME/HEAD (see gitrevisions). So a tag outranks a branch, and both outrank `origin/main`.
"""

import re
from collections.abc import Collection, Mapping

from shiproom.verify.patterns import fold

USUAL_REMOTES = ("origin", "upstream")
SEARCHED = ("refs/", "refs/tags/", "refs/heads/", "refs/remotes/")
# What `git pull`, `git merge` and `git reset` are given for the branch that was fetched or is checked out.
PSEUDO_REFS = ("head", "fetch_head", "orig_head", "@")


def stands_in(ref: str, protected: str, remotes: Collection[str] = ()) -> bool:
    """Whether `ref`, on the server, answers to a name of the branch there, in a mirror or in a clone."""
    if ref == protected:
        return False
    ours, theirs = _as_file(protected), _as_file(ref)
    # 1. Where refs are files and case is folded, it is the branch's own file, or blocks its folder.
    if f"{theirs}/".startswith(f"{ours}/") or ours.startswith(f"{theirs}/"):
        return True
    # 2. A server that uses namespaces offers it as the branch.
    if theirs.startswith("refs/namespaces/") and theirs.endswith(f"/{ours}"):
        return True
    # 3. It answers to one of the branch's names. A branch called HEAD is also fetched over origin/HEAD.
    branch = ours.removeprefix("refs/heads/")
    names = {branch, f"heads/{branch}", ours, "origin", *PSEUDO_REFS}
    for remote in map(_as_file, (*USUAL_REMOTES, *remotes)):
        tracking = (f"{remote}/{branch}", f"{remote}/head")
        names |= {f"{above}{name}" for above in ("", "remotes/", "refs/remotes/") for name in tracking}
    return any(theirs == f"{folder}{name}" for folder in SEARCHED for name in names)


def may_stand_in(ref: str, protected: str) -> bool:
    """Every clone fetches tags, and may call its remote anything: the tag `x/main` outranks x's `main`."""
    branch, theirs = _as_file(protected).removeprefix("refs/heads/"), _as_file(ref)
    tag = theirs.removeprefix("refs/tags/")
    return tag != theirs and (tag in USUAL_REMOTES or tag.endswith((f"/{branch}", "/head")))


def commit_id_in(ref: str) -> str:
    """A tag's name, if it reads as a commit id: it outranks the commit whose id starts so."""
    name = re.fullmatch("refs/(?:tags/)?([0-9a-f]{7,64})", _as_file(ref))
    return name[1] if name else ""


def standing_in(refs: Mapping[str, str], protected: str, tip: str) -> list[str]:
    """Those of a repository's refs that Git could take for the branch, and that hold another commit."""
    tracking = (ref.split("/", 3) for ref in refs if ref.startswith("refs/remotes/"))
    remotes = {parts[2] for parts in tracking if len(parts) == 4}
    return [
        ref
        for ref, commit in refs.items()
        if commit != tip and stands_in(_on_server(ref, protected), protected, remotes)
    ]


def _on_server(ref: str, protected: str) -> str:
    """A clone keeps the server's branches under refs/remotes/, where HEAD is its own pointer."""
    tracked = re.fullmatch("refs/remotes/[^/]+/(.+)", ref)
    if tracked is None:
        return ref
    return protected if tracked[1] == "HEAD" else f"refs/heads/{tracked[1]}"


def _as_file(ref: str) -> str:
    # Windows drops the dots that end a folder's name.
    return re.sub(r"\.+/", "/", fold(ref))
