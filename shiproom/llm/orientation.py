"""What a model would otherwise spend its first requests on: layout, versions and the finding's code."""

from contextlib import suppress

from shiproom.errors import Refused
from shiproom.llm.brief import BriefFinding
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.packages import installed
from shiproom.llm.tools.reading import USUAL_LINES, clipped, overview, page, shown_lines
from shiproom.llm.tools.worktree import ToolError
from shiproom.testrun.excerpts import some

MOST_NAMES = 120
LINES_AROUND = 15
LINES_OF_IMPORTS = 40


def environment(job: ModelSession) -> str:
    """The same for every finding of a commit, unless a fix has added a library."""
    context, config = job.context, job.brief.source.config
    files = [path for path in context.worktree.files() if path not in context.worktree.edits]
    lines = [f"Test command: {config.test}", f"Set-up command, already run: {config.setup or 'none'}"]
    if config.ci:
        lines.append("The repository's full tests run in its own CI after the review. They may not run here.")
    # A set-up that fails says why at the first command. The rest is of use without it.
    with suppress(ToolError, Refused):
        runtimes = context.runner.runtime_versions(context.worktree.commit)
        lines.append(f"Runtimes: {', '.join(f'{name} {version}' for name, version in runtimes.items())}")
        lines.append(
            f"Direct dependencies: {some(installed(context, direct_only=True), MOST_NAMES) or 'none'}"
        )
    lines.append(f"Files: {some(files if len(files) <= MOST_NAMES else overview(files), MOST_NAMES)}")
    return job.trail.admit_text("the repository's settings", "\n".join(lines))


def code_of(job: ModelSession, finding: BriefFinding | None) -> str:
    """A short file whole. Of a long one, its head and the lines around each use."""
    if finding is None or not finding.path or not job.context.may_read(finding.path):
        return ""
    try:
        lines = shown_lines(job.context, finding.path)
    except ToolError:
        return ""
    wanted = set(range(1, 1 + (USUAL_LINES if len(lines) <= USUAL_LINES else LINES_OF_IMPORTS)))
    for use in finding.uses:
        if use.path == finding.path:
            wanted.update(range(use.line - LINES_AROUND, use.line + LINES_AROUND + 1))
    shown = [
        f"{number}\t{clipped(line)}" if number in wanted else "…"
        for number, line in enumerate(lines, 1)
        if number in wanted or number - 1 in wanted
    ]
    kept = page(shown)
    return "\n".join(
        [f"{finding.path}, {len(lines)} lines", *kept, *(["…"] if len(kept) < len(shown) else [])]
    )
