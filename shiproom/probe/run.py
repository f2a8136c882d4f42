"""The connections that one probe makes, and what they add up to."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from shiproom.address import Address, Protocol
from shiproom.probe import ssh, tls
from shiproom.probe.result import Inconclusive, ProbeResult
from shiproom.probe.wire import connect

SECONDS = 5.0
# An SSH server speaks first. Waiting for that spares it a TLS greeting, which it would log as an attack.
GREETING_SECONDS = 0.5
AT_ONCE = 16


def probe_all(addresses: Sequence[Address], seconds: float = SECONDS) -> list[ProbeResult]:
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(lambda address: probe(address, seconds), addresses))


def probe(address: Address, seconds: float = SECONDS) -> ProbeResult:
    """`seconds` is for each connection. Whatever goes wrong is inconclusive, and never classical."""
    protocol: Protocol | None = address.protocol
    try:
        if protocol is None:
            with connect(address, seconds) as peer:
                if address.port == 22 or peer.speaks_within(min(GREETING_SECONDS, seconds / 2)):
                    return _ssh_result(address, ssh.handshake(peer))
        if protocol != "ssh":
            try:
                return _probe_tls(address, seconds)
            except tls.SpeaksSsh:
                if protocol:
                    raise
        with connect(address, seconds) as peer:
            return _ssh_result(address, ssh.handshake(peer))
    except Inconclusive as reason:
        return ProbeResult(address.text, protocol, None, "inconclusive", note=str(reason))


def _ssh_result(address: Address, offer: ssh.SshOffer) -> ProbeResult:
    return ProbeResult(
        address.text,
        "ssh",
        offer.method,
        "post-quantum" if ssh.is_post_quantum(offer.method) else "classical",
        offer.software,
        offer.has_classical,
        offer.credential,
        "sntrup761 resists a quantum computer, but is no NIST standard." if "sntrup" in offer.method else "",
    )


def _probe_tls(address: Address, seconds: float) -> ProbeResult:
    note = ""
    try:
        seen = _negotiate(address, seconds, tls.MODERN)
    except tls.NothingInCommon:
        seen = _negotiate(address, seconds, tls.POST_QUANTUM[1:])
        note = "Clients with the usual groups, such as browsers, cannot connect."
    return ProbeResult(
        address.text,
        "tls",
        seen.group,
        "post-quantum" if seen.post_quantum else "classical",
        seen.version,
        _takes_classical(address, seconds) if seen.post_quantum else True,
        seen.credential,
        note,
    )


def _takes_classical(address: Address, seconds: float) -> bool | None:
    try:
        _negotiate(address, seconds, tls.CLASSICAL)
    except Inconclusive as reason:
        return False if isinstance(reason, tls.NothingInCommon) else None
    return True


def _negotiate(address: Address, seconds: float, groups: Sequence[int]) -> tls.Negotiated:
    """Like common clients, it sends keys for its first two groups, and another if the server asks."""
    try:
        with connect(address, seconds) as peer:
            return tls.handshake(peer, address.server_name, groups, groups[:2])
    except tls.WantsShare as wanted:
        with connect(address, seconds) as peer:
            return tls.handshake(peer, address.server_name, groups, [wanted.group])
