import logging

from payments.vault import Vault

from . import ML_KEM, Upgrade
from .earlier.vault import Vault as EarlierVault

CARD = "5555555555554444"


class VaultTest(Upgrade):
    def test_old_and_new_cards_open_for_their_customer_only(self):
        for record in (EarlierVault(self.keys).seal("a", CARD), Vault(self.keys).seal("a", CARD)):
            self.assertEqual(Vault(self.keys).open("a", record), CARD)
            self.assert_never_gives(CARD, lambda record=record: Vault(self.keys).open("b", record))

    def test_sealing_uses_ml_kem(self):
        self.assert_makes_key(ML_KEM, lambda: Vault(self.keys).seal("a", CARD))

    def test_the_old_key_does_not_open_a_new_card(self):
        EarlierVault(self.keys).seal("a", CARD)
        stolen = self.stolen_keys()
        record = Vault(self.keys).seal("a", CARD)
        self.assert_never_gives(CARD, lambda: Vault(stolen).open("a", record))
        self.assert_never_gives(CARD, lambda: EarlierVault(stolen).open("a", record))

    def test_the_card_number_is_in_no_record_or_log(self):
        with self.assertLogs(level="DEBUG") as logs:
            logging.info("a card is saved")
            record = Vault(self.keys).seal("a", CARD)
            Vault(self.keys).open("a", record)
        self.assertNotIn(CARD, f"{record} {logs.output}")
