from payments.webhooks import Webhooks, verify

from . import KeysTestCase

BODY = b'{"type": "payment.succeeded"}'


class WebhooksTest(KeysTestCase):
    def setUp(self):
        super().setUp()
        self.webhooks = Webhooks(self.keys)
        self.public_keys = self.webhooks.public_keys()

    def test_a_signed_event_verifies(self):
        self.assertTrue(verify(BODY, self.webhooks.sign(BODY), self.public_keys))

    def test_a_changed_event_does_not(self):
        self.assertFalse(verify(BODY + b" ", self.webhooks.sign(BODY), self.public_keys))

    def test_an_unsigned_event_does_not(self):
        self.assertFalse(verify(BODY, {}, self.public_keys))

    def test_an_event_signed_by_someone_else_does_not(self):
        self.assertFalse(verify(BODY, Webhooks(self.new_keys()).sign(BODY), self.public_keys))
