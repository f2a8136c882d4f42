"""What the agents may ask of the signer, whether it runs in their process or elsewhere.

Every call is thread-safe and may be repeated after a crash. It raises `Refused` with a stable
code when a rule says no, and `Unavailable` when chat, Git, a key store or the signer did not answer.
"""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from shiproom.verify.history import History, Landed, Shipped
from shiproom.verify.records import Delegation, Order, Revert, Review, Risk, Tested


@dataclass(frozen=True)
class SignerLease:
    repo: str
    finding: str
    reviewer: str
    # Rises with each new lease on the finding.
    token: int
    # For a takeover: who lost the role, why, and the `reassign` post if there was one.
    displaced: str = ""
    reason: str = ""
    order_post: str = ""


@dataclass(frozen=True)
class ApprovalRequest:
    repo: str
    finding: str
    reviewer: str
    token: int
    base: str
    candidate: str
    review: Review
    # Why a finding that has already shipped is open again.
    reopened: str = ""
    # Of a person's branch. The candidate is this commit, or a merge of `base` and it.
    tip: str | None = field(default=None, metadata={"optional": True})


@dataclass(frozen=True)
class Approved:
    digest: str
    candidate: str
    # The approval card must hold this, as a line of its own.
    card_line: str


@dataclass(frozen=True)
class OrderRef:
    """Where the signer will find an order. A ship also needs the card that stands in the same room."""

    repo: str
    finding: str
    post: str
    card: str = ""


@dataclass(frozen=True)
class Landing:
    """`tree` is the commit `onto` with the change from commit `before` to commit `after`."""

    onto: str
    before: str
    after: str
    tree: str


@dataclass(frozen=True)
class Gate:
    pin: str
    branch: str
    state: Literal["enforced", "audited"]
    detail: str


class Signing(Protocol):
    def grant_lease(self, lease: SignerLease) -> None:
        """From now on, only this reviewer with this token can approve. An earlier approval is void."""

    def approve(self, request: ApprovalRequest) -> Approved:
        """Sign the approval of a pushed candidate. It replaces the finding's earlier approval."""

    def withdraw_approval(self, repo: str, finding: str) -> None: ...

    def check_ship(self, order: OrderRef) -> Order:
        """Refuse now whatever `ship` would refuse about the order or the hook's age, without using it."""

    def prepare_ship(self, repo: str, finding: str) -> Landing:
        """The tree that shipping the approved candidate would give now."""

    def ship(self, order: OrderRef, tested: Tested) -> Shipped: ...

    def prepare_revert(self, order: OrderRef) -> Landing:
        """Check the order without using it, and give the tree that reverting would leave now."""

    def revert(self, order: OrderRef, tested: Tested) -> Landed[Revert]: ...

    def accept_risk(self, order: OrderRef, title: str) -> Landed[Risk]:
        """The reason and the review date are read from the post."""

    def reject(self, order: OrderRef) -> Order: ...

    def delegate(self, repo: str, post: str) -> Landed[Delegation]:
        """Record a delegation or its withdrawal, as the post says. One post serves every repository."""

    def pause(self, post: str) -> Order: ...

    def resume(self, post: str) -> Order: ...

    def paused(self) -> Order | None:
        """The order that stopped shipping, while it holds."""

    def history(self, repo: str) -> History:
        """The protected branch as the remote has it now, verified."""

    def gate(self, repo: str) -> Gate:
        """Ask the remote whether our hook guards the branch."""

    def check_keys(self) -> str:
        """Try each key of daily work, as the signer's own user. Returns a line for `doctor`."""
