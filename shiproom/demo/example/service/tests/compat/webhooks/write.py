"""Sign an event."""

import json
import sys
from pathlib import Path

sys.path.insert(0, ".")

from payments.keys import Keys
from payments.webhooks import Webhooks

folder = Path(sys.argv[1])
webhooks = Webhooks(Keys(folder / "keys"))
body = b'{"type": "payment.succeeded"}'
(folder / "body").write_bytes(body)
(folder / "headers.json").write_text(json.dumps(webhooks.sign(body)))
(folder / "public-keys.json").write_text(json.dumps(webhooks.public_keys()))
