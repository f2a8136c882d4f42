"""What a replay of a protected branch established."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from shiproom.verify.records import (
    Approval,
    Delegation,
    Policy,
    PolicyChange,
    Profile,
    Recovery,
    Revert,
    Risk,
    Ship,
)

R = TypeVar("R", covariant=True)


@dataclass(frozen=True)
class Landed(Generic[R]):
    """A record on the branch. Its digest, posted elsewhere, later proves that no tail was cut off."""

    commit: str
    digest: str
    record: R


@dataclass(frozen=True)
class Shipped:
    commit: str
    digest: str
    record: Ship
    approval: Approval
    # The commit that reverted it, if one did.
    reverted_by: str = ""


@dataclass(frozen=True)
class Problem:
    code: str
    commit: str
    message: str


@dataclass(frozen=True)
class UnsignedRun:
    """Commits without a record that follow one another, oldest first. `base` is the commit before them."""

    base: str
    commits: tuple[str, ...]
    # None under a policy that asks for no scan.
    profile: Profile | None
    # A recovery came later, with which the root key vouched for every file.
    is_recovered: bool = False


@dataclass(frozen=True)
class History:
    """Oldest first. With a `problem`, the rest describes the valid part before it."""

    pin: str = ""
    ref: str = ""
    head: str = ""
    head_digest: str = ""
    policy: Policy | None = None
    # The delegation or withdrawal in force at the head.
    delegation: Delegation | None = None
    ships: tuple[Shipped, ...] = ()
    reverts: tuple[Landed[Revert], ...] = ()
    risks: tuple[Landed[Risk], ...] = ()
    delegations: tuple[Landed[Delegation], ...] = ()
    policy_changes: tuple[Landed[PolicyChange], ...] = ()
    recoveries: tuple[Landed[Recovery], ...] = ()
    # Commits without a record that the mode let through.
    unsigned: int = 0
    problem: Problem | None = None

    def standing_ship(self, finding: str) -> Shipped | None:
        """The finding's latest ship that was not reverted."""
        ships = (s for s in reversed(self.ships) if s.record.finding == finding and not s.reverted_by)
        return next(ships, None)
