"""Check 1: the change stays where its author may go."""

import re
from collections.abc import Iterator, Mapping, Set
from pathlib import PurePosixPath

from shiproom.repo import Change
from shiproom.repo.paths import RISK_FILE
from shiproom.roles.reviewer.checks.change import ChangeUnderReview
from shiproom.roles.reviewer.checks.results import CheckResult, Objection, verdict
from shiproom.scanner.algorithms import POST_QUANTUM, identify
from shiproom.scanner.parsers import language_of
from shiproom.testrun.excerpts import count, some
from shiproom.testrun.manifests import is_lock_file, is_manifest

MAX_MODEL_FILES = 40
MAX_MODEL_LINES = 3000
# A fix may have to describe itself, or list what it adds.
_COMPANIONS = re.compile(
    r".*\.(md|rst|adoc|pyi|d\.[cm]?ts)|(readme|change(log|s)|history|news|notice).*|module-info\.java|manifest\.in",
    re.IGNORECASE,
)

_VENDORS = "SHIPROOM|GEMINI|GOOGLE|ANTHROPIC|OPENAI|GITHUB|GH|GITLAB|CI|AWS|AZURE|NPM|PYPI|MATTERMOST|MM"
_EVERYWHERE = {
    "looks for key files": (
        r"(?<![\w)\]])\.(ssh|aws)\b|\.netrc|\.git-credentials|\.gnupg|\bid_(rsa|ed25519)\b|/etc/shadow|shiproom\.(db|toml)"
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
    if not candidate.tip and change.mirror.describe(candidate.commit).parents != (candidate.base,):
        return CheckResult("scope", "failed", "The candidate is not a single commit on its base.")
    if not change.changes:
        return CheckResult("scope", "failed", "The candidate changes nothing.")
    found = [objection for item in change.changes for objection in _protected(change, item)]
    notes = []
    if change.by_model:
        found += [*_too_large(change), *_foreign_dependencies(change), *reaches(change)]
        tied = _tied(change)
        found += [objection for item in change.changes for objection in _beyond_a_model(change, item, tied)]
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


def _is_written(change: ChangeUnderReview, path: str) -> bool:
    """Not left by a build or a package manager."""
    return not (is_lock_file(path) or change.is_generated(path))


def _too_large(change: ChangeUnderReview) -> Iterator[Objection]:
    paths = [item.path for item in change.changes if _is_written(change, item.path)]
    if len(paths) > MAX_MODEL_FILES:
        yield Objection(f"One fix may change {MAX_MODEL_FILES} files, and this changes {len(paths)}")
    elif (lines := sum(len(change.added_lines(path)) for path in paths)) > MAX_MODEL_LINES:
        yield Objection(f"One fix may add {MAX_MODEL_LINES} lines, and this adds {lines}")


def _foreign_dependencies(change: ChangeUnderReview) -> Iterator[Objection]:
    for each in change.dependencies:
        if each.new and not each.from_registry:
            yield Objection(
                f"{each.path} takes {each.name} from {each.source}, which is no registry", each.path
            )


def _beyond_a_model(change: ChangeUnderReview, item: Change, tied: Set[str]) -> Iterator[Objection]:
    path, is_test = item.path, change.rules.is_test(item.path)
    if not item.is_edit:
        yield Objection(f"{path} is a link, a submodule or a change of mode")
    elif item.new and not is_lock_file(path) and b"\0" in change.new_text.get(path, b"\0"):
        yield Objection(f"{path} is binary or too large to review", path)
    elif is_test or not item.old or path == change.candidate.path:
        return
    elif not item.new:
        yield Objection(f"{path} is deleted", path)
    elif change.candidate.path and path not in tied and not _goes_with_any_fix(change, path):
        yield Objection(f"{path} has no visible tie to {change.candidate.path}", path)


def _goes_with_any_fix(change: ChangeUnderReview, path: str) -> bool:
    is_companion = _COMPANIONS.fullmatch(PurePosixPath(path).name) is not None
    return is_companion or is_manifest(path) or change.is_generated(path)


def _tied(change: ChangeUnderReview) -> set[str]:
    """The finding's file, each changed file that now names a post-quantum algorithm, and so on from those.

    Two files are tied if one named the other before the fix, or they are one Go or Java package.
    """
    subject = change.candidate.path
    texts = {**change.read({subject: change.old.get(subject)}), **change.old_text}
    texts = {p: text for p, text in texts.items() if p == subject or not _is_aside(change, p)}
    tied = [subject, *(path for path in texts if path != subject and _names_post_quantum(change, path))]
    for known in tied:
        tied += [path for path in texts if path not in tied and _related(texts, known, path)]
    return set(tied)


def _is_aside(change: ChangeUnderReview, path: str) -> bool:
    return change.rules.is_test(path) or _goes_with_any_fix(change, path)


def _names_post_quantum(change: ChangeUnderReview, path: str) -> bool:
    code = (re.split(r"#|//|/\*|^\s*\*", line)[0] for _, line in change.added_lines(path))
    words = {word for line in code for word in re.findall(r"[\w-]+", line)}
    return any(each.family in POST_QUANTUM for word in words for each in identify(word))


def _related(texts: Mapping[str, bytes], one: str, other: str) -> bool:
    here, there = PurePosixPath(one), PurePosixPath(other)
    if here.parent == there.parent and there.suffix in (".go", ".java"):
        return True
    return _names(texts.get(one, b""), there) or _names(texts[other], here)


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
