"""What a certificate or an SSH host key is."""

from base64 import b64encode
from hashlib import sha256

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from shiproom.probe.result import Credential
from shiproom.probe.wire import Fields, printable

CURVES = {"secp256r1": "P-256", "secp384r1": "P-384", "secp521r1": "P-521"}
NAMES = {
    "1.3.101.112": "Ed25519",
    "1.3.101.113": "Ed448",
    "1.2.840.113549.1.1.10": "RSA-PSS",
    "2.16.840.1.101.3.4.3.17": "ML-DSA-44",
    "2.16.840.1.101.3.4.3.18": "ML-DSA-65",
    "2.16.840.1.101.3.4.3.19": "ML-DSA-87",
}
SIGNATURE_FAMILIES = {"1.2.840.113549.1.1.": "RSA", "1.2.840.10045.4.": "ECDSA"}


def of_certificate(der: bytes) -> Credential | None:
    """`None` for one that cannot be read, which changes nothing about the key exchange."""
    try:
        certificate = x509.load_der_x509_certificate(der)
        key = _key_name(certificate)
        return Credential(
            key,
            key.startswith("ML-DSA"),
            f"SHA256:{sha256(der).hexdigest()}",
            printable(certificate.subject.rfc4514_string()),
            _signature_name(certificate),
            certificate.not_valid_after_utc.date().isoformat(),
        )
    except (ValueError, TypeError, KeyError, UnsupportedAlgorithm, x509.InvalidVersion):
        return None


def of_host_key(blob: bytes) -> Credential:
    fields = Fields(blob)
    key = printable(fields.string(4).decode("ascii", "replace"))
    if key == "ssh-rsa":
        fields.string(4)
        key = f"ssh-rsa {int.from_bytes(fields.string(4)).bit_length()}"
    digest = b64encode(sha256(blob).digest()).decode().rstrip("=")
    return Credential(key, "mldsa" in key, f"SHA256:{digest}")


def _key_name(certificate: x509.Certificate) -> str:
    oid = certificate.public_key_algorithm_oid.dotted_string
    if oid in NAMES and NAMES[oid] != "RSA-PSS":
        return NAMES[oid]
    match certificate.public_key():
        case rsa.RSAPublicKey() as key:
            return f"RSA-{key.key_size}"
        case ec.EllipticCurvePublicKey() as point:
            return f"ECDSA {CURVES.get(point.curve.name, point.curve.name)}"
    return oid


def _signature_name(certificate: x509.Certificate) -> str:
    oid = certificate.signature_algorithm_oid.dotted_string
    family = next((name for prefix, name in SIGNATURE_FAMILIES.items() if oid.startswith(prefix)), "")
    if oid in NAMES or not family or certificate.signature_hash_algorithm is None:
        return NAMES.get(oid, oid)
    return f"{family} with {certificate.signature_hash_algorithm.name.upper()}"
