"""Small repositories for the scanner's tests."""

import re
from datetime import date, datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from shiproom.scanner import Options, scan

TODAY = date(2027, 1, 1)
CASES = {
    f"{path.stem}: {title}": body
    for path in sorted((Path(__file__).parents[1] / "scanner" / "cases").glob("*.txt"))
    for title, body in re.findall(r"(?ms)^### ([^\n]+)\n(.*?)(?=^### |\Z)", path.read_text())
}
CURVE_KEY = ec.generate_private_key(ec.SECP384R1())


def pem(key, form=PrivateFormat.PKCS8, protection=None):
    return key.private_bytes(Encoding.PEM, form, protection or NoEncryption()).decode()


def certificate(encoding):
    name = x509.Name.from_rfc4514_string("CN=example.com")
    builder = x509.CertificateBuilder(
        name, name, CURVE_KEY.public_key(), 1, datetime(2020, 1, 1), datetime(2040, 1, 1)
    )
    return builder.sign(CURVE_KEY, hashes.SHA256()).public_bytes(encoding)


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def scanned(folder, files, **options):
    return scan(write(folder, files), Options(**{"today": TODAY, **options}))


def weak(report):
    return [(use.line, use.family) for use in report.uses if use.status != "ok"]


def annotated_files(case):
    return dict(re.findall(r"(?ms)^--- (\S+)\n(.*?)(?=^--- |\Z)", case))


def files_of(case):
    return {path: re.sub(" +==> .*", "", code) for path, code in annotated_files(case).items()}
