"""Tools that have the host run something. None takes a command."""

from shiproom.llm.tools.base import Tool, ToolContext
from shiproom.llm.tools.reading import page
from shiproom.llm.tools.worktree import ToolError

OUTPUT_CHARACTERS = 12_000


def both_ends(output: str) -> str:
    """Compilers put the cause first, and test runners last."""
    if len(output) <= OUTPUT_CHARACTERS:
        return output
    head = OUTPUT_CHARACTERS // 4
    return f"{output[:head]}\n[… cut …]\n{output[head - OUTPUT_CHARACTERS :]}"


class RunTests(Tool):
    """Run the repository's own test command on the worktree, in a sandbox without a network."""

    called = "run_tests"

    def run(self, context: ToolContext) -> str:
        if context.tests is None:
            raise ToolError("Tests cannot be run in this job.")
        result = context.tests.run(context.worktree.commit, context.worktree.edits or None)
        text = f"{result.status}: {result.detail}\n{result.output}"
        return both_ends(context.trail.admit_text("the output of the tests", text))


class Scan(Tool):
    """List the uses of weak or undetermined cryptography in the worktree, and whether each marker holds."""

    called = "scan"

    def run(self, context: ToolContext) -> str:
        if context.scan is None:
            raise ToolError("The scanner cannot be run in this job.")
        worktree = context.worktree
        with worktree.mirror.checkout(worktree.commit, worktree.edits or None) as folder:
            report = context.scan(folder)
        uses = [use for use in report.uses if use.status != "ok" and context.may_read(use.path)]
        uses.sort(key=lambda use: use.path not in worktree.edits)
        lines = page(f"{use.path}:{use.line} {use.algorithm} {use.status} {use.note}".strip() for use in uses)
        lines.insert(0, f"Verdict: {report.verdict}. Showing {len(lines)} of {len(uses)} uses.")
        return context.trail.admit_text("the scan", "\n".join(lines))
