"""Where in a text the secrets are. Every search runs in linear time, and no span holds a line end."""

import os
import re
from collections.abc import Iterator

from shiproom.guard.arguments import argument_spans
from shiproom.guard.values import Span, is_label, is_random, literal_spans, looks_made_up

TOKENS = re.compile(
    r"""(?<![\w-])(?:
        (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | (?:AIza|ya29\.|GOCSPX-|hv[sb]\.|SG\.[\w-]{16,32}\.)[\w-]{26,}
      | (?:gh[pousr]|github_pat|npm|hf|whsec|[sr]k_live|[sr]k_test|do[opr]_v1|shp(?:at|ss))
        _(?=\w{0,40}[A-Z\d])\w{20,}
      | (?:sk|gl(?:pat|rt|dt)|pypi|xox[abeprs]|xapp|AGE-SECRET-KEY)-(?=[\w-]{0,60}?[A-Za-z\d]{16})[\w-]{20,}
      | eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}
      | (?:Bearer|Basic)\ (?=[\w.~+/-]{0,60}(?:\d|=))([\w.~+/-]{16,}=*)
      | (?:-u|--user)\ ["']?[\w.@-]{1,60}:(?![$<{%\[]|\d+\b)([^\s"']{4,200})
    )""",
    re.VERBOSE | re.ASCII,
)
WEBHOOK = re.compile(r"/(?:hooks|services/T\w{6,12}/B\w{6,12})/([A-Za-z\d]{24,26})\b", re.ASCII)
# A password may hold an `@` of its own, so the last one counts.
URL_USER = re.compile(r"""://(?P<user>[^\s:/@"'`]{0,200}+)(?::(?!\d+[?#,])(?P<password>[^\s/"`]{3,200}))?@""")
GO_DSN = re.compile(r""":(?![$<{%\[])([^\s:/"'`]{3,200})@(?:tcp|unix)\(""")

KEY_HEADER = re.compile(r"-----BEGIN (?:[A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?|OpenVPN Static key V1)-----")
KEY_FOOTER = re.compile(r"-----END [A-Z\d ]{0,30}PRIVATE KEY")
# Between two lines of a key stand line ends, and in source code also quotes, escapes and operators.
KEY_LINE = re.compile(
    r"""(?>\\[rn]|b(?=["'])|(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}
      |[^A-Za-z\d/-]|//\ |-(?!-)){0,200}+
    ([A-Za-z\d+/=]{32,}|[A-Za-z\d+/=]{2,}+(?=(?:\\[rn]|\W|b["']|(?<==)\w{4}){1,200}?END\ ))""",
    re.VERBOSE,
)
BASE64_RUN = re.compile(r"(?>\\[rn])*+([A-Za-z\d+/=]{4,})")
LONGEST_KEY = 16_000
JWK_PART = re.compile(r"""["']?\b(?:d|p|q|dp|dq|qi|k|priv)["']?\s?:\s?["']([\w-]{16,})["']""", re.ASCII)
SECRET_KIND = re.compile(r"(?m)^kind: [\"']?Secret\b")
YAML_DOCUMENT = re.compile(r"(?m)^.*+(?>\n(?!---).*+)*+")
SECRET_DATA = re.compile(r"(?m)^(?:data|stringData):.*+(?>\n(?:[ #{].*+|\r)?)*+")
SECRET_ENTRY = re.compile(r"""(?m)^ ++["']?([\w.-]++)["']?: ++["']?([^\s"'|>{#](?>[^\s"']| (?![ #])){3,}+)""")

