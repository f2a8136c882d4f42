import tempfile
import unittest

from payments.keys import Keys

CARD = "4111111111111111"


class KeysTestCase(unittest.TestCase):
    def setUp(self):
        self.keys = self.new_keys()

    def new_keys(self):
        return Keys(self.enterContext(tempfile.TemporaryDirectory()))
