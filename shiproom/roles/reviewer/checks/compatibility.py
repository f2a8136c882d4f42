"""Check 5: the old commit writes, and the new commit must read.

A pair counts only if its reader can fail: it must refuse damaged data, and it must stop working
when the changed code is broken. It is also run the other way round, where a model says that the old
algorithm is only read from now on.
"""

import re
import string
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from shiproom.repo import Entry
from shiproom.repo.paths import COMPAT_FOLDER
from shiproom.repo.values import apply
from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.roles.reviewer.checks.results import CheckResult, Objection, Status, verdict
from shiproom.roles.reviewer.checks.scans import Rescan
from shiproom.scanner.algorithms import POST_QUANTUM, PUBLIC_KEY
from shiproom.scanner.generated import possible_sources
from shiproom.scanner.parsers import language_of
from shiproom.scanner.sighting import NAMES
from shiproom.testrun import ScriptRun
from shiproom.testrun.commands import SCRIPT_SUFFIXES
from shiproom.testrun.excerpts import some
from shiproom.testrun.manifests import is_manifest

NAME = "compatibility"
_NEED_A_PAIR = ("encryption", "key-exchange", "signature", "key")
_STORED = ("hash", "mac", "encryption")
_NOT_CODE = b"}} broken on purpose {{\n"
NO_OLD_DATA = "no-old-data.md"
_HOW_TO_ADD = (
    f"Add {COMPAT_FOLDER}/NAME/ with a write script that runs on the old code and a read script that "
    "runs on the new; each gets a data folder as its argument."
)
Files = Mapping[str, Entry]

_ENCODED = re.compile(rb"[A-Za-z0-9+/_-]{24,}")
_WORD = re.compile(rb"[A-Za-z0-9]+")
# Hex stays hex, and a digit stays a digit.
_GROUPS = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:])
_NEXT = bytes.maketrans(
    "".join(_GROUPS).encode(), "".join(group[1:] + group[0] for group in _GROUPS).encode()
)
_STRIDE = 16


@dataclass(frozen=True)
class Pair:
    folder: str
    writer: str
    reader: str


class _Stop(Exception):
    def __init__(self, pair: Pair, text: str, run: ScriptRun | None = None) -> None:
        status: Status = "error" if run and run.status == "error" else "failed"
        output, late = (run.output, run.timed_out) if run else ("", False)
        self.result = CheckResult(NAME, status, f"{pair.folder}: {text}", output, timed_out=late)


def check_compatibility(change: ChangeUnderReview, rescan: Rescan) -> CheckResult:
    offered, files = _pair_files(change.new), _trusted_files(change)
    if twice := _said_twice(offered):
        return CheckResult(NAME, "failed", f"{twice} exists in two languages. A pair has one of each script.")
    result = _with_files(change, files, rescan)
    if result.status == "not-run" and {use.purpose for use in rescan.removed} == {"tls"}:
        return CheckResult(NAME, "not-run", "A TLS setting stores no data to read back.")
    if result.status == "not-run" and {use.language for use in rescan.removed} == {"openssh"}:
        return CheckResult(NAME, "not-run", "An SSH setting stores no data to read back.")
    rewritten = [path for path in offered | files if offered.get(path) != files.get(path)]
    if result.status == "failed" and rewritten and _with_files(change, offered, rescan).status == "passed":
        objections = [Objection(f"Old data is read only with the changed {path}", path) for path in rewritten]
        return verdict(NAME, objections, "", f"{result.detail}\n{result.output}")
    return result


def _trusted_files(change: ChangeUnderReview) -> dict[str, Entry]:
    """New pairs, and the base's pairs as the base has them, but for the files that a person has waived."""
    old, waived = _pair_files(change.old), change.waivers.cover_file
    # A file added beside the base's scripts could be imported in place of the code under test.
    taken = set(map(_folder, old)) - {""}
    new = {p: entry for p, entry in _pair_files(change.new).items() if _folder(p) not in taken or waived(p)}
    return new | {path: entry for path, entry in old.items() if not waived(path)}


