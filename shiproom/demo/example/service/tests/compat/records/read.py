"""A ledger record from the last release still opens."""

import sys
from pathlib import Path

sys.path.insert(0, ".")

from payments.keys import Keys
from payments.records import Records

folder = Path(sys.argv[1])
if Records(Keys(folder / "keys")).open((folder / "record.txt").read_text()) != {"id": 1, "cents": 500}:
    sys.exit("the record came back changed")
