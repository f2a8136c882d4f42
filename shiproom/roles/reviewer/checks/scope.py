"""Check 1: the change stays where its author may go."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from shiproom.repo import Change
from shiproom.repo.paths import RISK_FILE
from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.roles.reviewer.checks.results import CheckResult, Objection, verdict
from shiproom.scanner.parsers import language_of
from shiproom.testrun.excerpts import count, some

MAX_MODEL_FILES = 40
MAX_MODEL_LINES = 3000
# A fix may have to describe itself, or ask for a newer library.
_COMPANIONS = re.compile(
    r".*\.(md|rst)|readme.*|change(log|s).*|requirements.*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)"
    r"|package(-lock)?\.json|go\.(mod|sum)|pom\.xml|build\.gradle(\.kts)?",
    re.IGNORECASE,
)

_VENDORS = "SHIPROOM|GEMINI|GOOGLE|ANTHROPIC|OPENAI|GITHUB|GH|GITLAB|CI|AWS|AZURE|NPM|PYPI|MATTERMOST|MM"
_EVERYWHERE = {
    "looks for key files": (
        r"\.ssh\b|\.aws\b|\.netrc|\.git-credentials|\.gnupg|\bid_(rsa|ed25519)\b|/etc/shadow|shiproom\.(db|toml)"
    ),
    "reads other processes": r"/proc\b",
    "looks for tokens": rf"\b({_VENDORS})_\w{{0,40}}(KEY|TOKEN|SECRET|CREDENTIALS|PASSWORD|DATABASE_URL)",
    "goes through the whole environment": (
        r"\bfor \w+ in os\.environ|environ\.(items|keys|values)\(|str\(os\.environ\)"
        r"|(keys|values|entries|stringify)\(process\.env\)|\bin process\.env\)"
        r"|range os\.Environ\(|\bprintenv\b"
    ),
}
_CONNECTS = (
    r"(connect(_ex)?|create_?connection|urlopen|fetch|dial\w*|HTTPS?Connection|(requests|httpx|https?)\.\w+)"
)
_IN_TESTS = {
    # A test's own server has a port that the system chose, so a fixed address is somebody else's.
    "connects to a fixed address": (
        rf"(?i)\b{_CONNECTS}\(.{{0,80}}?"
        r"(['\"], *\d{2,5}\b|:\d{2,5}['\"/]|://(?!localhost|127\.|\[::1)\w)"
        r"|\b(gethostbyname|getaddrinfo|LookupHost|dns\.lookup)\(|\b(curl|wget) "
    ),
    "searches outside the checkout": (
        r"Path\.home\(|expanduser\(|homedir\(|UserHomeDir\("
        r"|\b(walk|Walk\w*|r?glob|listdir|scandir|readdir\w*|open|Path|readFile\w*|ReadFile)"
        r"\(\s*['\"](/(?!dev/)|~)"
    ),
}
_IN_SOURCE = {
    "behaves differently under test": (
        r"PYTEST_CURRENT_TEST|NODE_TEST_CONTEXT|['\"](pytest|unittest)['\"] in sys\."
    ),
    "loads code from the tests, which are not scanned": (
        r"^\s*(from|import) \.*tests?\b|(require\(|from )['\"][./]+(tests?|__tests__|spec)/"
    ),
}


def check_scope(change: ChangeUnderReview) -> CheckResult:
    candidate = change.candidate
    if change.mirror.describe(candidate.commit).parents != (candidate.base,):
        return CheckResult("scope", "failed", "The candidate is not a single commit on its base.")
    if not change.changes:
        return CheckResult("scope", "failed", "The candidate changes nothing.")
    found = [objection for item in change.changes for objection in _protected(change, item)]
    notes = []
    if change.by_model:
        found += [*_too_large(change), *reaches(change)]
        found += [objection for item in change.changes for objection in _beyond_a_model(change, item)]
    else:
        notes += [f"Note: {objection.text}." for objection in reaches(change)][:3]
    lifted = [item.waiver for item in found if item.waiver and change.waivers.cover_file(item.waiver)]
    notes += [f"Waived: {some(lifted)}."] if lifted else []
    summary = f"{count(len(change.changes), 'file')} changed: {some(item.path for item in change.changes)}."
    return verdict(
        "scope", [item for item in found if item.waiver not in lifted], " ".join([*notes, summary])
    )


def _protected(change: ChangeUnderReview, item: Change) -> Iterator[Objection]:
    if item.path.casefold().partition("/")[0] == RISK_FILE.casefold():
        yield Objection(f"{item.path} changes only through `@shipper accept risk`")
    elif change.rules.is_protected(item.path):
        # People have no other way to the protected branch, so two of them together may change it.
        by_person = change.candidate.written_by == "person"
        yield Objection(f"{item.path} is a protected path", item.path if by_person else "")


def _too_large(change: ChangeUnderReview) -> Iterator[Objection]:
    if len(change.changes) > MAX_MODEL_FILES:
        yield Objection(f"One fix may change {MAX_MODEL_FILES} files, and this changes {len(change.changes)}")
    elif (lines := sum(len(change.added_lines(item.path)) for item in change.changes)) > MAX_MODEL_LINES:
        yield Objection(f"One fix may add {MAX_MODEL_LINES} lines, and this adds {lines}")


def _beyond_a_model(change: ChangeUnderReview, item: Change) -> Iterator[Objection]:
    path, is_test = item.path, change.rules.is_test(item.path)
    if not item.is_edit:
        yield Objection(f"{path} is a link, a submodule or a change of mode")
    elif item.new and b"\0" in change.new_text.get(path, b"\0"):
        yield Objection(f"{path} is binary or too large to review", path)
    elif is_test or not item.old or path == change.candidate.path:
        return
    elif not item.new:
        yield Objection(f"{path} is deleted", path)
    elif change.candidate.path and not _related(change, path):
        yield Objection(f"{path} has no visible tie to {change.candidate.path}", path)


def _related(change: ChangeUnderReview, path: str) -> bool:
    """Before the fix, one file named the other; or they are one Go or Java package."""
    subject = change.candidate.path
    here, there = PurePosixPath(path), PurePosixPath(subject)
    if _COMPANIONS.fullmatch(here.name) or (here.parent == there.parent and here.suffix in (".go", ".java")):
        return True
    subject_text = change.old_text.get(subject) or change.read({subject: change.old.get(subject)}).get(
        subject, b""
    )
    return _names(change.old_text.get(path, b""), there) or _names(subject_text, here)


def _names(text: bytes, path: PurePosixPath) -> bool:
    by_folder = path.stem in ("__init__", "index") or path.suffix == ".go"
    name = (path.parent.name if by_folder else "") or path.stem
    return bool(re.search(rf"\b{re.escape(name)}\b", text.decode(errors="replace")))


def reaches(change: ChangeUnderReview) -> Iterator[Objection]:
    for path in change.new_text:
        if not (language_of(path) or path.endswith(".sh") or change.steers_tests(path)):
            continue
        is_test = change.rules.is_test(path) or change.steers_tests(path)
        lines = change.added_lines(path)
        for deed, pattern in (_EVERYWHERE | (_IN_TESTS if is_test else _IN_SOURCE)).items():
            if numbers := [number for number, line in lines if re.search(pattern, line)]:
                yield Objection(f"{path}:{numbers[0]} {deed}", path)
