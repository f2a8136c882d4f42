"""The pre-receive hook: `python -I -m shiproom.githooks.hook PIN REF [EARLIER_HOOK]`."""

import gc
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from shiproom.errors import Refused
from shiproom.githooks import checkpoint
from shiproom.githooks.lookalikes import commit_id_in, may_stand_in, stands_in
from shiproom.verify.changes import Trees
from shiproom.verify.history import UnsignedRun
from shiproom.verify.objects import Git, Objects
from shiproom.verify.patterns import fold
from shiproom.verify.records import PROBE_REF, READS_VERSION_2, probe_answer
from shiproom.verify.replay import BadCommit, line_since, resume, start, unsigned_runs, verify_line
from shiproom.verify.state import require

PIN = re.compile("[0-9a-f]{64}")
USE_THE_GATE = "Push to another branch, then say in chat: @migrator submit BRANCH"
RECOVER = "The branch was changed behind the gate. The root key's holder can run: shiproom gate recover"
WAYS_FORWARD = {
    "history-broken": RECOVER,
    "branch-deleted": "To stop guarding it, run: shiproom gate uninstall",
    "reserved-ref": "Choose another name.",
    "second-parent": "Put your commits after the branch's own, then push again: git pull --rebase",
    "cannot-scan": "Nothing was changed. Push again, or to another branch and say: @migrator submit BRANCH",
    "probe": "Nothing to do: this ref exists to be refused.",
    "missing-pin": "Run `shiproom gate install` again.",
    "internal-error": "Nothing was changed. Run `shiproom doctor`.",
}


def is_absent(oid: str) -> bool:
    return not oid.strip("0")


def check_other_ref(git: Git, pin: str, protected: str, ref: str, new: str) -> None:
    require(ref != PROBE_REF, "probe", f"{probe_answer(pin, protected)} {READS_VERSION_2}")
    require(git.symbolic_target(ref) != protected, "alias", f"This ref is an alias of {protected}.")
    if is_absent(new):
        # Where the server folds case, deleting `Main` would delete `main`.
        own_file = fold(ref) == fold(protected) and ref not in git.refs(ref)
        require(not own_file, "branch-deleted", "The protected branch cannot be deleted.")
        return
    # A replace ref makes Git show one object in place of another.
    reserved = fold(ref).startswith(("refs/replace/", "refs/refs/"))
    lookalike = stands_in(ref, protected) or may_stand_in(ref, protected)
    require(not (reserved or lookalike), "reserved-ref", f"Git could take this ref for {protected}.")
    if digits := commit_id_in(ref):
        _check_named_commit(git, digits, new)


def _check_named_commit(git: Git, digits: str, new: str) -> None:
    """A date or a build number passes, unless an object's id starts with it. So does a commit's own id."""
    looks_like_id = len(digits) >= 40 or not (digits.isdigit() or digits.isalpha())
    if looks_like_id or git.run("rev-parse", f"--disambiguate={digits}"):
        own = git.run("rev-parse", "--verify", f"{new}^{{}}").startswith(digits)
        require(own, "reserved-ref", f"Git would take this ref for the commit {digits}.")


def check_protected_ref(git: Git, pin: str, protected: str, old: str, new: str) -> None:
    require(not is_absent(new), "branch-deleted", "The protected branch cannot be deleted.")
    require(not is_absent(old), "branch-created", "Only `shiproom gate install` starts the protected branch.")
    with Objects(git) as objects:
        pushed = line_since(objects, new, lambda commit: commit.id == old)
        if pushed is None:
            merged = git.attempt("merge-base", "--is-ancestor", old, new).returncode == 0
            require(not merged, "second-parent", "The push moves the branch's tip off its first-parent line.")
            raise Refused("not-fast-forward", "The push would rewrite the branch's history.")
        git_dir = Path(git.run("rev-parse", "--absolute-git-dir"))
        try:
            runs = verify_push(git_dir / checkpoint.FILE_NAME, Trees(objects), pin, protected, pushed)
        except (sqlite3.Error, ValueError):
            checkpoint.discard(git_dir)
            runs = verify_push(":memory:", Trees(objects), pin, protected, pushed)
    if runs:
        check_cryptography(git, git_dir, runs)


