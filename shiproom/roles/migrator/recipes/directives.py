"""Settings that hold one list or one version: nginx, Apache, HAProxy, ingress-nginx and the JVM's flags."""

import re
from collections.abc import Callable
from dataclasses import replace

from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical
from shiproom.roles.migrator.recipes.steps import (
    DROPS_SUITES,
    GROUP,
    KEEPS_CLASSICAL,
    RAISES_CEILING,
    RAISES_FLOOR,
    Step,
    not_covered,
    value_of,
)
from shiproom.scanner import tls
from shiproom.scanner.model import Use

# Gives no step where the value is more than it understands.
Change = Callable[[EditableFile, Use, Edit], list[Step]]
# Today's libraries refuse to start with a draft of Kyber in the list.
GIVES_WAY = re.compile(rf"(?i)-?{GROUP}|.*kyber.*")


def rewrite(source: EditableFile, use: Use) -> list[Step]:
    if use.language == "jvm":
        _require_tls_1_3_suites(source)
    if re.search(r"ingress\.kubernetes\.io/ssl-(protocols|ecdh-curve)$", use.api):
        raise NotMechanical(
            f"ingress-nginx ignores the annotation at {use.path}:{use.line}. Use its ConfigMap"
        )
    for name, change in SETTINGS[use.language].items():
        if re.search(name, use.api, re.IGNORECASE) and (steps := change(source, use, value_of(source, use))):
            return steps
    raise not_covered(use)


def groups(separator: str) -> Change:
    def change(source: EditableFile, use: Use, value: Edit) -> list[Step]:
        if not re.fullmatch(rf"[\w{separator}-]+", value.text):
            return []
        rest = [name for name in value.text.split(separator) if not GIVES_WAY.fullmatch(name)]
        if rest and rest[0].upper() == "DEFAULT":
            return [
                Step(replace(value, text=separator.join(rest)), f"stop taking {GROUP} out of the default")
            ]
        return [Step(replace(value, text=separator.join([GROUP, *rest])), KEEPS_CLASSICAL)]

    return change


def single_curve(name: str, plural: str) -> Change:
    """A setting that takes one curve gives way to its twin, which takes a list."""

    def change(source: EditableFile, use: Use, value: Edit) -> list[Step]:
        if use.language == "haproxy" and re.search(rb"(?m)^[^#\n]*curves[ \t]", source.data):
            raise NotMechanical(f"{use.path}:{use.line} sets `ecdhe`, which `curves` may override")
        key = re.compile(name.encode(), re.IGNORECASE).search(source.data, use.start_byte, value.start)
        if not key or re.search(r"(?i)\W|auto", value.text.replace("-", "")):
            return []
        rename = Step(Edit(source.path, *key.span(), plural), KEEPS_CLASSICAL)
        return [rename, *groups(":")(source, use, value)]

    return change


def versions(current: str) -> Change:
    """`current` spells TLS 1.2 and 1.3 in the setting's own way."""

    def change(source: EditableFile, use: Use, value: Edit) -> list[Step]:
        if not re.fullmatch(r"[\w.,+\s-]+", value.text):
            return []
        text = "all -SSLv3 -TLSv1 -TLSv1.1" if re.search(r"(?i)(?<!-)\ball\b", value.text) else current
        return [Step(replace(value, text=text), effect_of(use))]

    return change


def effect_of(use: Use) -> str:
    return RAISES_CEILING if use.status == "vulnerable" else RAISES_FLOOR


def remove_option(source: EditableFile, use: Use, value: Edit) -> list[Step]:
    """A line of default options goes with its last option."""
    start = source.data.rfind(b"\n", 0, value.start) + 1
    before = source.data[start : value.start]
    after = source.data[value.end :].partition(b"\n")[0]
    if len(before.split()) == 1 and not after.partition(b"#")[0].strip():
        end = min(value.end + len(after) + 1, len(source.data))
        return [Step(Edit(source.path, start, end, ""), RAISES_CEILING)]
    return [Step(replace(value, start=start + len(before.rstrip()), text=""), RAISES_CEILING)]


def drop_suites(source: EditableFile, use: Use, value: Edit) -> list[Step]:
    text = value.text
    names = re.findall(r"[^\s:,\\\"']+", text)
    broken = [name for name in names if tls.assess("ciphers", [name])]
    if not any(name[0] not in "!-+@" and name not in broken for name in names):
        raise NotMechanical(f"{use.path}:{use.line} offers only broken suites, so some peer may need them")
    for name in map(re.escape, broken):
        text = re.sub(rf"(?<![\w!+@-]){name}[:, ] *|[:, ] *{name}(?![\w+-])", "", text, count=1)
    return [Step(replace(value, text=text), DROPS_SUITES)] if broken else []


def _require_tls_1_3_suites(source: EditableFile) -> None:
    """To Java, one list holds the suites of every version."""
    for flag in re.finditer(rb"(?m)^[^#\n]*(?:jdk\.tls\.\w+|https)\.cipherSuites=(\S*)", source.data):
        if not re.search(rb"TLS_(AES|CHACHA20)_", flag[1]):
            line = source.data.count(b"\n", 0, flag.end()) + 1
            raise NotMechanical(f"{source.path}:{line} lists no suite of TLS 1.3, which the hybrid needs")


_NGINX = {"curves?$|groups$": groups(":"), "protocols$": versions("TLSv1.2 TLSv1.3"), "ciphers$": drop_suites}
# By the use's language, then by the setting's name.
SETTINGS: dict[str, dict[str, Change]] = {
    "nginx": {**_NGINX, "MaxProtocol$": versions("TLSv1.3")},
    "ingress-nginx": _NGINX,
    "apache": {
        "curves$|groups$": groups(":"),
        "ECDHParameters$": single_curve("ECDHParameters", "Curves"),
        "MaxProtocol$": versions("TLSv1.3"),
        "^SSL(Proxy)?Protocol$": versions("-all +TLSv1.2 +TLSv1.3"),
        "CipherSuite$": drop_suites,
    },
    "haproxy": {
        "curves$": groups(":"),
        "^ecdhe$": single_curve("ecdhe", "curves"),
        "^ssl-max-ver$": versions("TLSv1.3"),
        "^ssl-min-ver$": versions("TLSv1.2"),
        "^force-": versions("ssl-min-ver TLSv1.2"),
        "^no-tlsv13$": remove_option,
        "ciphers$": drop_suites,
    },
    "jvm": {"groups$": groups(","), "protocols$": versions("TLSv1.3,TLSv1.2")},
}
