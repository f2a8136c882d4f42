from cryptography.exceptions import InvalidTag
from payments.records import Records

from . import KeysTestCase

RECORD = {"id": 1, "cents": 500}


class RecordsTest(KeysTestCase):
    def test_a_record_opens_after_a_restart(self):
        self.assertEqual(Records(self.keys).open(Records(self.keys).seal(RECORD)), RECORD)

    def test_equal_records_look_different(self):
        records = Records(self.keys)
        self.assertNotEqual(records.seal(RECORD), records.seal(RECORD))

    def test_a_record_does_not_open_with_another_key(self):
        with self.assertRaises((InvalidTag, ValueError)):
            Records(self.new_keys()).open(Records(self.keys).seal(RECORD))
