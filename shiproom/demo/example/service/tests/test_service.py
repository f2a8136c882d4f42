from payments.service import Service
from payments.webhooks import verify

from . import CARD, KeysTestCase


class ServiceTest(KeysTestCase):
    def setUp(self):
        super().setUp()
        self.sent = []
        self.service = Service(self.keys, lambda body, headers: self.sent.append((body, headers)))
        self.service.save_card("customer-1", CARD)

    def test_a_charge_is_recorded_announced_and_receipted(self):
        receipt = self.service.charge("customer-1", 1999, "EUR")
        self.assertIn("ending in 1111", receipt)
        self.assertEqual(self.service.records.open(self.service.ledger[0])["cents"], 1999)
        self.assertTrue(verify(*self.sent[0], self.service.webhooks.public_keys()))

    def test_a_refused_charge_leaves_no_trace(self):
        with self.assertRaises(ValueError):
            self.service.charge("customer-1", 0, "EUR")
        self.assertEqual((self.service.ledger, self.sent), ([], []))
