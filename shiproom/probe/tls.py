"""A TLS client that stops once it has seen the server's key exchange and certificate (RFC 8446, RFC 5246).

It is written out because the system's OpenSSL may not know ML-KEM, and would then see every server as
classical. Under TLS 1.3 a group counts only after its secret has decrypted the server's certificate.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, ChaCha20Poly1305
from cryptography.hazmat.primitives.kdf.hkdf import HKDF, HKDFExpand

from shiproom.probe import credentials
from shiproom.probe.key_shares import KeyShare
from shiproom.probe.result import Credential, Inconclusive
from shiproom.probe.wire import Fields, Peer, prefixed

# Code point: the group's name and its halves, in the order in which they travel.
GROUPS: dict[int, tuple[str, tuple[str, ...]]] = {
    0x11EC: ("X25519MLKEM768", ("ML-KEM-768", "X25519")),
    0x11EB: ("SecP256r1MLKEM768", ("P-256", "ML-KEM-768")),
    0x11ED: ("SecP384r1MLKEM1024", ("P-384", "ML-KEM-1024")),
    0x0201: ("MLKEM768", ("ML-KEM-768",)),
    0x0202: ("MLKEM1024", ("ML-KEM-1024",)),
    0x001D: ("X25519", ("X25519",)),
    0x0017: ("secp256r1", ("P-256",)),
    0x001E: ("X448", ("X448",)),
    0x0018: ("secp384r1", ("P-384",)),
    0x0019: ("secp521r1", ("P-521",)),
}
POST_QUANTUM = tuple(code for code, (name, _) in GROUPS.items() if "MLKEM" in name)
CLASSICAL = tuple(code for code in GROUPS if code not in POST_QUANTUM)
# What browsers, Go and OpenSSL offer unless they are told otherwise.
MODERN = (POST_QUANTUM[0], *CLASSICAL)

# TLS 1.3 suite: its cipher, key size and hash.
SUITES: dict[int, tuple[type[AESGCM | ChaCha20Poly1305], int, hashes.HashAlgorithm]] = {
    0x1302: (AESGCM, 32, hashes.SHA384()),
    0x1303: (ChaCha20Poly1305, 32, hashes.SHA256()),
    0x1301: (AESGCM, 16, hashes.SHA256()),
}
ECDHE_GCM_AND_CHACHA = (0xC02C, 0xC030, 0xCCA9, 0xCCA8, 0xC02B, 0xC02F)
ECDHE_SUITES = (*ECDHE_GCM_AND_CHACHA, 0xC024, 0xC028, 0xC023, 0xC027, 0xC00A, 0xC014, 0xC009, 0xC013)
DHE_SUITES = (0x009F, 0xCCAA, 0x009E, 0x006B, 0x0067, 0x0039, 0x0033)
RSA_SUITES = (0x009D, 0x009C, 0x003D, 0x003C, 0x0035, 0x002F)
# ML-DSA; ECDSA and EdDSA; RSA-PSS; RSA with PKCS #1.
SIGNATURES = bytes.fromhex("090509060904 04030503060308070808 0804080508060809080a080b 040105010601")
VERSIONS = {0x0304: "TLS 1.3", 0x0303: "TLS 1.2", 0x0302: "TLS 1.1", 0x0301: "TLS 1.0"}

CHANGE_CIPHER, ALERT, HANDSHAKE, ENCRYPTED = 20, 21, 22, 23
SERVER_HELLO, CERTIFICATE, SERVER_KEY_EXCHANGE, SERVER_HELLO_DONE = 2, 11, 12, 14
SUPPORTED_VERSIONS, KEY_SHARE = 43, 51
RETRY_RANDOM = sha256(b"HelloRetryRequest").digest()
# handshake_failure and insufficient_security.
NOTHING_IN_COMMON = (40, 71)
ALERTS = {
    70: "it speaks no TLS version that we do",
    80: "an internal error",
    112: "it does not know that name",
}


class NothingInCommon(Inconclusive):
    """The server takes none of what this client offered."""


class WantsShare(Inconclusive):
    """The server chose a group for which the client sent no key."""

    def __init__(self, group: int) -> None:
        super().__init__("The server kept asking for another key share.")
        self.group = group


class SpeaksSsh(Inconclusive):
    """An SSH server that was slow to say so."""


@dataclass(frozen=True)
class Negotiated:
    version: str
    group: str
    post_quantum: bool
    credential: Credential | None


def handshake(peer: Peer, server_name: str, groups: Sequence[int], shares: Sequence[int]) -> Negotiated:
    keys = {group: KeyShare(*GROUPS[group][1]) for group in shares}
    hello = client_hello(server_name, groups, keys)
    peer.send(bytes([HANDSHAKE, 3, 1]) + prefixed(2, hello))
    messages = HandshakeReader(peer)
    kind, body = messages.next()
    if kind != SERVER_HELLO:
        raise Inconclusive("The server's first message was no ServerHello.")
    version, random, suite, extensions = _server_hello(body)
    if version != 0x0304:
        return _before_1_3(messages, version, suite)
    share = Fields(extensions.get(KEY_SHARE, b""))
    group = share.number(2)
    if random == RETRY_RANDOM and group in groups:
        raise WantsShare(group)
    if group not in keys or suite not in SUITES:
        raise Inconclusive("The server chose a group or a cipher that was not offered.")
    transcript = hello + bytes([kind]) + prefixed(3, body)
    messages.decrypt_with(*_handshake_key(suite, keys[group].secret(share.string(2)), transcript))
    while kind != CERTIFICATE:
        kind, body = messages.next()
    certificates = Fields(body)
    certificates.string(1)
    return Negotiated(VERSIONS[version], GROUPS[group][0], group in POST_QUANTUM, _leaf(certificates))


def client_hello(server_name: str, groups: Sequence[int], keys: Mapping[int, KeyShare]) -> bytes:
    extensions = {
        0: prefixed(2, b"\0", prefixed(2, server_name.encode())),
        10: prefixed(2, *_codes(groups)),
        11: b"\1\0",
        13: prefixed(2, SIGNATURES),
        # The extended master secret and secure renegotiation, without which strict servers refuse TLS 1.2.
        23: b"",
        0xFF01: b"\0",
        SUPPORTED_VERSIONS: prefixed(1, *_codes(list(VERSIONS))),
        45: b"\1\1",
        KEY_SHARE: prefixed(2, *(group.to_bytes(2) + prefixed(2, key.public) for group, key in keys.items())),
    }
    if not server_name:
        del extensions[0]
    return b"\1" + prefixed(
        3,
        b"\3\3" + os.urandom(32) + prefixed(1, os.urandom(32)),
        prefixed(2, *_codes([*SUITES, *ECDHE_SUITES, *DHE_SUITES, *RSA_SUITES])),
        b"\1\0",
        prefixed(2, *(code.to_bytes(2) + prefixed(2, data) for code, data in extensions.items())),
    )


class HandshakeReader:
    """Handshake messages, however the server cuts them into records."""

    def __init__(self, peer: Peer) -> None:
        self._peer, self._buffer = peer, bytearray()
        self._cipher: AESGCM | ChaCha20Poly1305 | None = None
        self._nonce = self._count = 0

    def decrypt_with(self, cipher: AESGCM | ChaCha20Poly1305, nonce: bytes) -> None:
        if self._buffer:
            raise Inconclusive("The server sent in the clear what must be encrypted.")
        self._cipher, self._nonce = cipher, int.from_bytes(nonce)

    def next(self) -> tuple[int, bytes]:
        while len(self._buffer) < (end := 4 + int.from_bytes(self._buffer[1:4])):
            self._buffer += self._record()
        kind, body = self._buffer[0], bytes(self._buffer[4:end])
        del self._buffer[:end]
        return kind, body

    def _record(self) -> bytes:
        header = self._peer.read(5)
        if header.startswith(b"SSH-"):
            raise SpeaksSsh("The server speaks SSH, not TLS.")
        if not CHANGE_CIPHER <= header[0] <= ENCRYPTED or header[1] != 3:
            raise Inconclusive("The server speaks neither TLS nor SSH.")
        kind, data = header[0], self._peer.read(int.from_bytes(header[3:]))
        expected = ENCRYPTED if self._cipher else HANDSHAKE
        if kind not in (expected, ALERT, CHANGE_CIPHER):
            raise Inconclusive("The server sent a record out of turn.")
        if self._cipher and kind == ENCRYPTED:
            try:
                opened = self._cipher.decrypt((self._nonce ^ self._count).to_bytes(12), data, header)
            except InvalidTag:
                raise Inconclusive("The agreed key does not open the server's messages.") from None
            self._count += 1
            inner = opened.rstrip(b"\0")
            kind, data = int.from_bytes(inner[-1:]), inner[:-1]
        if kind == ALERT:
            _raise_if_fatal(Fields(data))
        return data if kind == HANDSHAKE else b""


def _raise_if_fatal(alert: Fields) -> None:
    level, code = alert.take(2)
    if code in NOTHING_IN_COMMON:
        raise NothingInCommon(
            "The server refused the handshake. It may want another name, or a client's key."
        )
    if level != 1:
        raise Inconclusive(f"The server refused the handshake: {ALERTS.get(code, f'alert {code}')}.")


def _codes(codes: Sequence[int]) -> list[bytes]:
    return [code.to_bytes(2) for code in codes]


def _server_hello(body: bytes) -> tuple[int, bytes, int, dict[int, bytes]]:
    fields = Fields(body)
    version, random = fields.number(2), fields.take(32)
    fields.string(1)
    suite = fields.number(2)
    fields.take(1)
    listed, extensions = Fields(fields.string(2) if fields else b""), {}
    while listed:
        code = listed.number(2)
        extensions[code] = listed.string(2)
    if SUPPORTED_VERSIONS in extensions:
        version = Fields(extensions[SUPPORTED_VERSIONS]).number(2)
    if version not in VERSIONS:
        raise Inconclusive("The server chose a TLS version that was not offered.")
    return version, random, suite, extensions


def _before_1_3(messages: HandshakeReader, version: int, suite: int) -> Negotiated:
    """No older version has a post-quantum group, but the server must get as far as offering its key."""
    if suite not in (*ECDHE_SUITES, *DHE_SUITES, *RSA_SUITES):
        raise Inconclusive("The server chose a cipher that was not offered.")
    seen: dict[int, bytes] = {}
    while SERVER_HELLO_DONE not in seen:
        kind, body = messages.next()
        seen[kind] = body
    credential, exchange = (
        _leaf(Fields(seen.get(CERTIFICATE, b""))),
        Fields(seen.get(SERVER_KEY_EXCHANGE, b"")),
    )
    if suite in RSA_SUITES:
        group = "RSA key transport"
    elif suite in DHE_SUITES:
        group = f"DH-{int.from_bytes(exchange.string(2)).bit_length()}"
    elif (code := int.from_bytes(exchange.take(3)[1:])) in CLASSICAL:
        group = GROUPS[code][0]
    else:
        raise Inconclusive("The server chose a curve that was not offered.")
    return Negotiated(VERSIONS[version], group, False, credential)


def _leaf(certificates: Fields) -> Credential | None:
    return credentials.of_certificate(Fields(certificates.string(3)).string(3))


def _handshake_key(suite: int, shared: bytes, transcript: bytes) -> tuple[AESGCM | ChaCha20Poly1305, bytes]:
    """The server's handshake key and nonce, by section 7.1 of RFC 8446."""
    cipher, key_size, algorithm = SUITES[suite]
    size = algorithm.digest_size

    def expand(secret: bytes, label: bytes, context: bytes, length: int) -> bytes:
        info = length.to_bytes(2) + prefixed(1, b"tls13 ", label) + prefixed(1, context)
        return HKDFExpand(algorithm, length, info).derive(secret)

    early = HKDF.extract(algorithm, None, bytes(size))
    salt = expand(early, b"derived", hashes.Hash.hash(algorithm, b""), size)
    secret = HKDF.extract(algorithm, salt, shared)
    traffic = expand(secret, b"s hs traffic", hashes.Hash.hash(algorithm, transcript), size)
    return cipher(expand(traffic, b"key", b"", key_size)), expand(traffic, b"iv", b"", 12)
