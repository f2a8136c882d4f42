"""Migrations through the fixed checks: a sound one passes on honest markers, an unsound one does not."""

import pytest

from shiproom.scanner import scan
from tests.roles.reviewer.test_review import (
    FIX,
    PINNED,
    SHOP,
    SUNSET,
    TEST_FILE,
    TESTS,
    UNITTEST,
    Bench,
    only_problem,
)

FALLBACK = f"# shiproom: fallback until {SUNSET}"
IDLE_TESTS = {
    "tests/__init__.py": "",
    "tests/test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        pass\n",
}


@pytest.fixture
def bench(make_runner):
    def make(files, path, purpose=None):
        made = Bench(make_runner(IDLE_TESTS | files, UNITTEST), path)
        if purpose:
            with made.mirror.checkout(made.base) as folder:
                found = (each for each in scan(folder).findings if each.path == path)
                made.fingerprint = next(each.fingerprint for each in found if each.purpose == purpose)
        return made

    return make


OLD_METHODS = '"curve25519-sha256", "diffie-hellman-group16-sha512"'


def test_a_negotiated_protocol_keeps_its_old_methods_behind_the_new_one(bench):
    link = bench({"link.py": f"KEX = [{OLD_METHODS}]\n"}, "link.py")
    first = f'KEX = ["mlkem768x25519-sha256", {OLD_METHODS}]'
    review = link.review({"link.py": f"{first}  {FALLBACK}\n"})
    assert review.passed and "stores no data" in review.results[4].detail
    assert f"X25519 in link.py (fallback until {SUNSET})" in review.classical
    untrue = link.review({"link.py": f"{first}  # shiproom: legacy-read until {SUNSET}\n"})
    assert "offered to a peer" in untrue.results[3].detail and not untrue.waivable
    last = link.review({"link.py": f'KEX = [{OLD_METHODS}, "mlkem768x25519-sha256"]  {FALLBACK}\n'})
    assert "preferred to the post-quantum choice" in last.results[3].detail and not last.passed


def test_the_card_of_an_ssh_setting_names_what_stays_in_its_list(bench):
    line = "KexAlgorithms %scurve25519-sha256,diffie-hellman-group14-sha1\n"
    server = bench({"sshd_config": line % ""}, "sshd_config", "key-exchange")
    review = server.review({"sshd_config": line % "mlkem768x25519-sha256,"})
    assert review.passed and "stores no data" in review.results[4].detail
    assert (sorted(review.before), review.after) == (["DH", "X25519"], ("mlkem768x25519-sha256",))
    assert "SHA-1" in review.classical[0] and "other key exchanges" in review.classical[1]


BOX = """from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa


def new_key():
    return rsa.generate_private_key(65537, 2048)


def seal(key, data):
    return key.encrypt(data, padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None))


def unseal(key, sealed):
    return key.decrypt(sealed, padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None))
"""
ROTATING = f"""from cryptography.hazmat.primitives import hashes, hpke
from cryptography.hazmat.primitives.asymmetric import mlkem, padding, rsa

SUITE = hpke.Suite(hpke.KEM.MLKEM768, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)


def new_key():
    return mlkem.MLKEM768PrivateKey.generate()


def seal(key, data):
    if not isinstance(key, rsa.RSAPublicKey):
        return SUITE.encrypt(data, key)
    {FALLBACK}
    return key.encrypt(data, padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None))


def unseal(key, sealed):
    if not isinstance(key, rsa.RSAPrivateKey):
        return SUITE.decrypt(sealed, key)
    # shiproom: legacy-read until {SUNSET}
    return key.decrypt(sealed, padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None))
"""
START = "import pathlib, sys, box\nfrom cryptography.hazmat.primitives import serialization as s\n"
START += "data = pathlib.Path(sys.argv[1])\n"
PAIR = {
    "tests/compat/box/write.py": f"""{START}key = box.new_key()
(data / "key").write_bytes(key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()))
(data / "sealed").write_bytes(box.seal(key.public_key(), b"text"))
""",
    "tests/compat/box/read.py": f"""{START}key = s.load_pem_private_key((data / "key").read_bytes(), None)
assert box.unseal(key, (data / "sealed").read_bytes()) == b"text"
""",
}


