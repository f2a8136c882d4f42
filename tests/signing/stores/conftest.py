import os

import pytest

from shiproom.signing.key_folder import KeyFolder
from shiproom.signing.stores import aws_kms
from tests.support.kms import Kms
from tests.support.tokens import Tokens


@pytest.fixture
def tokens(tmp_path, monkeypatch):
    tokens = Tokens(tmp_path / "tokens")
    monkeypatch.setenv("KRYOPTIC_CONF", str(tokens.config_file))
    return tokens


@pytest.fixture
def kms(monkeypatch):
    with Kms() as kms:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            monkeypatch.delenv(name)
        for name, value in kms.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr(aws_kms, "_clients", {})
        yield kms


@pytest.fixture
def keys(tmp_path):
    return KeyFolder(tmp_path / "signer" / "keys")
