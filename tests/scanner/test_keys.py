"""Certificates and keys are recognised, and no secret reaches a report."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519, mldsa, rsa
from cryptography.hazmat.primitives.serialization import (
    BestAvailableEncryption,
    Encoding,
    PrivateFormat,
    PublicFormat,
)

from shiproom.scanner import to_cbom, to_sarif
from shiproom.scanner.output.table import to_table
from tests.support.scanning import CURVE_KEY, certificate, pem, scanned


def everything_printed(report):
    return json.dumps([report.to_json(), to_cbom(report, "x"), to_sarif(report), to_table(report)])


def test_each_kind_of_key_file(tmp_path):
    edwards = ed25519.Ed25519PrivateKey.generate()
    files = {
        "a.key": pem(rsa.generate_private_key(65537, 1024), PrivateFormat.TraditionalOpenSSL),
        "b.pem": pem(CURVE_KEY).replace("\n", "\r\n"),
        "c.pem": pem(mldsa.MLDSA65PrivateKey.generate()),
        "d.pem": pem(CURVE_KEY, protection=BestAvailableEncryption(b"x")),
        "e.pem": pem(CURVE_KEY, PrivateFormat.TraditionalOpenSSL, BestAvailableEncryption(b"x")),
        "f.crt": certificate(Encoding.PEM),
        "g.cer": certificate(Encoding.DER),
        "id_ed25519": pem(edwards, PrivateFormat.OpenSSH),
        "id_ed25519.pub": edwards.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH),
    }
    assert [(use.algorithm, use.status) for use in scanned(tmp_path, files).uses] == [
        ("RSA-1024", "broken"),
        ("P-384", "vulnerable"),
        ("ML-DSA-65", "ok"),
        ("key that we cannot read", "review"),
        ("EC", "vulnerable"),
        ("P-384", "vulnerable"),
        ("P-384", "vulnerable"),
        ("Ed25519", "vulnerable"),
        ("Ed25519", "vulnerable"),
    ]


@pytest.mark.parametrize(
    ("path", "spell"),
    [
        ("a.pem", str),
        ("a.json", lambda key: json.dumps({"key": key})),
        ("a.yaml", lambda key: "key: |\n  " + key.replace("\n", "\n  ")),
        ("a.py", lambda key: f'import jwt\njwt.encode({{}}, """{key}""", algorithm="ES384")'),
        ("a.js", lambda key: f"crypto.sign(null, data, {' + '.join(map(json.dumps, key.splitlines(True)))})"),
    ],
)
def test_a_private_key_is_found_but_never_printed(tmp_path, path, spell):
    key = pem(CURVE_KEY)
    report = scanned(tmp_path, {path: spell(key)})
    assert "P-384" in [use.algorithm for use in report.uses]
    printed = everything_printed(report)
    assert not any(line[at : at + 12] in printed for line in key.splitlines()[1:-2] for at in range(50))


@pytest.mark.parametrize(
    ("key", "secret"),
    [
        ('b"sixteen byte key"', "sixteen"),
        ("bytes([201, 202, 203, 204, 205, 206])", "203"),
        ("0x" + "7f" * 16, "7f7f"),
    ],
)
def test_a_key_written_in_a_call_is_masked(tmp_path, key, secret):
    report = scanned(tmp_path, {"a.py": f"from Crypto.Cipher import ARC4\nARC4.new({key})"})
    assert report.findings
    assert secret not in report.uses[0].snippet
