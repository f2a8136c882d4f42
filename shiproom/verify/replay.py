"""Walks a branch's first-parent line through the verifier."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from shiproom.errors import Refused
from shiproom.verify.changes import Trees
from shiproom.verify.commits import RawCommit, read_commit
from shiproom.verify.history import History, Landed, Problem, Shipped, UnsignedRun
from shiproom.verify.objects import ObjectReader, Objects
from shiproom.verify.records import Delegation, Policy, PolicyChange, Recovery, Revert, Risk, Ship
from shiproom.verify.state import ChainIndex
from shiproom.verify.verifier import Accepted, Verifier, genesis_in

READ_AHEAD_COMMITS = 250
FEW_COMMITS = 10


class BadCommit(Refused):
    def __init__(self, commit: str, refusal: Refused) -> None:
        super().__init__(refusal.code, str(refusal))
        self.problem = Problem(refusal.code, commit, str(refusal))


def line_since(objects: ObjectReader, head: str, is_start: Callable[[RawCommit], object]) -> list[str] | None:
    """From the newest commit that `is_start` up to the head. None if the line has no such commit."""
    line = [head]
    try:
        while not is_start(commit := read_commit(objects, line[-1])):
            if not commit.parents:
                return None
            line.append(commit.parents[0])
    except Refused as refusal:
        raise BadCommit(line[-1], refusal) from None
    return line[::-1]


def start(
    trees: Trees, head: str, pin: str, index: ChainIndex, walked: list[str] | None = None
) -> tuple[Verifier, list[str]]:
    """A verifier at the genesis, and the commits that follow it. `walked` saves finding them again."""
    line = walked or line_since(trees.objects, head, lambda commit: genesis_in(commit, pin))
    if line is None:
        raise BadCommit(head, no_genesis(pin))
    try:
        return Verifier.from_genesis(trees, read_commit(trees.objects, line[0]), pin, index), line[1:]
    except Refused as refusal:
        raise BadCommit(line[0], refusal) from None


def no_genesis(pin: str) -> Refused:
    if pin:
        return Refused(
            "wrong-pin", "No genesis with this pin is on the branch. Check the pin and the repository."
        )
    return Refused("no-genesis", "The branch has no genesis record. `shiproom gate install` makes one.")


def resume(trees: Trees, verifier: Verifier, head: str) -> list[str] | None:
    """The commits between the verifier's head and this one, if this one continues it."""
    line = line_since(trees.objects, head, lambda commit: commit.id == verifier.state.head)
    return line and line[1:]


def verify_line(trees: Trees, verifier: Verifier, line: list[str]) -> Iterator[Accepted]:
    """After a bad commit only a recovery can follow, since every other record needs a valid parent."""
    first_bad = None
    for number, oid in enumerate(line):
        if number % READ_AHEAD_COMMITS == 0:
            _read_ahead(trees.objects, line[number : number + READ_AHEAD_COMMITS], verifier.state.tree)
        try:
            accepted = verifier.accept(trees, read_commit(trees.objects, oid))
        except Refused as refusal:
            first_bad = first_bad or BadCommit(oid, refusal)
        else:
            first_bad = None
            yield accepted
    if first_bad:
        raise first_bad


def unsigned_runs(accepted: list[Accepted]) -> list[UnsignedRun]:
    runs: list[UnsignedRun] = []
    for is_signed, group in groupby(accepted, lambda each: each.record is not None):
        line = list(group)
        if not is_signed:
            runs.append(UnsignedRun(line[0].parent, tuple(each.commit for each in line), line[0].scan))
        elif any(isinstance(each.record, Recovery) for each in line):
            runs = [replace(run, is_recovered=True) for run in runs]
    return runs


def _read_ahead(objects: ObjectReader, line: list[str], known_tree: str) -> None:
    """Asking Git for one object at a time would cost a long replay as much as its signatures do."""
    if len(line) > FEW_COMMITS and isinstance(objects, Objects):
        with suppress(Refused):
            commits = [read_commit(objects, oid) for oid in line]
            candidates = [parent for commit in commits for parent in commit.parents[1:2]]
            objects.read_ahead(candidates, [commit.tree for commit in commits], known_tree)


class Replay:
    """A repository's history, kept in memory and extended as its branch grows."""

    def __init__(self, pin: str) -> None:
        self._pin = pin
        self._verifier: Verifier | None = None
        self._accepted: list[Accepted] = []
        self._first_policies: tuple[Policy, ...] = ()

    def follow(self, objects: ObjectReader, head: str, walked: list[str] | None = None) -> History:
        trees = Trees(objects)
        try:
            line = resume(trees, self._verifier, head) if self._verifier else None
            if self._verifier is None or line is None:
                self._verifier, self._accepted = None, []
                self._verifier, line = start(trees, head, self._pin, {}, walked)
                self._first_policies = (self._verifier.state.policy,)
            for accepted in verify_line(trees, self._verifier, line):
                self._accepted.append(accepted)
        except BadCommit as bad:
            return replace(self._history(), problem=bad.problem)
        return self._history()

    @property
    def policies(self) -> tuple[Policy, ...]:
        """Every policy so far, oldest first."""
        return (*self._first_policies, *(landed.record.policy for landed in self._landed(PolicyChange)))

    @property
    def unsigned_runs(self) -> list[UnsignedRun]:
        return unsigned_runs(self._accepted)

    def on_line(self, commit: str) -> bool:
        return bool(self._verifier and self._verifier.index.get(f"line {commit}"))

    def check_next(self, objects: ObjectReader, commit: str) -> None:
        if self._verifier is None:
            raise no_genesis(self._pin)
        self._verifier.fork().accept(Trees(objects), read_commit(objects, commit))

    def _history(self) -> History:
        if self._verifier is None:
            return History(self._pin)
        at, reverts = self._verifier.state, self._landed(Revert)
        reverted = {revert.record.ship: revert.commit for revert in reverts}
        ships = tuple(
            Shipped(a.commit, a.digest, a.record, a.approval, reverted.get(a.commit, ""))
            for a in self._accepted
            if isinstance(a.record, Ship) and a.approval
        )
        return History(
            pin=at.pin,
            ref=at.ref,
            head=at.head,
            head_digest=at.head_digest,
            policy=at.policy,
            delegation=at.delegation,
            ships=ships,
            reverts=reverts,
            risks=self._landed(Risk),
            delegations=self._landed(Delegation),
            policy_changes=self._landed(PolicyChange),
            recoveries=self._landed(Recovery),
            unsigned=sum(accepted.record is None for accepted in self._accepted),
        )

    def _landed(self, kind: type) -> tuple[Landed[Any], ...]:
        return tuple(Landed(a.commit, a.digest, a.record) for a in self._accepted if type(a.record) is kind)
