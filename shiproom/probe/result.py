"""What a probe saw."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from shiproom.address import Protocol

Status = Literal["post-quantum", "classical", "inconclusive"]


class Inconclusive(Exception):
    """The server's answer shows nothing about its key exchange."""


@dataclass(frozen=True)
class Credential:
    """A certificate or a host key, as presented. Nothing says that it should be trusted."""

    key: str
    post_quantum: bool
    fingerprint: str = ""
    subject: str = ""
    signed_with: str = ""
    expires: str = ""


@dataclass(frozen=True)
class ProbeResult:
    address: str
    protocol: Protocol | None
    group: str | None
    status: Status
    version: str = ""
    # Whether a client with no post-quantum method connects. `None` if that could not be told.
    classical_clients: bool | None = None
    credential: Credential | None = None
    note: str = ""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
