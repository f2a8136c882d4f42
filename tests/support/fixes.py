"""Runtimes with post-quantum algorithms, and what a TLS server needs."""

import os
import re
import shutil
import subprocess
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from shiproom import scanner
from shiproom.roles.migrator.recipes import advice, products, propose
from tests.support.programs import missing

SUNSET = date.today() + timedelta(days=180)
INSTALL = (
    "micromamba create -p DIR -c conda-forge nodejs=24 nginx openssh python go, "
    "then set SHIPROOM_TEST_RUNTIMES=DIR"
)
# For each program: what it must be, and arguments with which only such a one succeeds.
PROBES = {
    "node": ("Node 24.7 or later", ["-e", "crypto.generateKeyPairSync('ml-kem-768')"]),
    "go": ("Go 1.26 or later", ["list", "crypto/hpke"]),
    "python3": ("Python with OpenSSL 3.5", ["-c", "import ssl; assert ssl.OPENSSL_VERSION_INFO >= (3, 5)"]),
    "openssl": ("OpenSSL 3.5 or later", ["genpkey", "-algorithm", "ML-KEM-768"]),
}


def runtime(program):
    what, probe = PROBES[program]
    prefix = os.environ.get("SHIPROOM_TEST_RUNTIMES")
    for path in filter(None, (prefix and shutil.which(program, path=f"{prefix}/bin"), shutil.which(program))):
        if subprocess.run([path, *probe], capture_output=True).returncode == 0:
            return path
    return missing(what, INSTALL)


def run(*words, cwd):
    result = subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, text=True, input="")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def write_files(folder: Path, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def write_certificate(folder: Path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_files(folder, {"cert.pem": certificate.public_bytes(pem), "key.pem": private})


def proposal_for(folder: Path, files, **options):
    """What `rules` proposes for the first finding in the first file."""
    write_files(folder, files)
    path = next(iter(files))
    findings = [finding for finding in scanner.scan(folder).findings if finding.path == path]
    assert findings, f"the scanner reports nothing in {path}"
    return propose(findings[0], lambda name: (folder / name).read_bytes(), files, **options)


def answers(**by_name):
    return {advice.section("questions")[name]["text"]: answer for name, answer in by_name.items()}


NEW_OPENSSH = {question.text: "Yes." for question in products.questions_for("openssh")}


NOTHING_ELSE_DEPENDS = answers(hash="No.", mac="No.")


def fixed(folder: Path, files, answers=NOTHING_ELSE_DEPENDS | NEW_OPENSSH):
    """The changed files, as text. They rescan clean."""
    proposal = proposal_for(folder, files, answers=answers)
    assert not proposal.declined, proposal.declined
    write_files(folder, proposal.edits)
    assert not scanner.scan(folder).findings
    return {path: content.decode() for path, content in proposal.edits.items()}


def both_sides(marked: str):
    """Source in which «old|new» marks each change, as it is before and after."""
    return tuple(re.sub(r"«(.*?)\|(.*?)»", side, marked, flags=re.DOTALL) for side in (r"\1", r"\2"))
