"""Grouping, fingerprints, ranking and lifetimes."""

import json
from datetime import date

import pytest

from shiproom.demo import example
from shiproom.scanner import (
    Lifetime,
    Options,
    ScanReport,
    match_findings,
    new_uses,
    read_lifetime,
    urgency,
    with_lifetime,
)
from tests.support.scanning import TODAY, scanned

MD5 = "import hashlib\ndef tag(data):\n    return hashlib.md5(data)\n"
RSA = """from cryptography.hazmat.primitives.asymmetric import padding, rsa
key = rsa.generate_private_key(65537, 2048)
key.public_key().encrypt(b"x", padding.OAEP(None, None, None))
"""


def test_the_example_has_its_six_findings_in_order(tmp_path):
    report = scanned(tmp_path, example.files())
    assert [(each.family, each.priority, each.lateness) for each in report.findings] == [
        ("RSA", "harvest-now", 5.0),
        ("ECDH", "harvest-now", 2.0),
        ("SHA-1", "broken-today", None),
        ("TLS", "harvest-now", None),
        ("ECDSA", "signature", None),
        ("AES-128", "below-policy", 0.0),
    ]
    assert report.findings[0].lifetime.source.startswith("docs/retention.md:")
    assert ScanReport.from_json(json.loads(json.dumps(report.to_json()))) == report


def test_one_change_is_one_finding(tmp_path):
    nginx = "ssl_protocols TLSv1.2;\nssl_ecdh_curve prime256v1;\nssl_ciphers RC4-SHA;\n"
    both = RSA + 'key.sign(b"x", padding.PKCS1v15(), None)\n'
    report = scanned(tmp_path, {"a.py": RSA, "b.py": both, "nginx.conf": nginx})
    assert sorted((each.path, each.title, len(each.uses)) for each in report.findings) == [
        ("a.py", "RSA encryption", 2),
        ("b.py", "RSA encryption", 1),
        ("b.py", "RSA signatures", 2),
        ("nginx.conf", "Outdated TLS settings", 3),
    ]


def test_an_id_survives_moves_renames_twins_and_edits(tmp_path):
    before = scanned(
        tmp_path / "1", {"b.py": MD5, "vault.py": RSA, "gone.py": "import hashlib\nhashlib.sha1()"}
    )
    ids = {each.path: each for each in before.findings}
    edited = RSA.replace("2048", "3072")
    after = scanned(tmp_path / "2", {"a.py": MD5, "b.py": f"\n\n{MD5}", "vault.py": edited})
    assert len({each.fingerprint for each in after.findings}) == 3
    assert {old: new.path for old, new in match_findings(ids, after.findings).items()} == {
        "b.py": "b.py",
        "vault.py": "vault.py",
    }
    (renamed,) = scanned(tmp_path / "3", {"lib/c.py": f"# moved\n{MD5}"}).findings
    assert renamed.fingerprint == ids["b.py"].fingerprint


def test_only_an_added_use_is_new(tmp_path):
    before = scanned(tmp_path / "1", {"a.py": MD5})
    assert new_uses(before, scanned(tmp_path / "2", {"b.py": f"\n{MD5}"})) == ()
    assert new_uses(before, scanned(tmp_path / "3", {"a.py": MD5.replace("data", "text")})) == ()
    after = scanned(tmp_path / "4", {"0.py": MD5, "a.py": f"{MD5}hashlib.md5(data)\n"})
    assert [(use.path, use.line) for use in new_uses(before, after)] == [("0.py", 3), ("a.py", 4)]


