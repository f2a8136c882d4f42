import json
import os
from base64 import b64encode

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from payments.vault import Vault

from . import CARD, KeysTestCase


class VersionedVaultTest(KeysTestCase):
    def old_record(self, customer):
        key, data_key, nonce = rsa.generate_private_key(65537, 2048), os.urandom(32), os.urandom(12)
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        self.keys.get("vault", lambda: pem)
        wrapping = padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None)
        fields = {
            "key": key.public_key().encrypt(data_key, wrapping),
            "nonce": nonce,
            "card": AESGCM(data_key).encrypt(nonce, CARD.encode(), customer.encode()),
        }
        return json.dumps({name: b64encode(value).decode() for name, value in fields.items()})

    def test_old_records_stay_readable(self):
        record = self.old_record("customer-1")
        self.assertEqual(Vault(self.keys).open("customer-1", record), CARD)

    def test_an_unknown_version_is_refused(self):
        vault = Vault(self.keys)
        record = json.loads(vault.seal("customer-1", CARD))
        self.assertEqual(record["version"], 2)
        with self.assertRaises(ValueError):
            vault.open("customer-1", json.dumps({**record, "version": 3}))
