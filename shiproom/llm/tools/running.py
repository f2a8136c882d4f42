"""Tools that have the host run the tests, the scanner or the reviewer's checks."""

from collections import Counter
from collections.abc import Collection, Sequence
from copy import copy

from pydantic import Field

from shiproom.llm.tools.base import Folder, Tool, ToolContext
from shiproom.llm.tools.reading import fits
from shiproom.llm.tools.worktree import ToolError
from shiproom.scanner.model import KEPT, OPEN, Use
from shiproom.testrun.commands import only_named
from shiproom.testrun.excerpts import count, some

OUTPUT_CHARACTERS = 12_000
MOST_USES = 100


def both_ends(output: str, most: int = OUTPUT_CHARACTERS) -> str:
    """Compilers put the cause first, and test runners last."""
    if len(output) <= most:
        return output
    head = most // 4
    return f"{output[:head]}\n[… cut …]\n{output[head - most :]}"


class RunTests(Tool):
    """Run the repository's test command on the worktree, in a sandbox without a network."""

    called = "run_tests"
    name: str = Field(
        default="",
        pattern=r"^(\w[\w .#*|-]{0,200})?$",
        description="Only the tests with this in their name, as for pytest -k; with Maven, a class",
    )

    def run(self, context: ToolContext) -> str:
        worktree, runner = context.worktree, copy(context.runner)
        if self.name:
            scripts = worktree.mirror.read(worktree.commit, "package.json") or b""
            if not (command := only_named(runner.config.test, self.name, scripts)):
                raise ToolError("With this test command, tests cannot be picked by name. Use run_command.")
            runner.config = runner.config.model_copy(update={"test": command})
        result = runner.run(worktree.commit, worktree.edits or None)
        text = f"{result.status}: {result.detail}\n{result.output}"
        shown = context.trail.admit_text("the output of the tests", text)
        return both_ends(shown, OUTPUT_CHARACTERS // 8 if result.passed else OUTPUT_CHARACTERS)


class Scan(Tool):
    """List uses of cryptography in the worktree, each with its status and why a marker does not hold.

    Without a folder or an algorithm, it shows the finding's own uses, marked ones and those on new lines.
    """

    called = "scan"
    folder: Folder = Field(default="", description="A folder, or one file")
    algorithm: str = Field(default="", max_length=100, description="Part of a name, such as RSA or ML-KEM")

    def run(self, context: ToolContext) -> str:
        if context.scan is None:
            raise ToolError("The scanner cannot be run in this job.")
        worktree = context.worktree
        with worktree.mirror.checkout(worktree.commit, worktree.edits or None) as folder:
            report = context.scan(folder)
        readable = [use for use in report.uses if context.may_read(use.path)]
        old_lines = {
            path: set(content.splitlines())
            for path, content in worktree.mirror.read_many(worktree.commit, worktree.edits).items()
        }
        new_lines = {
            (path, number)
            for path, content in worktree.edits.items()
            for number, line in enumerate((content or b"").splitlines(), 1)
            if line not in old_lines.get(path, ())
        }
        uses = [use for use in readable if self._wanted(context, use, new_lines)]
        lines = [f"{count(len(uses), 'use')}{_by_status(uses)}."]
        uses.sort(key=lambda use: use.status == "ok")
        lines += [
            f"{use.path}:{use.line} {use.algorithm} {use.status} ({use.purpose}) {use.note}".strip()
            for use in uses[:MOST_USES]
        ]
        if len(uses) > MOST_USES:
            lines.append(f"Only the first {MOST_USES} are shown. Give a folder or an algorithm.")
        rest = Counter(
            use.path for use in readable if use.status in OPEN and not self._wanted(context, use, new_lines)
        )
        if rest and not (self.folder or self.algorithm):
            places = some((f"{path} ({number})" for path, number in rest.most_common()), 10)
            lines.append(f"Other findings have {count(rest.total(), 'use')}: {places}.")
        gaps = (*report.files.not_assessed, *report.files.read_in_part)
        if unread := [gap.path for gap in gaps if self._covers(context, gap.path)]:
            lines.append(f"Not read in full: {some(unread)}.")
        if context.rescan and worktree.edits:
            lines.insert(0, f"The reviewer's rescan check: {context.rescan()}")
        return context.trail.admit_text("the scan", "\n".join(lines))

    def _wanted(self, context: ToolContext, use: Use, new_lines: Collection[tuple[str, int]]) -> bool:
        if not self._covers(context, use.path):
            return False
        if self.algorithm or self.folder:
            return self.algorithm.lower() in f"{use.algorithm} {use.family}".lower()
        if not context.focus:
            # Across a whole repository, sound uses would bury the others.
            return use.status != "ok"
        is_own = use.path in context.focus and context.family in ("", use.family)
        return is_own or use.status in KEPT or (use.path, use.line) in new_lines

    def _covers(self, context: ToolContext, path: str) -> bool:
        if self.folder or self.algorithm or not context.focus:
            return fits(path, self.folder, "")
        return path in context.focus or path in context.worktree.edits


class RunChecks(Tool):
    """Run the reviewer's fixed checks on the worktree. They include the whole test command."""

    called = "run_checks"

    def run(self, context: ToolContext) -> str:
        if context.checks is None:
            raise ToolError("The checks cannot be run in this job.")
        if not context.worktree.edits:
            raise ToolError("No file has changed yet.")
        return both_ends(context.trail.admit_text("the checks", context.checks()), 2 * OUTPUT_CHARACTERS)


def _by_status(uses: Sequence[Use]) -> str:
    tally = ", ".join(f"{n} {status}" for status, n in Counter(use.status for use in uses).items())
    return f": {tally}" if tally else ""
