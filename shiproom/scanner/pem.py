"""Certificates and keys, in their own files or pasted into others. Only the label is ever shown."""

import binascii
import re
import warnings
from collections.abc import Iterator
from typing import Any

from shiproom.scanner.algorithms import Algorithm, identify, sized
from shiproom.scanner.sighting import Sighting
from shiproom.scanner.source import Source

BEGIN = b"-----BEGIN "
BLOCK = re.compile(
    rb"-----BEGIN ([A-Z0-9 ]{0,20}(?:KEY|CERTIFICATE|REQUEST|PARAMETERS))-----"
    rb"((?>[^-]|-(?!----)){40,40000}+)-----END \1-----"
)
ENCODED_BEGIN = b"LS0tLS1CRUdJTi"
ENCODED = re.compile(ENCODED_BEGIN + rb"[A-Za-z0-9+/]{60,}+=*")
NOT_BASE64 = re.compile(rb"\\+[rn]|[\w-]+: [^\n\\]*|[^A-Za-z0-9+/=]")
# Prose, code, a comment or an abridged example between the two lines.
NOT_A_KEY = re.compile(rb"[a-z]{2} [a-z]+ [a-z]|[({]|\n\s*(\*|#|// )|\.\.\.")
SSH_KEY = re.compile(rb"(?:(?<![^\s\"'=:])|(?<=^\xef\xbb\xbf))((?:ssh|ecdsa|sk)-[\w@.-]{1,60}) AAAA")
WHOLE_SSH_KEY = re.compile(rb" [A-Za-z0-9+/]{68}")
UNREAD = Algorithm("unknown", "key that we cannot read", "key", "review")


def blocks(source: Source) -> Iterator[Sighting]:
    for match in BLOCK.finditer(source.data) if BEGIN in source.data else ():
        label = match[1].decode()
        # What is left of a `+` that joins string literals is not part of the body.
        body = NOT_BASE64.sub(b"", re.sub(rb"[\"'`]\s*\+\s*[\"'`]", b"", match[2]))
        if len(body) >= 40 and not NOT_A_KEY.search(match[2]):
            for algorithm in contents(label, body):
                yield Sighting(*match.span(), label, algorithm, "load", snippet=f"BEGIN {label}")


def encoded_blocks(source: Source) -> Iterator[Sighting]:
    """PEM in Base64 once more, as a Kubernetes Secret or a kubeconfig holds it."""
    for match in ENCODED.finditer(source.data) if ENCODED_BEGIN in source.data else ():
        text = match[0].rstrip(b"=")
        text = text[:-1] if len(text) % 4 == 1 else text
        inner = Source(source.path, binascii.a2b_base64(text + b"=="))
        for each in {(each.api, each.algorithm): each for each in blocks(inner)}.values():
            yield each._replace(start=match.start(), end=match.end())


def ssh_keys(source: Source) -> Iterator[Sighting]:
    for match in SSH_KEY.finditer(source.data):
        name = match[1].decode()
        for algorithm in identify(name)[:1]:
            yield Sighting(*match.span(1), "SSH PUBLIC KEY", algorithm, "load", snippet=name)


def pasted_ssh_keys(source: Source) -> Iterator[Sighting]:
    """In settings, where a key in a comment or an abridged one is an example."""
    for each in ssh_keys(source):
        before = source.data[
            max(source.line_starts[source.line(each.start) - 1], each.start - 500) : each.start
        ]
        if b"#" not in before and WHOLE_SSH_KEY.match(source.data, each.end):
            yield each


def binary(source: Source) -> Iterator[Sighting]:
    """A DER file says nothing of what it holds, so we try each kind."""
    body = binascii.b2a_base64(source.stored, newline=False)
    attempts = ((label, contents(label, body)) for label in ("CERTIFICATE", "PUBLIC KEY", "PRIVATE KEY"))
    label, algorithms = next((each for each in attempts if each[1] != [UNREAD]), ("DER", [UNREAD]))
    return (Sighting(0, 0, label, algorithm, "load", snippet=label) for algorithm in algorithms)


def contents(label: str, body: bytes) -> list[Algorithm]:
    from cryptography.exceptions import UnsupportedAlgorithm

    try:
        with warnings.catch_warnings(action="ignore"):
            found = parsed(label, binascii.a2b_base64(body))
    except (ValueError, TypeError, UnsupportedAlgorithm):
        found = []
    return found or list(identify(label)) or [UNREAD]


def parsed(label: str, der: bytes) -> list[Algorithm]:
    from cryptography import x509
    from cryptography.hazmat.primitives import serialization

    if label == "OPENSSH PRIVATE KEY":
        # The public half comes first, and is never encrypted.
        kind = re.search(rb"\0.((?:ssh|ecdsa|sk)-[\w@.-]+)", der[:200], re.DOTALL)
        return list(identify(kind[1].decode())[:1]) if kind else []
    if "CERTIFICATE" in label:
        signed = x509.load_der_x509_csr(der) if "REQUEST" in label else x509.load_der_x509_certificate(der)
        # Nobody relies on the signature of a root that vouches for itself.
        is_root = isinstance(signed, x509.Certificate) and signed.issuer == signed.subject
        digest = None if is_root else signed.signature_hash_algorithm
        found = [*of_key(signed.public_key()), *identify(digest.name if digest else "")]
        return [
            each._replace(purpose="signature") if each.purpose in ("key", "hash") else each for each in found
        ]
    if "PUBLIC" in label:
        return of_key(serialization.load_der_public_key(der))
    return of_key(serialization.load_der_private_key(der, None, unsafe_skip_rsa_key_validation=True))


def of_key(key: Any) -> list[Algorithm]:
    name = key.curve.name if hasattr(key, "curve") else type(key).__name__
    return [sized(each, getattr(key, "key_size", 0)) for each in identify(name)]
