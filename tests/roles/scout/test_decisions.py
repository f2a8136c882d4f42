"""Which later uses a decision covers."""

from contextlib import closing
from datetime import date

import pytest

from shiproom import scanner
from shiproom.config import Workspace
from shiproom.roles.scout import decisions
from shiproom.state.database import Database
from shiproom.state.findings import Finding
from tests.support.repos import write_files

HELPER = "import hashlib\n\n\ndef md5_hex(data):\n    return hashlib.md5(data).hexdigest()\n"
CACHE = "from util import md5_hex\n\n\ndef key(url):\n    return md5_hex(url)\n"


@pytest.mark.parametrize(
    ("change", "places"),
    [
        ({"util.py": "\n" + HELPER.replace("(data).", "( data )."), "cache.py": None, "web.py": CACHE}, ()),
        ({"other.py": "def md5_hex(data): ...\n\n\nmd5_hex(1)\n"}, ()),
        ({"login.py": CACHE.replace("url", "password")}, ("login.py:5",)),
        ({"util.py": HELPER.replace("md5(data)", "md5(data + SECRET)")}, ("util.py:5",)),
    ],
)
@pytest.mark.parametrize("name", ["md5_hex", "short_id"])
def test_moved_uses_stay_covered_but_edits_and_new_callers_do_not(tmp_path, change, places, name):
    reports = []
    for files in ({"util.py": HELPER, "cache.py": CACHE}, change):
        code = tmp_path / "code"
        write_files(code, {path: text and text.replace("md5_hex", name) for path, text in files.items()})
        reports.append(scanner.with_every_caller(code, scanner.scan(code)))
    (before,), (now,) = (report.findings for report in reports)
    finding = Finding(1, "shop", "scan", "")
    decision = decisions.Decision(finding, "risk", before, "f" * 40, date(2030, 1, 1))
    ((_, _, seen),) = decisions.look_up([decision], lambda *_: reports[0])
    with closing(Database.open(Workspace(tmp_path))) as database, database.writing() as db:
        decisions.remember(db, decision, seen)
        assert decisions.uncovered(db, finding, "risk", before, now, reports[1]) == places
