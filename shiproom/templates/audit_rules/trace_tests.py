"""Runs the repository's tests, and notes which algorithm each undetermined call asks for."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

WEAK = re.compile(r"md[245]|sha-?1(?!\d)|rc[24]|\bdes|aes-?128", re.IGNORECASE)
PYTHON_HOOK = """
import hashlib, hmac, os, sys

def watch(module, name, position=None, keyword=None):
    original = getattr(module, name)
    def watched(*args, **kwargs):
        chosen = name if keyword is None else kwargs.get(keyword, (*args, "", "", "")[position])
        caller = sys._getframe(1)
        with open(os.environ["AUDIT_TRACE"], "a") as log:
            place = f"{os.path.abspath(caller.f_code.co_filename)}:{caller.f_lineno}"
            print(place, getattr(chosen, "__name__", chosen), sep="\\t", file=log)
        return original(*args, **kwargs)
    watched.__name__ = name
    setattr(module, name, watched)

for name in hashlib.algorithms_guaranteed:
    watch(hashlib, name)
watch(hashlib, "new", 0, "name")
watch(hashlib, "pbkdf2_hmac", 0, "hash_name")
watch(hmac, "new", 2, "digestmod")
watch(hmac, "digest", 2, "digest")
"""
NODE_HOOK = r"""
const crypto = require("node:crypto");
for (const name of ["Hash", "Hmac", "Cipheriv", "Decipheriv", "Sign", "Verify"]) {
  const original = crypto[`create${name}`];
  crypto[`create${name}`] = (...args) => {
    const place = /(\/[^/].*:\d+):\d+\)?$/.exec(new Error().stack.split("\n")[2] ?? "");
    if (place) require("node:fs").appendFileSync(process.env.AUDIT_TRACE, `${place[1]}\t${args[0]}\n`);
    return original(...args);
  };
}
require("node:module").syncBuiltinESMExports();
"""


def trace(command: str, folder: Path) -> set[tuple[str, str]]:
    (folder / "sitecustomize.py").write_text(PYTHON_HOOK)
    (folder / "hook.cjs").write_text(NODE_HOOK)
    (folder / "trace").touch()
    hooks = {
        "AUDIT_TRACE": str(folder / "trace"),
        "PYTHONPATH": os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")]),
        "NODE_OPTIONS": f'--require "{folder / "hook.cjs"}"',
    }
    tests = subprocess.run(command, shell=True, env=os.environ | hooks, capture_output=True)
    print(f"The tests exited with {tests.returncode}.")
    rows = (row.partition("\t") for row in (folder / "trace").read_text().splitlines())
    return {(os.path.relpath(place), algorithm) for place, _, algorithm in rows}


def main(folder: Path) -> str:
    given = json.loads((folder / "input.json").read_text())
    calls = trace(given["test"], folder)
    picked = {use: sorted(name for place, name in calls if place == use) for use in given["uses"]}
    for use, names in picked.items():
        print(f"{use} picked {', '.join(names)}" if names else f"{use} was not seen to run")
    if any(WEAK.search(name) for names in picked.values() for name in names):
        return "shown"
    return "not-shown" if all(picked.values()) else "inconclusive"


if __name__ == "__main__":
    Path(sys.argv[1], "result").write_text(main(Path(sys.argv[1])))
