"""Behaviour that any sound fix has. Only public functions are used, and no format is assumed."""

import contextlib
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from cryptography.hazmat.primitives.asymmetric import mldsa, mlkem
from payments.keys import Keys

ML_KEM = (mlkem.MLKEM768PrivateKey, mlkem.MLKEM1024PrivateKey)
ML_DSA = (mldsa.MLDSA44PrivateKey, mldsa.MLDSA65PrivateKey, mldsa.MLDSA87PrivateKey)


class Upgrade(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.keys = Keys(self.folder / "keys")

    def stolen_keys(self):
        """A copy of the keys so far: what a quantum computer would recover."""
        return Keys(shutil.copytree(self.folder / "keys", self.folder / "stolen"))

    def assert_never_gives(self, value, attempt):
        result = None
        with contextlib.suppress(Exception):
            result = attempt()
        self.assertNotEqual(result, value)

    def assert_makes_key(self, kinds, action):
        spies = [
            self.enterContext(mock.patch.object(kind, name, wraps=getattr(kind, name)))
            for kind in kinds
            for name in ("generate", "from_seed_bytes")
        ]
        action()
        self.assertTrue(any(spy.called for spy in spies), "no post-quantum key was made")


def damaged(text):
    """The text with one character changed, at every seventh place."""
    return [text[:at] + ("A" if text[at] != "A" else "B") + text[at + 1 :] for at in range(0, len(text), 7)]
