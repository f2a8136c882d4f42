"""Reads the literal at a place in source code, and tells a made-up value from a word about one."""

import re
from itertools import pairwise

Span = tuple[int, int]

# What may stand between a name and its literal: brackets, and calls that only turn text into bytes.
OPENING = re.compile(
    r"""(?>[ \t]|(?:\\|(?<=[=(,\[])|(?<=[=(,]\ ))\r?\n|\(|new\ |\[\]byte\(|TextEncoder\(\)\.encode\(
      |Base64\.get\w{0,4}Decoder\(\)\.decode\(|(?:bytes|bytearray|atob|Uint8Array|SecretStr)\(
      |[\w.]{0,40}?(?:(?i:hex|base64|b64|utf8\.parse)[\w.]{0,30}|(?:Buffer|Array)\.from)\(){0,200}+""",
    re.VERBOSE | re.ASCII,
)
STRING = re.compile(r"""(?i:[bru]{0,2})(["'`])((?>\\.|(?!\1)[^\\\r\n])++)\1""")
JOINT = re.compile(r"[ \t]*(?:\+\s*|\\?\r?\n\s*(?:\+\s*)?)")
# A string of several lines, in code or in YAML.
BLOCK = re.compile(
    r"""(?:b?(?:"{3}|'{3})\\?|`|[|>][+-]?(?=\r?\n))((?>\s*+[\w+/=-]{16,}+(?=[\r\n"'`]|$))++)"""
)
NUMBER = r"(?:\(byte\) ?)?-?(?:0[xX][\da-fA-F]{1,2}|\d{1,3})"
BYTE_ARRAY = re.compile(
    rf"(?:byte\[\] ?|\[[\d.]*\]byte)?[\[{{]((?>\s*+{NUMBER},){{7,}}+(?:\s*+{NUMBER})?)\s*[\]}}]"
)
LINE = re.compile(r"\S(?:[^\r\n]*\S)?")

# Names of algorithms, sizes and types. A value with no digit outside these is talk about a secret.
TERMS = re.compile(
    r"""(?<!\d)(?:128|160|192|224|256|384|512|521|768|1024|2048|3072|4096|25519|448)(?:[rk]1)?
    | (?<!\d)\d{1,5}-(?:bit|byte|char|digit|minute|hour|day|year)
    | sha-?[123] | md[45] | rc4 | 3des | ml.?dsa.?(?:44|65|87) | chacha20 | poly1305 | blake[23] | argon2
    | pbkdf2 | pkcs\#?(?:12|[178]) | tls.?v?1\.[0-3] | x\.?509 | base(?:32|58|64) | oauth[12] | utf-?8
    | u?int(?:8|16|32|64)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
ALGORITHM = re.compile(
    r"(?:hmac|sha|md|aes|des|ede|rsa|dsa|ecdsa|ecdh|ec|ed|x|ml|kem|[hrep]s|p|secp|gcm|cbc|ctr|ecb|oaep|pss|with"
    r"|none|true|false|null|utf|hex|base|raw|pem|der|jwk|pkcs|spki|(?<![\d])\d{1,5}+|[-_/ ]){1,12}",
    re.IGNORECASE,
)
# A template's slot, a path, an address, a variable's name, a key's armour, or what is masked already.
REFERENCE = re.compile(
    r"\$(?:[{(]|[A-Z_]+$|[a-z_]+$)|<.*>$|\{.*\}|%[(sdv]|%\w+%$|\*+$|~?\.{0,2}/[a-z_.][\w./-]*$|\.{3}|…|--|\(\?"
    r"|(?i:string|object|undefined|function|number|boolean|(?:array)?buffer|uint8array|0x[\da-f]{1,8})$"
    r"|.*\[(?:masked|withheld)|.*\$\{|\w+://|_?[A-Z]+\d?(?:_[A-Z]+\d{0,4}|_\d{1,4})+$"
    r"|.*\.(?:pem|key|crt|der|json|txt|ya?ml|p12|jks|py|[jt]s|go|java)(?::\d+)?\.?$"
)


def literal_spans(text: str, position: int) -> list[Span]:
    """The content of the literal that begins here: a span for each of its parts and lines."""
    opening = OPENING.match(text, position)
    position = opening.end() if opening else position
    if lines := BLOCK.match(text, position) or BYTE_ARRAY.match(text, position):
        return [line.span() for line in LINE.finditer(text, *lines.span(1))]
    spans: list[Span] = []
    while string := STRING.match(text, position):
        # On the next line, a string before a colon is another entry's name.
        if spans and text.startswith((":", " =", "="), string.end()):
            break
        # These quotes are inside a comment or another string, and what lies between them is code that runs.
        if "*/" in string[2] or ("(" in string[2] and re.search(r"""(?<!\\)["'`]""", string[2])):
            break
        spans.append(string.span(2))
        if not (joint := JOINT.match(text, string.end())):
            break
        position = joint.end()
    return spans


def is_label(value: str) -> bool:
    """It names a secret, an algorithm or a place, and a reviewer may need to read it."""
    return bool(REFERENCE.match(value) or (ALGORITHM.fullmatch(value) and not value.isdigit()))


def looks_made_up(value: str) -> bool:
    return any(map(str.isdigit, TERMS.sub("", value))) or is_random(value)


def is_random(value: str) -> bool:
    """Capitals, small letters and digits take turns more often than in any name."""
    if re.fullmatch(r"0[xX][\da-fA-F]+", value):
        return False
    kinds = [0 if char.islower() else 1 if char.isupper() else 2 for char in value[:200] if char.isalnum()]
    # A capital that begins a word is no turn.
    turns = sum(left != right and (left, right) != (1, 0) for left, right in pairwise(kinds))
    words = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{5,}", TERMS.sub("word", value[:200]))))
    return len(kinds) >= 16 and {0, 1} <= set(kinds) and turns >= len(kinds) / 4 and words < len(kinds) * 0.62