def test_callers_of_a_wrapper_share_its_finding_and_another_caller_is_new(tmp_path):
    files = {"util.py": MD5.replace("tag", "md5_tag"), "a.py": "import util\nutil.md5_tag(body)\n"}
    before = scanned(tmp_path / "1", files)
    (finding,) = before.findings
    assert [use.path for use in finding.uses] == ["util.py"]
    call = before.uses[0]
    assert (call.path, call.via.path, call.finding) == ("a.py", "util.py", finding.fingerprint)
    assert ScanReport.from_json(json.loads(json.dumps(before.to_json()))) == before

    after = scanned(tmp_path / "2", files | {"b.py": "from util import md5_tag\nmd5_tag(password)\n"})
    assert [each.fingerprint for each in after.findings] == [finding.fingerprint]
    assert [(use.path, use.line) for use in new_uses(before, after)] == [("b.py", 2)]


def test_what_is_kept_is_a_finding_again_after_its_sunset(tmp_path):
    line = "require('crypto').privateDecrypt(key, data) // shiproom: legacy-read until {}\n"
    files = {"a.js": line.format("2031-01-01") + line.format("2030-01-01")}
    before = scanned(tmp_path, files)
    assert (before.verdict, [each.sunset for each in before.kept]) == ("clean", [date(2030, 1, 1)])
    after = scanned(tmp_path, files, today=date(2030, 1, 2))
    assert after.findings[0].fingerprint == before.kept[0].fingerprint
    assert [use.note for use in new_uses(before, after)] == ["legacy-read ended on 2030-01-01"]


def test_cnsa2_asks_for_more(tmp_path):
    names = ["ml-kem-768", "ml-kem-1024", "ml-dsa-65", "ml-dsa-87"]
    code = "".join(f"crypto.generateKeyPairSync('{name}');\n" for name in names)
    files = {"a.js": code + "crypto.createHash('sha256'); crypto.createHash('sha384');"}
    assert scanned(tmp_path, files).verdict == "clean"
    strict = scanned(tmp_path, files, profile="cnsa2")
    assert [use.algorithm for use in strict.uses if use.status != "ok"] == [
        "ML-KEM-768",
        "ML-DSA-65",
        "SHA-256",
    ]


def test_an_answer_re_ranks(tmp_path):
    broken, recorded = scanned(tmp_path, {"a.py": MD5, "b.py": RSA}).findings
    assert (broken.family, recorded.lifetime) == ("MD5", None)
    answered = with_lifetime(recorded, Lifetime(25, "engineer"), Options(today=TODAY))
    assert answered.lateness == 20
    assert urgency(answered) < urgency(broken)
    assert with_lifetime(recorded, Lifetime(25, "engineer"), Options("nist", 1, 2060, TODAY)).lateness == -7


@pytest.mark.parametrize(
    ("sentence", "years"),
    [
        ("we keep these for 10 years", 10),
        ("About seven years.", 7),
        ("It has a twenty-five year retention.", 25),
        ("Stored 18 months, and backups are kept for 2.5 years.", 2.5),
        ("They must stay secret until 2040", 13.9),
        ("kept forever", 100),
        ("Retained for no more than 6 months", 0.5),
        ("About 40 merchants still verify ECDSA until 2027-06-30.", None),
        ("Keep accepting old tokens until 2028-01-01.", None),
        ("We don't keep these for 10 years.", None),
        ("We keep them, and rotate keys every 2 years.", None),
        ("It was stored 3 years ago.", None),
        ("Do we keep these for 10 years?", None),
    ],
)
def test_a_lifetime_is_read_from_a_sentence(sentence, years):
    assert read_lifetime(sentence, TODAY) == years


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"vault.py": f"\n# Cards are kept\n# for 12 years.\n{RSA}"}, (12, "vault.py:2")),
        ({"vault.py": f'"""Retention: 3 years."""\n{RSA}'}, (3, "vault.py:1")),
        (
            {"README.md": "# Intro\n\nVault records are kept for 9 years. Logs are kept for 20 years."},
            (9, "README.md:3"),
        ),
        ({"d.md": "## Vault\nRecords are kept for 4 years.\n\n## Logs\nKept for 8 years."}, (4, "d.md:2")),
        ({"d.md": "| Code | Retention |\r\n|-|-|\r\n| vault.py | 6 years |\r\n"}, (6, "d.md:3")),
        ({"d.md": "`other/vault.py` keeps data for 6 years."}, None),
        ({"d.md": "Logs are kept for 20 years."}, None),
    ],
)
def test_a_lifetime_comes_from_words_about_that_file(tmp_path, files, expected):
    (finding,) = scanned(tmp_path, {"vault.py": RSA, **files}).findings
    assert (finding.lifetime and (finding.lifetime.years, finding.lifetime.source)) == expected


