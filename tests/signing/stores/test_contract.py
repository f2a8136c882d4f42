"""What holds wherever the keys are. SHIPROOM_TEST_AWS_KMS=aws-kms://REGION adds the real AWS."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from shiproom.errors import Unavailable
from shiproom.signing.key_folder import KeyFolder
from shiproom.signing.keys import KeyPair, seal
from shiproom.signing.stores.uri import parse_store
from shiproom.verify.public_keys import PublicKeys

pytestmark = pytest.mark.keystore
REAL_AWS = os.environ.get("SHIPROOM_TEST_AWS_KMS")


@pytest.fixture(params=["files", "token", "aws-stand-in", *(["aws"] if REAL_AWS else [])])
def store(request):
    match request.param:
        case "token":
            return parse_store(request.getfixturevalue("tokens").add("daily"))
        case "aws-stand-in":
            return parse_store(request.getfixturevalue("kms").uri)
    return parse_store(REAL_AWS) if request.param == "aws" else None


@pytest.fixture
def new_key(store):
    """It leaves no key behind, since real ones cost money."""

    def new_key(folder, algorithm="ML-DSA-65"):
        with folder.making(algorithm, "contract-test") as make:
            identity = make("ship", "ship", store)
        made.callback(folder.destroy, identity)
        return identity

    with ExitStack() as made:
        yield new_key


def signer_of(key, payload):
    envelope = seal(payload, key)
    return PublicKeys([key.identity]).signer(envelope.signed_bytes, envelope.signatures)


@pytest.mark.parametrize("algorithm", ["ML-DSA-65", "ML-DSA-87"])
def test_the_verifier_accepts_a_signature_over_a_record_of_any_size(keys, new_key, store, algorithm):
    identity = new_key(keys, algorithm)
    key = KeyFolder(keys.path).find(identity)
    assert [signer_of(key, b"x" * size) for size in (1, 4097, 256 * 1024)] == [identity] * 3
    assert identity.algorithm == algorithm
    (file,) = keys.path.iterdir()
    assert ("PRIVATE KEY" in file.read_text()) == (store is None)


def test_threads_sign_at_once(keys, new_key):
    identities = [new_key(keys), new_key(keys)] * 4
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda each: signer_of(keys.find(each), b"x"), identities)) == identities


def test_destroying_a_key_ends_it_and_spares_another_workspaces_key_of_that_name(
    keys, new_key, store, tmp_path
):
    theirs = KeyFolder(tmp_path / "other" / "keys")
    ours, spared = new_key(keys), new_key(theirs)
    keys.destroy(spared)
    assert keys.find(spared) is None
    for _ in range(2):
        keys.destroy(ours)
    assert keys.find(ours) is None and not list(keys.path.iterdir())
    assert signer_of(theirs.find(spared), b"x") == spared
    if store:
        keys.open(store).destroy(ours)
        # The store never had this one, so nothing shows that it is gone from where it was made.
        stranger = KeyPair.generate("ship", "ship", ours.algorithm).identity
        keys.refer(stranger, store)
        with pytest.raises(Unavailable, match="same account or token"):
            keys.destroy(stranger)
        assert keys.store_of(stranger) == store
        with pytest.raises(Unavailable, match="keys rotate"):
            keys.in_store(ours, store).sign(b"x")


def test_a_change_that_fails_half_way_leaves_no_key(keys, store):
    with pytest.raises(KeyboardInterrupt), keys.making("ML-DSA-65", "contract-test") as make:
        key = keys.find(make("ship", "ship", store))
        raise KeyboardInterrupt
    assert not list(keys.path.iterdir())
    if store:
        with pytest.raises(Unavailable, match="keys rotate"):
            key.sign(b"x")
