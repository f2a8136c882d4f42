import time
from unittest import mock

from payments.webhooks import REPLAY_WINDOW_SECONDS, Webhooks, verify

from . import KeysTestCase

BODY = b'{"type": "payment.succeeded"}'


class DualSignatureTest(KeysTestCase):
    def setUp(self):
        super().setUp()
        webhooks = Webhooks(self.keys)
        self.public_keys, self.headers = webhooks.public_keys(), webhooks.sign(BODY)

    def test_merchants_who_verify_only_ecdsa_keep_working(self):
        headers = {"Payments-Signature": self.headers["Payments-Signature"]}
        self.assertTrue(verify(BODY, headers, {"v1": self.public_keys["v1"]}))

    def test_stripping_the_new_signature_is_no_downgrade(self):
        del self.headers["Payments-Signature-V2"]
        self.assertFalse(verify(BODY, self.headers, self.public_keys))

    def test_a_replay_after_the_window_is_refused(self):
        with mock.patch("time.time", return_value=time.time() + REPLAY_WINDOW_SECONDS + 5):
            self.assertFalse(verify(BODY, self.headers, self.public_keys))

    def test_the_timestamp_is_signed(self):
        self.headers["Payments-Timestamp"] = str(int(self.headers["Payments-Timestamp"]) + 1)
        self.assertFalse(verify(BODY, self.headers, self.public_keys))
