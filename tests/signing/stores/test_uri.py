import sys
from pathlib import Path

import pytest

from shiproom.signing.stores.uri import KmsUri, TokenUri, parse_place, parse_store
from tests.support.trust import command

SECRET = "73519046"


@pytest.mark.parametrize("source", ["/run/a%20pin", "file:/run/a%20pin", "file:///run/a pin"])
def test_a_token_is_named_as_rfc_7512_says(source):
    uri = parse_store(f"PKCS11:token=My%20token%3B1;serial=07?pin-source={source}&module-path=/lib/p.so")
    assert uri == TokenUri((("serial", "07"), ("token", "My token;1")), Path("/lib/p.so"), Path("/run/a pin"))
    assert parse_store(str(uri)) == uri


def test_a_root_keys_place_is_a_uri_or_else_a_file():
    uri = parse_place("awskms://us-gov-west-1?profile=a%26b&instance-role=true&endpoint=https://kms.test:8")
    assert uri == KmsUri("us-gov-west-1", "a&b", "https://kms.test:8", True) == parse_store(str(uri))
    for file in ("monday:root.pem", "kms/root.pem", "pkcs8/root.pem", "aws-root-10:00.pem"):
        assert parse_place(file) == Path(file)


@pytest.mark.parametrize(
    ("uri", "advice"),
    [
        (f"pkcs11:token=a?module-path=/p.so&pin-value={SECRET}", "cannot hold a PIN"),
        (f"pkcs11:token=a?module-path=/p.so;PIN%2Dvalue={SECRET}", "cannot hold a PIN"),
        (f"pkcs-11:token=a;pin-value={SECRET}", "cannot hold a PIN"),
        (f"pkcs11:token=a?module-path=/p.so&pin-source={SECRET}", "absolute path"),
        (f"pkcs11:token=a?module-path=/p.so&pin={SECRET}", "module-path, pin-source"),
        (f"pkcs11:token=a?module-path=/p.so;pin={SECRET}", "with `&` between"),
        ("pkcs11:token=a;object=mine?module-path=/p.so", "a token, not a key"),
        ("pkcs11:token=a;token=b?module-path=/p.so", "each once"),
        ("pkcs11:token=a", "needs the token's library"),
        (f"aws-kms://id:{SECRET}@eu-west-1", "Name a region"),
        (f"aws-kms://eu-west-1?endpoint=https://id:{SECRET}@kms.test", "https://HOST"),
        (f"aws-kms://eu-west-1?secret={SECRET}", "profile, endpoint"),
        ("gcpkms://projects/a", "A key store is"),
        ("pkcs:token=a?module-path=/p.so", "A key store is"),
        ("token=a?module-path=/p.so", "A key store is"),
        ("aws_kms://eu-west-1", "A key store is"),
        ("aws-kms//eu-west-1", "A key store is"),
        ("kms:eu-west-1", "A key store is"),
    ],
)
def test_a_bad_uri_is_refused_unquoted_and_nothing_is_written(tmp_path, monkeypatch, uri, advice):
    monkeypatch.chdir(tmp_path)
    for option in ("--key-store", "--root-key"):
        code, words = command("init", "pq", "--lead", "lead", option, uri)
        assert code == 2 and advice in words and SECRET not in words
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("uri", "sdk", "module", "extra"),
    [
        ("pkcs11:?module-path=/p.so&pin-source=/pin", "pkcs11", "pkcs11_token", "pkcs11"),
        ("aws-kms://eu-west-1?endpoint=http://127.0.0.1:1", "boto3", "aws_kms", "aws"),
    ],
)
def test_a_missing_sdk_names_its_extra(tmp_path, monkeypatch, uri, sdk, module, extra):
    monkeypatch.setitem(sys.modules, sdk, None)
    monkeypatch.delitem(sys.modules, f"shiproom.signing.stores.{module}", raising=False)
    code, words = command("init", tmp_path / "pq", "--lead", "lead", "--key-store", uri)
    assert code == 2 and f"pip install '.[{extra}]'" in words
