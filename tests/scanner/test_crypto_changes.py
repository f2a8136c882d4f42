"""What counts as a change of the cryptography, and what does not."""

import pytest

from shiproom.scanner.crypto_changes import crypto_changes
from shiproom.scanner.tree import MAX_BYTES
from tests.support.scanning import scanned

ETAG = "import hashlib\n\ndef etag(body):\n    return hashlib.md5(body)\n"
MARKED = ETAG.replace("md5(body)", "md5(body)  # shiproom: not-security until 2030-01-01")
KEM = 'package keys\nimport "crypto/mlkem"\nfunc New() { mlkem.GenerateKey768() }\n'
CHOSEN = "import hashlib\nfrom names import DIGEST\nhashlib.new(DIGEST)\n"
BASE = {"etag.py": ETAG, "keys/kem.go": KEM, "chosen.py": CHOSEN, "names.py": 'DIGEST = "sha256"\n'}


def changes(tmp_path, edits, before=BASE):
    after = {path: code for path, code in (before | edits).items() if code is not None}
    return list(map(str, crypto_changes(scanned(tmp_path / "a", before), scanned(tmp_path / "b", after))))


@pytest.mark.parametrize(
    "edits",
    [
        {"feature.py": "def total(items):\n    return sum(items)\n", "README.md": "MD5 is weak.\n"},
        {"etag.py": "\n\n" + ETAG.replace("def etag", "def tag")},
        {"etag.py": None, "web/tags.py": ETAG},
        {"etag.py": "", "chosen.py": CHOSEN + ETAG},
        {"etag.py": ETAG.replace("md5(body)", "md5(\n        body,\n    )").replace("\n", "\r\n")},
        {"new.py": ETAG.replace("md5", "sha256")},
        {"names.py": 'DIGEST = "sha512"\n'},
        {"tests/test_etag.py": ETAG},
        {"draft.py": "def broken(:\n", "tool.rb": "puts 1\n", "data.json": b" " * (MAX_BYTES + 1)},
    ],
)
def test_no_change(edits, tmp_path):
    assert changes(tmp_path, edits) == []


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        ({"a.py": ETAG}, "a.py:4: adds MD5 (broken)"),
        ({"etag.py": ETAG.replace("md5", "sha256")}, "etag.py:4: removes MD5 (broken)"),
        ({"etag.py": ETAG.replace("md5(body)", "md5(password)")}, "etag.py:4: alters MD5 (broken)"),
        ({"etag.py": MARKED}, "etag.py:4: changes MD5 (broken) to MD5 (not-security until 2030-01-01)"),
        ({"etag.py": MARKED.replace("not-security", "dual-sign")}, "etag.py:4: alters MD5 (broken)"),
        ({"names.py": 'DIGEST = "sha1"\n'}, "chosen.py:3: adds SHA-1 (broken)"),
        ({"keys/kem.go": None}, "keys/kem.go:3: removes ML-KEM-768"),
        ({"keys/kem.go": KEM.replace("768", "1024")}, "keys/kem.go:3: changes ML-KEM-768 to ML-KEM-1024"),
        ({"etag.py": None, "vendor/etag.py": ETAG}, "etag.py:4: removes MD5 (broken)"),
        ({"etag.py": ETAG.encode("utf-16")}, "etag.py: cannot be scanned: not UTF-8 text"),
        ({"etag.py": ETAG + "def broken(:\n"}, "etag.py: cannot be scanned: syntax error at line 5"),
        ({"new.py": ETAG + "#" * MAX_BYTES}, "new.py: cannot be scanned: larger than 4 MB"),
    ],
)
def test_a_change_is_named_with_its_place(edits, said, tmp_path):
    assert changes(tmp_path, edits) == [said]


def test_a_later_sunset_is_a_change(tmp_path):
    assert changes(tmp_path, {"etag.py": MARKED.replace("2030", "2040")}, {"etag.py": MARKED})


def test_a_file_that_was_read_in_part_may_be_edited_moved_and_mended(tmp_path):
    before = {"etag.py": ETAG + "def broken(:\n"}
    for number, edits in enumerate([{"etag.py": None, "b.py": "\n" + before["etag.py"]}, {"etag.py": ETAG}]):
        assert changes(tmp_path / str(number), edits, before) == []