def _with_files(change: ChangeUnderReview, files: Files, rescan: Rescan) -> CheckResult:
    try:
        pairs = _pairs(files)
        covering = [pair for pair in pairs if _prove(change, pair, files)]
    except _Stop as stop:
        return stop.result
    retired = _retired(change, rescan)
    if retired and covering and all(_writes_as_before(change, p, files) for p in covering):
        text = f"{retired} is marked legacy-read, but the old code still reads what the new code writes"
        return verdict(NAME, [Objection(text, retired)], "")
    if covering:
        names = some(f"{pair.folder} ({_origin(change, pair, files)})" for pair in covering)
        text = f"A script that runs the new code passes on old data, and fails on it damaged: {names}."
        return CheckResult(NAME, "passed", text)
    lack = "No compatibility pair runs the changed code" if pairs else "There is no compatibility pair"
    if not retired and _is_negotiated(rescan):
        text = "A negotiated key exchange stores no data, and old peers are still offered their methods."
        return CheckResult(NAME, "not-run", text)
    has_old_data = any(use.purpose in _NEED_A_PAIR and language_of(use.path) for use in rescan.removed)
    if change.by_model and has_old_data and (note := _no_old_data_note(change, rescan)):
        claim = f"{lack}. {note} says that no old data needs to be read"
        if change.waivers.cover_file(note):
            return CheckResult(NAME, "not-run", f"{claim}, and a person has confirmed that.")
        return verdict(NAME, [Objection(f"{claim}, which only a person can confirm", note)], "")
    if retired or (change.by_model and has_old_data):
        return CheckResult(NAME, "failed", f"{lack}, and this fix needs one. {_HOW_TO_ADD}")
    return CheckResult(NAME, "not-run", f"{lack}, so nothing shows that old data or old peers still work.")


def _no_old_data_note(change: ChangeUnderReview, rescan: Rescan) -> str:
    """The file in which this fix says why it has no pair. Code that is kept to read old data belies it."""
    if any(use.status == "legacy-read" for use in rescan.added):
        return ""
    notes = (path for path in _pair_files(change.new) if PurePosixPath(path).name == NO_OLD_DATA)
    return next((path for path in notes if change.old.get(path) != change.new[path]), "")


def _is_negotiated(rescan: Rescan) -> bool:
    """A post-quantum key exchange is now offered, and the old ones all stay as its fallback."""
    offers = any(
        use.api in NAMES and use.purpose == "key-exchange" and use.family in POST_QUANTUM
        for use in rescan.added
    )
    old = [use for use in rescan.removed if use.family in PUBLIC_KEY]
    kept = {use.algorithm for use in rescan.after.uses if use.status == "fallback"}
    return (
        offers
        and all(use.purpose in ("key-exchange", "key") and use.family != "RSA" for use in old)
        and all(use.algorithm in kept for use in old)
        and not any(use.status == "legacy-read" for use in rescan.added)
    )


def _pair_files(entries: Files) -> dict[str, Entry]:
    return {path: entry for path, entry in entries.items() if path.startswith(f"{COMPAT_FOLDER}/")}


def _folder(path: str) -> str:
    """The pair that a file belongs to, or an empty name for a helper that lies beside the pairs."""
    name, slash, _ = path.removeprefix(f"{COMPAT_FOLDER}/").partition("/")
    return name if slash else ""


def _scripts(files: Files) -> list[PurePosixPath]:
    return [
        path
        for path in map(PurePosixPath, files)
        if str(path.parent.parent) == COMPAT_FOLDER
        and path.stem in ("write", "read")
        and path.suffix in SCRIPT_SUFFIXES
    ]


def _said_twice(files: Files) -> str:
    names = Counter(str(path.with_suffix("")) for path in _scripts(files))
    return next((name for name, number in names.items() if number > 1), "")


def _pairs(files: Files) -> list[Pair]:
    scripts = {(str(path.parent), path.stem): str(path) for path in _scripts(files)}
    folders = sorted({folder for folder, _ in scripts})
    pairs = [Pair(f, scripts.get((f, "write"), ""), scripts.get((f, "read"), "")) for f in folders]
    for pair in pairs:
        if not (pair.writer and pair.reader):
            raise _Stop(pair, "it needs both a write and a read script.")
    return pairs


