"""Deployment settings that are written in code: the AWS CDK's policies, and Go's switches."""

import re
from functools import lru_cache

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.parsers import parse
from shiproom.scanner.settings import values
from shiproom.scanner.settings.entries import Word
from shiproom.scanner.settings.found import Found
from shiproom.scanner.source import Source

GO_SWITCH = re.compile(
    rb'(?m)^(?:\xef\xbb\xbf)?//(go:debug)[ \t]+(\S+)|\bSetenv\(\s*"(GODEBUG)"\s*,\s*"([^"\n]*)"'
)
CONSTANT = re.compile(rb"\b(\w*Policy(?:Protocol)?)[._]([A-Z][A-Z0-9_]+)\b")
POLICY_NAME = re.compile(
    rb"""["'`]((?:ELBSecurityPolicy-|SecurityPolicy_TLS|Policy-Min-TLS-|AppGwSslPolicy)[\w-]+)["'`]"""
)
SETS_POLICY = re.compile(rb"(?i)policy\w*[\"']?\s*(:\s*\w+\s*)?(:|:?=|\()\s*([\w.]+\()?$")


def read_code_settings(source: Source, language: str) -> Found:
    found, data = Found(source), source.data
    if language == "go":
        for match in GO_SWITCH.finditer(data):
            name, value = (word(match, 1), word(match, 2)) if match[1] else (word(match, 3), word(match, 4))
            if (algorithms := values.godebug(value.text)) and (match[1] or is_code(source, language, match)):
                found.add("godebug", name, value, algorithms, shown=" ".join(e.name for e in algorithms))
    for match in CONSTANT.finditer(data) if b"cdk" in data else ():
        meaning = rule_file("policies")["cdk"].get(match[1].decode(), {}).get(match[2].decode())
        if meaning and is_code(source, language, match):
            algorithms = values.policy(meaning) or values.versions("floor", meaning) or []
            found.add("cdk", word(match, 1), word(match, 2), algorithms)
    for match in POLICY_NAME.finditer(data):
        is_set = SETS_POLICY.search(data[max(match.start() - 100, 0) : match.start()])
        if is_set and is_code(source, language, match):
            found.add(
                "cdk", Word("policy", match.start(1)), word(match, 1), values.policy(match[1].decode()) or []
            )
    return found


def word(match: re.Match[bytes], group: int) -> Word:
    return Word(match[group].decode("latin-1"), match.start(group))


def is_code(source: Source, language: str, match: re.Match[bytes]) -> bool:
    """Neither a comment, nor part of a longer string, nor one side of a comparison."""
    node = tree_of(language, source.data).root_node.descendant_for_byte_range(*match.span())
    if node is None or "comment" in node.type:
        return False
    if "string" in node.type and node.end_byte - node.start_byte > len(match[0]):
        return False
    return not re.search(rb"[=!]==? *[\w.]*$", source.data[max(match.start() - 60, 0) : match.start()])


tree_of = lru_cache(maxsize=1)(parse)
