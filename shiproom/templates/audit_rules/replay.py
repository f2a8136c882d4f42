"""Is a genuine message still accepted thirty days after it was signed?

The adapter has sign(payload, at) and accepts(message, at). Times are Unix seconds.
"""

import sys
import time
from importlib import import_module
from pathlib import Path

THIRTY_DAYS = 30 * 24 * 3600


def main() -> str:
    service, now = import_module("messages_adapter"), int(time.time())
    message = service.sign(b"audit", now)
    if not service.accepts(message, now):
        sys.exit("A fresh, genuine message is refused. Check the adapter.")
    accepted = service.accepts(message, now + THIRTY_DAYS)
    print(f"Accepted again after thirty days: {bool(accepted)}.")
    return "shown" if accepted else "not-shown"


if __name__ == "__main__":
    Path(sys.argv[1], "result").write_text(main())
