"""Tools that change the worktree."""

from pydantic import Field

from shiproom.llm.tools.base import RepoPath, Tool, ToolContext
from shiproom.llm.tools.trail import printable
from shiproom.llm.tools.worktree import ToolError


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

    def run(self, context: ToolContext) -> str:
        shown = context.worktree.redaction(self.path).hide(context.worktree.text(self.path))
        count = shown.count(self.old)
        if count != 1:
            advice = "Add the lines around it." if count else "Read the file, and copy the text exactly."
            raise ToolError(f"`old` occurs {count} times in {self.path}. {advice}")
        context.worktree.write(self.path, shown.replace(self.old, self.new))
        return f"Changed {self.path}."


class DeleteFile(Tool):
    """Delete a file."""

    called = "delete_file"
    path: RepoPath

    def run(self, context: ToolContext) -> str:
        context.worktree.delete(self.path)
        return f"Deleted {self.path}."


EDITING: tuple[type[Tool], ...] = (WriteFile, ReplaceText, DeleteFile)
