"""Probe results as a table for people, and as CycloneDX components."""

from collections.abc import Sequence
from typing import Any

from shiproom.probe.result import ProbeResult
from shiproom.scanner.output.cbom import bom, properties

HEADINGS = ("Endpoint", "Status", "Key exchange", "Protocol", "Classical clients", "Certificate or host key")
CLASSICAL_CLIENTS = {True: "connect", False: "are refused", None: "unknown"}


def to_table(results: Sequence[ProbeResult]) -> str:
    rows = [HEADINGS, *map(_row, results)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    notes = [f"{result.address}: {result.note}" for result in results if result.note]
    return "\n".join([*lines, "", *notes]).rstrip()


def _row(result: ProbeResult) -> tuple[str, ...]:
    if result.group is None:
        return (result.address, result.status, "-", "-", "-", "-")
    protocol = result.version if result.protocol == "tls" else f"SSH ({result.version})"
    key = result.credential.key if result.credential else "unreadable"
    return (
        result.address,
        result.status,
        result.group,
        protocol,
        CLASSICAL_CLIENTS[result.classical_clients],
        key,
    )


def to_cbom(results: Sequence[ProbeResult], spec: str) -> dict[str, Any]:
    """An endpoint that showed nothing is named in the metadata, and has no component."""
    unknown = [("inconclusive", result.address) for result in results if result.group is None]
    seen = {result.address: result for result in results if result.group}
    return bom("endpoints", unknown, [each for result in seen.values() for each in _components(result)], spec)


def _components(result: ProbeResult) -> list[dict[str, Any]]:
    def asset(part: str, name: str | None, kind: str, **details: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "cryptographic-asset",
            "bom-ref": f"{result.address}/{part}",
            "name": name,
            "cryptoProperties": {"assetType": kind, **details},
            "evidence": {"occurrences": [{"location": result.address}]},
        }

    exchange = {"primitive": "kem"} if result.status == "post-quantum" else {"nistQuantumSecurityLevel": 0}
    parts = [asset("key-exchange", result.group, "algorithm", algorithmProperties=exchange)]
    if (key := result.credential) and result.protocol == "tls":
        about = {"certificateFormat": "X.509", "subjectName": key.subject}
        parts.append(asset("certificate", key.key, "certificate", certificateProperties=about))
    elif key:
        material = {"type": "public-key", "id": key.fingerprint}
        parts.append(
            asset("host-key", key.key, "related-crypto-material", relatedCryptoMaterialProperties=material)
        )
    version = result.version.removeprefix("TLS ") if result.protocol == "tls" else "2.0"
    details = {"type": result.protocol, "version": version, "cryptoRefArray": [p["bom-ref"] for p in parts]}
    facts = [("status", result.status), ("classical_clients", CLASSICAL_CLIENTS[result.classical_clients])]
    protocol = asset("protocol", str(result.protocol).upper(), "protocol", protocolProperties=details)
    return [protocol | {"properties": properties(facts)}, *parts]