def check_cryptography(git: Git, git_dir: Path, runs: list[UnsignedRun]) -> None:
    """Only a push with an unsigned commit loads the scanner, and the checkpoint is free again by then."""
    # A scan makes millions of small objects and hardly any cycles.
    gc.set_threshold(200_000)
    from shiproom.githooks.crypto_check import CryptoCheck

    check = CryptoCheck(git, checkpoint.scan_cache(git_dir))
    for run in runs:
        if not run.is_recovered and (problem := check.problem(run)):
            raise BadCommit(problem.commit, Refused(problem.code, problem.message))


def verify_push(
    location: Path | str, trees: Trees, pin: str, protected: str, pushed: list[str]
) -> list[UnsignedRun]:
    """`pushed` starts with the current tip. The checkpoint stops there, since the push may yet fail."""
    tip, saved = pushed[0], checkpoint.Checkpoint(location)
    with saved:
        verifier = saved.load(pin)
        line = resume(trees, verifier, tip) if verifier else None
        if verifier is None or line is None:
            saved.clear()
            verifier, line = start(trees, tip, pin, saved.index)
        require(verifier.state.ref == protected, "wrong-repository", "The pin belongs to another branch.")
        # A bad commit already on the branch is judged with the push, which may hold its recovery.
        with suppress(BadCommit):
            list(verify_line(trees, verifier, line))
        unverified = line[line.index(verifier.state.head) + 1 :] if verifier.state.head in line else line
        try:
            return unsigned_runs(list(verify_line(trees, verifier.fork(), unverified + pushed[1:])))
        except BadCommit as bad:
            if unverified:
                raise BadCommit(bad.problem.commit, Refused("history-broken", f"{bad.code}: {bad}")) from None
            raise
        finally:
            saved.save(verifier.state)


def check_update(git: Git, arguments: list[str], old: str, new: str, ref: str) -> None:
    require(len(arguments) >= 2 and PIN.fullmatch(arguments[0]), "missing-pin", "The hook has no pin.")
    pin, protected = arguments[:2]
    if ref == protected:
        check_protected_ref(git, pin, protected, old, new)
    else:
        check_other_ref(git, pin, protected, ref, new)


def explain(ref: str, new: str, error: Exception) -> str:
    code, reason = (error.code, str(error)) if isinstance(error, Refused) else ("internal-error", repr(error))
    commit = error.problem.commit if isinstance(error, BadCommit) else new
    lines = [f"refused {ref} [{code}]", f"commit {commit}", *reason.split("\n")]
    lines.append(WAYS_FORWARD.get(code, USE_THE_GATE))
    return "\n".join(f"shiproom: {line}" for line in lines)


def main(arguments: list[str], updates: bytes) -> int:
    git, refused = Git(None), False
    for update in updates.splitlines():
        old, new, ref = os.fsdecode(update).split(" ", 2)
        try:
            check_update(git, arguments, old, new, ref)
        except Exception as error:  # Whatever goes wrong, the push does not pass.
            print(explain(ref, old if is_absent(new) else new, error), file=sys.stderr)
            refused = True
    if refused:
        return 1
    earlier = [hook for hook in arguments[2:3] if os.access(hook, os.X_OK)]
    # Through a shell, as Git does, so that a script without a `#!` line still runs.
    return subprocess.run(["sh", "-c", '"$0"', *earlier], input=updates).returncode if earlier else 0


if __name__ == "__main__":
    # What is loaded by now lasts, so no collection need search it, least of all the one at exit.
    gc.freeze()
    sys.exit(main(sys.argv[1:], sys.stdin.buffer.read()))
