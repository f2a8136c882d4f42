"""Make an offer, as a partner bank does."""

import sys
from pathlib import Path

sys.path.insert(0, ".")

from payments.keys import Keys
from payments.partners import Partners, make_offer

folder = Path(sys.argv[1])
session_key, offer = make_offer(Partners(Keys(folder / "keys")).public_key())
(folder / "session-key").write_bytes(session_key)
(folder / "offer").write_bytes(offer)
