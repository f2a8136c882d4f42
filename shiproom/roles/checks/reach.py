"""New code that looks for keys, tokens or the network.

The sandbox gives it nothing to find. But once shipped it would run in the team's CI, where there is
plenty. This reads lines, so it catches the plain cases and not a disguised one.
"""

import re
from collections.abc import Iterator

from shiproom.roles.checks.change import ChangeUnderReview
from shiproom.roles.checks.results import Objection
from shiproom.scanner.parsers import language_of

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


def reaches(change: ChangeUnderReview) -> Iterator[Objection]:
    for path in change.new_text:
        if not (language_of(path) or path.endswith(".sh") or change.steers_tests(path)):
            continue
        is_test = change.rules.is_test(path) or change.steers_tests(path)
        lines = change.added_lines(path)
        for deed, pattern in (_EVERYWHERE | (_IN_TESTS if is_test else _IN_SOURCE)).items():
            if numbers := [number for number, line in lines if re.search(pattern, line)]:
                yield Objection(f"{path}:{numbers[0]} {deed}", path)
