"""A CycloneDX cryptography bill of materials."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from shiproom.scanner.model import Library, ProtocolUse, ScanReport, Use

PRIMITIVES = {
    "hash": "hash",
    "mac": "mac",
    "kdf": "kdf",
    "signature": "signature",
    "key-exchange": "key-agree",
}
CIPHERS = {"RSA": "pke", "ElGamal": "pke", "ECDH": "pke", "RC4": "stream-cipher", "ChaCha20": "stream-cipher"}
# CycloneDX 1.7 has a closed list of families. These are ours that it knows, by name or else by family.
FAMILIES = {
    **{
        name: name
        for name in ("ECDSA", "EdDSA", "ECDH", "DSA", "MD5", "MD4", "SHA-1", "DES", "3DES", "RC4", "RC2")
    },
    **{
        name: name
        for name in ("AES", "Blowfish", "CAST5", "ChaCha20", "ML-KEM", "ML-DSA", "SLH-DSA", "RSAES-PKCS1")
    },
    **dict.fromkeys(("AES-128", "AES-192", "AES-256"), "AES"),
    **dict.fromkeys(("SHA-224", "SHA-256", "SHA-384", "SHA-512"), "SHA-2"),
    **dict.fromkeys(("RSASSA-PKCS1", "RS256", "RS384", "RS512"), "RSASSA-PKCS1"),
    **dict.fromkeys(("RSA-PSS", "PS256", "PS384", "PS512"), "RSASSA-PSS"),
    "RSA-OAEP": "RSAES-OAEP",
    "DH": "FFDH",
}
HYBRID_NAMES = {"TLS": "X25519MLKEM768", "SSH": "mlkem768x25519-sha256"}
QUANTUM_LEVELS = {
    name: level
    for level, names in {
        0: "RSA DSA ECDSA EdDSA ECDH EC DH ElGamal MD5 MD4 MD2 SHA-1 DES RC4 RC2",
        1: "AES-128 ML-KEM-512",
        2: "SHA-256 SHA3-256 ML-DSA-44",
        3: "AES-192 ML-KEM-768 X25519MLKEM768 ML-DSA-65",
        4: "SHA-384 SHA3-384",
        5: "AES-256 ML-KEM-1024 ML-DSA-87",
    }.items()
    for name in names.split()
}


def to_cbom(report: ScanReport, name: str, spec: str = "1.7") -> dict[str, Any]:
    assets: dict[tuple[str, str, str], list[Use]] = defaultdict(list)
    for use in report.uses:
        assets[asset_type(use), use.algorithm, use.purpose].append(use)
    facts = {"verdict": report.verdict, **report.options.to_json(), "files_read": report.files.read}
    facts.pop("today")
    gaps = [("not_assessed", gap) for gap in report.files.not_assessed]
    gaps += [("read_in_part", gap) for gap in report.files.read_in_part]
    about = [*facts.items(), *((kind, gap.path) for kind, gap in gaps)]
    components = [component(key, uses, spec) for key, uses in sorted(assets.items())]
    components += [protocol(number, each) for number, each in enumerate(report.protocols, 1)]
    versions: dict[tuple[str, str, str], list[Library]] = defaultdict(list)
    for each in report.libraries:
        versions[each.package_type, each.name, each.version].append(each)
    return bom(name, about, components + [library(found) for _, found in sorted(versions.items())], spec)


def bom(
    name: str, about: list[tuple[str, Any]], components: list[dict[str, Any]], spec: str
) -> dict[str, Any]:
    # Imported here, since every other format can do without the 30 ms that they take.
    import uuid
    from importlib.metadata import version

    tool = {"type": "application", "name": "shiproom", "version": version("shiproom")}
    return {
        "$schema": f"http://cyclonedx.org/schema/bom-{spec}.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": spec,
        "serialNumber": uuid.uuid4().urn,
        "version": 1,
        "metadata": {
            "timestamp": datetime.now(UTC).isoformat(timespec="seconds"),
            "tools": {"components": [tool]},
            "component": {"type": "application", "name": name},
            "properties": properties(about),
        },
        "components": components,
    }


def properties(pairs: list[tuple[str, Any]]) -> list[dict[str, str]]:
    return [{"name": f"shiproom:{name}", "value": str(value)} for name, value in pairs]


def asset_type(use: Use) -> str:
    if use.family in ("TLS", "SSH"):
        return "protocol"
    if use.language == "pem" and use.family != "unknown" and not use.family.startswith(("SHA", "MD")):
        return "certificate" if use.api == "CERTIFICATE" else "related-crypto-material"
    return "algorithm"


def component(key: tuple[str, str, str], uses: list[Use], spec: str) -> dict[str, Any]:
    kind, use = key[0], uses[0]
    is_private = any("PRIVATE" in each.api for each in uses)
    details = {
        "protocol": {"protocolProperties": {"type": use.family.lower()}},
        "certificate": {"certificateProperties": {"certificateFormat": "X.509"}},
        "related-crypto-material": {
            "relatedCryptoMaterialProperties": {"type": "private-key" if is_private else "key"}
        },
        "algorithm": {"algorithmProperties": algorithm_properties(use, spec)},
    }
    return {
        "type": "cryptographic-asset",
        "bom-ref": "/".join(key),
        "name": use.algorithm,
        "cryptoProperties": {"assetType": kind, **details[kind]},
        "evidence": {"occurrences": [occurrence(each) for each in uses]},
        "properties": properties(
            [("family", use.family), *(("status", s) for s in sorted({u.status for u in uses}))]
        ),
    }


def protocol(number: int, use: ProtocolUse) -> dict[str, Any]:
    facts = [("implementation", use.implementation), ("hybrid", use.hybrid), ("evidence", use.evidence)]
    if use.hybrid != "unknown":
        facts.append(("key_exchange", HYBRID_NAMES[use.protocol] if use.hybrid == "yes" else "classical"))
    return {
        "type": "cryptographic-asset",
        "bom-ref": f"protocol/{use.protocol}/{number}",
        "name": use.protocol,
        "cryptoProperties": {"assetType": "protocol", "protocolProperties": {"type": use.protocol.lower()}},
        "evidence": {"occurrences": [{"location": path, "line": line} for path, line in use.places]},
        "properties": properties(facts),
    }


def library(found: list[Library]) -> dict[str, Any]:
    """CycloneDX takes one version, so a range goes into a property."""
    first = found[0]
    purl = f"pkg:{first.package_type}/{quote(first.name.replace(':', '/'))}"
    version: dict[str, Any] = {"purl": purl, "properties": properties([("range", first.version or "any")])}
    if first.is_exact:
        version = {"version": first.version, "purl": f"{purl}@{quote(first.version)}"}
    return {
        "type": "library",
        "bom-ref": f"library/{first.package_type}/{first.name}@{first.version}",
        "name": first.name,
        **version,
        "evidence": {"occurrences": [{"location": each.path, "line": each.line} for each in found]},
    }


def occurrence(use: Use) -> dict[str, Any]:
    place = {"location": use.path, "line": use.line, "offset": use.column - 1}
    return {**place, "symbol": use.api, "additionalContext": use.status}


def algorithm_properties(use: Use, spec: str) -> dict[str, Any]:
    primitive = PRIMITIVES.get(use.purpose, "unknown")
    if use.family.startswith(("SHA", "MD")) and use.purpose not in ("mac", "kdf"):
        primitive = "hash"
    elif use.family == "ML-KEM":
        primitive = "kem"
    elif use.purpose == "encryption":
        primitive = CIPHERS.get(use.family, "block-cipher")
    found = {
        "primitive": primitive,
        "nistQuantumSecurityLevel": QUANTUM_LEVELS.get(use.algorithm, QUANTUM_LEVELS.get(use.family)),
    }
    if spec != "1.6":
        found["algorithmFamily"] = FAMILIES.get(use.algorithm, FAMILIES.get(use.family))
        found["ellipticCurve"] = f"nist/{use.algorithm}" if use.algorithm.startswith("P-") else None
    return {name: value for name, value in found.items() if value is not None}
