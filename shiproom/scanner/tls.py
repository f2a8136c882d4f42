"""Which TLS settings rule out a post-quantum key exchange, or allow something broken. Defaults are fine."""

import re
from collections.abc import Callable, Sequence

from shiproom.scanner.algorithms import POST_QUANTUM, Algorithm, identify

VERSION = re.compile(r"(?i)(ssl|tls)_?v?(\d)[._]?(\d)?")
SEPARATORS = re.compile(r"[\s:,/]+")
VERSIONS = ("SSL 2", "SSL 3", "TLS 1.0", "TLS 1.1", "TLS 1.2", "TLS 1.3")
TLS_1_0, TLS_1_2, TLS_1_3 = 2, 4, 5
# OpenSSL has been built without SSL 3 since 1.1.0.
ALL = frozenset(range(TLS_1_0, TLS_1_3 + 1))
ON_THE_WIRE = {0x300: "SSLv3", 0x301: "TLSv1", 0x302: "TLSv1.1", 0x303: "TLSv1.2", 0x304: "TLSv1.3"}
NO_CIPHER = re.compile(r"(?i)(^|[-_])(e?NULL|aNULL|EXP(ORT)?\d*|anon|ADH|AECDH)([-_]|$)")


def assess(kind: str, values: Sequence[str]) -> list[Algorithm]:
    words = [word for value in values for word in SEPARATORS.split(value) if word]
    return READERS[kind](words) if words else []


def version_of(word: str) -> int | None:
    """An index into VERSIONS. "SSLv23" means any version."""
    # Java's "SSLv2Hello" is a form of greeting, and no version.
    match = VERSION.search(word.removesuffix("SSLv2Hello"))
    name = match and f"{match[1].upper()} {match[2]}" + (
        f".{match[3] or 0}" if match[2] == "1" else match[3] or ""
    )
    return VERSIONS.index(name) if name in VERSIONS else None


def versions(words: Sequence[str]) -> list[int]:
    return [version for word in words if (version := version_of(word)) is not None]


def ceiling(words: Sequence[str]) -> list[Algorithm]:
    return _ceiling(max(versions(words), default=TLS_1_3))


def floor(words: Sequence[str]) -> list[Algorithm]:
    return _floor(min(versions(words), default=TLS_1_3))


def _ceiling(version: int) -> list[Algorithm]:
    return (
        [Algorithm("TLS", f"{VERSIONS[version]} ceiling", "tls", "vulnerable")] if version < TLS_1_3 else []
    )


def _floor(version: int) -> list[Algorithm]:
    if version >= TLS_1_2:
        return []
    return [
        Algorithm(
            "TLS", f"{VERSIONS[version]} allowed", "tls", "below-policy" if version >= TLS_1_0 else "broken"
        )
    ]


def protocols(words: Sequence[str]) -> list[Algorithm]:
    """A list of versions. Apache's may say `all`, and add or remove with a sign. Some only remove."""
    enabled = set(ALL) if all(word[0] in "!-" for word in words) else set()
    for word in words:
        named = ALL if word.lower().lstrip("+-") == "all" else set(versions([word]))
        enabled = enabled - named if word[0] in "!-" else enabled | named
    return _ceiling(max(enabled)) + _floor(min(enabled)) if enabled else []


def switched_off(words: Sequence[str]) -> list[Algorithm]:
    return _ceiling(TLS_1_2) if TLS_1_3 in versions(words) else []


def groups(words: Sequence[str]) -> list[Algorithm]:
    """With a hybrid group first, the classical ones serve only peers that know no better."""
    offered = [word.lstrip("*?") for word in words if not word.startswith("-")]
    drafts = [word for word in offered if "kyber" in word.lower()]
    offered = [word for word in offered if word not in drafts]
    if offered and offered[0].lower() in ("auto", "default"):
        is_removed = "-x25519mlkem768" in map(str.lower, words)
        return [Algorithm("TLS", "hybrid group switched off", "tls", "vulnerable")] if is_removed else []
    if drafts and not any(each.family in POST_QUANTUM for each in identify("".join(offered[:1]))):
        # Today's clients no longer offer Kyber as it was before the standard.
        return [Algorithm("TLS", f"draft group ({drafts[0]})", "tls", "vulnerable")]
    if not offered:
        return []
    preferred = [each for each in identify(offered[0]) if each.family in POST_QUANTUM]
    if preferred:
        return [each._replace(purpose="tls") for each in preferred]
    return [Algorithm("TLS", f"classical groups ({', '.join(offered[:4])})", "tls", "vulnerable")]


def ciphers(words: Sequence[str]) -> list[Algorithm]:
    """Suites touch TLS 1.2 and below, so only what is broken there counts."""
    found: list[Algorithm] = []
    banned = {each.name for word in words if re.fullmatch(r"!\w+", word) for each in identify(word[1:])}
    for word in words:
        if word[0] in "!-+@" or any(each.name in banned for each in identify(word)):
            continue
        found += [each for each in identify(word) if each.status == "broken" and each.family != "SHA-1"]
        if NO_CIPHER.search(word):
            found.append(Algorithm("TLS", "suite without real protection", "tls", "broken"))
        if word.startswith("TLS_RSA_WITH"):
            found.append(Algorithm("RSA", "RSA key transport", "tls", "vulnerable"))
    return [each._replace(purpose="tls") for each in dict.fromkeys(found)]


READERS: dict[str, Callable[[Sequence[str]], list[Algorithm]]] = {
    "groups": groups,
    "ciphers": ciphers,
    "ceiling": ceiling,
    "floor": floor,
    "protocols": protocols,
    "off": switched_off,
}
