import unittest

from payments import receipts

PAYMENT = {"id": 7, "cents": 1205, "currency": "EUR", "last4": "1111"}


def printed_fingerprint(payment):
    return receipts.render(payment).split("Fingerprint: ")[1].strip()


class ReceiptsTest(unittest.TestCase):
    def test_a_receipt_shows_the_amount(self):
        self.assertIn("Amount: 12.05 EUR", receipts.render(PAYMENT))

    def test_the_same_receipt_has_the_same_fingerprint(self):
        self.assertRegex(printed_fingerprint(PAYMENT), r"^[0-9a-f]+$")
        self.assertEqual(printed_fingerprint(PAYMENT), printed_fingerprint(dict(PAYMENT)))

    def test_another_amount_has_another_fingerprint(self):
        self.assertNotEqual(printed_fingerprint(PAYMENT), printed_fingerprint({**PAYMENT, "cents": 1206}))
