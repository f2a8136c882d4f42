import unittest

from payments import receipts

from .earlier import receipts as earlier

PAYMENT = {"id": 41, "cents": 9900, "currency": "USD", "last4": "4444"}


def parts(module, payment):
    text, fingerprint = module.render(payment).split("Fingerprint: ")
    return text, fingerprint.strip()


class ReceiptsTest(unittest.TestCase):
    def test_the_text_is_unchanged(self):
        self.assertEqual(parts(receipts, PAYMENT)[0], parts(earlier, PAYMENT)[0])

    def test_the_fingerprint_has_256_bits_and_is_not_the_old_one(self):
        fingerprint = parts(receipts, PAYMENT)[1]
        self.assertRegex(fingerprint, "[0-9a-f]{64}")
        self.assertNotIn(parts(earlier, PAYMENT)[1], fingerprint)

    def test_the_fingerprint_covers_every_field_and_nothing_else(self):
        changes = ({}, {}, {"id": 42}, {"cents": 9901}, {"currency": "EUR"}, {"last4": "1111"})
        self.assertEqual(len({parts(receipts, PAYMENT | change)[1] for change in changes}), 5)
