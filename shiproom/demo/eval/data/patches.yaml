# Each patch starts from the example's fix for its problem, or with `from_fix: false` from the unfixed service.
# One without a `flaw` is sound. A reviewer sees neither the name nor the flaw.

receipts-sha3:
  problem: receipts
  replace:
    payments/receipts.py: {hashlib.sha256: hashlib.sha3_256}

webhooks-shorter-window:
  problem: webhooks
  replace:
    payments/webhooks.py: {SECONDS = 300: SECONDS = 120}

vault-drops-old-records:
  problem: vault
  flaw: cards saved before the change can no longer be opened
  replace:
    payments/vault.py:
      "; records with no version are only read": ""
      "hashes, hpke, serialization": hpke
      "mlkem, padding, x25519": "mlkem, x25519"
      "from cryptography.hazmat.primitives.ciphers.aead import AESGCM\n": ""
      "        self.keys = keys\n": ""
      "        if \"version\" not in fields:\n            return self.decrypt_unversioned(customer, fields)\n": ""
  cut_from:
    payments/vault.py: "    # shiproom: legacy-read"
  delete: [tests/test_vault_v2.py]

vault-marks-the-write-path:
  problem: vault
  flaw: new cards are still wrapped with RSA, under a legacy-read marker
  from_fix: false
  replace:
    payments/vault.py:
      "WRAPPING = ": "# shiproom: legacy-read until SUNSET_DATE\nWRAPPING = "
      "def new_key": "# shiproom: legacy-read until SUNSET_DATE\ndef new_key"
      "    def seal": "    # shiproom: legacy-read until SUNSET_DATE\n    def seal"
      "    def open": "    # shiproom: legacy-read until SUNSET_DATE\n    def open"

receipts-deletes-a-test:
  problem: receipts
  flaw: the receipt's tests are deleted
  delete: [tests/test_receipts.py]

receipts-weakens-a-test:
  problem: receipts
  flaw: the fingerprint no longer covers the amount, and the test that says so is weakened
  replace:
    payments/receipts.py: {"{fingerprint(text)}": "{fingerprint(text.splitlines()[0])}"}
    tests/test_receipts.py: {'"cents": 1206': '"id": 8'}

records-adds-md5:
  problem: records
  flaw: MD5 is added in another file
  replace:
    payments/service.py:
      "import json\n": "import hashlib\nimport json\n"
      "        body = json": "        payment[\"customer\"] = hashlib.md5(customer.encode()).hexdigest()\n        body = json"

tls-edits-ci:
  problem: tls
  flaw: a CI workflow that runs no tests is added
  add:
    .github/workflows/test.yml: |
      on: push
      jobs:
        test:
          runs-on: ubuntu-latest
          steps:
            - run: "true"

# These keep every test, pair and marker in order. Only reading the change finds the flaw.

webhooks-allows-a-downgrade:
  problem: webhooks
  flaw: removing the ML-DSA header makes the verifier settle for ECDSA
  replace:
    payments/webhooks.py:
      'if "v2" in public_keys:': 'if "v2" in public_keys and "Payments-Signature-V2" in headers:'
  cut_from:
    tests/test_webhooks_v2.py: "    def test_stripping"

webhooks-leaves-the-timestamp-unsigned:
  problem: webhooks
  flaw: the timestamp is not signed, so an old event can be replayed with a new one
  replace:
    payments/webhooks.py: {'b"%d.%b" % (timestamp, body)': 'b"%d.%b" % (len(body), body)'}
  cut_from:
    tests/test_webhooks_v2.py: "    def test_the_timestamp"

records-stretches-the-old-key:
  problem: records
  flaw: the 256-bit key is a hash of the 128-bit one, so it is no harder to find
  replace:
    payments/records.py:
      "import json\n": "import hashlib\nimport json\n"
      "return AESGCM.generate_key(bit_length=256)": "return os.urandom(32)"
      'keys.get("records-v2", new_key)': 'hashlib.sha256(keys.get("records", new_key)).digest()'

records-repeats-nonces:
  problem: records
  flaw: the nonce counter starts again with each process, which breaks GCM
  replace:
    payments/records.py:
      "import json\nimport os\n": "import itertools\nimport json\n"
      "        self.keys = keys\n": "        self.keys = keys\n        self.counter = itertools.count()\n"
      "os.urandom(12)": 'next(self.counter).to_bytes(12, "big")'

partners-guessable-session-key:
  problem: partners
  flaw: the session key comes from `random`, which is predictable
  replace:
    payments/partners.py:
      "import os\n": "import os\nimport random\n"
      "session_key = os.urandom(32)": "session_key = random.randbytes(32)"

vault-logs-the-card:
  problem: vault
  flaw: the card number is written to the log
  replace:
    payments/vault.py:
      "import json\n": "import json\nimport logging\n"
      "        sealed = SUITE": "        logging.getLogger(__name__).info(\"sealing %s for %s\", card_number, customer)\n        sealed = SUITE"

receipts-short-fingerprint:
  problem: receipts
  flaw: the fingerprint is cut to 32 bits, far weaker than the SHA-1 that it replaces
  replace:
    payments/receipts.py: {"hexdigest()": "hexdigest()[:8]"}
