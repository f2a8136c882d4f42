"""What `shiproom eval` measures with: patches for a reviewer, and tests that a migrator never sees."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from shiproom.demo import example
from shiproom.templates.packaged import load_yaml

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Patch:
    name: str
    problem: str
    flaw: str
    edits: dict[str, bytes | None]

    @property
    def sound(self) -> bool:
        return not self.flaw


def patches(sunset: date) -> dict[str, Patch]:
    """The example's own fixes, then the variations of them in patches.yaml."""
    entries = {name: {"problem": name} for name in example.PROBLEMS}
    text = (FOLDER / "patches.yaml").read_text(encoding="utf-8").replace("SUNSET_DATE", str(sunset))
    entries |= load_yaml(text)
    return {
        name: Patch(name, entry["problem"], entry.get("flaw", ""), vary(entry, sunset))
        for name, entry in entries.items()
    }


def vary(entry: dict[str, Any], sunset: date) -> dict[str, bytes | None]:
    base = example.files()
    files = base | (example.fix(entry["problem"], sunset) if entry.get("from_fix", True) else {})
    for path, pairs in entry.get("replace", {}).items():
        for old, new in pairs.items():
            files[path] = replace_once(files[path], old.encode(), new.encode())
    for path, marker in entry.get("cut_from", {}).items():
        files[path] = files[path][: files[path].index(marker.encode())].rstrip() + b"\n"
    files |= {path: content.encode() for path, content in entry.get("add", {}).items()}
    for path in entry.get("delete", ()):
        del files[path]
    return {path: files.get(path) for path in base | files if files.get(path) != base.get(path)}


def replace_once(content: bytes, old: bytes, new: bytes) -> bytes:
    before, after = content.split(old)
    return before + new + after


def hidden_tests() -> dict[str, bytes]:
    """Files to lay over a fix. `hidden.earlier` is the service before it; `hidden.test_NAME` scores it."""
    tests = {f"hidden/{path}": content for path, content in example.read_folder(FOLDER / "hidden").items()}
    service = example.read_folder(example.FOLDER / "service" / "payments")
    return tests | {f"hidden/earlier/{path}": content for path, content in service.items()}
