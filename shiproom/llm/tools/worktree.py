"""A commit with a model's edits over it. It lives in memory, so no tool can touch a real file."""

from collections.abc import Iterator, Sequence
from itertools import chain

from shiproom.guard import MASK, PLACEHOLDER, Redaction, mask
from shiproom.llm.tools.policy import MOST_FILE_BYTES
from shiproom.repo import Edits, Entry, Mirror

MOST_EDITED_FILES = 200
BYTE_ORDER_MARK = "\ufeff"


class ToolError(Exception):
    """An allowed call that could not be carried out. The model reads the message and goes on."""


class Worktree:
    def __init__(self, mirror: Mirror, commit: str, edits: Edits | None = None) -> None:
        self.mirror = mirror
        self.commit = commit
        self.edits = dict(edits or {})
        entries = mirror.entries(commit)
        self.links = frozenset(path for path, entry in entries.items() if not entry.is_file)
        self._files = {path: entry for path, entry in entries.items() if entry.is_file}
        self._earlier_files: dict[str, Entry] = {}
        # None for a file with nothing to hide.
        self._masked_forms: dict[Entry | None, str | None] = {}

    def files(self, folder: str = "") -> dict[str, int]:
        """The size of each file at or below `folder`."""
        sizes = {path: entry.size for path, entry in self._files.items()}
        sizes |= {path: len(content or b"") for path, content in self.edits.items()}
        return {
            path: sizes[path]
            for path in sorted(sizes)
            if self.exists(path) and (not folder or path == folder or path.startswith(f"{folder}/"))
        }

    def exists(self, path: str) -> bool:
        return self.edits[path] is not None if path in self.edits else path in self._files

    def text(self, path: str) -> str:
        """As a model is shown it, secrets aside: no byte order mark, and plain line ends."""
        if not self.exists(path):
            raise ToolError(f"There is no file {path}.")
        content = self.edits.get(path) if path in self.edits else self._original(path)
        if content is None or b"\0" in content:
            raise ToolError(f"{path} is not a text file.")
        return self.plain(content)

    def masked_texts(self, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
        """As a model is shown them, without a denial being noted. Binary files are left out."""
        for path, content in self._contents(paths):
            if b"\0" not in content:
                yield path, self._masked(path, self.plain(content))

    def without_secrets(self) -> tuple[dict[str, bytes], set[str]]:
        """For a command: the masked form of each file that needs one, and the binary files with a secret."""
        masked, unmaskable = {}, set()
        for path, content in self._contents(list(self.files())):
            if b"\0" in content:
                # Without the zero bytes, UTF-16 reads as text.
                text = content[:MOST_FILE_BYTES].replace(b"\0", b"").decode(errors="replace")
                unmaskable |= {path} if mask(text) != text else set()
            elif (shown := self._masked(path, text := self.plain(content))) != text:
                masked[path] = shown.encode(errors="surrogateescape")
        return masked, unmaskable

    @staticmethod
    def plain(content: bytes) -> str:
        text = content.decode(errors="surrogateescape").removeprefix(BYTE_ORDER_MARK)
        return text.replace("\r\n", "\n") if _uses_crlf(content) else text

    def redaction(self, path: str) -> Redaction:
        """Made from the commit's version, so that placeholders keep their meaning from edit to edit."""
        versions = [files[path] for files in (self._files, self._earlier_files) if path in files]
        readable = {entry.id: entry for entry in versions if entry.size <= MOST_FILE_BYTES}
        return Redaction.over("\n".join(self.plain(content) for _, content in self.mirror.contents(readable)))

    def hide_secrets_of(self, commit: str) -> None:
        """A secret stays one after a change has taken away the name that gave it away."""
        self._earlier_files = {path: e for path, e in self.mirror.entries(commit).items() if e.is_file}

    def write(self, path: str, shown: str) -> None:
        """Store text as the model sees it, with the file's own secrets and line ends put back."""
        original = self._original(path)
        if not self.exists(path):
            self._check_room_for(path)
        text = _unveiled(path, self.plain(original), shown)
        if _uses_crlf(original):
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        if original.startswith(BYTE_ORDER_MARK.encode()):
            text = BYTE_ORDER_MARK + text
        content = text.encode(errors="surrogateescape")
        if len(content) > MOST_FILE_BYTES:
            raise ToolError(f"{path} would grow past {MOST_FILE_BYTES:,} bytes.")
        self._set(path, content, unchanged=path in self._files and content == original)

    def store(self, path: str, content: bytes) -> None:
        """Bytes that the host made, and no model wrote."""
        self._set(path, content, unchanged=content == self.mirror.read(self.commit, path))

    def delete(self, path: str) -> None:
        if not self.exists(path):
            raise ToolError(f"There is no file {path}.")
        self._set(path, None, unchanged=path not in self._files)

    def _set(self, path: str, content: bytes | None, unchanged: bool) -> None:
        if unchanged:
            self.edits.pop(path, None)
        elif path not in self.edits and len(self.edits) >= MOST_EDITED_FILES:
            raise ToolError(f"One fix may change {MOST_EDITED_FILES} files at most.")
        else:
            self.edits[path] = content

    def _contents(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        edited = [(path, self.edits[path] or b"") for path in paths if path in self.edits]
        return chain(edited, self.mirror.contents({p: self._files[p] for p in paths if p not in self.edits}))

    def _masked(self, path: str, text: str) -> str:
        entry = self._files.get(path)
        if entry and (path in self.edits or self._earlier_files.get(path, entry) != entry):
            text = self.redaction(path).hide(text)
            return text if entry.size <= MOST_FILE_BYTES else Redaction.over(text).hide(text)
        if path in self.edits:
            return text
        if entry not in self._masked_forms:
            shown = Redaction.over(text).hide(text)
            self._masked_forms[entry] = shown if shown != text else None
        return self._masked_forms[entry] or text

    def _original(self, path: str) -> bytes:
        if path not in self._files:
            return b""
        if self._files[path].size > MOST_FILE_BYTES:
            raise ToolError(f"{path} is larger than {MOST_FILE_BYTES:,} bytes.")
        return dict(self.mirror.contents({path: self._files[path]}))[path]

    def _check_room_for(self, path: str) -> None:
        for other in (*self.files(), *self.links):
            if other.startswith(f"{path}/") or path.startswith(f"{other}/"):
                raise ToolError(f"{path} clashes with {other}: a name cannot be both a file and a folder.")


def _unveiled(path: str, original: str, shown: str) -> str:
    redaction = Redaction.over(original)
    if redaction.overflows or redaction.restore(redaction.hide(original)) != original:
        raise ToolError(f"{path} holds secrets that an edit would damage. A person has to change it.")
    text = redaction.restore(shown)
    if MASK in text and MASK not in original:
        raise ToolError(
            f"{MASK} only stands in a diff or an output. Read {path} for its numbered placeholders."
        )
    if strays := set(PLACEHOLDER.findall(text)) - set(PLACEHOLDER.findall(original)):
        raise ToolError(f"{min(strays)} stands for nothing in {path}. A placeholder cannot leave its file.")
    return text


def _uses_crlf(content: bytes) -> bool:
    return content.count(b"\r\n") == content.count(b"\n") > 0
