"""nginx's TLS directives."""

import re

from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical
from shiproom.scanner.model import Use

GROUP = "X25519MLKEM768"
KEEPS_CLASSICAL = f"offer {GROUP} first, and keep the present groups after it for older clients"
RAISES_CEILING = "allow TLS 1.3, which the hybrid group needs"
RAISES_FLOOR = "refuse versions below TLS 1.2, which shuts out clients that know no other"

WORD = re.compile(rb"#[^\n]*|([^\s;#\"']+)")
CURRENT = [b"TLSv1.2", b"TLSv1.3"]


def rewrite(source: EditableFile, use: Use) -> list[tuple[Edit, str]]:
    words = [word for word in WORD.finditer(source.data, use.start_byte, use.end_byte) if word[1]]
    spelled = b" ".join(word[0] for word in words).decode(errors="replace")
    if re.fullmatch(r"(ssl_ecdh_curve|(\w+_)?ssl_conf_command (?i:groups|curves)) [\w:-]+", spelled):
        return [(source.insert(words[-1].start(), f"{GROUP}:"), KEEPS_CLASSICAL)]
    if re.fullmatch(r"(\w+_)?ssl_protocols( (SSL|TLS)v[\d.]+)+", spelled):
        versions = words[1:]
        if not re.search(rb"[#\"']", source.data[versions[0].start() : versions[-1].end() + 1]):
            return set_protocols(source, versions)
    raise NotMechanical(f"no recipe covers the directive at {use.path}:{use.line}")


def set_protocols(source: EditableFile, versions: list[re.Match[bytes]]) -> list[tuple[Edit, str]]:
    edit = Edit(source.path, versions[0].start(), versions[-1].end(), b" ".join(CURRENT).decode())
    present = {version[0] for version in versions}
    effects = {RAISES_CEILING: b"TLSv1.3" not in present, RAISES_FLOOR: bool(present.difference(CURRENT))}
    return [(edit, words) for words, applies in effects.items() if applies]
