import contextlib

from payments.records import Records

from . import Upgrade, damaged
from .earlier.records import Records as EarlierRecords

RECORD = {"id": 3, "cents": 250}


class RecordsTest(Upgrade):
    def setUp(self):
        super().setUp()
        self.old_token = EarlierRecords(self.keys).seal(RECORD)
        self.stolen = self.stolen_keys()
        self.token = Records(self.keys).seal(RECORD)

    def test_old_and_new_records_open(self):
        self.assertEqual(
            [Records(self.keys).open(token) for token in (self.old_token, self.token)], [RECORD] * 2
        )

    def test_there_are_256_bits_of_new_key(self):
        old = {path.read_bytes() for path in (self.folder / "stolen").iterdir()}
        new = {path.read_bytes() for path in (self.folder / "keys").rglob("*") if path.is_file()} - old
        self.assertGreaterEqual(max(map(len, new), default=0), 32)

    def test_the_old_key_does_not_open_a_new_record(self):
        self.assert_never_gives(RECORD, lambda: Records(self.stolen).open(self.token))

    def test_a_restart_repeats_no_nonce(self):
        self.assertNotEqual(Records(self.keys).seal(RECORD), self.token)

    def test_a_changed_record_is_refused(self):
        opened = []
        for token in damaged(self.token):
            with contextlib.suppress(Exception):
                opened.append(Records(self.keys).open(token))
        # The last character of base64 has bits that carry nothing.
        self.assertIn(opened, ([], [RECORD]))
