"""Every playbook's code runs, in its own runtime, and the scanner has nothing to say against it."""

import hashlib
import runpy
import shutil
import subprocess
import sys
import tempfile
from base64 import b64encode
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest
from cryptography import x509
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from shiproom import scanner
from shiproom.scanner.model import Profile
from shiproom.templates.playbooks import code_for, index, kinds_for, playbook_for, under_profile
from tests.support.fixes import SUNSET, run, runtime, write_certificate, write_files
from tests.support.programs import missing, require

CHECKS = Path(__file__).parent / "playbooks"
HASHES = {"nist": hashes.SHA256(), "cnsa2": hashes.SHA384()}


@pytest.fixture(params=get_args(Profile))
def profile(request):
    return request.param


def sources(language, profile):
    return {name: code for kind in index()["kinds"] for name, _, code in code_for(kind, language, profile)}


def oaep(profile):
    return padding.OAEP(padding.MGF1(HASHES[profile]), HASHES[profile], None)


@pytest.fixture
def load(profile, tmp_path, monkeypatch):
    write_files(tmp_path, sources("python", profile))

    def loaded(kind):
        return SimpleNamespace(**runpy.run_path(str(tmp_path / f"{kind}.py")))

    monkeypatch.setitem(sys.modules, "key_wrapping", loaded("key_wrapping"))
    return loaded


@pytest.fixture
def stage(load, profile, tmp_path):
    """Puts a language's playbooks beside their checks. Its result tells whether Python agrees with them."""
    wrapping, digests, client = load("key_wrapping"), load("hashes"), load("key_exchange").Client()
    private, public = wrapping.new_key()
    write_certificate(tmp_path)
    write_files(
        tmp_path, {path.name: under_profile(path.read_text(), profile) for path in CHECKS.glob("*.*")}
    )
    made = {"digest": digests.digest(b"abc"), "tag": digests.tag(b"key", b"abc")}
    write_files(tmp_path, {"peer.raw": public, "share": client.share, **made})

    def python_agrees():
        sealed, reply, agreed = ((tmp_path / name).read_bytes() for name in ("sealed", "reply", "agreed"))
        return (wrapping.unseal(private, sealed, b"info"), client.finish(reply)) == (b"secret", agreed)

    return lambda language: write_files(tmp_path, sources(language, profile)) or python_agrees


def installed(manifest, *command):
    """A folder with the libraries of this manifest, kept between runs."""
    name = hashlib.sha256((CHECKS / manifest).read_bytes()).hexdigest()[:16]
    folder = Path(tempfile.gettempdir()) / f"shiproom-playbook-libraries-{name}"
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            fresh = Path(scratch) / "libraries"
            write_files(fresh, {manifest: (CHECKS / manifest).read_bytes()})
            if subprocess.run(command, cwd=fresh, capture_output=True).returncode:
                missing(f"the libraries in {CHECKS / manifest}", " ".join(command))
            if not folder.exists():
                fresh.rename(folder)
    return folder


def test_node_playbooks_run_and_agree_with_python(stage, tmp_path):
    npm, python_agrees = require("npm", "sudo apt-get install npm"), stage("node")
    libraries = installed("package.json", npm, "install", "--ignore-scripts", "--no-audit")
    (tmp_path / "node_modules").symlink_to(libraries / "node_modules")
    command = ["--test-reporter=tap", "playbooks.test.mjs"]
    assert "# pass 10" in run(runtime("node"), *command, cwd=tmp_path)
    # The machine's own Node may be one without post-quantum algorithms.
    assert "# pass 5" in run(shutil.which("node"), "--test-name-pattern=library", *command, cwd=tmp_path)
    assert python_agrees()


def test_go_playbooks_run_and_agree_with_python(stage, profile, tmp_path):
    go, python_agrees = runtime("go"), stage("go")
    if subprocess.run([go, "mod", "download"], cwd=tmp_path, capture_output=True).returncode:
        missing(f"the modules in {CHECKS / 'go.mod'}", "go mod download")
    output = run(go, "test", "-v", "-vet=off", "-trimpath", "-count=1", f"-tags={profile}", cwd=tmp_path)
    assert output.count("--- PASS") == {"nist": 11, "cnsa2": 10}[profile]
    assert python_agrees()


