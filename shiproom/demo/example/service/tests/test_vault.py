from cryptography.exceptions import InvalidTag
from payments.vault import Vault

from . import CARD, KeysTestCase


class VaultTest(KeysTestCase):
    def test_a_card_opens_after_a_restart(self):
        record = Vault(self.keys).seal("customer-1", CARD)
        self.assertNotIn(CARD, record)
        self.assertEqual(Vault(self.keys).open("customer-1", record), CARD)

    def test_a_card_does_not_open_for_another_customer(self):
        vault = Vault(self.keys)
        with self.assertRaises((InvalidTag, ValueError)):
            vault.open("customer-2", vault.seal("customer-1", CARD))
