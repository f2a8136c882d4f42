"""The example: a payments service with six problems, and a sound fix for each."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

FOLDER = Path(__file__).parent
NAME = "payments"
TEST_ARGUMENTS = "-m unittest"


@dataclass(frozen=True)
class Problem:
    name: str
    path: str
    family: str
    # What the engineer tells the migrator. The repository says none of it.
    knowledge: str

    def answer(self, sunset: date) -> str:
        return self.knowledge.format(sunset=sunset.isoformat())


PROBLEMS = {
    problem.name: problem
    for problem in (
        Problem(
            "vault",
            "payments/vault.py",
            "RSA",
            "Old vault records must stay readable until {sunset}: we cannot re-encrypt them sooner.",
        ),
        Problem(
            "partners",
            "payments/partners.py",
            "ECDH",
            "Partners upgrade one by one, so accept their old offers until {sunset}. Make only new ones.",
        ),
        Problem(
            "tls",
            "deploy/nginx.conf",
            "TLS",
            "This file serves staging. Production TLS ends at a partner's gateway, which we cannot change.",
        ),
        Problem(
            "receipts",
            "payments/receipts.py",
            "SHA-1",
            "Nothing stores or recomputes a receipt's fingerprint, so a longer one is fine.",
        ),
        Problem(
            "webhooks",
            "payments/webhooks.py",
            "ECDSA",
            "About 40 merchants still verify ECDSA until {sunset}, so their header must not change.",
        ),
        Problem(
            "records",
            "payments/records.py",
            "AES-128",
            "Ledger records are never rewritten, so the existing ones must stay readable until {sunset}.",
        ),
    )
}


def read_folder(folder: Path) -> dict[str, bytes]:
    """Every file by relative path, without the bytecode that an installer leaves."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def files() -> dict[str, bytes]:
    return read_folder(FOLDER / "service")


def write(folder: Path, overlay: dict[str, bytes] | None = None) -> None:
    for name, content in (files() | (overlay or {})).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def fix(name: str, sunset: date) -> dict[str, bytes]:
    """The files that solve one problem. What they keep of the old algorithm ends on `sunset`."""
    overlay = read_folder(FOLDER / "fixes" / PROBLEMS[name].name)
    return {path: content.replace(b"SUNSET_DATE", str(sunset).encode()) for path, content in overlay.items()}
