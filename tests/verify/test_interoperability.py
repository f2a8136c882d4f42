"""Our signatures against NIST's answers, and our records against a verifier that shares no code with ours."""

import json
import os
import re
import subprocess
from base64 import b64decode, b64encode
from hashlib import sha256
from pathlib import Path

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA65PrivateKey
from dilithium_py.ml_dsa import ML_DSA_65, ML_DSA_87

from shiproom.signing.keys import KeyPair
from shiproom.verify.public_keys import MLDSA_PUBLIC
from tests.support.trust import Service


@pytest.fixture(scope="module")
def vectors():
    file = Path(os.environ.get("SHIPROOM_TEST_DATA", ""), "ml-dsa-65-vectors.json")
    if not file.is_file():
        pytest.skip("set SHIPROOM_TEST_DATA to a folder that holds NIST's ml-dsa-65-vectors.json")
    return json.loads(file.read_text())


def test_key_generation_known_answers(vectors):
    assert vectors["keyGen"]
    for case in vectors["keyGen"]:
        key = MLDSA65PrivateKey.from_seed_bytes(bytes.fromhex(case["seed"]))
        identity = KeyPair("ship", "ship", key, Ed25519PrivateKey.generate()).identity
        assert identity.mldsa == b64encode(bytes.fromhex(case["pk"])).decode()


def test_signature_known_answers(vectors):
    def verifies(case):
        key, *rest = (bytes.fromhex(case[name]) for name in ("pk", "signature", "message", "context"))
        try:
            MLDSA_PUBLIC["ML-DSA-65"].from_public_bytes(key).verify(*rest)
        except InvalidSignature:
            return False
        return True

    expected = [case["testPassed"] for case in vectors["sigVer"]]
    assert set(expected) == {True, False}
    assert list(map(verifies, vectors["sigVer"])) == expected


@pytest.mark.parametrize("algorithm, peer", [("ML-DSA-65", ML_DSA_65), ("ML-DSA-87", ML_DSA_87)])
def test_a_verifier_written_from_the_format_page(tmp_path, algorithm, peer):
    service = Service.create(tmp_path, algorithm)
    pin = service.install().pin
    service.ship(files={"app.py": "sha256\n", "lib/new.py": "new\n"})

    def raw(name):
        return subprocess.run(
            ["git", "-C", service.bare, "cat-file", "commit", name], capture_output=True
        ).stdout

    def payload_of(commit, header):
        envelope = json.loads(re.search(rb"^shiproom-%s (.*)$" % header, commit, re.MULTILINE)[1])
        return b64decode(envelope["payload"]), [b64decode(item["sig"]) for item in envelope["signatures"]]

    def verified(commit, header, name, subject):
        payload, (mldsa, ed25519) = payload_of(commit, header)
        message = b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload)
        assert peer.verify(b64decode(keys[name]["mldsa"]), message, mldsa)
        assert not peer.verify(b64decode(keys[name]["mldsa"]), message + b" ", mldsa)
        Ed25519PublicKey.from_public_bytes(b64decode(keys[name]["ed25519"])).verify(ed25519, message)
        bare = re.sub(rb"\nshiproom-(approval|record) .*", b"", subject)
        assert json.loads(payload)["subject"][0]["digest"]["sha256"] == sha256(bare).hexdigest()
        return json.loads(payload)["predicate"], sha256(payload).hexdigest()

    genesis, ship = raw("main^"), raw("main")
    policy = json.loads(payload_of(genesis, b"record")[0])["predicate"]["policy"]
    keys = {identity["name"]: identity for identity in policy["identities"]}
    assert verified(genesis, b"record", "root", genesis)[1] == pin
    approval, digest = verified(ship, b"approval", "reviewer", raw("main^2"))
    record, _ = verified(ship, b"record", "ship", ship)
    assert (record["approval"], record["link"]["previous"], approval["repository"]) == (digest, pin, pin)
    old, new, added = (sha256(text).hexdigest() for text in (b"sha1\n", b"sha256\n", b"new\n"))
    change = f"shiproom change v1\napp.py\x00100644 {old} 100644 {new}\nlib/new.py\x000 - 100644 {added}\n"
    assert approval["change"] == sha256(change.encode()).hexdigest()