# NAMED, KEYED_CALL and the two after them are searched for in lower case.
NAMED = re.compile(
    r"""(?P<word>pass(?:word|wd|phrase)?|pwd|secret|pepper|token|credential|key|seed|psk|auth)
    (?P<suffix>[\w-]{0,30}+)["'`]?\]?
    (?:\ ?:\ ?(?:str|bytes|string|final(?:\[\w+\])?)(?=\ ?=)|\ (?:string|\[\]byte)(?=\ =)|\[\d*\])?
    (?P<sign>(?P<entry>[\s,]{1,40}+"?value"?\ ?[=:]
        |\ ?[{:]\s{1,40}+(?:(?:type|description|sensitive|noecho)\b[^\n]{0,200}+\s{1,40}+){0,4}
          default\ *+[=:])
      |:-|[ \t]{0,40}(?::=|=>|[=!]==?|\|\||\?\?|=|:(?!:))|\ is\ |\)\ or\ |[(,>])""",
    re.VERBOSE | re.ASCII,
)
# The calls that take a key or a password, by the place of that argument.
KEYED_CALL = re.compile(
    r"""(?:(?P<first>hmac\.(?:digest|hmac)|secretkeyspec|des(?:ede)?keyspec|pbekeyspec|fernet|aesgcm
        |chacha20poly1305|\.new(?:tripledes)?cipher|algorithms\.(?:aes|tripledes|arc4|blowfish|chacha20)
        |(?:hmac|aes|des3?|arc4|blowfish)\.new|(?<![a-z_])hmac|pbkdf2(?:sync|\.key)?|scrypt(?:sync)?|createsecretkey
        |hmac(?:md5|sha\d+)(?:hex)?|hmacshakeyfor|hmac(?:256|384|512)|signedstring)
      |(?P<second>createhmac|create(?:de)?cipher(?:iv)?|pbkdf2_hmac|jwt\.(?:encode|decode|sign|verify)
        |hmacutils|(?:aes|des)\.(?:en|de)crypt))\(""",
    re.VERBOSE | re.ASCII,
)
KEY_PURPOSE = re.compile(
    r"(?:mac|sign|signing|secret|private|priv|crypt|cryption|crypto|cipher|aes|des|api|master|access|auth|jwt"
    r"|webhook|shared|account|license)[_.-]?$"
)
NOT_SECRET = re.compile(
    r"pub(?!lish)|hash|digest|sum\b|sha\d|md5|print|integrity|etag|sig(?:nature)?s?\b|expect|cert|uuid|nonce"
    r"|(?:\b|_)(?:id|kid|iv|[nexy]|salt)\b|id$|alphabet|chars|cache|commit|name$|path$|file$|url$|cipher_?text"
)
LOOKUP = re.compile(r"(?:env|environ\.get|setdefault|property|config|env\.fetch)\(\s?[\"']$")
CLOSING_TAG = re.compile(r"[^<\n]{0,4000}+</")
BARE = re.compile(r"""[ \t]{0,40}([^\s"'`,;()\[\]{}<>\\]{6,}+)(?![(\[{]|<(?!/))""")
CODE = re.compile(
    r"[&!]?(?:[A-Za-z_]\w*(?:[?!]?\.[A-Za-z_]\w*)+|_*[a-z\d]*(?:_[a-z\d]+)+|[A-Za-z_]+\d?)[:.!?]?$"
)
SETTING_END = re.compile(r"[ \t]*(?:\r?$|[ \t]#)", re.MULTILINE)
ARGUMENT = re.compile(r"""(?>[^,(){}\[\]]|[({\[][^(){}]{0,200}+[)}\]]){1,200}+,""")
VARIABLE = re.compile(
    r"\s*(?:\[\]byte\(|Buffer\.from\(|self\.|this\.)?([A-Za-z_]\w*)(?:\s*[,)]|\.(?:encode|getB))"
)
ASSIGNED = re.compile(r"(?<![\w])([A-Za-z_]\w*+)(?: ?: ?\w+| string| \[\]byte)?[ \t]*:?=(?!=)")
UNNAMED = re.compile(r"""[=:][ \t]{0,40}b?["'`]?([A-Za-z\d+/_-]{24,200}+={0,2})(?![\w.(:])""", re.ASCII)
NAME_BEFORE = re.compile(r"""([\w.-]{1,60})["']?[ \t]{0,40}:?$""", re.ASCII)
KEY_VARIABLES = ("_API_KEY", "_TOKEN", "_SECRET", "_SECRET_ACCESS_KEY", "PASSWORD")
# Most of the values in a post are a name or a number, and need no more than this look.
ANY_SIGN = re.compile(r"[=:(>@|?,\s]|[\w.~+/-]{16}")


def secret_spans(text: str) -> Iterator[Span]:
    if not ANY_SIGN.search(text):
        return
    # Unlike `str.lower`, this keeps every character in its place.
    lower = text.encode("ascii", "replace").lower().decode()
    for pattern, sign in ((TOKENS, ""), (WEBHOOK, ""), (GO_DSN, "@"), (JWK_PART, "kty")):
        if sign in text:
            yield from (match.span(match.lastindex or 0) for match in pattern.finditer(text))
    yield from _in_urls(text)
    yield from _private_keys(text)
    for match in NAMED.finditer(lower):
        yield from _named(text, lower, match)
    yield from argument_spans(text, lower)
    yield from _in_kubernetes_secrets(text)
    yield from _given_as_keys(text, lower)
    yield from _unnamed(text)


def own_credentials() -> list[str]:
    """What this process was given for models, forges and databases, whatever its shape."""
    values = (os.environ[name].strip() for name in os.environ if name.endswith(KEY_VARIABLES))
    return [value for value in values if len(value) >= 12 and "\n" not in value]


