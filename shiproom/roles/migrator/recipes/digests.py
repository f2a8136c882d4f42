"""The broken hashes: how code spells them, and how long their output is."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Digest:
    family: str
    spelling: re.Pattern[str]
    size: int

    def respell(self, name: str) -> str:
        """`file_md5` becomes `file_sha256`, and `Sha1Sum` becomes `Sha256Sum`."""
        return self.spelling.sub(lambda old: in_case_of(old[0], "sha256"), name)


def in_case_of(old: str, new: str) -> str:
    return new.upper() if old.isupper() else new.capitalize() if old.istitle() else new.lower()


BROKEN = {
    "MD5": Digest("MD5", re.compile("md5", re.IGNORECASE), 16),
    "SHA-1": Digest("SHA-1", re.compile(r"sha[-_]?1(?!\d)", re.IGNORECASE), 20),
}