@pytest.mark.parametrize(
    ("comment", "years"),
    [
        ("Cards are kept for 10\u00a0years.", 10),
        ("Cards are kept\u202ffor ten\u2009years.", 10),
        ("Cards must stay\u00a0secret for a 10\u2011year term.", 10),
        ("Cards are re\u00adtained for \uff11\uff10&nbsp;years.", 10),
        ("Cards are kept indefinitely.", 100),
        ("Objects in the archive are kept forever.", 100),
        ("The thread will keep a reference to it indefinitely.", None),
        ("This object lives indefinitely.", None),
        ("We keep retrying forever.", None),
    ],
)
def test_a_comment_gives_a_lifetime_however_it_is_typed_if_it_is_about_data(tmp_path, comment, years):
    (finding,) = scanned(tmp_path, {"a.py": f"# {comment}\n{RSA}"}).findings
    assert (finding.lifetime and finding.lifetime.years) == years


CURVE = "from cryptography.hazmat.primitives.asymmetric import ec\n"
MADE = "ec.generate_private_key(ec.SECP256R1())"


@pytest.mark.parametrize(
    ("path", "code", "priority"),
    [
        ("a.py", f"{CURVE}def make_host_key():\n    return {MADE}", "signature"),
        ("a.py", f"{CURVE}key = {MADE}\nkey.private_bytes(PEM, Format.OpenSSH, NoEncryption())", "signature"),
        (
            "a.js",
            "function f(t) {\n if (t === 'ecdsa') return crypto.generateKeyPairSync('ec');\n}",
            "signature",
        ),
        (
            "A.java",
            'import java.security.*;\nclass A { Object hostKey = KeyPairGenerator.getInstance("EC"); }',
            "signature",
        ),
        ("ssh.py", f"{CURVE}def start_kex():\n    return {MADE}", "harvest-now"),
        ("a.py", f"{CURVE}def make():\n    return {MADE}", "harvest-now"),
    ],
)
def test_a_key_is_ranked_by_what_it_is_made_for(tmp_path, path, code, priority):
    assert [each.priority for each in scanned(tmp_path, {path: code}).findings] == [priority]


def test_a_key_belongs_to_the_finding_that_uses_it(tmp_path):
    code = """const { pki } = require("node-forge");
function seal(pem, data) {
  const key = pki.publicKeyFromPem(pem);
  return key.encrypt(data);
}
function stamp(pem, digest) {
  const key = pki.privateKeyFromPem(pem);
  return key.sign(digest);
}
"""
    findings = scanned(tmp_path, {"a.js": code}).findings
    assert {each.purpose: [use.line for use in each.uses] for each in findings} == {
        "encryption": [3, 4],
        "signature": [7, 8],
    }


@pytest.mark.parametrize(
    ("path", "head"),
    [("lib/seal.js", ""), ("web/all.js", "__webpack_require__(1);"), ("a.js", "// @generated")],
)
def test_a_generated_file_follows_its_source(tmp_path, path, head):
    old = "crypto.privateDecrypt(key, data);"
    built = {path: f"{head}\n{old}\ncrypto.createHash('md5');"}
    report = scanned(tmp_path, built | {"src/seal.js": old})
    assert [(each.path, each.family) for each in report.findings] == [(path, "MD5"), ("src/seal.js", "RSA")]
    marked = scanned(tmp_path, {"src/seal.js": f"{old} // shiproom: legacy-read until 2030-01-01"})
    assert {use.status for use in marked.uses if use.family == "RSA"} == {"legacy-read"}