def _origin(change: ChangeUnderReview, pair: Pair, files: Files) -> str:
    own = all(change.old.get(path) == files[path] for path in (pair.writer, pair.reader))
    return "from the repository" if own else "written with this fix"


def _prove(change: ChangeUnderReview, pair: Pair, files: Files) -> bool:
    """Whether the pair says anything about this change. Raises if it says no."""
    runner, mirror = change.runner, change.mirror
    old, new = _trees(change, files)
    written = runner.run_script(old, pair.writer, {})
    if written.status != "passed":
        raise _Stop(pair, f"on the old commit, the writer {written.detail}", written)
    if not any(written.data.values()):
        raise _Stop(pair, "the writer left no data in the folder it was given.")
    read = runner.run_script(new, pair.reader, written.data)
    if read.status != "passed":
        raise _Stop(pair, f"the new code cannot read what the old code wrote. The reader {read.detail}", read)
    broken = mirror.write_tree(new, dict.fromkeys(_subjects(change), _NOT_CODE))
    if _passes(pair, runner.run_script(broken, pair.reader, written.data)):
        return False
    damaged = {name: damage(content) for name, content in written.data.items()}
    if _passes(pair, runner.run_script(new, pair.reader, damaged)):
        raise _Stop(pair, "the reader also passes on damaged data, so it proves nothing.")
    return True


def _retired(change: ChangeUnderReview, rescan: Rescan) -> str:
    """A file in which a model says that a stored format is no longer written."""
    if not change.by_model or any(use.status in ("dual-sign", "fallback") for use in rescan.added):
        return ""
    paths = (use.path for use in rescan.added if use.status == "legacy-read" and use.purpose in _STORED)
    return next((path for path in paths if not change.waivers.cover_file(path)), "")


def _writes_as_before(change: ChangeUnderReview, pair: Pair, files: Files) -> bool:
    old, new = _trees(change, files)
    written = change.runner.run_script(new, pair.writer, {})
    return (
        written.status == "passed"
        and change.runner.run_script(old, pair.reader, written.data).status == "passed"
    )


def _trees(change: ChangeUnderReview, files: Files) -> list[str]:
    """The old and the new code, each with these pair files and no others."""
    return [
        change.mirror.store_tree(apply(entries, {**dict.fromkeys(_pair_files(entries)), **files}))
        for entries in (change.old, change.new)
    ]


def _passes(pair: Pair, run: ScriptRun) -> bool:
    if run.timed_out:
        raise _Stop(pair, f"the reader {run.detail}", run)
    return run.status == "passed"


def _subjects(change: ChangeUnderReview) -> list[str]:
    """The code that a pair has to run: the finding's file if the fix changed it, else any changed source."""
    paths = [item.path for item in change.changes if item.new and item.new.is_file]
    sources = [path for path in paths if not (change.rules.is_test(path) or change.steers_tests(path))]
    if change.candidate.path not in sources:
        return [path for path in sources if not is_manifest(path)]
    # A pair may load the file as it was built.
    built = (path for path in paths if change.candidate.path in possible_sources(path))
    return [change.candidate.path, *built]


def damage(content: bytes) -> bytes:
    """Change every key, digest and ciphertext that the file may hold, and as little else as possible."""
    if re.search(rb"[\x00-\x08\x0e-\x1f]", content) or not _WORD.search(content):
        flipped = bytearray(content or b"\0")
        flipped[::-_STRIDE] = bytes(byte ^ 1 for byte in flipped[::-_STRIDE])
        return bytes(flipped)
    return (_ENCODED if _ENCODED.search(content) else _WORD).sub(_nudge, content)


def _nudge(match: re.Match[bytes]) -> bytes:
    text = match[0]
    start, end = len(text) // 2, len(text) // 2 + 4
    return text[:start] + text[start:end].translate(_NEXT) + text[end:]
