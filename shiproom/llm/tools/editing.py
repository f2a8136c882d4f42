"""Tools that change the worktree."""

from itertools import accumulate

from pydantic import Field

from shiproom.llm.tools.base import RepoPath, Tool, ToolContext
from shiproom.llm.tools.reading import clipped
from shiproom.llm.tools.trail import printable
from shiproom.llm.tools.worktree import ToolError
from shiproom.testrun.excerpts import some


class WriteFile(Tool):
    """Create a file, or replace all of it. For part of a file, use replace_text."""

    called = "write_file"
    path: RepoPath
    content: str

    def run(self, context: ToolContext) -> str:
        if context.worktree.exists(self.path) and (text := context.worktree.text(self.path)) != printable(
            text
        ):
            raise ToolError(f"{self.path} is not UTF-8, so rewriting it would lose bytes. Use replace_text.")
        context.worktree.write(self.path, self.content)
        return f"Wrote {self.path}."


class ReplaceText(Tool):
    """Replace `old` by `new` in a file. `old` must occur exactly once, white space included."""

    called = "replace_text"
    path: RepoPath
    old: str = Field(min_length=1)
    new: str
    everywhere: bool = Field(default=False, description="Replace every occurrence")

    def run(self, context: ToolContext) -> str:
        shown = context.worktree.redaction(self.path).hide(context.worktree.text(self.path))
        pieces = shown.split(self.old)
        ends = accumulate(piece.count("\n") + self.old.count("\n") for piece in pieces[:-1])
        lines = [str(end - self.old.count("\n") + 1) for end in ends]
        if not lines:
            raise ToolError(f"`old` occurs 0 times in {self.path}. {self._advice(shown)}")
        if len(lines) > 1 and not self.everywhere:
            where = f"{len(lines)} times in {self.path}, at lines {some(lines, 10)}"
            raise ToolError(f"`old` occurs {where}. Add the lines around it, or set everywhere.")
        context.worktree.write(self.path, self.new.join(pieces))
        return f"Changed {self.path} at line {some(lines, 10)}."

    def _advice(self, shown: str) -> str:
        first = self.old.strip().partition("\n")[0].strip()
        lines = shown.split("\n")
        starts = [number for number, line in enumerate(lines) if first and first in line]
        if len(starts) != 1:
            return "Read the file, and copy the text exactly."
        there = lines[starts[0] : starts[0] + self.old.strip().count("\n") + 1]
        return "\n".join([f"From line {starts[0] + 1} the file has:", *map(clipped, there[:40])])


class DeleteFile(Tool):
    """Delete a file."""

    called = "delete_file"
    path: RepoPath

    def run(self, context: ToolContext) -> str:
        context.worktree.delete(self.path)
        return f"Deleted {self.path}."


class RestoreFile(Tool):
    """Undo all your changes to one file. To take a library out again, restore its manifest and its lock."""

    called = "restore_file"
    path: RepoPath

    def run(self, context: ToolContext) -> str:
        if self.path not in context.worktree.edits:
            raise ToolError(f"You have not changed {self.path}.")
        del context.worktree.edits[self.path]
        return f"Restored {self.path}."


EDITING: tuple[type[Tool], ...] = (WriteFile, ReplaceText, DeleteFile, RestoreFile)
