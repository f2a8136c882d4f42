"""Every playbook's code runs, in its own runtime, and the scanner has nothing to say against it."""

import runpy
import shutil
import subprocess
from base64 import b64encode
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, mlkem, padding, rsa, x25519

from shiproom import scanner
from shiproom.scanner.model import Purpose
from shiproom.templates.playbooks import FOLDER, index, playbook_for
from tests.support.fixes import SUNSET, run, runtime, write_certificate, write_files
from tests.support.programs import missing

CHECKS = Path(__file__).parent / "playbooks"


def load(kind):
    return SimpleNamespace(**runpy.run_path(str(FOLDER / "python" / f"{kind}.py")))


def stage(language, folder):
    """The playbooks beside their checks. The result opens what they seal for Python's key."""
    shutil.copytree(FOLDER / language, folder, dirs_exist_ok=True)
    shutil.copytree(CHECKS, folder, dirs_exist_ok=True)
    write_certificate(folder)
    private, public = load("key_wrapping").new_key()
    form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    peer = {
        "peer.raw": public,
        "peer-kem.pem": mlkem.MLKEM768PublicKey.from_public_bytes(public[:-32]).public_bytes(*form),
        "peer-curve.pem": x25519.X25519PublicKey.from_public_bytes(public[-32:]).public_bytes(*form),
    }
    write_files(folder, peer)
    return lambda: load("key_wrapping").unseal(private, (folder / "sealed").read_bytes(), b"info")


def test_node_playbooks_run_and_python_opens_what_they_seal(tmp_path):
    opened = stage("node", tmp_path)
    assert "# pass 6" in run(runtime("node"), "--test-reporter=tap", "playbooks.test.mjs", cwd=tmp_path)
    assert opened() == b"secret"


def test_go_playbooks_run_and_python_opens_what_they_seal(tmp_path):
    go, opened = runtime("go"), stage("go", tmp_path)
    if subprocess.run([go, "mod", "download"], cwd=tmp_path, capture_output=True).returncode:
        missing("the Go module filippo.io/mldsa", f"cd {CHECKS} && go mod download")
    assert run(go, "test", "-v", "-vet=off", "-trimpath", "-count=1", cwd=tmp_path).count("--- PASS") == 6
    assert opened() == b"secret"


def test_python_tls_picks_the_hybrid_group(tmp_path):
    stage("python", tmp_path)
    assert run(runtime("python3"), "handshake.py", cwd=tmp_path).strip() == "11ec"


@pytest.mark.parametrize(("kind", "overhead"), [("key_wrapping", 1136), ("aes256", 28)])
def test_python_sealing(kind, overhead):
    code = load(kind)
    key = code.new_key()
    private, public = key if isinstance(key, tuple) else (key, key)
    sealed = code.seal(public, b"secret", b"info")
    assert (code.unseal(private, sealed, b"info"), len(sealed)) == (b"secret", 6 + overhead)
    for damaged, info in ((sealed, b"other"), (sealed[:-1], b"info")):
        with pytest.raises(InvalidTag):
            code.unseal(private, damaged, info)
    with pytest.raises(ValueError):
        code.seal(public[:16], b"secret", b"info")


def test_python_dual_signatures():
    code = load("dual_signatures")
    old, key = ec.generate_private_key(ec.SECP256R1()), code.new_key()
    signed = code.sign(old, key, b"body", 1000)
    holds = partial(code.verify, old.public_key(), key.public_key(), b"body")
    old.public_key().verify(signed["v1"], b"body", ec.ECDSA(hashes.SHA256()))
    assert [holds(signed, now) for now in (699, 700, 1300, 1301)] == [False, True, True, False]
    assert not any(holds({name: signed[name] for name in signed.keys() - {gone}}, 1000) for gone in signed)
    assert not holds({**signed, "timestamp": 2000}, 2000)


def test_python_versioned_format():
    code, aes = load("versioned_format"), load("aes256")
    key, old = aes.new_key(), rsa.generate_private_key(65537, 2048)
    read = partial(code.read, partial(aes.unseal, key), lambda: old)
    record = code.write(partial(aes.seal, key), b"secret")
    earlier = old.public_key().encrypt(
        b"secret", padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
    )
    assert read(record) == read(b64encode(earlier).decode()) == b"secret"
    with pytest.raises(ValueError, match="unknown record version 'v3'"):
        read("v3" + record[2:])


def test_python_hashes():
    code = load("hashes")
    assert code.digest(b"abc").startswith("sha256:ba7816bf")
    assert code.tag(b"Jefe", b"what do ya want for nothing?").startswith("5bdcc146")
    for stored in (code.digest(b"abc"), "a9993e364706816aba3e25717850c26c9cd0d89d"):
        assert code.matches(b"abc", stored)
        assert not code.matches(b"abd", stored)


@pytest.mark.parametrize("language", ["python", "node", "go"])
def test_a_fix_that_follows_a_playbook_rescans_clean(language, tmp_path):
    sources = {path.name: path.read_text() for path in (FOLDER / language).glob("*.*")}
    write_files(tmp_path, {name: code.replace("SUNSET_DATE", str(SUNSET)) for name, code in sources.items()})
    report = scanner.scan(tmp_path)
    assert report.files.read == len(index()["kinds"])
    assert [(use.path, use.line, use.note) for finding in report.findings for use in finding.uses] == []


@pytest.mark.parametrize("language", [*index()["languages"], "java", "nginx"])
def test_every_purpose_has_a_playbook(language):
    for purpose in get_args(Purpose):
        text = playbook_for(purpose, "unknown", language)
        assert "\n## " in text
        assert ("```" in text) == (language not in ("java", "nginx"))


def test_the_finding_picks_the_playbook():
    assert "hpke.Seal" in playbook_for("encryption", "RSA", "go")
    assert "## AES-256" in playbook_for("encryption", "AES-128", "typescript")
    assert "HPKE" not in playbook_for("signature", "RSA", "python")
