"""Save a card."""

import sys
from pathlib import Path

sys.path.insert(0, ".")

from payments.keys import Keys
from payments.vault import Vault

folder = Path(sys.argv[1])
record = Vault(Keys(folder / "keys")).seal("customer-1", "4111111111111111")
(folder / "card.json").write_text(record)
