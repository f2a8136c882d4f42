"""An event from the last release verifies, and so does a new one with the keys published then."""

import json
import sys
from pathlib import Path

sys.path.insert(0, ".")

from payments.keys import Keys
from payments.webhooks import Webhooks, verify

folder = Path(sys.argv[1])
body = (folder / "body").read_bytes()
public_keys = json.loads((folder / "public-keys.json").read_text())
if not verify(body, json.loads((folder / "headers.json").read_text()), public_keys):
    sys.exit("the earlier event no longer verifies")
if not verify(body, Webhooks(Keys(folder / "keys")).sign(body), public_keys):
    sys.exit("a merchant with the earlier keys cannot verify a new event")
