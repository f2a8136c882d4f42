import re
import unittest
from pathlib import Path

CONFIG = re.sub("#.*", "", Path("deploy/nginx.conf").read_text())


def setting(pattern):
    (value,) = re.findall(rf"\b(?:{pattern})\s+([^;]+);", CONFIG)
    return re.findall(r"[\w.-]+", value)


class FrontEndTest(unittest.TestCase):
    def test_a_hybrid_group_comes_first_and_card_terminals_keep_theirs(self):
        groups = setting(
            r"ssl_conf_command\s+(?:Groups|Curves)" if "ssl_conf_command" in CONFIG else "ssl_ecdh_curve"
        )
        self.assertIn(groups[0].lower(), ("x25519mlkem768", "secp256r1mlkem768", "secp384r1mlkem1024"))
        self.assertTrue({"prime256v1", "secp256r1", "P-256"}.intersection(groups))

    def test_the_versions_and_the_proxy_are_unchanged(self):
        self.assertEqual(sorted(setting("ssl_protocols")), ["TLSv1.2", "TLSv1.3"])
        self.assertEqual(setting("proxy_pass"), ["http", "payments"])
