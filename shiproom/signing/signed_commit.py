"""Turns a record into the signed commit that carries it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from hashlib import sha256

from shiproom.signing.keys import SigningKey, seal
from shiproom.verify.commits import attach, compose
from shiproom.verify.envelope import write_statement
from shiproom.verify.records import (
    Chained,
    Genesis,
    one_line,
)


@dataclass(frozen=True)
class Draft:
    """The subject and trailers are for readers of `git log`. No rule depends on them."""

    record: Chained | Genesis
    tree: str
    parents: tuple[str, ...]
    subject: str
    trailers: tuple[tuple[str, str], ...] = ()
    approval: bytes | None = None
    # Runs once the commit is signed and verified. If it raises, nothing is pushed.
    before_push: Callable[[], None] = lambda: None

    def signed(self, keys: Sequence[SigningKey]) -> bytes:
        trailers = "\n".join(f"{name}: {one_line(value)}" for name, value in self.trailers)
        message = f"{one_line(self.subject)[:200]}\n\n{trailers}".strip()
        signed_ms = self.record.signed_ms if isinstance(self.record, Genesis) else self.record.link.signed_ms
        bare = compose(self.tree, self.parents, message, signed_ms)
        payload = write_statement(self.record, sha256(bare).hexdigest())
        return attach(bare, seal(payload, *keys), self.approval)
