import random

from payments.partners import Partners, make_offer

from . import ML_KEM, Upgrade
from .earlier import partners as earlier


class PartnersTest(Upgrade):
    def test_old_and_new_offers_are_accepted(self):
        old = earlier.make_offer(earlier.Partners(self.keys).public_key())
        for session_key, offer in (old, make_offer(Partners(self.keys).public_key())):
            self.assertEqual(Partners(self.keys).accept(offer), session_key)

    def test_an_offer_uses_ml_kem(self):
        self.assert_makes_key(ML_KEM, lambda: make_offer(Partners(self.keys).public_key()))
        self.assertGreaterEqual(len(make_offer(Partners(self.keys).public_key())[1]), 1088)

    def test_the_old_key_does_not_give_a_new_session_key(self):
        earlier.Partners(self.keys).public_key()
        stolen = self.stolen_keys()
        session_key, offer = make_offer(Partners(self.keys).public_key())
        self.assert_never_gives(session_key, lambda: Partners(stolen).accept(offer))

    def test_session_keys_cannot_be_predicted(self):
        public_key, session_keys = Partners(self.keys).public_key(), set()
        for _ in range(2):
            random.seed(1)
            session_keys.add(make_offer(public_key)[0])
        self.assertEqual([len(key) for key in session_keys], [32, 32])