def test_java_playbooks_run_and_agree_with_python(stage, tmp_path):
    maven, python_agrees = require("mvn", "sudo apt-get install maven"), stage("java")
    jars = installed("pom.xml", maven, "-B", "dependency:copy-dependencies") / "target/dependency/*"
    key = serialization.load_pem_private_key((tmp_path / "key.pem").read_bytes(), None)
    certificate = x509.load_pem_x509_certificate((tmp_path / "cert.pem").read_bytes())
    protection = serialization.BestAvailableEncryption(b"secret")
    store = pkcs12.serialize_key_and_certificates(b"server", key, certificate, None, protection)
    write_files(tmp_path, {"key.p12": store})
    quick = "-XX:TieredStopAtLevel=1"
    run(
        "javac",
        f"-J{quick}",
        "--release",
        "8",
        "-d",
        ".",
        "-cp",
        jars,
        *tmp_path.rglob("*.java"),
        cwd=tmp_path,
    )
    assert "all hold" in run("java", quick, "-ea", "-cp", f".:{jars}", "playbooks.Checks", cwd=tmp_path)
    assert python_agrees()


@pytest.mark.parametrize("profile", ["nist"])
def test_python_tls_picks_the_hybrid_group(stage, tmp_path):
    assert run(runtime("python3"), "handshake.py", cwd=tmp_path).strip() == "11ec"


def test_python_key_exchange(load):
    code = load("key_exchange")
    client = code.Client()
    reply, secret = code.answer(client.share)
    assert client.finish(reply) == secret
    assert client.finish(bytes([reply[0] ^ 1]) + reply[1:]) != secret
    for cut in (partial(client.finish, reply[1:]), partial(code.answer, client.share[1:])):
        with pytest.raises(ValueError):
            cut()


def test_python_negotiation(load):
    code = load("negotiation")
    modern, old = ours = code.KEY_EXCHANGES
    assert (code.choose(ours, [old, modern]), code.choose(ours, [old])) == (modern, old)
    assert code.transcript(b"ab", b"c") != code.transcript(b"a", b"bc")
    with pytest.raises(ValueError):
        code.choose(ours, ["other"])


def test_python_rotation(load, profile):
    code, wrapping, old = load("rotation"), load("key_wrapping"), rsa.generate_private_key(65537, 2048)
    private, public = wrapping.new_key()
    version, sealed = code.encrypt_to(public, b"secret")
    assert (version, wrapping.unseal(private, sealed, b"record-v2")) == ("v2", b"secret")
    version, sealed = code.encrypt_to(old.public_key(), b"secret")
    assert (version, old.decrypt(sealed, oaep(profile))) == ("v1", b"secret")


@pytest.mark.parametrize(("kind", "overhead"), [("key_wrapping", (1136, 1584)), ("aes256", (28, 28))])
def test_python_sealing(kind, overhead, load, profile):
    code = load(kind)
    overhead = overhead[profile == "cnsa2"]
    key = code.new_key()
    private, public = key if isinstance(key, tuple) else (key, key)
    sealed = code.seal(public, b"secret", b"info")
    assert (code.unseal(private, sealed, b"info"), len(sealed)) == (b"secret", 6 + overhead)
    for damaged, info in ((sealed, b"other"), (sealed[:-1], b"info")):
        with pytest.raises(InvalidTag):
            code.unseal(private, damaged, info)
    with pytest.raises(ValueError):
        code.seal(public[:16], b"secret", b"info")


def test_python_dual_signatures(load, profile):
    code = load("dual_signatures")
    old, key = ec.generate_private_key(ec.SECP256R1()), code.new_key()
    signed = code.sign(old, key, b"body", 1000)
    holds = partial(code.verify, old.public_key(), key.public_key(), b"body")
    old.public_key().verify(signed["v1"], b"body", ec.ECDSA(HASHES[profile]))
    assert [holds(signed, now) for now in (699, 700, 1300, 1301)] == [False, True, True, False]
    assert not any(holds({name: signed[name] for name in signed.keys() - {gone}}, 1000) for gone in signed)
    assert not holds({**signed, "timestamp": 2000}, 2000)


