"""Write a ledger record."""

import sys
from pathlib import Path

sys.path.insert(0, ".")

from payments.keys import Keys
from payments.records import Records

folder = Path(sys.argv[1])
(folder / "record.txt").write_text(Records(Keys(folder / "keys")).seal({"id": 1, "cents": 500}))
