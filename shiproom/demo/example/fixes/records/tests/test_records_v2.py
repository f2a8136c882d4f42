import os
from base64 import urlsafe_b64encode

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from payments.records import Records

from . import KeysTestCase


class VersionedRecordsTest(KeysTestCase):
    def test_old_records_stay_readable(self):
        key, nonce = self.keys.get("records", lambda: os.urandom(16)), os.urandom(12)
        token = urlsafe_b64encode(nonce + AESGCM(key).encrypt(nonce, b'{"id": 1}', None)).decode()
        self.assertEqual(Records(self.keys).open(token), {"id": 1})

    def test_new_records_use_a_256_bit_key(self):
        self.keys.get("records", lambda: os.urandom(16))
        records = Records(self.keys)
        self.assertEqual(len(records.key), 32)
        self.assertTrue(records.seal({"id": 1}).startswith("v2."))
