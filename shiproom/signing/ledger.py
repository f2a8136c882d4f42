"""What the signer remembers besides Git: leases, approvals, used orders, a pause and a deputy."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from shiproom.errors import Refused, Unavailable
from shiproom.verify import codec
from shiproom.verify.records import Account, Order, Policy, Takeover

T = TypeVar("T")
WAIT_SECONDS = 30


@dataclass(frozen=True)
class LeaseHolder:
    repo: str
    reviewer: str
    token: int
    takeover: Takeover | None


@dataclass(frozen=True)
class Approvals:
    """A finding's latest approval, and every commit that was ever approved for it."""

    repo: str
    token: int
    envelope: str
    candidates: tuple[str, ...]
    withdrawn: bool = False


@dataclass(frozen=True)
class OrderUse:
    purpose: str


@dataclass(frozen=True)
class PauseState:
    """The latest `pause` or `resume`."""

    paused: bool
    order: Order


@dataclass(frozen=True)
class DeputyState:
    """The latest delegation or withdrawal, which binds the signer before any repository records it."""

    deputy: Account | None
    until_ms: int
    order: Order


@dataclass(frozen=True)
class SeenHead:
    """A head that the branch must never lose, short of a later recovery."""

    head: str
    recovered_ms: int


@dataclass(frozen=True)
class SeenPolicy:
    """The policy at that head, which a recovery puts back."""

    policy: Policy


# Rows are stored under these names. Changing one would lift a pause, or forget a used order.
KINDS: dict[type, str] = {
    LeaseHolder: "Holder",
    Approvals: "Approvals",
    OrderUse: "Use",
    PauseState: "Switch",
    DeputyState: "Mandate",
    SeenHead: "Seen",
    SeenPolicy: "SeenPolicy",
}


class LedgerTransaction:
    """Values by their type and a key, inside one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, shape: type[T], key: str = "") -> T | None:
        query = "SELECT value FROM ledger_v1 WHERE kind = ? AND key = ?"
        row = self._database.execute(query, (KINDS[shape], ascii(key))).fetchone()
        return codec.load(shape, row[0]) if row else None

    def put(self, value: object, key: str = "") -> None:
        row = (KINDS[type(value)], ascii(key), codec.dump(value))
        self._database.execute("REPLACE INTO ledger_v1 VALUES (?, ?, ?)", row)

    def used(self, order: Order, purpose: str, finding: str = "") -> bool:
        """Whether the order already served this purpose. It can never serve another for that finding."""
        use = self.get(OrderUse, _use_key(order, finding))
        if use and use.purpose != purpose:
            raise Refused("order-used", "That order was already used. Post a new one.")
        return use is not None

    def use(self, order: Order, purpose: str, finding: str = "") -> bool:
        """True the first time."""
        first = not self.used(order, purpose, finding)
        self.put(OrderUse(purpose), _use_key(order, finding))
        return first

    def use_code(self, code: str, post: str) -> None:
        use = self.get(OrderUse, f"code {code}")
        if use and use.purpose != post:
            raise Refused(
                "order-used", "That code was already used. Post the order without it for a new one."
            )
        self.put(OrderUse(post), f"code {code}")


def _use_key(order: Order, finding: str) -> str:
    return order.post if order.findings is None else f"{order.post} {finding}"


@dataclass(frozen=True)
class Ledger:
    file: Path

    @contextmanager
    def open(self) -> Iterator[LedgerTransaction]:
        try:
            with closing(sqlite3.connect(self.file, timeout=WAIT_SECONDS)) as database, database:
                database.execute("BEGIN IMMEDIATE")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS ledger_v1 (kind, key, value, PRIMARY KEY (kind, key))"
                )
                yield LedgerTransaction(database)
        except sqlite3.Error as error:
            raise Unavailable(f"The signer cannot use its ledger: {error}.") from None

    def get(self, shape: type[T], key: str = "") -> T | None:
        with self.open() as ledger_tx:
            return ledger_tx.get(shape, key)
