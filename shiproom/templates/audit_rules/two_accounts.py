"""One account makes an object. Can a second one read or change it?

The adapter has sign_in(name), create(session, text), read(session, id) and edit(session, id, text).
"""

import secrets
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path


def attempt(action: Callable[..., object], *arguments: object) -> str:
    try:
        return str(action(*arguments))
    except Exception as error:
        return f"refused: {error!r}"


def main() -> str:
    service = import_module("accounts_adapter")
    owner, other = service.sign_in("owner"), service.sign_in("other")
    draft, private, forged = (secrets.token_hex(8) for _ in range(3))
    # Both accounts must work on their own objects, or a refusal below would prove nothing.
    for session, text in ((other, secrets.token_hex(8)), (owner, private)):
        target = service.create(session, draft)
        service.edit(session, target, text)
        if text not in str(service.read(session, target)):
            sys.exit("An account cannot edit and read its own object. Check the adapter.")
    seen = attempt(service.read, other, target)
    print("The other account's read:", seen)
    print("The other account's edit:", attempt(service.edit, other, target, forged))
    was_read, was_changed = private in seen, forged in str(service.read(owner, target))
    print(f"It read the owner's data: {was_read}. It changed the owner's data: {was_changed}.")
    return "shown" if was_read or was_changed else "not-shown"


if __name__ == "__main__":
    Path(sys.argv[1], "result").write_text(main())
