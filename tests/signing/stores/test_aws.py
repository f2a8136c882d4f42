import traceback

import boto3
import pytest
from botocore.exceptions import ClientError

from shiproom.errors import ShiproomError, Unavailable
from shiproom.repo.process import run_git
from shiproom.signing.stores import aws_kms
from shiproom.signing.stores.uri import parse_store
from shiproom.verify.objects import Git
from tests.support.kms import ACCESS_KEY, SECRET_KEY, SESSION_TOKEN


def new_key(keys, kms):
    with keys.making("ML-DSA-65", "ws") as make:
        return keys.find(make("ship", "ship", parse_store(kms.uri)))


def test_the_stand_in_enforces_the_documented_limits(kms):
    client = boto3.Session().client("kms", "eu-west-1", endpoint_url=kms.url)
    for spec, algorithm, kind, most in (
        ("ML_DSA_65", "ML_DSA_SHAKE_256", "RAW", 4096),
        ("ML_DSA_65", "ML_DSA_SHAKE_256", "EXTERNAL_MU", 64),
        ("ECC_NIST_EDWARDS25519", "ED25519_SHA_512", "RAW", 4096),
    ):
        arn = client.create_key(KeySpec=spec, KeyUsage="SIGN_VERIFY")["KeyMetadata"]["Arn"]
        how = {"KeyId": arn, "SigningAlgorithm": algorithm, "MessageType": kind}
        assert client.sign(Message=bytes(most), **how)["Signature"]
        with pytest.raises(ClientError, match="ValidationException"):
            client.sign(Message=bytes(most + 1), **how)


def test_each_trouble_says_what_to_do_and_quotes_no_credential(keys, kms, monkeypatch):
    key = new_key(keys, kms)
    monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _: None)

    def check(said):
        with pytest.raises(Unavailable, match=said) as caught:
            key.sign(b"x")
        assert SESSION_TOKEN not in "".join(traceback.format_exception(caught.value))

    for action, fault, said in (
        ("Sign", "hang up", "does not answer"),
        ("Sign", "ThrottlingException", "throttling"),
        ("Sign", "KeyUnavailableException", "KeyUnavailableException"),
        ("Sign", "wrong", "does not match the ship key"),
        ("GenerateMac", "wrong", "does not match the ship key"),
        ("GenerateMac", "AccessDeniedException", "kms:GenerateMac .* Allow the signer"),
    ):
        kms.faults = {action: fault}
        check(said)
    kms.faults, half = {}, kms.enabled()[1]
    for half.state, said in (("Disabled", "Enable it"), ("PendingDeletion", "Cancel that")):
        check(said)
        with pytest.raises(Unavailable, match=said):
            keys.require_ready(key.identity)
    kms.aliases.clear()
    check("is not in AWS KMS")


def test_refused_credentials_are_read_again(keys, kms, monkeypatch):
    store = keys.open(parse_store(kms.uri))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "withdrawn")
    with pytest.raises(Unavailable, match="valid AWS credentials"):
        store.check()
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    store.check()


def test_the_metadata_service_is_asked_only_on_request(keys, kms, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_DEFAULTS_MODE", "auto")
    for option, calls in (("", set()), ("&instance-role=true", {"instance metadata"})):
        with pytest.raises(Unavailable, match="Give the signer AWS credentials"):
            keys.open(parse_store(kms.uri + option)).check()
        assert set(kms.calls) == calls


def test_no_seed_crosses_a_network_in_the_clear(kms):
    # Making a client sends nothing.
    with pytest.raises(ShiproomError, match="must use https"):
        aws_kms._connect(parse_store("aws-kms://eu-west-1?endpoint=http://kms.invalid"))


def test_making_a_key_waits_for_its_alias_and_leaves_nothing_if_it_fails(keys, kms, monkeypatch):
    monkeypatch.setattr(aws_kms, "ALIAS_PAUSES", (0, 0))
    kms.faults = {"CreateAlias": "LimitExceededException"}
    with pytest.raises(Unavailable, match="higher quota"):
        new_key(keys, kms)
    assert len(kms.keys) == 2 and not kms.enabled()
    kms.faults, kms.lag = {}, 2
    assert new_key(keys, kms).sign(b"x")


def test_git_inherits_no_credential(kms, tmp_path):
    words = ["-c", "alias.variables=!env", "variables"]
    for seen in (run_git(words, 60).output.decode(), Git(None).run(*words)):
        assert "AWS_CONFIG_FILE" in seen and SECRET_KEY not in seen and SESSION_TOKEN not in seen
