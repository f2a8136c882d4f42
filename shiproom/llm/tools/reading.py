"""Tools that look at the worktree."""

from collections.abc import Iterable, Iterator

from pydantic import Field

from shiproom.llm.tools.base import Folder, RepoPath, Tool, ToolContext
from shiproom.llm.tools.policy import MOST_FILE_BYTES
from shiproom.llm.tools.worktree import ToolError

PAGE_CHARACTERS = 40_000
LINE_CHARACTERS = 2_000
MOST_MATCHES = 100


def shown_lines(context: ToolContext, path: str) -> list[str]:
    """The file as the guard lets a model see it. Only a line feed ends a line, as in Git."""
    text = context.trail.admit_text(path, context.worktree.text(path), context.worktree.redaction(path))
    return text.removesuffix("\n").split("\n")


def clipped(line: str, limit: int = LINE_CHARACTERS) -> str:
    return line if len(line) <= limit else f"{line[:limit]}… [{len(line) - limit} more characters]"


def page(lines: Iterable[str]) -> list[str]:
    kept, size = [], 0
    for line in lines:
        size += len(line) + 1
        if size > PAGE_CHARACTERS:
            break
        kept.append(line)
    return kept


class ListFiles(Tool):
    """List the files at or below a folder, with their sizes in bytes. Leave the folder out for all."""

    called = "list_files"
    folder: Folder = ""

    def run(self, context: ToolContext) -> str:
        files = context.worktree.files(self.folder)
        lines = page(f"{path} {size}" for path, size in files.items())
        if len(lines) < len(files):
            folders = {path.removeprefix(f"{self.folder}/").partition("/")[0] for path in files}
            lines = [f"{len(files)} files are too many to list. Choose one of these:", *page(sorted(folders))]
        return context.trail.admit_text("the list of files", "\n".join(lines)) or "No files."


class ReadFile(Tool):
    """Read a text file. Each line is shown after its number and a tab, which are not part of the file."""

    called = "read_file"
    path: RepoPath
    start_line: int = Field(default=1, ge=1)

    def run(self, context: ToolContext) -> str:
        lines = shown_lines(context, self.path)
        if self.start_line > len(lines):
            raise ToolError(f"{self.path} has {len(lines)} lines.")
        numbered = enumerate(lines[self.start_line - 1 :], self.start_line)
        kept = page(f"{number}\t{clipped(line)}" for number, line in numbered)
        if (following := self.start_line + len(kept)) <= len(lines):
            kept.append(f"The file has {len(lines)} lines. Go on with start_line={following}.")
        return "\n".join(kept)


class Search(Tool):
    """Find the lines that contain a text, whatever its case. The text is not a pattern."""

    called = "search"
    text: str = Field(min_length=2, max_length=200)
    folder: Folder = ""

    def run(self, context: ToolContext) -> str:
        files = context.worktree.files(self.folder)
        paths = [path for path, size in files.items() if size <= MOST_FILE_BYTES and context.may_read(path)]
        lines: list[str] = []
        for match in self._matches(context, paths):
            if len(lines) == MOST_MATCHES:
                lines.append("There are more. Narrow the text or the folder.")
                break
            lines.append(match)
        if skipped := len(files) - len(paths):
            lines.append(f"Files not searched, being too large or closed to you: {skipped}.")
        return "\n".join(lines) or "No matches."

    def _matches(self, context: ToolContext, paths: list[str]) -> Iterator[str]:
        wanted = self.text.casefold()
        for path, text in context.worktree.texts(paths):
            if wanted not in text.casefold():
                continue
            # Matched again behind the veil, or a secret could be guessed one letter at a time.
            for number, line in enumerate(shown_lines(context, path), 1):
                if wanted in line.casefold():
                    yield f"{path}:{number}: {clipped(line.strip(), 240)}"


READING: tuple[type[Tool], ...] = (ListFiles, ReadFile, Search)
