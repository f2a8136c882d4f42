"""The URIs that name a key store. No error quotes one, since a PIN may have been typed into it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar
from urllib.parse import quote, unquote

from shiproom.errors import ShiproomError

TOKEN_EXAMPLE = "'pkcs11:token=LABEL?module-path=/path/to/module.so&pin-source=/path/to/pin'"
KMS_EXAMPLE = "aws-kms://eu-west-1"
# The path attributes of RFC 7512 that choose a token.
TOKEN_ATTRIBUTES = (
    *("token", "manufacturer", "model", "serial"),
    *("slot-id", "slot-description", "slot-manufacturer", "library-manufacturer", "library-description"),
)
# Generous, since a mistyped URI that passed for a path would put a new root key on the disk.
LOOKS_LIKE_URI = re.compile(
    r"(?i)^\W*(pkcs\W?\d*|(aws.?)?kms|aws|arn)(:|;|//)|://|\b(token|module-path|pin-source)=|pin-value"
)
REGION = re.compile(r"[a-z]{2,}(-[a-z]+)+-\d+")


@dataclass(frozen=True)
class TokenUri:
    attributes: tuple[tuple[str, str], ...]
    module: Path
    # Without one, the PIN is asked for at the terminal.
    pin_file: Path | None
    caveat: ClassVar[str] = ""

    @property
    def name(self) -> str:
        return f"the token {dict(self.attributes).get('token') or self._path or f'of {self.module.name}'}"

    @property
    def _path(self) -> str:
        return ";".join(f"{name}={quote(value, safe='')}" for name, value in self.attributes)

    def __str__(self) -> str:
        pin = f"&pin-source=file:{quote(str(self.pin_file))}" if self.pin_file else ""
        return f"pkcs11:{self._path}?module-path={quote(str(self.module))}{pin}"


@dataclass(frozen=True)
class KmsUri:
    region: str
    profile: str = ""
    endpoint: str = ""
    # Whether EC2's instance metadata service may be asked for credentials.
    instance_role: bool = False
    caveat: ClassVar[str] = (
        "AWS KMS cannot hold the Ed25519 half of a key, as it signs only 4,096 bytes with one. That half is "
        "derived from an HMAC key in KMS for each signature: it is on no disk, but it is in memory."
    )

    @property
    def name(self) -> str:
        return f"AWS KMS in {self.region}"

    def __str__(self) -> str:
        role = "true" if self.instance_role else ""
        options = {"profile": self.profile, "endpoint": self.endpoint, "instance-role": role}
        query = "&".join(f"{name}={quote(value, safe=':/')}" for name, value in options.items() if value)
        return f"aws-kms://{self.region}{query and '?'}{query}"


StoreUri = TokenUri | KmsUri
# Where a root key is.
KeyPlace = Path | StoreUri


def parse_place(text: str | Path) -> KeyPlace:
    return parse_store(text) if isinstance(text, str) and LOOKS_LIKE_URI.search(text) else Path(text)


def parse_store(text: str) -> StoreUri:
    if "pin-value" in unquote(text).lower():
        raise ShiproomError(
            "A key store's URI is kept and shown, so it cannot hold a PIN. Put the PIN in a file, name that "
            "with pin-source=/path/to/pin, and clear the PIN from your shell's history."
        )
    scheme, _, rest = text.strip().partition(":")
    path, _, query = rest.partition("?")
    if scheme.lower() == "pkcs11":
        return _token(path, query)
    if scheme.lower() in ("aws-kms", "awskms"):
        return _kms(path.strip("/"), query)
    raise ShiproomError(f"A key store is a PKCS #11 token, {TOKEN_EXAMPLE}, or AWS KMS, {KMS_EXAMPLE}.")


def _token(path: str, query: str) -> TokenUri:
    attributes = _pairs(path, ";", TOKEN_ATTRIBUTES, "The URI names a token, not a key. Before its `?`")
    options = _pairs(query, "&", ("module-path", "pin-source"), "After the URI's `?`")
    if "module-path" not in options:
        raise ShiproomError(f"The URI needs the token's library. Write it in quotes: {TOKEN_EXAMPLE}")
    if not attributes.get("slot-id", "0").isdecimal():
        raise ShiproomError("The URI's slot-id must be a decimal number.")
    source = options.get("pin-source")
    pin_file = _file(re.sub(r"^file:(//(localhost)?)?", "", source), "pin-source") if source else None
    return TokenUri(tuple(sorted(attributes.items())), _file(options["module-path"], "module-path"), pin_file)


def _kms(region: str, query: str) -> KmsUri:
    if not REGION.fullmatch(region):
        raise ShiproomError(f"Name a region and no key, as in {KMS_EXAMPLE}. shiproom makes the keys.")
    options = _pairs(query, "&", ("profile", "endpoint", "instance-role"), "After the URI's `?`")
    endpoint, role = options.get("endpoint", ""), options.get("instance-role", "false")
    if endpoint and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", endpoint):
        raise ShiproomError("Write the URI's endpoint as https://HOST or https://HOST:PORT.")
    if role not in ("true", "false"):
        raise ShiproomError("The URI's instance-role is true or false.")
    return KmsUri(region, options.get("profile", ""), endpoint, role == "true")


def _pairs(text: str, separator: str, known: Collection[str], where: str) -> dict[str, str]:
    parts = [part.partition("=") for part in text.split(separator) if part]
    pairs = {name.lower(): unquote(value) for name, _, value in parts}
    usable = all(name in known and value and value.isprintable() for name, value in pairs.items())
    # A wrong separator would hide the rest in a value, and the rest may be a secret.
    run_on = any("=" in value for _, _, value in parts)
    if not usable or run_on or len(pairs) < len(parts):
        raise ShiproomError(
            f"{where} it takes these, each once as NAME=VALUE, with `{separator}` between: "
            f"{', '.join(known)}."
        )
    return pairs


def _file(text: str, attribute: str) -> Path:
    if not text.startswith(("/", "~/")):
        raise ShiproomError(f"The URI's {attribute} must be the absolute path of a file.")
    return Path(text).expanduser()
