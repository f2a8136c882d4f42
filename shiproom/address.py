"""An endpoint's address, as people type it."""

import ipaddress
import re
from dataclasses import dataclass
from typing import Literal, Self
from urllib.parse import urlsplit

from shiproom.errors import ShiproomError

Protocol = Literal["tls", "ssh"]
# Scheme: its protocol, and its usual port.
SCHEMES: dict[str, tuple[Protocol | None, int | None]] = {
    "": (None, None),
    "tls": ("tls", None),
    "https": ("tls", 443),
    "ssh": ("ssh", 22),
}


@dataclass(frozen=True)
class Address:
    text: str
    host: str
    port: int
    # Unknown until the server speaks first, as SSH does, or stays silent.
    protocol: Protocol | None

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.strip()
        if "@" in text:
            raise ShiproomError("An endpoint's address takes no user or password. Write HOST:PORT.")
        try:
            parts = urlsplit(text if "://" in text else f"//{text}")
            protocol, usual_port = SCHEMES[parts.scheme]
            host = (parts.hostname or "").encode("idna").decode()
            port = usual_port if parts.port is None else parts.port
            is_plain = parts.path in ("", "/") and not re.search(r"[\s?#]", text)
            if not (port and is_plain and re.fullmatch(r"[\w.:-]{1,253}", host)):
                raise ValueError
        except (KeyError, ValueError):
            raise ShiproomError(
                f"{text!r} is no endpoint. Write HOST:PORT, as in example.com:443 or [::1]:22."
            ) from None
        return cls(text, host, port, protocol)

    @property
    def server_name(self) -> str:
        """What TLS sends as SNI, which may not be an IP address."""
        try:
            ipaddress.ip_address(self.host)
        except ValueError:
            return self.host.removesuffix(".")
        return ""