def _in_urls(text: str) -> Iterator[Span]:
    for match in URL_USER.finditer(text):
        user, password = match["user"], match["password"]
        if (user, password) == ("USER", "PASSWORD"):
            continue
        if password and password[0] not in "$<{%[" and password != "x-oauth-basic":
            yield match.span("password")
        # Over HTTP, a user name with no password beside it is mostly a token.
        is_web = text.endswith(("http", "https"), 0, match.start())
        alone = not password and (is_web or (len(user) >= 8 and looks_made_up(user)))
        if (
            (alone or (len(user) >= 20 and looks_made_up(user)))
            and user not in ("", "git")
            and not is_label(user)
        ):
            yield match.span("user")


def _private_keys(text: str) -> Iterator[Span]:
    for header in KEY_HEADER.finditer(text):
        position = header.end()
        while line := KEY_LINE.match(text, position):
            yield line.span(1)
            position = line.end()
    # An excerpt can begin in the middle of a key.
    position = 0
    for footer in KEY_FOOTER.finditer(text):
        start, position = max(position, footer.start() - LONGEST_KEY), footer.end()
        if "-----BEGIN" in text[start:position]:
            start = text.rindex("-----BEGIN", start, position)
        runs, end = list(BASE64_RUN.finditer(text, start, footer.start())), footer.start()
        for count, run in enumerate(reversed(runs)):
            is_last_line = count == 0 and (is_random(run[1]) or run[1].endswith("="))
            if end - run.end() > 80 or not (len(run[1]) >= 40 or is_last_line or count == 0):
                break
            if len(run[1]) >= 40 or is_last_line:
                yield run.span(1)
            end = run.start()


def _in_kubernetes_secrets(text: str) -> Iterator[Span]:
    """Whatever their names. A certificate and a template's slot stay readable."""
    for document in YAML_DOCUMENT.finditer(text) if SECRET_KIND.search(text) else ():
        if not SECRET_KIND.search(text, *document.span()):
            continue
        for data in SECRET_DATA.finditer(text, *document.span()):
            for entry in SECRET_ENTRY.finditer(text, *data.span()):
                if not entry[1].endswith(".crt") and not is_label(entry[2]):
                    yield entry.span(2)


def _named(text: str, lower: str, match: re.Match[str]) -> Iterator[Span]:
    """The value that is given to a name such as `db_password` or `signingKey`."""
    # In an entry, the value stands under a key of its own: a container's `value`, a variable's `default`.
    word, suffix, sign = match["word"], match["suffix"], ":" if match["entry"] else match["sign"].strip()
    literals = literal_spans(text, match.end())
    bare = None if literals or sign not in ("=", ":", "is", ">", ":-") else BARE.match(text, match.end())
    if not (literals or bare):
        return
    before = lower[max(0, match.start() - 80) : match.start()]
    prefix = before[len(before.rstrip("abcdefghijklmnopqrstuvwxyz0123456789_.-")) :]
    before = before.removesuffix(prefix)
    if (
        (sign == "," and not LOOKUP.search(before))
        or (sign == "(" and not re.search(r"(?:^|\.)(?:set|with)", prefix))
        or (sign == ">" and not before.endswith("<"))
        # A type's argument, as in `List<PrivateKey> keys;`, is no XML element.
        or (sign == ">" and before[-2:-1].isalnum() and not CLOSING_TAG.match(text, match.end()))
        or (word == "pass" and prefix.endswith(("ask", "by", "com", "sub", "render", "first", "second")))
    ):
        return
    # In `secret_key` the last word counts, and the first says what it is for.
    if last := re.fullmatch(
        r"(.*?)(key|token|secret|password|(?<=store)pass)(s|_?v?\d|_?(?:hex|b64|bytes|base))?", word + suffix
    ):
        prefix, word, suffix = prefix + last[1], last[2], ""
    prefix = prefix.rpartition(".")[2] if word != "key" or not KEY_PURPOSE.search(prefix) else prefix
    if NOT_SECRET.search(suffix or (prefix if word == "key" and not KEY_PURPOSE.search(prefix) else "")):
        return
    certain = not suffix and (
        word.startswith(("pass", "secret", "pepper", "psk"))
        or (word == "pwd" and bool(literals))
        or (word == "key" and bool(KEY_PURPOSE.search(prefix)))
    )
    shortest = 20 if suffix or word in ("seed", "auth") else 16 if word == "key" else 8
    if bare:
        value = bare[1].partition("&")[0] if before.endswith(("?", "&")) else bare[1]
        is_setting = sign in (">", ":-") or (
            SETTING_END.match(text, bare.end()) and _is_setting(text, match, before)
        )
        if is_label(value) or (CODE.match(value) and not (certain and is_setting) and not is_random(value)):
            return
        # Without a space after it, a colon joins the parts of a name, as in Maven's coordinates.
        is_loose = bool(suffix) or word in ("seed", "auth") or text[match.end() - 1 : bare.start(1)] == ":"
        fits = len(value) >= (8 if certain else shortest) and _looks_secret(value, is_loose)
        if (certain and is_setting) or fits:
            yield bare.start(1), bare.start(1) + len(value)
        return
    value = "".join(text[start:end] for start, end in literals)
    opening = lower[match.end() : literals[0][0]]
    is_bytes = word == "key" and not suffix and re.search(r"""b["']|byte|buffer|hex|decode|[\[{]""", opening)
    is_bytes = is_bytes and not (
        opening.lstrip().startswith("(") and text.startswith(",", literals[0][1] + 1)
    )
    is_bytes = is_bytes or (word == "key" and text.startswith((".encode", ".getBytes"), literals[0][1] + 1))
    # `CLIENT_SECRET = "clientSecret"` names a field. "password" is a password all too often.
    if value != "password" and re.sub("[_-]", "", value.lower()) in re.sub(
        "[_-]", "", prefix + word + suffix
    ):
        return
    if is_label(value) or ((" " in value or not value.isascii()) and _is_prose(value, opening)):
        return
    if len(value) >= (4 if certain else 8 if is_bytes else shortest) and (
        certain or is_bytes or _looks_secret(value, bool(suffix) or word in ("seed", "auth"))
    ):
        yield from literals


