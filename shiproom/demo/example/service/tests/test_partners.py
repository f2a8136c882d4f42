from payments.partners import Partners, make_offer

from . import KeysTestCase


class PartnersTest(KeysTestCase):
    def test_both_sides_get_the_same_key(self):
        session_key, offer = make_offer(Partners(self.keys).public_key())
        self.assertEqual(len(session_key), 32)
        self.assertEqual(Partners(self.keys).accept(offer), session_key)

    def test_each_session_has_its_own_key(self):
        public_key = Partners(self.keys).public_key()
        self.assertNotEqual(make_offer(public_key)[0], make_offer(public_key)[0])
