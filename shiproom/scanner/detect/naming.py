"""What an API's own name says: the algorithm, the operation and so the purpose."""

import re
from functools import lru_cache

from shiproom.scanner.algorithms import (
    UNRESOLVED,
    Algorithm,
    identify,
    most_specific,
    read_name,
    vocabulary,
    words_of,
)
from shiproom.scanner.model import Purpose
from shiproom.scanner.rulebook import Rule

OPERATIONS = {
    word: operation
    for operation, words in {
        "sign": "sign signer",
        "verify": "verify verifier",
        "encrypt": "encrypt encrypter encryptor seal wrap",
        "decrypt": "decrypt decrypter decryptor open unwrap",
        "generate": "generate generator gen keygen keypair newkeys",
        "load": "parse from import load construct numbers unmarshal spec",
        "exchange": "exchange shared agreement",
    }.items()
    for word in words.split()
}
KEY_PURPOSES: dict[str, Purpose] = {
    **dict.fromkeys(("sign", "verify", "signature"), "signature"),
    **dict.fromkeys(("encrypt", "decrypt", "encryption"), "encryption"),
    **dict.fromkeys(("exchange", "derive"), "key-exchange"),
}
HASH_PURPOSES: dict[str, Purpose] = {**KEY_PURPOSES, "hash": "hash", "mac": "mac", "derive": "kdf"}
CURVE_SCHEMES = {"signature": "ECDSA", "key-exchange": "ECDH"}
# Members that tell about an algorithm without using it.
ABOUT = re.compile(
    r"\b(size|len|length|err|error|exception|name|oid|bits)\b|^(is|has|supports|contains|equals)\b"
)
# These mean nothing else in code. "DES", "EC" or "DH" may.
CERTAIN = re.compile(r"MD[45]|SHA-1|RC4|3DES|AES-|Blowfish|RSA|ECD|Ed|X\d|P-|secp|ML-")
FETCHING = frozenset({"get", "parse", "from", "load", "import"})
WORK = re.compile(
    r"(en|de)crypt([eo]r)?|sign(er)?|verif(y|ier)|hash(er)?|hmac|digest|sum|hex"
    r"|gen(erate)?|create|compute|calculate|derive"
)
SUBJECT = re.compile(r"(?i)crypt|cipher|security|digest")


def is_certain(name: str) -> bool:
    reading = read_name(name)
    is_bare = words_of(name)[-1:] == ["sha"]
    is_named = any(CERTAIN.match(each.name) for each in reading.algorithms)
    return reading.unmistakable or (is_named and not is_bare)


def telling_part(api: str) -> str:
    *_, owner, last = ["", *re.split(r"[./]", api)]
    return last if identify(last) else f"{owner}_{last}"


def says_only_what_it_does(api: str) -> bool:
    """An algorithm and what is done with it, as in `md5`, `rsa.sign` or `rc2_cbc_encrypt`."""
    reading = read_name(telling_part(api))
    return bool(reading.algorithms) and reading.others <= vocabulary("action_words") | vocabulary(
        "kind_words"
    )


def performs(api: str) -> bool:
    """An algorithm and the work that is done with it, as in `des3_decrypt_message` or `calculate_mac_md5`."""
    last = api.rpartition(".")[2]
    return bool(identify(last)) and (read_name(last).pure or names_work(last))


def names_work(api: str) -> bool:
    return any(map(WORK.fullmatch, words_of(api.rpartition(".")[2])))


def speaks_for_itself(api: str) -> bool:
    """In a library that has no rules. `git.get_sha1` only fetches a digest."""
    name = telling_part(api)
    reading = read_name(name)
    is_fetched = all(each.purpose == "hash" for each in reading.algorithms) and reading.others & FETCHING
    is_sure = SUBJECT.search(api) is not None or (is_certain(name) and not is_fetched)
    return is_sure and says_only_what_it_does(api)


def operation_of(rule: Rule, api: str) -> str:
    words = words_of(api.rpartition(".")[2])
    return rule.does or next((OPERATIONS[word] for word in words if word in OPERATIONS), "")


@lru_cache(maxsize=10_000)
def named_in(api: str) -> tuple[Algorithm, ...]:
    """The last part of a dotted name that names an algorithm. A curve also looks at the part before it."""
    parts = re.split(r"[./]", api)[-4:]
    if ABOUT.search(" ".join(words_of(parts[-1]))):
        return ()
    found: list[Algorithm] = []
    for part in reversed(parts):
        found += identify(part)
        if any(each.family != "EC" for each in found):
            break
    return tuple(most_specific(found))


def put_to_use(algorithm: Algorithm, operation: str) -> Algorithm:
    if algorithm.purpose == "hash":
        return algorithm._replace(purpose=HASH_PURPOSES.get(operation, "hash"))
    if algorithm.purpose not in ("key", "unknown") or operation not in KEY_PURPOSES:
        return algorithm
    purpose = KEY_PURPOSES[operation]
    if algorithm.family == "EC" and purpose in CURVE_SCHEMES:
        return identify(CURVE_SCHEMES[purpose])[0]
    return algorithm._replace(purpose=purpose) if algorithm != UNRESOLVED else algorithm