def _looks_secret(value: str, is_loose: bool) -> bool:
    """The less a name says, the more the value itself has to."""
    if is_loose:
        return is_random(value) or bool(re.fullmatch(r"(?:0x)?[\da-fA-F-]{20,}", value))
    return looks_made_up(value) and " " not in value and (value.count(":") < 2 or is_random(value))


def _is_setting(text: str, match: re.Match[str], before: str) -> bool:
    """A line of a settings file, where a value needs no quotes. In code, the same word would be a name."""
    if not re.search(r"(?:^|\n)[ \t#+-]*(?:(?:export|env|name:) )?$", before):
        return False
    value = text[match.end() : match.end() + 80].partition("\n")[0].strip()
    if match["sign"] == "=" and text[match.end()] != " ":
        return not re.search(r"(?i)pass|secret|key", value) or text[match.start()].isupper()
    is_word = re.search(r"(?i)pass|secret|key|^(?:string|number|uint8|optional|required)", value)
    return (
        match["sign"].endswith(":") and not is_word and not re.search(r"[ .]|^[A-Z][a-z]+(?:[A-Z]|$)", value)
    )


def _is_prose(value: str, opening: str) -> bool:
    """A form's label or an error's text, in any language, as opposed to a passphrase."""
    if re.search(r"""b["']|byte|[\[{]""", opening):
        return False
    return not value.isascii() or bool(
        re.search(r"(?i)pass|secret|keys?\b|token|[.:?!] ?$|(?-i:^[A-Z])", value)
    )


def _given_as_keys(text: str, lower: str) -> Iterator[Span]:
    """A literal in the key's place of a call, or in the variable that stands there, whatever its name."""
    variables = set()
    for call in KEYED_CALL.finditer(lower):
        position = call.end()
        # Go's `hmac.New` takes the hash first.
        if call["second"] or text.startswith("hmac.New(", call.start()):
            if not (first := ARGUMENT.match(text, position)):
                continue
            position = first.end()
        literals = literal_spans(text, position)
        yield from _unless_label(text, literals)
        if not literals and (variable := VARIABLE.match(text, position)):
            variables.add(variable[1])
    for assigned in ASSIGNED.finditer(text) if variables else ():
        if assigned[1] in variables:
            yield from _unless_label(text, literal_spans(text, assigned.end()))


def _unless_label(text: str, literals: list[Span]) -> list[Span]:
    value = "".join(text[start:end] for start, end in literals)
    return literals if len(value) >= 4 and not is_label(value) else []


def _unnamed(text: str) -> Iterator[Span]:
    """Random letters and digits under any name but one that says they are public. Hex is mostly a digest."""
    for match in UNNAMED.finditer(text):
        if is_random(match[1]) and not re.match(r"sha\d+-|//", match[1]):
            name = NAME_BEFORE.search(text[max(0, match.start() - 100) : match.start()])
            if name and len(name[1]) > 2 and not NOT_SECRET.search(name[1].lower()):
                yield match.span(1)
