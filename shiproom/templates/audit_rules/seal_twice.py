"""The same data, encrypted twice under one key, must give different bytes and must not be readable.

The adapter has seal(data), which gives the bytes that would be stored.
"""

import secrets
import sys
from importlib import import_module
from pathlib import Path


def main() -> str:
    service, data = import_module("sealing_adapter"), secrets.token_hex(32).encode()
    first, second = service.seal(data), service.seal(data)
    if not first:
        sys.exit("Sealing gave nothing. Check the adapter.")
    print(f"Both results are the same: {first == second}. The data is readable: {data in first}.")
    return "shown" if first == second or data in first else "not-shown"


if __name__ == "__main__":
    Path(sys.argv[1], "result").write_text(main())
