"""Tools that run a model's own command. It gets the worktree as `read_file` shows it, and no network."""

from pydantic import Field

from shiproom.guard import MASK, PLACEHOLDER
from shiproom.llm.tools.base import RepoPath, Tool, ToolContext
from shiproom.llm.tools.running import both_ends
from shiproom.llm.tools.worktree import ToolError
from shiproom.testrun import CommandRun
from shiproom.testrun.excerpts import some


class RunCommand(Tool):
    """Run a shell command from the repository's root: a build, a test, a short script that tries an API.

    It runs offline, on a throw-away copy of the worktree with the dependencies installed and no .git.
    Nothing that it changes is kept. Files that hold credentials are absent and secrets are masked,
    so a test that needs such a key passes only under run_tests.
    Long output loses its middle, so filter it with grep or tail.
    """

    called = "run_command"
    command: str = Field(min_length=1, max_length=20_000)

    def run(self, context: ToolContext) -> str:
        result = self._execute(context)
        # What follows a colon repeats the output's last line.
        ending = f"{result.status}: the command {result.detail.partition(': ')[0].rstrip('.')}."
        output = both_ends(context.trail.admit_text("the output of a command", result.output.rstrip()))
        first = "Exit code 0." if result.status == "passed" else ending
        return "\n".join(filter(None, [first, output, self._afterwards(context, result)]))

    def _execute(self, context: ToolContext) -> CommandRun:
        worktree = context.worktree
        masked, unmaskable = worktree.without_secrets()
        return context.runner.run_command(
            worktree.commit,
            self.command,
            worktree.edits,
            masked=masked,
            without=lambda path: path in unmaskable or not context.may_read(path),
        )

    def _afterwards(self, context: ToolContext, result: CommandRun) -> str:
        closed = [path for path in context.worktree.files() if not context.may_read(path)]
        missed = [path for path in closed if path.rpartition("/")[2] in result.output]
        if missed:
            return f"Commands do not get {some(missed)}. run_tests does, and can pick tests by name."
        return f"Changed, and not kept: {some(result.changes, 20)}." if result.changes else ""


class Regenerate(RunCommand):
    """Run a command as run_command does, and keep what it makes of the named text files.

    It is for a generated file, a snapshot, a fixture or a formatter's work.
    """

    called = "regenerate"
    paths: list[RepoPath] = Field(min_length=1, max_length=40, description="The files to keep")

    def _afterwards(self, context: ToolContext, result: CommandRun) -> str:
        if result.status != "passed":
            return "Nothing was kept."
        worktree, before = context.worktree, dict(context.worktree.edits)
        kept = [path for path in dict.fromkeys(self.paths) if path in result.changes]
        try:
            for path in kept:
                self._keep(context, path, result.changes[path])
        except ToolError as error:
            worktree.edits.clear()
            worktree.edits.update(before)
            raise ToolError(f"{error} Nothing was kept.") from None
        others = result.changes.keys() - kept
        rest = f" Changed, and not kept: {some(sorted(others), 20)}." if others else ""
        return (f"Kept: {some(kept, 40)}." if kept else "None of those files changed.") + rest

    def _keep(self, context: ToolContext, path: str, content: bytes | None) -> None:
        worktree = context.worktree
        if content is None:
            return worktree.delete(path)
        if b"\0" in content:
            raise ToolError(f"{path} is not a text file.")
        text = worktree.plain(content)
        # Placeholders are numbered by file, so one from elsewhere would turn into the wrong secret.
        own = "".join(shown for _, shown in worktree.masked_texts([path] if worktree.exists(path) else []))
        masked = (line for line in text.split("\n") if MASK in line or PLACEHOLDER.search(line))
        if any(line.strip() not in own for line in masked):
            raise ToolError(f"{path} would hold a masked secret in a new place. A person has to build it.")
        return worktree.write(path, text)
