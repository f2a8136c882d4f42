"""An offer from a partner on the last release still gives the same key."""

import sys
from pathlib import Path

sys.path.insert(0, ".")

from payments.keys import Keys
from payments.partners import Partners

folder = Path(sys.argv[1])
session_key = Partners(Keys(folder / "keys")).accept((folder / "offer").read_bytes())
if session_key != (folder / "session-key").read_bytes():
    sys.exit("the two sides have different session keys")