SHARED_PADDING = f"""from cryptography.hazmat.primitives import hashes, hpke
from cryptography.hazmat.primitives.asymmetric import padding

OAEP = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
SUITE = hpke.Suite(hpke.KEM.MLKEM768, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)

def unseal(key, sealed):
    return key.decrypt(sealed, OAEP)  # shiproom: legacy-read until {SUNSET}
"""


def test_a_shared_padding_is_said_to_need_a_marker_only_where_one_would_hold(bench):
    box = bench({"box.py": BOX}, "box.py")
    refused = box.review({"box.py": SHARED_PADDING}).results[3].detail
    assert "box.py:4 is still vulnerable (the marker at box.py:8 does not reach this line" in refused
    marked = SHARED_PADDING.replace("None)", f"None)  # shiproom: legacy-read until {SUNSET}")
    assert box.review({"box.py": marked}).results[3].status == "passed"
    writer = "\n\ndef seal(key, data):\n    return key.encrypt(data, OAEP)\n"
    refused = box.review({"box.py": SHARED_PADDING + writer}).results[3].detail
    assert "box.py:4 is still vulnerable" in refused and "mark it too" not in refused


def test_old_keys_are_written_to_until_they_are_rotated(bench):
    service = bench({"box.py": BOX}, "box.py")
    review = service.review({"box.py": ROTATING} | PAIR)
    assert review.passed and review.results[4].status == "passed", review.problems
    assert "this fix needs one" in only_problem(service.review({"box.py": ROTATING}), "compatibility")


CRYPT = """const { pki } = require("node-forge");
exports.seal = (pem, data) => {
  const key = pki.publicKeyFromPem(pem);
  return key.encrypt(data);
};
exports.check = (pem, digest, signature) => {
  const key = pki.publicKeyFromPem(pem);
  return key.verify(digest, signature);
};
exports.newKey = () => pki.rsa.generateKeyPair(3072);
"""
MOVED = CRYPT.replace(
    "  const key = pki.publicKeyFromPem(pem);\n  return key.encrypt(data);",
    '  return require("@noble/post-quantum/hybrid.js").XWing.encapsulate(pem);',
)
BUNDLE = "__webpack_require__(1);\n"


def test_a_fix_answers_for_its_own_uses_and_not_for_a_bundle(bench):
    library = bench({"src/crypt.js": CRYPT, "app/all.js": BUNDLE + CRYPT}, "src/crypt.js", "encryption")
    review = library.review({"src/crypt.js": MOVED}, written_by="person")
    assert review.passed, review.problems
    assert review.classical[0] == "RSA in app/all.js (generated, and not rebuilt)"
    rebuilt = BUNDLE + MOVED + "".join(f"exports.n{number} = 0;\n" for number in range(4000))
    results = library.review({"src/crypt.js": MOVED, "app/all.js": rebuilt}).results
    assert (results[0].status, results[3].status) == ("passed", "passed")
    planted = library.review({"src/crypt.js": MOVED, "app/all.js": f"{rebuilt}crypto.createHash('md5');"})
    assert "is new in a generated file, and not in its source" in planted.results[3].detail


def test_a_waiver_is_not_offered_where_it_would_not_be_enough(bench):
    shop = bench(SHOP | {TEST_FILE: TESTS + PINNED}, "shop/seals.py")
    review = shop.review(FIX | {"shop/prices.py": "RATE = 0\n"})
    assert [each.name for each in review.problems] == ["scope", "tests"]
    assert not review.waivable and not any("@migrator waive" in each.detail for each in review.results)


def test_a_caller_of_a_caller_may_change_with_the_fix(bench):
    chain = {"shop/cart.py": "from shop import seals\n", "shop/till.py": "from shop import cart\n"}
    shop = bench(SHOP | chain, "shop/seals.py")
    assert shop.review(FIX | {path: f"{text}VERSION = 2\n" for path, text in chain.items()}).passed
