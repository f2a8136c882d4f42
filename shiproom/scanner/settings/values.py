"""What a setting's value means. A reader gives None for a value that is not of its kind."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial

from shiproom.scanner import tls
from shiproom.scanner.algorithms import POST_QUANTUM, Algorithm, identify, read_name, rule_file, sized

Reading = list[Algorithm] | None

BARE_VERSION = re.compile(r"(?<![\w.])[vV]?1[._]([0-3])(?![\w.])")
VERSION_NAME = re.compile(r"(?i)[!-]?(all|(Version)?(TLS|SSL)[_-]?v?\d([._]?\d|Hello)?)")
GO_SWITCH = re.compile(r"\b(\w+)=([\w.]+)")
GO_BEFORE_HYBRID = re.compile(r"go1\.(1?\d|2[0-3])(\.\d+)?")
SSH_HYBRIDS = ("mlkem768x25519-sha256", "sntrup761x25519-sha512", "sntrup761x25519-sha512@openssh.com")
SUITE = re.compile(
    r"(?i)(^|[-_+:!, ])(HIGH|MEDIUM|LOW|ALL|DEFAULT|TLS|SSL|[ae]?NULL|EXP|EXPORT|ADH)([-_+:, ]|$)"
)


def versions(reader: str, text: str) -> Reading:
    """In a TLS setting, `1.2` is a version too."""
    words = BARE_VERSION.sub(r"TLSv1.\1", text).replace("+", " +")
    words = re.sub(r"(?i)\bTLS[- ](?=1)", "TLSv", words)
    if not tls.versions(tls.SEPARATORS.split(words)) and words.strip().lower() != "all":
        return None
    if words.startswith(">="):
        return tls.assess("floor", words.split()[:1])
    return tls.assess(reader, [words])


def named_versions(reader: str, text: str) -> Reading:
    """Under a key that may mean something else, a version has to say that it is one of TLS."""
    words = [word for word in re.split(r"[\s,+]+", text) if word]
    if not all(VERSION_NAME.fullmatch(word) for word in words):
        return None
    return versions(reader or ("protocols" if words[1:] else "floor"), text)


def version_range(text: str) -> Reading:
    """Caddy's `protocols MIN [MAX]`."""
    first, *rest = text.split() or [""]
    floor = versions("floor", first)
    return None if floor is None else tls.assess("ceiling", rest) + floor


def groups(text: str) -> Reading:
    names = [name.lstrip("*?-") for name in tls.SEPARATORS.split(text) if name]
    known = [name for name in names if is_group(name) or name.lower() in ("auto", "default")]
    return tls.assess("groups", [text]) if known and len(known) * 2 > len(names) else None


def is_group(name: str) -> bool:
    return any(each.family in ("EC", "ECDH", "DH", *POST_QUANTUM) for each in identify(name))


def go_groups(text: str) -> Reading:
    """Go ignores the order of the list, and prefers a hybrid wherever it stands."""
    return groups(" ".join(sorted(tls.SEPARATORS.split(text), key=lambda name: "mlkem" not in name.lower())))


def priorities(text: str) -> Reading:
    """A GnuTLS priority string. Only the versions that it names are judged, as the rest varies by release."""
    changes = re.findall(r"([+!-])VERS-(?:TLS-)?(ALL|TLS1\.\d|SSL3)", text)
    if not changes:
        return None
    words = [] if text.startswith("NONE") else ["+TLSv1.2", "+TLSv1.3"]
    return tls.assess("protocols", [*words, *(sign.replace("!", "-") + name for sign, name in changes)])


def checksum(text: str) -> Reading:
    """Ansible's `sha1:DIGEST`."""
    name, _, digest = text.partition(":")
    return algorithms(name) if digest else None


def upper_case_algorithms(text: str) -> Reading:
    """After an option of one letter, `rsa` may be a file's name."""
    return algorithms(text) if text.isupper() else None


