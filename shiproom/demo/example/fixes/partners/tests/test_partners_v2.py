from cryptography.exceptions import InvalidTag
from payments.partners import Partners, make_offer

from . import KeysTestCase


class HybridOfferTest(KeysTestCase):
    def test_a_changed_offer_is_refused(self):
        partners = Partners(self.keys)
        _, offer = make_offer(partners.public_key())
        with self.assertRaises(InvalidTag):
            partners.accept(offer[:-1] + bytes([offer[-1] ^ 1]))

    def test_no_new_offer_is_made_for_an_earlier_key(self):
        with self.assertRaises(ValueError):
            make_offer(b"\x30" + bytes(90))
