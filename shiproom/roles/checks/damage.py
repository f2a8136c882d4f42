"""Damage that keeps a file's shape, so that a reader which only parses it does not notice."""

import re
import string

_ENCODED = re.compile(rb"[A-Za-z0-9+/_-]{24,}")
_WORD = re.compile(rb"[A-Za-z0-9]+")
# Hex stays hex, and a digit stays a digit.
_GROUPS = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:])
_NEXT = bytes.maketrans(
    "".join(_GROUPS).encode(), "".join(group[1:] + group[0] for group in _GROUPS).encode()
)
_STRIDE = 16


def damage(content: bytes) -> bytes:
    """Change every key, digest and ciphertext that the file may hold, and as little else as possible."""
    if re.search(rb"[\x00-\x08\x0e-\x1f]", content) or not _WORD.search(content):
        flipped = bytearray(content or b"\0")
        flipped[::-_STRIDE] = bytes(byte ^ 1 for byte in flipped[::-_STRIDE])
        return bytes(flipped)
    return (_ENCODED if _ENCODED.search(content) else _WORD).sub(_nudge, content)


def _nudge(match: re.Match[bytes]) -> bytes:
    text = match[0]
    start, end = len(text) // 2, len(text) // 2 + 4
    return text[:start] + text[start:end].translate(_NEXT) + text[end:]
