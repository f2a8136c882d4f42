"""New data counts as protected only when a ship brought an algorithm that does the old one's job."""

from datetime import date
from types import SimpleNamespace

import pytest

from shiproom import scanner
from shiproom.roles.scout.shipped import protected_by
from shiproom.state.findings import Finding
from shiproom.verify.history import History

SOURCE = """import hashlib

from cryptography.hazmat.primitives.asymmetric import mldsa, mlkem, padding, rsa


def read_old(key: rsa.RSAPrivateKey, blob):
    # shiproom: legacy-read until 2031-01-01
    return key.decrypt(blob, padding.PKCS1v15())


def seal():
    return mlkem.MLKEM768PrivateKey.generate().public_key().encapsulate()


def sign(data):
    return mldsa.MLDSA65PrivateKey.generate().sign(hashlib.sha256(data).digest())
"""


@pytest.mark.parametrize(
    ("added", "reverted_by", "expected"),
    [
        (("SHA-256", "ML-KEM-768"), "", ("ML-KEM-768",)),
        (("ML-KEM-768",), "f" * 40, ()),
        (("SHA-256", "ML-DSA-65"), "", ()),
        (("no new algorithm",), "", ()),
    ],
)
def test_old_rsa_encryption_is_replaced_only_by_a_shipped_kem(tmp_path, added, reverted_by, expected):
    (tmp_path / "vault.py").write_text(SOURCE)
    report = scanner.scan(tmp_path, scanner.Options(today=date(2030, 1, 1)))
    (kept,) = report.kept
    ship = SimpleNamespace(
        record=SimpleNamespace(finding="F1"),
        approval=SimpleNamespace(review=SimpleNamespace(after=added)),
        reverted_by=reverted_by,
    )
    assert protected_by(Finding(1, "shop", "scan", ""), kept, report, History(ships=(ship,))) == expected
