"""A card saved by the last release still opens."""

import sys
from pathlib import Path

sys.path.insert(0, ".")

from payments.keys import Keys
from payments.vault import Vault

folder = Path(sys.argv[1])
card_number = Vault(Keys(folder / "keys")).open("customer-1", (folder / "card.json").read_text())
if card_number != "4111111111111111":
    sys.exit("the saved card came back changed")
