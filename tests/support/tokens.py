"""Real PKCS #11 tokens, served by kryoptic."""

import ctypes
import os
from contextlib import contextmanager

import pkcs11

from tests.support.programs import missing

KRYOPTIC = os.environ.get("SHIPROOM_TEST_KRYOPTIC")
PIN = "pin-7c41e9-of-the-token"
OFFICER_PIN = "officer-pin"


def require_kryoptic():
    return KRYOPTIC or missing("kryoptic's library in SHIPROOM_TEST_KRYOPTIC", "build_kryoptic in .ci/run")


def secrets_in(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return [f for f in files if any(word.encode() in f.read_bytes() for word in ("PRIVATE KEY-----", PIN))]


class Tokens:
    """KRYOPTIC_CONF must name its `config_file`."""

    def __init__(self, folder):
        self.module = require_kryoptic()
        self.folder, self.labels, self.unplugged = folder, [], set()
        folder.mkdir()
        self.config_file = folder / "tokens.conf"

    def add(self, label):
        """The URI of a new token."""
        self.labels.append(label)
        self._configure()
        pkcs11.unload(self.module)
        library = pkcs11.lib(self.module)
        slot, size = ctypes.c_ulong(len(self.labels)), ctypes.c_ulong(len(OFFICER_PIN))
        assert self._call("C_InitToken", slot, OFFICER_PIN.encode(), size, label.encode().ljust(32)) == 0
        with library.get_token(token_label=label).open(rw=True, so_pin=OFFICER_PIN) as session:
            session.init_pin(PIN)
        self.pin_file(label).touch(0o600)
        self.pin_file(label).write_text(f"{PIN}\n")
        return f"pkcs11:token={label}?module-path={self.module}&pin-source=file:{self.pin_file(label)}"

    def pin_file(self, label):
        return self.folder / f"{label}.pin"

    def token(self, label):
        return pkcs11.lib(self.module).get_token(token_label=label)

    def session(self, label):
        return self.token(label).open(rw=True, user_pin=PIN)

    def private_keys(self, label):
        """Their labels, without the fingerprints."""
        with self.session(label) as session:
            keys = list(session.get_objects({pkcs11.Attribute.CLASS: pkcs11.ObjectClass.PRIVATE_KEY}))
            return sorted(key.label.rpartition(" ")[0] for key in keys)

    @contextmanager
    def removed(self, label):
        """Behind the caller's back, so that whatever it holds of the module goes stale."""
        self.unplugged.add(label)
        self._configure()
        self._call("C_Finalize", None)
        try:
            yield
        finally:
            self.unplugged.remove(label)
            self._configure()

    def _configure(self):
        slots = [
            f'[[slots]]\nslot = {slot}\ndbtype = "sqlite"\ndbargs = "{self.folder}/{name}.sql"\n'
            for slot, label in enumerate(self.labels, 1)
            for name in ["blank" if label in self.unplugged else label]
        ]
        self.config_file.write_text("".join(slots))

    def _call(self, name, *arguments):
        # After the version come the functions, in the standard's order.
        place = {"C_Finalize": 2, "C_InitToken": 10}[name]
        table = ctypes.POINTER(ctypes.c_void_p)()
        ctypes.CDLL(self.module).C_GetFunctionList(ctypes.byref(table))
        return ctypes.CFUNCTYPE(ctypes.c_ulong)(table[place])(*arguments)