def suites(text: str) -> Reading:
    if not SUITE.search(text) and not any(map(identify, tls.SEPARATORS.split(text))):
        return None
    return tls.assess("ciphers", [text.replace("[", " ").replace("]", " ").replace("|", " ")])


def ssh(text: str) -> Reading:
    if text.startswith("-"):
        return list(identify("curve25519-sha256")) if removes_hybrids(text[1:]) else []
    offered = [each for name in re.split(r"[\s,]+", text.lstrip("+^")) for each in identify(name)]
    if offered and offered[0].family in POST_QUANTUM:
        offered = [each for each in offered if each.status != "vulnerable"]
    return list(dict.fromkeys(offered)) if offered else None


def removes_hybrids(patterns: str) -> bool:
    """What is then left of OpenSSH's default list begins with X25519."""
    named = [each for each in patterns.split(",") if re.search("mlkem|sntrup|25519", each)]
    return all(any(fnmatchcase(method, each) for each in named) for method in SSH_HYBRIDS)


def algorithms(text: str) -> Reading:
    """Names such as `RS256`, `rsa:2048` or a key store's `RSA_SIGN_PSS_2048_SHA256`."""
    found = []
    for name in re.split(r"[\s,]+", text.strip()):
        parsed = read_name(name)
        if not parsed.algorithms or not parsed.others <= set(rule_file("settings")["key_words"].split()):
            return None
        bits = re.search(
            r"(?<!\d)(512|768|1024|2048|3072|4096|8192)(?!\d)", re.sub(r"(?i)sha.?\d+", "", name)
        )
        for each in parsed.algorithms:
            if (
                bits
                and each.family in ("RSA", "DSA", "DH")
                and bits[1] not in each.name
                and "S5" not in each.name
            ):
                each = sized(each, int(bits[1]))
            if each.purpose == "key" and parsed.others & {"sign", "decrypt"}:
                each = each._replace(purpose="signature" if "sign" in parsed.others else "encryption")
            found.append(each)
    return list(dict.fromkeys(found))


def policy(text: str) -> Reading:
    """A vendor's name for a set of versions, groups and suites."""
    for rule in rule_file("policies")["policy"]:
        if match := re.fullmatch(rule["match"], text):
            found = [
                each
                for reader in ("ceiling", "floor", "ciphers")
                for each in tls.assess(reader, [match.expand(rule.get(reader, ""))])
            ]
            if rule.get("hybrid"):
                return [*tls.assess("groups", ["X25519MLKEM768"]), *found]
            if rule.get("hybrid") is False and "ceiling" not in rule:
                return [Algorithm("TLS", f"classical policy ({text})", "tls", "vulnerable"), *found]
            return found
    if text.startswith(tuple(rule_file("policies")["prefixes"])) and re.fullmatch(r"[\w-]{1,80}\d", text):
        return [Algorithm("TLS", f"policy that we do not know ({text})", "tls", "review")]
    return None


def godebug(text: str) -> Reading:
    """The last value of a switch counts. `default=go1.23` gives each the value that it had then."""
    switches = dict(GO_SWITCH.findall(text))
    if GO_BEFORE_HYBRID.fullmatch(switches.get("default", "")):
        switches.setdefault("tlsmlkem", "0")
    rules = rule_file("settings")["godebug"]
    found = [rules[key] for name, value in switches.items() if (key := f"{name}={value}") in rules]
    return [Algorithm(each["family"], each["name"], "tls", each["status"]) for each in found] or None


READERS: dict[str, Callable[[str], Reading]] = {
    **{reader: partial(versions, reader) for reader in ("protocols", "floor", "ceiling", "off")},
    **{f"named-{reader}": partial(named_versions, reader) for reader in ("protocols", "floor", "ceiling")},
    "named-versions": partial(named_versions, ""),
    "range": version_range,
    "groups": groups,
    "go-groups": go_groups,
    "ciphers": suites,
    "ssh": ssh,
    "algorithms": algorithms,
    "upper-case-algorithms": upper_case_algorithms,
    "checksum": checksum,
    "priorities": priorities,
    "policy": policy,
    "godebug": godebug,
}
