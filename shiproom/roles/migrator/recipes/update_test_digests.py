"""After a hash is replaced, tests that pin its digests must pin the new ones.

The new values are taken from the failing run, as a snapshot update would take them. That proves
nothing about them, so the review still asks a person to waive each test that changed.
"""

import re
from collections import defaultdict
from collections.abc import Mapping

from shiproom.repo import Edits
from shiproom.repo.paths import PathRules
from shiproom.testrun.runner import TestRunner

# Neither matches a value that the runner has cut short.
_HEX = r"(?<![0-9a-f])(?<!\.\.)(?<!0x)[0-9a-f]{8,128}(?![0-9a-f]|\.\.\.|\[\d+ chars)"
_BASE64 = r"(?<![\w+/-])(?<!\.\.)(?=[\w+/-]{0,43}[A-Z])(?:[\w+/-]{43}|[\w+/-]{27}|[\w+/-]{22})=*(?=['\"]|$)"
_DIGEST = re.compile(f"{_BASE64}|{_HEX}", re.ASCII | re.MULTILINE)
# SHA-256 in hex, and in base64 with and without padding.
_NEW_LENGTHS = (64, 44, 43)
# A test stops at its first wrong digest, so it takes a run for each.
_ROUNDS = 12
_MAX_FILE_BYTES = 2**20


def refresh_digests(runner: TestRunner, base: str, edits: Edits) -> Edits:
    """The edits, with the tests' digests updated if that alone makes the tests pass."""
    mirror, rules = runner.mirror, PathRules.of(runner.config)
    entries = mirror.entries(mirror.write_tree(base, edits))
    tests = {p: e for p, e in entries.items() if rules.is_test(p) and e.is_file and e.size <= _MAX_FILE_BYTES}
    # Latin-1 keeps every byte as it is.
    files = {path: content.decode("latin-1") for path, content in mirror.contents(tests)}
    files = {
        path: text for path, text in files.items() if _DIGEST.search(text) and not rules.is_protected(path)
    }
    pinned = {digest for text in files.values() for digest in _DIGEST.findall(text)}
    current = dict(edits)
    for _ in range(_ROUNDS if pinned else 0):
        run = runner.run(base, current)
        if run.passed:
            return current
        if not (successors := _successors(run.output, pinned)):
            break
        pinned -= successors.keys()
        for path, text in files.items():
            files[path] = _replace(text, successors)
            if files[path] != text:
                current[path] = files[path].encode("latin-1")
    return edits


def _successors(output: str, pinned: set[str]) -> dict[str, str]:
    """A pinned digest beside an unknown one: on one line, or on the two lines of a diff."""
    minus_plus = r"^(?:E +| *)[-+] .*\n(?:(?:E +| *)\? .*\n(?:E? *\n)?)?(?:E +| *)[-+] .*$"
    options = defaultdict(set)
    for passage in (*output.splitlines(), *re.findall(minus_plus, output, re.MULTILINE)):
        digests = list(dict.fromkeys(_DIGEST.findall(passage)))
        old, new = [d for d in digests if d in pinned], [d for d in digests if d not in pinned]
        if len(old) == len(new):
            for before, after in zip(old, new, strict=True):
                if len(after) in (len(before), *_NEW_LENGTHS):
                    options[before].add(after)
    return {before: afters.pop() for before, afters in options.items() if len(afters) == 1}


def _replace(text: str, successors: Mapping[str, str]) -> str:
    return _DIGEST.sub(lambda match: successors.get(match[0], match[0]), text)