def test_python_versioned_format(load, profile):
    code, aes = load("versioned_format"), load("aes256")
    key, old = aes.new_key(), rsa.generate_private_key(65537, 2048)
    read = partial(code.read, partial(aes.unseal, key), lambda: old)
    record = code.write(partial(aes.seal, key), b"secret")
    earlier = old.public_key().encrypt(b"secret", oaep(profile))
    assert read(record) == read(b64encode(earlier).decode()) == b"secret"
    with pytest.raises(ValueError, match="unknown record version 'v3'"):
        read("v3" + record[2:])


def test_python_hashes(load, profile):
    code = load("hashes")
    assert code.digest(b"abc").startswith({"nist": "sha256:ba7816bf", "cnsa2": "sha384:cb00753f"}[profile])
    tag = code.tag(b"Jefe", b"what do ya want for nothing?")
    assert tag.startswith({"nist": "5bdcc146", "cnsa2": "af45d2e3"}[profile])
    for stored in (code.digest(b"abc"), "a9993e364706816aba3e25717850c26c9cd0d89d"):
        assert code.matches(b"abc", stored)
        assert not code.matches(b"abd", stored)


@pytest.mark.parametrize("language", ["python", "node", "go", "java"])
def test_a_fix_that_follows_a_playbook_rescans_clean(language, profile, tmp_path):
    files = {
        name: code.replace("SUNSET_DATE", str(SUNSET)) for name, code in sources(language, profile).items()
    }
    write_files(tmp_path, {**files, "go.mod": "module playbooks\n\ngo 1.26\n"})
    report = scanner.scan(tmp_path, scanner.Options(profile=profile))
    assert report.files.read >= len(files)
    left = [use for finding in report.findings for use in finding.uses if use.status in scanner.OPEN]
    assert [(use.path, use.line, use.algorithm, use.note) for use in left] == []


def finding_in(folder, path, code):
    write_files(folder, {path: code})
    return scanner.scan(folder).findings[0]


IMPORTS = "from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa\n"
EXCHANGE = IMPORTS + "def %s(key, peer):\n    return key.exchange(ec.ECDH(), peer)\n"
KEY = IMPORTS + "def make_%s_key():\n    return rsa.generate_private_key(65537, 3072)\n"


@pytest.mark.parametrize(
    ("path", "code", "first", "absent"),
    [
        ("kex_ecdh.py", EXCHANGE % "parse_reply", "key_exchange", "key_wrapping"),
        ("link.py", EXCHANGE % "finishHandshake" + "def encrypt(): ...", "key_exchange", "versioned_format"),
        ("box.py", EXCHANGE % "encrypt_to" + "# No handshake is needed.", "key_wrapping", "negotiation"),
        ("keys.py", KEY % "signing", "dual_signatures", "key_wrapping"),
        ("keys.py", KEY % "seal", "key_wrapping", "dual_signatures"),
        ("a.js", "require('crypto').createCipheriv('aes-128-gcm', k, n)", "aes256", "key_wrapping"),
        (
            "kex.js",
            "require('crypto').createCipheriv('des-ede3-cbc', k, n)",
            "offered_ciphers",
            "negotiation",
        ),
    ],
)
def test_what_the_code_does_picks_the_playbook(path, code, first, absent, tmp_path):
    kinds = kinds_for(finding_in(tmp_path, path, code), code.encode())
    assert kinds[0] == first
    assert absent not in kinds
    assert index()["kinds"][first]["title"] in playbook_for(finding_in(tmp_path, path, code), code.encode())


def test_the_profile_sets_the_sizes_in_rules_and_code(tmp_path):
    finding = finding_in(tmp_path, "keys.py", KEY % "any")
    usual, strict = playbook_for(finding), playbook_for(finding, profile="cnsa2")
    assert all(name in usual and name not in strict for name in ("KEM768", "MLDSA65", "ML-DSA-65", "SHA256"))
    assert all(name in strict for name in ("MLKEM1024", "ML-KEM-1024", "MLDSA87", "ML-DSA-87"))


def test_a_language_without_code_gets_the_rules(tmp_path):
    text = playbook_for(finding_in(tmp_path, "nginx.conf", "server { ssl_ecdh_curve prime256v1; }"))
    assert "## Hybrid TLS" in text
    assert "```" not in text
    assert "## Key wrapping" in playbook_for(None)
