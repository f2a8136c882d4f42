"""Finds secrets by their shape. Every pattern runs in linear time, and none spans a line end."""

import os
import re
from collections.abc import Iterator

MASK = "[masked]"
Span = tuple[int, int]

SHAPES = re.compile(
    r"""(?<![\w-])(
        (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | AIza[\w-]{30,}
      | (?:gh[pousr]|github_pat|npm|hf|whsec|[sr]k_live|[sr]k_test)_(?=\w{0,40}[A-Z\d])\w{20,}
      | (?:sk|glpat|pypi|xox[abeprs]|AGE-SECRET-KEY)-(?=[\w-]{0,60}?[A-Za-z\d]{16})[\w-]{20,}
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}
    )
    | ://[^\s:/@]{0,100}+:(?![$<{%\[])([^\s/@]{3,200}+)@
    | \b(?:Bearer|Basic)\ (?=[\w.~+/-]{0,60}\d)([\w.~+/-]{16,}=*)
    | /(?:hooks|services/T\w{6,12}/B\w{6,12})/([A-Za-z\d]{24,26})\b""",
    re.VERBOSE | re.ASCII,
)
# The name has to end in the word, so that TOKEN_ALGORITHM and key_size stay readable.
ASSIGNMENT = re.compile(
    r"""(?P<name>pass(?:word|wd|phrase)|_pass|secret|token|credentials?|key)
    ["']?(?:\ ?:\ ?(?:str|bytes|string))?
    (?P<sign>[ \t]{0,40}(?::=|=>|[=:])[ \t]{0,40}|\ is\ )
    (?:(?:bytes\.fromhex\(|Buffer\.from\(|\[\]byte\(|b)?["'`](?P<quoted>[^\s"'`]{8,}+)["'`]
      | (?P<bare>[^\s"'`,;()\[\]{}<>]{8,}+)(?P<call>[(\[{<])?)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
NOT_A_VALUE = re.compile(
    r"[$<{%*~/.\[]|\w+://|[A-Z]+(_[A-Z\d]+)+$|.*\.(pem|key|crt|der|json|txt|ya?ml|p12)\.?$"
)
# Names of algorithms, sizes and types. A value with no digit outside these is talk about a secret.
TERMS = re.compile(
    r"""(?<!\d)(?:128|160|192|224|256|384|512|521|768|1024|2048|3072|4096|25519|448)(?:[rk]1)?
    | (?<!\d)\d{1,5}-(?:bit|byte|char|digit|minute|hour|day|year)
    | sha-?[123] | md[45] | rc4 | 3des | ml.?dsa.?(?:44|65|87) | chacha20 | poly1305 | blake[23] | argon2
    | pbkdf2 | pkcs\#?(?:12|[178]) | tls.?v?1\.[0-3] | x\.?509 | base(?:32|58|64) | oauth[12] | utf-?8
    | u?int(?:8|16|32|64)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
CODE = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$|[a-z\d]*(_[a-z\d]+)+$")
KEY_HEADER = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
# Between two lines of a key stand line ends, and in source code also quotes, escapes and operators.
KEY_LINE = re.compile(
    r"""(?:\\[rn]|b(?=["'])|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}|[^A-Za-z\d/-]|-(?!-)){0,200}+
    ([A-Za-z\d+/=]{32,}|[A-Za-z\d+/=]{8,}+(?=(?:\\[rn]|\W){1,200}?END\ ))""",
    re.VERBOSE,
)


def mask(text: str) -> str:
    pieces, end = [], 0
    for start, stop in sorted(secret_spans(text)):
        if start >= end:
            pieces += [text[end:start], MASK]
        end = max(end, stop)
    return "".join([*pieces, text[end:]])


def secret_spans(text: str) -> Iterator[Span]:
    for match in SHAPES.finditer(text):
        yield match.span(match.lastindex or 0)
    for match in ASSIGNMENT.finditer(text):
        if _assigns_a_secret(match):
            yield match.span("quoted" if match["quoted"] else "bare")
    for header in KEY_HEADER.finditer(text):
        position = header.end()
        while line := KEY_LINE.match(text, position):
            yield line.span(1)
            position = line.end()
    for key in _provider_keys():
        yield from (match.span() for match in re.finditer(re.escape(key), text))


def _assigns_a_secret(match: re.Match[str]) -> bool:
    value, name = match["quoted"] or match["bare"], match["name"].lower()
    if match["call"] or NOT_A_VALUE.match(value):
        return False
    if "pass" in name and (match["quoted"] or (match["name"].isupper() and match["sign"] == "=")):
        return True
    if match["bare"] and CODE.match(value):
        return False
    rest = TERMS.sub("", value)
    has_digits = any(map(str.isdigit, rest))
    if name == "key":
        return len(value) >= 16 and has_digits
    return has_digits or (name == "secret" and bool(match["quoted"]) and rest == value)


def _provider_keys() -> list[str]:
    names = [name for name in os.environ if name.endswith("_API_KEY")]
    return [key for name in names if len(key := os.environ.get(name, "").strip()) >= 12]
