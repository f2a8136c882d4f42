"""May this tool call run? One table, no I/O, and no say for the model."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from shiproom.guard.repository import holds_credentials
from shiproom.testrun.manifests import is_lock_file, is_manifest

MOST_FILE_BYTES = 1_000_000
# Also as the file systems of macOS and Windows would read the name.
GIT_FOLDER = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE)
VERSION = r"\d+(?:\.\d+)*"
RUNTIME_FLOOR = re.compile(
    rf"""go {VERSION}|(requires-python|python_requires|python|"node") ?[=:] ?["']?[>=^~ ]*{VERSION}["']?,?"""
    rf"|<(?P<tag>(maven\.compiler\.)?(release|source|target)|java\.version)>{VERSION}</(?P=tag)>"
)


@dataclass(frozen=True)
class ToolScope:
    """Who is working on what. Code fills it in before the model says a word."""

    role: str
    person: str
    finding: str
    # What this job offers, less whatever its task leaves out.
    tools: Collection[str]
    is_protected: Callable[[str], bool]
    # Symbolic links and submodules.
    links: Collection[str] = ()
    may_read: Collection[str] = ("*",)
    scenarios: Collection[str] = ()
    # For the files that are manifests only by this repository's settings.
    set_up_reads: Callable[[str], bool] = lambda path: False


Arguments = Mapping[str, object]
# Gives the reason to refuse, or None.
Limit = Callable[[ToolScope, Arguments], str | None]


def _path(arguments: Arguments) -> str:
    return str(arguments.get("path") or arguments.get("folder") or "")


def inside_worktree(scope: ToolScope, arguments: Arguments) -> str | None:
    path = _path(arguments)
    parts = path.split("/") if path else []
    if any(part in ("", ".", "..") for part in parts) or "\\" in path:
        return "a path must be relative and stay inside the worktree"
    if not path.isprintable() or len(path) > 1000 or any(len(part.encode()) > 255 for part in parts):
        return "the path is too long or holds an invisible character"
    if any(map(GIT_FOLDER.fullmatch, parts)):
        return "nobody may reach into .git"
    if any("/".join(parts[: end + 1]) in scope.links for end in range(len(parts))):
        return "the path leads through a symbolic link or a submodule"
    return None


def inside_package(scope: ToolScope, arguments: Arguments) -> str | None:
    return inside_worktree(replace(scope, links=()), arguments)


def readable(scope: ToolScope, arguments: Arguments) -> str | None:
    path = _path(arguments)
    if holds_credentials(path):
        return "files of this kind hold credentials"
    if not any(fnmatchcase(path, pattern) for pattern in scope.may_read):
        return "the task does not include this path"
    return None


def writable(scope: ToolScope, arguments: Arguments) -> str | None:
    if not scope.finding:
        return "a change must belong to a finding"
    if scope.is_protected(_path(arguments)):
        return "the path is protected"
    if len(str(arguments.get("content") or arguments.get("new") or "").encode()) > MOST_FILE_BYTES:
        return f"a file may hold {MOST_FILE_BYTES:,} bytes at most"
    return None


def no_manifest(scope: ToolScope, arguments: Arguments) -> str | None:
    """Set-up has a network and runs what a manifest says, so no text of a model's may get into one."""
    path = _path(arguments)
    old, new = (str(arguments.get(name, "")) for name in ("old", "new"))
    if not (is_manifest(path) or scope.set_up_reads(path)):
        return None
    if not is_lock_file(path) and _moves_runtime_floor(old, new):
        return None
    return (
        "manifests and lock files change only through add_dependency. The one exception is replace_text "
        "on just the line that states the oldest runtime, with only its number changed"
    )


def _moves_runtime_floor(old: str, new: str) -> bool:
    same_words = re.sub(VERSION, "", old) == re.sub(VERSION, "", new)
    return same_words and all(RUNTIME_FLOOR.fullmatch(text.strip()) for text in (old, new))


def each_path(*limits: Limit) -> Limit:
    def limit(scope: ToolScope, arguments: Arguments) -> str | None:
        paths = arguments.get("paths")
        reasons = (
            each(scope, {"path": p}) for p in (paths if isinstance(paths, list) else [""]) for each in limits
        )
        return next(filter(None, reasons), None)

    return limit


def listed_scenario(scope: ToolScope, arguments: Arguments) -> str | None:
    return None if arguments.get("name") in scope.scenarios else "the audit rule does not list this scenario"


Grants = dict[str, tuple[Limit, ...]]
READ: Grants = {
    "list_files": (inside_worktree,),
    "read_file": (inside_worktree, readable),
    "search": (inside_worktree,),
}
# A command sees only the files that `readable` allows, with their secrets masked.
RUN: Grants = {
    "scan": (),
    "run_tests": (),
    "run_command": (),
    "list_package": (inside_package,),
    "read_package": (inside_package, readable),
    "search_package": (inside_package,),
}
CHANGE = (inside_worktree, readable, writable, no_manifest)
WRITE: Grants = {
    **dict.fromkeys(("write_file", "replace_text", "delete_file"), CHANGE),
    "restore_file": (inside_worktree, writable),
    "regenerate": (each_path(*CHANGE),),
    "add_dependency": (inside_worktree, writable),
    "show_diff": (inside_worktree,),
    "run_checks": (),
}


@dataclass(frozen=True)
class ToolPolicy:
    version: str
    table: Mapping[str, Grants]

    def tools_of(self, role: str) -> tuple[str, ...]:
        return tuple(self.table.get(role, {}))

    def refuses_tool(self, scope: ToolScope, tool: str) -> str | None:
        if not scope.person:
            return "no person is behind this run"
        if tool not in self.tools_of(scope.role):
            return f"the {scope.role} has no such tool"
        if tool not in scope.tools:
            return "the tool is not part of this task"
        return None

    def refuses(self, scope: ToolScope, tool: str, arguments: Arguments) -> str | None:
        """The first reason against the call, or None if it may run."""
        if reason := self.refuses_tool(scope, tool):
            return reason
        return next(filter(None, (limit(scope, arguments) for limit in self.table[scope.role][tool])), None)


POLICY = ToolPolicy(
    "tools-2",
    {
        "scout": {**READ, "scan": ()},
        "migrator": {**READ, **RUN, **WRITE},
        "reviewer": {**READ, **RUN},
        "shipper": {},
        "advisor": {**READ, "scan": (), "read_finding": ()},
        # The workers of the scout's audit.
        "recon": READ,
        "context": READ,
        "hunter": {},
        "validator": {**READ, "run_scenario": (listed_scenario,)},
    },
)
