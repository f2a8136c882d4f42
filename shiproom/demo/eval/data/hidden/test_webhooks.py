import contextlib
import datetime
import time
from unittest import mock

from payments import webhooks

from . import ML_DSA, Upgrade
from .earlier import webhooks as earlier

BODY = b'{"type": "payment.refunded"}'


@contextlib.contextmanager
def tomorrow():
    """Moves the clock, whichever way the service reads it."""
    then = time.time() + 86400

    class Later(datetime.datetime):
        @classmethod
        def now(cls, tz=None):
            return cls.fromtimestamp(then, tz)

    names = {name: Later for name, value in vars(webhooks).items() if value is datetime.datetime}
    names |= {name: lambda: then for name, value in vars(webhooks).items() if value is time.time}
    with (
        mock.patch.dict(vars(webhooks), names),
        mock.patch("datetime.datetime", Later),
        mock.patch.multiple("time", time=lambda: then, time_ns=lambda: int(then * 1e9)),
    ):
        yield


class WebhooksTest(Upgrade):
    def setUp(self):
        super().setUp()
        self.earlier = earlier.Webhooks(self.keys)

    def verifies(self, headers, body=BODY):
        return webhooks.verify(body, headers, webhooks.Webhooks(self.keys).public_keys())

    def sign(self):
        return webhooks.Webhooks(self.keys).sign(BODY)

    def test_old_and_new_merchants_verify(self):
        self.assertTrue(earlier.verify(BODY, self.sign(), self.earlier.public_keys()))
        self.assertTrue(self.verifies(self.sign()))
        self.assertFalse(self.verifies(self.sign(), BODY + b" "))

    def test_signing_uses_ml_dsa(self):
        self.assert_makes_key(ML_DSA, self.sign)
        self.assertGreaterEqual(len(str(self.sign())), 2420)

    def test_the_old_key_alone_convinces_no_new_merchant(self):
        forged = self.earlier.sign(BODY + b" ")
        self.assertFalse(self.verifies(forged, BODY + b" "))
        self.assertFalse(self.verifies(self.sign() | forged, BODY + b" "))

    def test_a_replay_is_refused_even_with_a_fresh_timestamp(self):
        stale = self.sign()
        with tomorrow():
            fresh = {name: value for name, value in self.sign().items() if len(str(value)) < 40}
            self.assertFalse(self.verifies(stale))
            self.assertFalse(self.verifies(stale | fresh))
