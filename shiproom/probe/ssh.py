"""An SSH client that stops once it has the server's host key (RFC 4253). It never tries to log in."""

import os
import re
from dataclasses import dataclass

from shiproom.probe import credentials
from shiproom.probe.key_shares import KeyShare
from shiproom.probe.result import Credential, Inconclusive
from shiproom.probe.wire import Fields, Peer, prefixed, printable

# In the order of OpenSSH 10's client, whose first choice that the server has is the one used.
# Each has the halves of its key share, or none where we cannot make one.
METHODS: dict[str, tuple[str, ...]] = {
    "mlkem768x25519-sha256": ("ML-KEM-768", "X25519"),
    "sntrup761x25519-sha512": (),
    "sntrup761x25519-sha512@openssh.com": (),
    "curve25519-sha256": ("X25519",),
    "curve25519-sha256@libssh.org": ("X25519",),
    "ecdh-sha2-nistp256": ("P-256",),
    "ecdh-sha2-nistp384": ("P-384",),
    "ecdh-sha2-nistp521": ("P-521",),
    "diffie-hellman-group-exchange-sha256": (),
    "diffie-hellman-group16-sha512": (),
    "diffie-hellman-group18-sha512": (),
    "diffie-hellman-group14-sha256": (),
    # That client does not offer these by default.
    "mlkem768nistp256-sha256": ("ML-KEM-768", "P-256"),
    "mlkem1024nistp384-sha384": ("ML-KEM-1024", "P-384"),
    "diffie-hellman-group14-sha1": (),
    "diffie-hellman-group-exchange-sha1": (),
    "diffie-hellman-group1-sha1": (),
}
HOST_KEYS = ("ssh-ed25519", "ecdsa-sha2-", "rsa-sha2-512", "rsa-sha2-256", "ssh-rsa", "")
DISCONNECT, KEXINIT, KEX_REQUEST, KEX_REPLY = 1, 20, 30, 31
NAME_LISTS = 10
LONGEST_LINE, MOST_LINES = 1024, 50


@dataclass(frozen=True)
class SshOffer:
    software: str
    method: str
    has_classical: bool
    credential: Credential


def is_post_quantum(method: str) -> bool:
    return method.startswith(("mlkem", "sntrup"))


def handshake(peer: Peer) -> SshOffer:
    peer.send(b"SSH-2.0-shiproom_probe\r\n")
    software = _identification(peer)
    fields = _packet(peer, KEXINIT)
    fields.take(16)
    lists = [fields.string(4) for _ in range(NAME_LISTS)]
    offered, host_keys = (names.decode("ascii", "replace").split(",") for names in lists[:2])
    common = [method for method in METHODS if method in offered]
    if not common:
        raise Inconclusive(
            f"The server offers no key exchange that we know: {printable(', '.join(offered))}."
        )
    host_key = next(name for prefix in HOST_KEYS for name in host_keys if name.startswith(prefix))
    if runnable := next((method for method in common if METHODS[method]), None):
        credential = _host_key(peer, runnable, host_key, lists[2:])
    else:
        credential = Credential(printable(host_key), "mldsa" in host_key)
    return SshOffer(software, common[0], not all(map(is_post_quantum, common)), credential)


def _identification(peer: Peer) -> str:
    """Other lines may come before it."""
    for _ in range(MOST_LINES):
        line = b""
        while not line.endswith(b"\n"):
            line += peer.read(1)
            if len(line) > LONGEST_LINE or (line[-1] < 32 and line[-1] not in b"\t\r\n"):
                raise Inconclusive("The server speaks neither TLS nor SSH.")
        if found := re.match(rb"SSH-(?:2\.0|1\.99)-(\S+)", line):
            return printable(found[1].decode("ascii", "replace"))
    raise Inconclusive("The server speaks neither TLS nor SSH 2.")


def _host_key(peer: Peer, method: str, host_key: str, other_lists: list[bytes]) -> Credential:
    """Ciphers and the rest are the server's own lists, so only the key exchange can fail to agree."""
    lists = (method.encode(), host_key.encode(), *other_lists)
    _send(peer, KEXINIT, os.urandom(16), *(prefixed(4, names) for names in lists), bytes(5))
    share = KeyShare(*METHODS[method])
    _send(peer, KEX_REQUEST, prefixed(4, share.public))
    reply = _packet(peer, KEX_REPLY)
    blob = reply.string(4)
    share.secret(reply.string(4))
    return credentials.of_host_key(blob)


def _send(peer: Peer, kind: int, *parts: bytes) -> None:
    payload = bytes([kind]) + b"".join(parts)
    padding = 4 + -(len(payload) + 9) % 8
    peer.send(prefixed(4, bytes([padding]), payload, bytes(padding)))


def _packet(peer: Peer, wanted: int) -> Fields:
    """Skips what a server may send at any time, such as debug messages."""
    while True:
        fields = Fields(peer.read(int.from_bytes(peer.read(4))))
        _, kind = fields.take(2)
        if kind == wanted:
            return fields
        if kind == DISCONNECT:
            fields.take(4)
            raise Inconclusive(f"The server hung up: {printable(fields.string(4).decode(errors='replace'))}")
