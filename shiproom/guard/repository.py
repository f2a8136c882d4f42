"""Masks diffs and program output with what the whole files of a repository give away."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping

from shiproom.guard.secrets import MASK, Secrets, replaced
from shiproom.repo import Entry, Mirror

CREDENTIAL_FILES = re.compile(
    r"\.env(\.(?!example$|sample$|template$).*)?|\.(netrc|pgpass|npmrc|pypirc|htpasswd|git-credentials)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|.*\.(key|p12|pfx|jks|tfstate)",
    re.IGNORECASE,
)
# A larger file is data or a bundle. Its secrets are masked by their shape alone, unless a diff shows it.
LARGEST_SEARCHED = 2**20
MOST_REMEMBERED = 200_000
SECTION = re.compile(r"(?m)^(?=diff --git )")
BLOBS = re.compile(r"(?m)^index ([0-9a-f]+)\.\.([0-9a-f]+)")
HUNK = re.compile(r"(@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@) ?(.*)", re.DOTALL)
SETTING_NAME = re.compile(r"(?:export )?[A-Za-z_][\w.-]{0,60} ?=(?![=\s]*$) ?")

# By blob id: from one commit to the next, few files change.
_found: dict[str, frozenset[str]] = {}


def holds_credentials(path: str) -> bool:
    return bool(CREDENTIAL_FILES.fullmatch(path.rpartition("/")[2]))


def secrets_of(mirror: Mirror, *treeishes: str) -> Secrets:
    """Those of every file, since a test can print any of them."""
    return secrets_in(mirror, (entry for each in treeishes for entry in mirror.entries(each).values()))


def secrets_in(mirror: Mirror, entries: Iterable[Entry]) -> Secrets:
    files = {entry.id: entry for entry in entries if entry.is_file and entry.size <= LARGEST_SEARCHED}
    found = {blob: _found.get(blob) for blob in files}
    if len(_found) > MOST_REMEMBERED:
        _found.clear()
    for blob, text in _texts(mirror, {blob: files[blob] for blob in files if found[blob] is None}):
        found[blob] = _found[blob] = Secrets.found_in(text).values
    return Secrets(frozenset().union(*filter(None, found.values())), in_code=False)


def masked_diff(mirror: Mirror, base: str, commit: str) -> str:
    """Each line as it reads once its whole file is masked. A hunk alone may be the middle of a key."""
    sides = [
        (change.path, entry)
        for change in mirror.changed(base, commit)
        for entry in (change.old, change.new)
        if entry and entry.is_file
    ]
    texts = dict(_texts(mirror, {entry.id: entry for _, entry in sides}))
    closed = {entry.id for path, entry in sides if holds_credentials(path)}
    secrets = Secrets.found_in(*texts.values())

    def lines(short_id: str) -> list[tuple[str, str]]:
        blob = by_start.get(short_id[:7], "")
        text = texts.get(blob, "")
        hidden = map(_name_alone, text.split("\n")) if blob in closed else secrets.mask(text).split("\n")
        return list(zip(text.split("\n"), hidden, strict=True))

    by_start = {blob[:7]: blob for blob in texts}
    sections = []
    for section in SECTION.split(mirror.diff(base, commit)):
        blobs = BLOBS.search(section)
        old, new = (lines(blobs[1]), lines(blobs[2])) if blobs else ([], [])
        sections.append("\n".join(_masked_lines(section, old, new, secrets)))
    return "".join(sections)


def by_reference(edited: bytes, original: bytes) -> bytes:
    """An edited file that can be stored: each secret becomes its place in the original, which Git has."""
    # This encoding gives every byte a character, so places are the same in both.
    text, source = edited.decode("latin-1"), original.decode("latin-1")
    label = _label(original)

    def place(secret: str) -> str:
        start = source.find(secret)
        return secret if start < 0 else f"[{label}:{start}:{start + len(secret)}]"

    return replaced(text, Secrets.found_in(source).spans(text), place).encode("latin-1")


def resolve_references(stored: bytes, original: bytes) -> bytes:
    places = rf"\[{_label(original)}:(\d+):(\d+)\]".encode()
    return re.sub(places, lambda place: original[int(place[1]) : int(place[2])], stored)


def _label(original: bytes) -> str:
    """No file holds its own digest, so none holds such a reference by chance."""
    return f"masked@{hashlib.sha256(original).hexdigest()[:16]}"


def _masked_lines(
    section: str, old: list[tuple[str, str]], new: list[tuple[str, str]], secrets: Secrets
) -> Iterator[str]:
    """`old` and `new` hold each line of the file, as it is and masked."""
    at_old = at_new = -1
    searched, heading = 0, ""
    for line in section.split("\n"):
        if hunk := HUNK.fullmatch(line):
            at_old, at_new = max(0, int(hunk[2]) - 1), max(0, int(hunk[3]) - 1)
            # Git heads a hunk with the start of some line above it, which may be half a secret.
            above = (hidden for raw, hidden in reversed(old[searched:at_old]) if raw.startswith(hunk[4]))
            heading, searched = next(above, heading)[:80].rstrip() if hunk[4] else "", at_old
            yield f"{hunk[1]} {heading}".rstrip()
        elif at_old < 0 or line[:1] not in ("-", "+", " "):
            yield line
        else:
            versions = [
                *(old[at_old : at_old + 1] * (line[0] != "+")),
                *(new[at_new : at_new + 1] * (line[0] != "-")),
            ]
            # Only where it is this very line: nothing else may ever be shown in its place.
            forms = [hidden for raw, hidden in versions if raw == line[1:]] or [secrets.mask(line[1:])]
            yield line[0] + max(forms, key=lambda form: form.count(MASK))
            at_old, at_new = at_old + (line[0] != "+"), at_new + (line[0] != "-")


def _name_alone(line: str) -> str:
    name = SETTING_NAME.match(line)
    return line if not line.strip() or line.startswith("-----") else f"{name[0] if name else ''}{MASK}"


def _texts(mirror: Mirror, files: Mapping[str, Entry]) -> Iterator[tuple[str, str]]:
    for blob, content in mirror.contents(files):
        # Git's own test for a binary file.
        yield blob, "" if b"\0" in content[:8000] else content.decode(errors="replace")
