"""Groups uses into findings: one file, one family, and for RSA one purpose."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from shiproom.scanner.algorithms import POST_QUANTUM
from shiproom.scanner.detect.naming import CURVE_SCHEMES
from shiproom.scanner.generated import following, split_off_copies
from shiproom.scanner.model import (
    KEPT,
    OPEN,
    Coverage,
    Lifetime,
    Options,
    Priority,
    Purpose,
    ScanFinding,
    ScanReport,
    Status,
    Use,
)
from shiproom.scanner.mosca import urgency, with_lifetime
from shiproom.scanner.wrappers import split_off_calls, with_calls_of_wrappers

ACTIVITIES: dict[Purpose, str] = {
    "encryption": "encryption",
    "key-exchange": "key exchange",
    "signature": "signatures",
    "tls": "settings",
    "mac": "message authentication",
    "kdf": "key derivation",
    "hash": "hashing",
    "key": "keys",
    "unknown": "",
}
Key = tuple[str, str]


def build_report(
    uses: Iterable[Use], files: Coverage, options: Options, lifetime_of: Callable[[str], Lifetime | None]
) -> ScanReport:
    direct, calls = split_off_calls(list(uses))
    generated = frozenset(files.generated)
    direct, copies = split_off_copies(direct, generated)
    by_path: dict[str, list[Use]] = defaultdict(list)
    for use in sorted(direct, key=lambda use: (use.path, use.start_byte, use.family, use.algorithm, use.api)):
        by_path[use.path].append(use)
    findings: list[ScanFinding] = []
    listed: list[Use] = []
    taken: Counter[str] = Counter()
    for path, in_file in by_path.items():
        linked: dict[int, Use] = {}
        for (family, _), group in groups(in_file).items():
            finding = make_finding(family, group, taken)
            findings.append(with_lifetime(finding, lifetime_of(path), options))
            linked.update(zip(map(id, group), finding.uses, strict=True))
        listed += [linked.get(id(use), use) for use in in_file]
    findings.sort(key=urgency)
    listed = with_calls_of_wrappers([*listed, *following(copies, listed, generated)], calls)
    still_open = tuple(each for each in findings if each.status in OPEN)
    return ScanReport(
        options, tuple(listed), still_open, tuple(each for each in findings if each.status in KEPT), files
    )


def groups(uses: list[Use]) -> dict[Key, list[Use]]:
    """Two kinds of `review` are listed but are no work item, since most of them are fine.

    One is AES with a key of unknown length. The other is a key of unknown type beside post-quantum keys.
    """
    modern = {use.purpose for use in uses if use.family in POST_QUANTUM}
    relevant = [
        use
        for use in uses
        if use.status != "ok"
        and use.family != "AES"
        and not (use.family == "unknown" and use.purpose in modern)
    ]
    statuses = defaultdict(set)
    for use in relevant:
        statuses[own_key(use)].add(use.status in OPEN)
    found = defaultdict(list)
    for use in relevant:
        found[adopted(use, statuses)].append(use)
    return found


def own_key(use: Use) -> Key:
    if use.purpose == "tls":
        return "TLS", ""
    return use.family, use.purpose if use.family in ("RSA", "EC") else ""


def adopted(use: Use, present: Mapping[Key, set[bool]]) -> Key:
    """A key joins what its file does with such keys. `present` says of each group if it has open uses.

    One that may serve both ends goes with what is still open, and with signatures first, which move last.
    """
    key = family, purpose = own_key(use)
    if purpose != "key":
        scheme = CURVE_SCHEMES.get(purpose, "") if family == "EC" else ""
        return (scheme, "") if (scheme, "") in present else key
    families = ("ECDH", "ECDSA", "EC") if family == "EC" else (family,)

    def distance(other: Key) -> tuple[bool, bool, bool]:
        signs = other[0] == "ECDSA" or other[1] == "signature"
        return (use.status in OPEN) not in present[other], other[0] == "EC", not signs

    return min(
        (each for each in present if each[0] in families and each[1] != "key"), key=distance, default=key
    )


def make_finding(family: str, uses: list[Use], taken: Counter[str]) -> ScanFinding:
    content = content_id(family, uses)
    taken[content] += 1
    fingerprint = content if taken[content] == 1 else f"{content}-{taken[content]}"
    telling = [use for use in uses if use.status in OPEN] or uses
    status = min((use.status for use in telling), key=(*OPEN, *KEPT).index)
    purpose = min((use.purpose for use in telling), key=list(ACTIVITIES).index)
    lead = min(
        telling, key=lambda use: (use.status != status, use.purpose != purpose, use.algorithm == use.family)
    )
    return ScanFinding(
        fingerprint=fingerprint,
        path=lead.path,
        family=family,
        algorithm=lead.algorithm,
        purpose=purpose,
        title=title(family, lead, purpose),
        priority=priority(status, purpose),
        status=status,
        uses=tuple(replace(use, finding=fingerprint) for use in uses),
        sunset=min((use.sunset for use in uses if use.sunset), default=None),
    )


def content_id(family: str, uses: list[Use]) -> str:
    """Made of what the code says, never of where it stands."""
    parts = sorted({f"{use.scope} {use.algorithm} {''.join(use.snippet.split())}" for use in uses})
    return hashlib.sha256("\n".join([family, *parts]).encode()).hexdigest()[:16]


def title(family: str, lead: Use, purpose: Purpose) -> str:
    if family == "unknown":
        return "Key that we cannot read" if lead.language == "pem" else "Algorithm chosen at run time"
    if family == "SSH":
        return "SSH without post-quantum key exchange"
    if family == "TLS":
        return (
            "TLS without post-quantum key exchange"
            if lead.status == "vulnerable"
            else "Outdated TLS settings"
        )
    if lead.api.startswith("CERTIFICATE"):
        return f"{family} certificate"
    return f"{family} {ACTIVITIES[purpose]}"


def priority(status: Status, purpose: Purpose) -> Priority:
    if status == "vulnerable":
        # A key whose use we cannot see may protect secrets.
        return "signature" if purpose == "signature" else "harvest-now"
    return "broken-today" if status == "broken" else "review" if status == "review" else "below-policy"
