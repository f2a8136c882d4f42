"""The quick test of whether a text is worth parsing for settings."""

import re
from functools import cache

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.settings.formats import SHEBANG, format_of
from shiproom.scanner.source import WORDS, Source

LOCK_FILE = re.compile(r"(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml)$")
# What `in_code.py` looks for.
IN_CODE = (
    b"go:debug",
    b"GODEBUG",
    b"aws-cdk",
    b"aws_cdk",
    b"awscdk",
    b"SecurityPolicy",
    b"SslPolicy",
    b"-Min-TLS-",
)


def has_code_settings(data: bytes) -> bool:
    return any(sign in data for sign in IN_CODE)


@cache
def signs() -> tuple[bytes, ...]:
    return tuple(sign.encode() for sign in rule_file("settings")["signs"])


@cache
def any_sign() -> re.Pattern[bytes]:
    return re.compile(b"|".join(signs()))


def is_worth_parsing(source: Source) -> bool:
    """A file of no known format needs a surer sign."""
    if LOCK_FILE.search(source.path) or not has_signs(source.data):
        return False
    if format_of(source.path) or SHEBANG.match(source.text(0, 100)):
        return True
    return bool(re.search(rule_file("settings")["unread"].encode(), source.data))


def has_signs(data: bytes) -> bool:
    words = b" " + data.translate(WORDS) + b" "
    # One pattern is quicker on a short value, and many searches are on a whole file.
    return bool(any_sign().search(words)) if len(words) < 200 else any(sign in words for sign in signs())
