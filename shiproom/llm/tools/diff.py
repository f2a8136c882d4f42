"""A change as a model may see it."""

import ast
import os
import re

from shiproom.errors import Refused
from shiproom.guard.repository import masked_diff
from shiproom.llm.tools.base import Folder, Tool, ToolContext
from shiproom.llm.tools.reading import PAGE_CHARACTERS, fits
from shiproom.testrun.excerpts import some
from shiproom.testrun.manifests import dependency_changes, is_lock_file

# A diff is reviewed whole or not at all: the part left out would be where to hide something.
MOST_DIFF_CHARACTERS = 600_000


def shown_diff(context: ToolContext, base: str) -> str:
    """From `base` to the worktree's commit. The tools then hide the secrets of both."""
    context.worktree.hide_secrets_of(base)
    diff = _diff(context, base, context.worktree.commit)
    if len(diff) > MOST_DIFF_CHARACTERS:
        raise Refused(
            "too-large",
            f"The diff has {len(diff):,} characters, and a model reviews {MOST_DIFF_CHARACTERS:,} at most. "
            "Submit it in smaller parts.",
        )
    return diff


class ShowDiff(Tool):
    """Show your changes as the reviewer will see them."""

    called = "show_diff"
    folder: Folder = ""

    def run(self, context: ToolContext) -> str:
        worktree = context.worktree
        edits = {path: content for path, content in worktree.edits.items() if fits(path, self.folder, "")}
        diff = _diff(context, worktree.commit, worktree.mirror.write_tree(worktree.commit, edits))
        if len(diff) > PAGE_CHARACTERS:
            rest = f"Give show_diff a folder or a file for the rest. Changed: {some(sorted(edits), 200)}."
            return f"{diff[:PAGE_CHARACTERS]}\n[… cut …] {rest}"
        return diff or "No changes."


def _diff(context: ToolContext, base: str, treeish: str) -> str:
    mirror = context.worktree.mirror
    changed = [change.path for change in mirror.changed(base, treeish)]
    left_out = {
        path: "This lock file is not shown. See the dependency changes."
        for path in changed
        if is_lock_file(path)
    }
    left_out |= {
        path: "This file holds credentials, and is not shown."
        for path in changed
        if not context.may_read(path)
    }
    sections = []
    for section in filter(None, re.split(r"(?m)^(?=diff --git )", masked_diff(mirror, base, treeish))):
        header = section.partition("\n")[0]
        why = left_out.get(_path_in(header))
        sections.append(f"{header}\n[{why}]\n" if why else section)
    dependencies = [f"- {change}\n" for change in dependency_changes(mirror, base, treeish)]
    if dependencies or any(map(is_lock_file, changed)):
        sections.insert(
            0, "".join(["Dependency changes:\n", *(dependencies or ["- none that is direct\n"]), "\n"])
        )
    diff = "".join(sections)
    # File by file, so that a withheld phrase is reported with its place.
    for path in changed:
        if path not in left_out:
            diff = context.trail.admit_text(path, diff, context.worktree.redaction(path))
    return context.trail.admit_text("the diff", diff)


def _path_in(header: str) -> str:
    """The header names it twice. Git writes an unusual name as a C string."""
    both = header.removeprefix("diff --git ")
    name = both[: len(both) // 2]
    return (os.fsdecode(ast.literal_eval(f"b{name}")) if name.startswith('"') else name).removeprefix("a/")
