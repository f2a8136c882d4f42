"""Is a message accepted once its strongest signature is gone?

The adapter has sign(payload, at), accepts(message, at) and downgrades(message), which gives the weaker
forms that an attacker could make of it.
"""

import sys
import time
from importlib import import_module
from pathlib import Path


def main() -> str:
    service, now = import_module("messages_adapter"), int(time.time())
    if not service.accepts(service.sign(b"genuine", now), now):
        sys.exit("A fresh, genuine message is refused. Check the adapter.")
    # From a message that the service has not seen, or its replay check would do the refusing.
    weaker = list(service.downgrades(service.sign(b"audit", now)))
    accepted = sum(bool(service.accepts(message, now)) for message in weaker)
    print(f"Weaker forms accepted: {accepted} of {len(weaker)}.")
    if not weaker:
        return "inconclusive"
    return "shown" if accepted else "not-shown"


if __name__ == "__main__":
    Path(sys.argv[1], "result").write_text(main())
