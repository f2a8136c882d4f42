"""Which algorithms a name stands for, in any library's spelling."""

import re
import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from shiproom.scanner.model import Purpose, Status

BOUNDARY = re.compile(
    r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z](?!(?:and|with)[A-Z])[a-z]|[0-9])|(?<=[0-9])(?=[A-Za-z])"
    r"|(?<=[A-Z]{2})(?=(?:and|with)[A-Z])"
)
SEPARATORS = re.compile(r"[^A-Za-z0-9?]+")
GLUED = re.compile(
    r"(with|hmac|(?:ecdsa|rsa|dsa)(?=sha|md-|nsec|p-\d|pkcs|oaep)|(?<=\d-)and(?=[a-z])|pkcs(?=v-))"
)
MAX_NAME = 160
NAME_CHARACTERS = re.compile(rf"[\w@./+:#?!-]{{1,{MAX_NAME}}}(?<![_.:-])")
PUBLIC_KEY = frozenset({"RSA", "DSA", "ECDSA", "EdDSA", "ECDH", "EC", "DH", "ElGamal"})
POST_QUANTUM = frozenset({"ML-KEM", "NTRU-Prime", "ML-DSA", "SLH-DSA"})


class Algorithm(NamedTuple):
    family: str
    name: str
    purpose: Purpose
    status: Status


UNRESOLVED = Algorithm("unknown", "chosen at run time", "unknown", "review")


class ParsedName(NamedTuple):
    algorithms: tuple[Algorithm, ...]
    # Every word belongs in an algorithm's name.
    pure: bool
    # Pure, and unlike anything else that a program might mean.
    unmistakable: bool
    # The words that keep it from being pure.
    others: frozenset[str] = frozenset()


@cache
def rule_file(name: str) -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "rules" / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def _patterns() -> tuple[re.Pattern[str], dict[str, dict[str, Any]]]:
    """An empty group names each choice at its end. At its start, every choice that fails would pay for it."""
    entries = {f"a{number}": entry for number, entry in enumerate(rule_file("algorithms")["algorithms"])}
    choices = "|".join(f"(?:{entry['match']})(?P<{key}>)" for key, entry in entries.items())
    return re.compile(f"-(?:{choices})(?![a-z0-9])"), entries


@cache
def vocabulary(name: str) -> frozenset[str]:
    return frozenset(rule_file("algorithms")[name].split())


def words_of(name: str) -> list[str]:
    return [word for part in SEPARATORS.split(name) for word in _cut(part)]


@lru_cache(maxsize=50_000)
def _cut(part: str) -> tuple[str, ...]:
    cut = BOUNDARY.sub("-", part).lower()
    return tuple(filter(None, "-".join(GLUED.split(cut)).split("-")))


@lru_cache(maxsize=50_000)
def read_name(name: str) -> ParsedName:
    pattern, entries = _patterns()
    spelled = "-".join(words_of(name[:MAX_NAME]))
    matches = list(pattern.finditer(f"-{spelled}"))
    if not matches:
        return ParsedName((), False, False)
    rest = {word for word in pattern.sub("", f"-{spelled}").split("-") if word and not word.isdigit()}
    found = _in_context([_algorithm(match, entries[match.lastgroup or ""]) for match in matches], rest)
    telling = rest & vocabulary("protocol_words")
    others = frozenset(rest - telling - vocabulary("other_words"))
    pure = bool(NAME_CHARACTERS.fullmatch(name)) and not others
    exact = len(matches) > 1 or any(entries[match.lastgroup or ""].get("exact") for match in matches)
    return ParsedName(tuple(found), pure, pure and bool(telling or exact), others)


def identify(name: str) -> tuple[Algorithm, ...]:
    return read_name(name).algorithms


def _algorithm(match: re.Match[str], entry: dict[str, Any]) -> Algorithm:
    detail = match[(match.lastindex or 0) - 1].upper().replace("-", "") if "{}" in entry["name"] else ""
    name = entry["name"].format(detail)
    return Algorithm(
        entry.get("family", name).format(detail), name, entry["purpose"], entry.get("status", "ok")
    )


def _in_context(found: list[Algorithm], rest: set[str]) -> list[Algorithm]:
    """The other words of a name say what its algorithms are for."""
    hashed = any(each.purpose == "hash" for each in found) and not rest & {"tls", "ssl"}
    has_hybrid = any(each.family in POST_QUANTUM for each in found)
    settled = []
    for each in found:
        if each.purpose == "hash" and rest & {"hmac", "pbkdf", "hkdf", "pbe"}:
            each = each._replace(purpose="kdf" if rest & {"pbkdf", "hkdf", "pbe"} else "mac")
        elif each.purpose == "key" and hashed and len({one.family for one in found} & PUBLIC_KEY) == 1:
            each = (
                each._replace(purpose="signature")
                if all(one.purpose != "encryption" for one in found)
                else each
            )
        if not (has_hybrid and each.family in PUBLIC_KEY):
            settled.append(each)
    return most_specific(settled)


def most_specific(found: list[Algorithm]) -> list[Algorithm]:
    """A bare name yields to a fuller one of its family, and a curve to the scheme that uses it."""
    families = {each.family for each in found}
    fuller = {each.family for each in found if each.name != each.family}
    if families & {"ECDSA", "ECDH", "EdDSA"}:
        found = [each for each in found if each.family != "EC"]
    if any(family.startswith("AES-") for family in families):
        found = [each for each in found if each.family != "AES"]
    return list(
        dict.fromkeys(each for each in found if each.name != each.family or each.family not in fuller)
    )


def meets_cnsa2(name: str) -> bool:
    return name in rule_file("algorithms")["cnsa2"]


def sized(algorithm: Algorithm, bits: int) -> Algorithm:
    """The same algorithm, once its key's length is known."""
    if algorithm.family == "AES" and bits in (128, 192, 256):
        return identify(f"AES-{bits}")[0]
    if algorithm.family in ("RSA", "DSA", "DH") and bits >= 256:
        status: Status = "broken" if bits < 2048 else algorithm.status
        return algorithm._replace(name=f"{algorithm.name}-{bits}", status=status)
    return algorithm
