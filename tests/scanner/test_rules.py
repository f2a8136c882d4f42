"""A slip in a rule file would otherwise be a silent miss."""

import re

import pytest

from shiproom.scanner import tls
from shiproom.scanner.algorithms import identify
from shiproom.scanner.detect.naming import HASH_PURPOSES, OPERATIONS
from shiproom.scanner.detect.prefilter import names_algorithm, with_fragments
from shiproom.scanner.rulebook import rulebook

SELECTOR = re.compile(r"(\w+(\.\w+)?\|?)*|=\d+")


@pytest.mark.parametrize("language", ["python", "javascript", "go", "java"])
def test_every_rule_is_well_formed(language):
    rules = rulebook(language)
    assert set(rules.settings.values()) <= set(tls.READERS)
    for name, rule in rules.rules.items():
        assert rule.does in ("", *HASH_PURPOSES, *OPERATIONS.values()), name
        assert rule.tls in ("", "property", "client-ceiling", *tls.READERS), name
        for algorithm in {rule.algorithm, rule.default, rule.fallback} - {"", "?", "none"}:
            assert identify(algorithm), name
        for selector in (*rule.named_by, *rule.refined_by, rule.key, rule.bits, rule.size):
            assert SELECTOR.fullmatch(selector), name


@pytest.mark.parametrize(
    ("word", "families"),
    [
        ("SHA1withRSA", {"SHA-1", "RSA"}),
        ("RSASHA256", {"RSA", "SHA-256"}),
        ("NewTripleDESCipher", {"DES"}),
        ("DESedeEngine", {"DES"}),
        ("md5Hex", {"MD5"}),
        ("A128GCM", {"AES-128"}),
        ("SecP256r1MLKEM768", {"ML-KEM"}),
        ("MLDSA65PrivateKey", {"ML-DSA"}),
        ("Ed448PublicKey", {"EdDSA"}),
        ("ECPublicKeySpec", {"EC"}),
        ("fontDescriptor", set()),
        ("universal", set()),
        ("ec2", set()),
        ("sha128", set()),
    ],
)
def test_an_identifier_is_read_by_whole_words(word, families):
    assert {each.family for each in identify(word)} == families
    assert any(map(names_algorithm, with_fragments(frozenset([word.encode()])))) == bool(families)
