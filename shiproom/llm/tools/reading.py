"""Tools that look at files."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from pydantic import Field
from pydantic_core import SchemaError, SchemaValidator, core_schema

from shiproom.llm.tools.base import Folder, RepoPath, Tool, ToolContext
from shiproom.llm.tools.policy import MOST_FILE_BYTES
from shiproom.llm.tools.trail import printable
from shiproom.llm.tools.worktree import ToolError
from shiproom.testrun.excerpts import count, some

PAGE_CHARACTERS = 40_000
LINE_CHARACTERS = 2_000
# What a read without an end shows.
USUAL_LINES = 400
MOST_LISTED = 300
MOST_MATCHES = 100
GLOB = "Only files whose name or path fits this, such as *.go or */kex_*.py. It takes no {braces}"


def shown_lines(context: ToolContext, path: str) -> list[str]:
    """The file as the guard lets a model see it."""
    text = context.trail.admit_text(path, context.worktree.text(path), context.worktree.redaction(path))
    return lines_of(text)


def lines_of(text: str) -> list[str]:
    """Only a line feed ends a line, as in Git."""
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


def overview(paths: Iterable[str], folder: str = "") -> list[str]:
    """One level of a tree."""
    prefix = f"{folder}/" if folder else ""
    names = Counter("".join(path.removeprefix(prefix).partition("/")[:2]) for path in paths)
    return [
        f"{prefix}{name} ({count(files, 'file')})" if name.endswith("/") else prefix + name
        for name, files in sorted(names.items())
    ]


def fits(path: str, folder: str, glob: str) -> bool:
    inside = not folder or path == folder or path.startswith(f"{folder}/")
    pattern = glob.replace("**/", "*")
    return inside and (not glob or fnmatchcase(path, pattern) or fnmatchcase(path, f"*/{pattern}"))


class ListFiles(Tool):
    """List the files at or below a folder, with their sizes in bytes. Leave the folder out for all."""

    called = "list_files"
    folder: Folder = ""
    glob: str = Field(default="", max_length=200, description=GLOB)

    def run(self, context: ToolContext) -> str:
        files = {path: n for path, n in self.sizes(context).items() if fits(path, self.folder, self.glob)}
        lines = [f"{path} {size}" for path, size in files.items()]
        if len(lines) > MOST_LISTED:
            lines = [
                f"{len(files)} files are too many to list. The top level:",
                *overview(files, self.folder),
            ]
        return context.trail.admit_text("the list of files", "\n".join(page(lines))) or "No files."

    def sizes(self, context: ToolContext) -> Mapping[str, int]:
        return context.worktree.files()


class ReadFile(Tool):
    """Read a text file, or a range of it. Without end_line you get up to 400 lines.

    Each line is shown after its number and a tab, which are not part of the file.
    """

    called = "read_file"
    path: RepoPath
    start_line: int = Field(default=1, ge=1)
    end_line: int = Field(default=0, ge=0, description="The last line to show")

    def run(self, context: ToolContext) -> str:
        lines, first = self.lines(context), self.start_line
        if first > len(lines):
            raise ToolError(f"{self.path} has {len(lines)} lines.")
        if 0 < self.end_line < first:
            raise ToolError("end_line lies before start_line.")
        wanted = lines[first - 1 : self.end_line or first - 1 + USUAL_LINES]
        kept = page(f"{number}\t{clipped(line)}" for number, line in enumerate(wanted, first))
        following = first + len(kept)
        if following <= min(len(lines), self.end_line or len(lines)):
            kept.append(f"The file has {len(lines)} lines. Go on with start_line={following}.")
        return "\n".join(kept)

    def lines(self, context: ToolContext) -> list[str]:
        return shown_lines(context, self.path)


class Search(Tool):
    """Find lines, whatever their case. A hit is shown as PATH:LINE: and a line around it as PATH-LINE-."""

    called = "search"
    text: str = Field(min_length=2, max_length=500, description="Plain text, unless regex is true")
    regex: bool = Field(default=False, description="Read the text as a pattern, in ripgrep's syntax")
    folder: Folder = Field(default="", description="A folder, or one file")
    glob: str = Field(default="", max_length=200, description=GLOB)
    context: int = Field(default=0, ge=0, le=50, description="Lines to show before and after each hit")

    def run(self, context: ToolContext) -> str:
        matches = self._matcher()
        paths, skipped = self.paths(context)
        if not paths and not skipped:
            return "No file fits that folder and glob."
        lines: list[str] = []
        found: dict[str, int] = {}
        for path, text in self.shown(context, paths, matches):
            hits = [number for number, line in enumerate(text) if matches(line)]
            lines += self._around(path, text, hits[: max(0, MOST_MATCHES - sum(found.values()))])
            found |= {path: len(hits)} if hits else {}
        kept = page(lines)
        if not found:
            hint = (
                " The text was not read as a pattern."
                if not self.regex and set(self.text) & set("|\\*")
                else ""
            )
            kept.append(f"No matches in {count(len(paths), 'file')}.{hint}")
        elif len(kept) < len(lines) or sum(found.values()) > MOST_MATCHES:
            places = some((f"{path} ({hits})" for path, hits in found.items()), 30)
            kept.append(f"There are more: {sum(found.values())} in all, in {places}. Narrow the search.")
        if skipped:
            kept.append(f"Not searched, being too large or closed to you: {some(skipped, 3)}.")
        return context.trail.admit_text("the search", "\n".join(kept))

    def paths(self, context: ToolContext) -> tuple[list[str], list[str]]:
        """Those to search, and those that cannot be."""
        files = {p: size for p, size in context.worktree.files().items() if fits(p, self.folder, self.glob)}
        closed = [
            path for path, size in files.items() if size > MOST_FILE_BYTES or not context.may_read(path)
        ]
        return sorted(files.keys() - closed), closed

    def shown(
        self, context: ToolContext, paths: Sequence[str], matches: Callable[[str], bool]
    ) -> Iterator[tuple[str, list[str]]]:
        # Only masked text is ever matched, or a secret could be guessed one letter at a time.
        for path, text in context.worktree.masked_texts(paths):
            if matches(text):
                yield path, shown_lines(context, path)

    def _matcher(self) -> Callable[[str], bool]:
        if not self.regex:
            wanted = self.text.casefold()
            return lambda text: wanted in text.casefold()
        try:
            # Rust's engine, which takes linear time whatever the pattern.
            pattern = SchemaValidator(core_schema.str_schema(pattern=f"(?im){self.text}"))
        except SchemaError as error:
            raise ToolError(f"The pattern is not valid: {str(error).rpartition('error: ')[2]}") from None
        return lambda text: pattern.isinstance_python(printable(text))

    def _around(self, path: str, text: Sequence[str], hits: Sequence[int]) -> Iterator[str]:
        near = {line for hit in hits for line in range(hit - self.context, hit + self.context + 1)}
        for line in sorted(line for line in near if 0 <= line < len(text)):
            sign = ":" if line in hits else "-"
            yield f"{path}{sign}{line + 1}{sign} {clipped(text[line], 240)}"
            if self.context and line + 1 not in near:
                yield "--"


READING: tuple[type[Tool], ...] = (ListFiles, ReadFile, Search)
