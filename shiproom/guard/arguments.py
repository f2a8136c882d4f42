"""Secrets in a command's options and a server's directives, where a value needs no quotes."""

import re
from collections.abc import Iterator

from shiproom.guard.values import Span, is_label, is_random, looks_made_up

# The names are searched for in lower case.
LAST_WORD = re.compile(
    r"(?:pass(?:word|wd|phrase|in|out)?|secret|token|key|auth|pw|psk|identified by)(?=[\s\"'])", re.ASCII
)
NAME_START = re.compile(r"(?:stats )?[\w$.-]*\Z", re.ASCII)
# What follows one of these is a secret, however plain a word it is.
CERTAIN = re.compile(
    r"-*(?:requirepass|masterauth)|insecure-password|auth_pass|bindpw|rootpw|authldapbindpassword|stats auth"
    r"|-(?:src|dest)?(?:store|key)pass|-pass(?:in|out)?|--?+(?!no-|ask-|connect-)(?:[\w-]+-)?pass(?:word|phrase)"
)
# `proxy_pass` names a server, and most keys that a directive names are files.
TELLING = re.compile(
    r".*(?:password|passwd|passphrase|secret|token|(?:api|access|secret|hmac|signing)[_-]?key)"
    r"|identified by|psk"
)
# Short options mean something else to each program.
OPTIONS = {
    "openssl": r"-(?:k|K|hmac)[ \t]+|-(?:mac|kdf)opt[ \t]+(?:hex)?(?:key|pass|secret):",
    "ssh-keygen": r"-[NP][ \t]+",
    "sshpass": r"(?<=sshpass )-p[ \t]*",
    "mysql": r"-p(?=\S)",
    "mariadb": r"-p(?=\S)",
    "redis-cli": r"-a[ \t]+",
    "docker login": r"-p[ \t]+",
    "ldap": r"-w[ \t]+",
}
OPTION = {program: re.compile(rf"(?<=\s)(?:{options})") for program, options in OPTIONS.items()}
COMMAND = re.compile(
    rf"(?<![\w-])({'|'.join(OPTIONS)})(?:dump|admin|search|add|modify)?(?= )(?>\\\r?\n|[^\n|;&]){{1,2000}}+"
)
# An option, or a variable that is set for one command. In code, a comma or a bracket would follow.
ASSIGNED = re.compile(
    r"""(?<![\w.-])(?:-[\w.=-]{0,80}?(?i:password|passphrase)|[A-Z_\d]{0,80}?(?:PASSWORD|PASSPHRASE|_PASS|SECRET))
    =(?![$=*@%-])([^\s"'`,;&|()\[\]{}<>\\]{4,200}+)(?![,()\[{<])""",
    re.VERBOSE | re.ASCII,
)
CHPASSWD = re.compile(
    r"""echo ["']?[\w.${}-]{1,64}:([^\s"'`$|][^\n"'`|]{0,200}?)["']? ?\| ?(?:sudo )?chpasswd"""
)
SPACE = re.compile(r"[ \t]{1,40}+(?:\\\r?\n[ \t]*+)?")
# A command can also be a list, in JSON, YAML or code.
NEXT_ITEM = re.compile(r"""["'],\s{0,80}+(?=["'])|["']?\r?\n[ \t]*+- """)
# Neither form takes in what a shell would run or expand.
VALUE = re.compile(
    r"""(?P<quote>["'])(?![\s,+).;])(?P<quoted>(?>(?!(?P=quote)|\$[({])[^\r\n`]){4,200}+)(?P=quote)(?!\w)
      | (?P<bare>(?![$=:*@%-])[^\s"'`,;&|()\[\]{}<>\\]{4,200}+)(?![(\[{<]|[ \t]*=)""",
    re.VERBOSE,
)
STATEMENT_END = re.compile(r"[ \t]*(?:[;#]|\r?$)", re.MULTILINE)
NO_VALUE = re.compile(r"(?:option|flag|argument|parameter|stdin)s?\.?|[A-Z_]+|(?:env|file|fd):.*|\$\w+|-.*")
IDENTIFIER = re.compile(r"[A-Za-z_]\w*(?:\.\w+)+\W?|[A-Za-z_]+\d?\W?|[\W\d]+|[a-z_.-]+/.*")


def argument_spans(text: str, lower: str) -> Iterator[Span]:
    for word in LAST_WORD.finditer(lower):
        yield from _after_name(text, lower, word)
    for assigned in ASSIGNED.finditer(text) if "pass" in lower or "SECRET=" in text else ():
        if not (is_label(assigned[1]) or NO_VALUE.fullmatch(assigned[1])):
            yield assigned.span(1)
    yield from (match.span(1) for match in CHPASSWD.finditer(text))
    for command in COMMAND.finditer(text):
        for option in OPTION[command[1]].finditer(text, *command.span()):
            if value := _value_at(text, option.end()):
                yield value.span(value.lastgroup or 0)


def _after_name(text: str, lower: str, word: re.Match[str]) -> Iterator[Span]:
    before = NAME_START.search(lower[max(0, word.start() - 40) : word.start()])
    name = (before[0] if before else "") + word[0]
    gap = SPACE.match(text, word.end()) or (name.startswith("-") and NEXT_ITEM.match(text, word.end()))
    if not gap or not (value := _value_at(text, gap.end())):
        return
    start, end = value.span(value.lastgroup or 0)
    if name in ("-pass", "-passin", "-passout", "stats auth") or text.startswith("pass:", start):
        # These come after their source or their user, as in `pass:SECRET`.
        start = text.find(":", start, end) + 1 or end
    secret = text[start:end]
    if not secret or is_label(secret) or NO_VALUE.fullmatch(secret):
        return
    is_whole_setting = STATEMENT_END.match(text, value.end()) and (
        value["quoted"] or lower.endswith("env ", 0, word.end() - len(name))
    )
    is_made_up = len(secret) >= 8 and looks_made_up(secret) and " " not in secret
    if CERTAIN.fullmatch(name) or (
        TELLING.fullmatch(name)
        and (
            (is_whole_setting and (name.endswith(("password", "by", "psk")) or re.search(r"\w_", name)))
            or (is_made_up and (is_random(secret) or not IDENTIFIER.fullmatch(secret)))
        )
    ):
        yield start, end


def _value_at(text: str, position: int) -> re.Match[str] | None:
    value = VALUE.match(text, position)
    content = value[value.lastgroup or 0] if value else ""
    return None if is_label(content) or NO_VALUE.fullmatch(content) else value
