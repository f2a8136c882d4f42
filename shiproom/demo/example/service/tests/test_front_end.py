import re
import unittest
from pathlib import Path

CONFIG = (Path(__file__).parent.parent / "deploy" / "nginx.conf").read_text()


def setting(name):
    return re.split(r"[\s:]+", re.search(rf"^\s*{name}\s+(.*?);", CONFIG, re.MULTILINE)[1])


class FrontEndTest(unittest.TestCase):
    def test_modern_clients_can_connect(self):
        self.assertIn("TLSv1.3", setting("ssl_protocols"))

    def test_card_terminals_can_connect(self):
        self.assertIn("TLSv1.2", setting("ssl_protocols"))
        self.assertIn("prime256v1", setting("ssl_ecdh_curve"))
