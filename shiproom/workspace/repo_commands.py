"""A new repository's set-up and test commands: choosing those that were not given, and trying them."""

import re
import sys

from shiproom.config import NO_TESTS, Repository, Workspace
from shiproom.errors import ShiproomError
from shiproom.repo import Mirror
from shiproom.signing.folder import private_paths
from shiproom.testrun import TestRunner
from shiproom.testrun.manifests import direct_dependencies, manifests_of
from shiproom.testrun.proposal import propose

_SHOWN_LINES = 20
_WITHOUT_TESTS = (
    "If it has no tests, give a command that checks its files, such as `go vet ./...`, "
    f"or say so with --test {NO_TESTS}."
)
# A test command that needs packages which nothing but a set-up command can bring, by what set-up runs.
_NEEDS_SETUP = {
    r"^(npm|yarn|pnpm) ": r"^(npm|npx|yarn|pnpm) ",
    "^go ": "^go ",
    "^mvn ": "^mvn ",
    "": r"^\.venv/",
}


def choose_commands(mirror: Mirror, branch: str, settings: dict[str, str | list[str]]) -> str:
    """Fills in `settings`, and gives the lines that say so."""
    if settings.get("ci"):
        settings.setdefault("test", NO_TESTS)
    test = str(settings.get("test", ""))
    if test and (
        {"setup", "read_only"} & settings.keys() or not re.search("|".join(_NEEDS_SETUP.values()), test)
    ):
        return ""
    mirror.fetch()
    head = mirror.head(branch) or branch
    proposal = propose(mirror, head)
    if proposal is None:
        if test:
            return ""
        raise ShiproomError(
            "Its files do not say how to run its tests. Give the command with --test COMMAND, "
            "and the one that fetches its dependencies with --setup COMMAND. " + _WITHOUT_TESTS
        )
    wanted = {"setup": proposal.setup, "test": proposal.test, "junit": proposal.junit}
    if test:
        pattern = next(user for setup, user in _NEEDS_SETUP.items() if re.search(setup, proposal.setup))
        needed = re.search(pattern, test) and direct_dependencies(manifests_of(mirror, head))
        wanted = {"setup": proposal.setup} if needed else {}
    chosen = {key: value for key, value in wanted.items() if value and key not in settings}
    settings.update(chosen)
    lines = "".join(f"\n    {key}: {value}" for key, value in chosen.items())
    return f"\n  Chosen from {proposal.basis}:{lines}" if chosen else ""


def try_commands(workspace: Workspace, name: str, settings: Repository) -> bool:
    """Prints how it went. What set-up fetched stays in the cache for the first fix."""
    print(f"Trying {name}'s commands in the sandbox...", flush=True)
    mirror = Mirror(workspace.mirror_dir(name), settings.url, workspace.load().limits.git_seconds)
    runner = TestRunner(mirror, settings, workspace.cache_dir, hidden=private_paths(workspace))
    try:
        mirror.fetch()
        head = mirror.head(settings.branch) or settings.branch
        run = runner.run(head)
    except ShiproomError as error:
        print(f"shiproom: {name}'s commands could not be tried. {error}", file=sys.stderr)
        return False
    if run.passed and not runner.base_problem(head, run):
        print(f"  {run.detail}", flush=True)
        return True
    lines = [
        *(f"  | {line[:300]}" for line in run.output.splitlines()[-_SHOWN_LINES:]),
        f"shiproom: {name} is in the workspace, but no fix can ship until its tests pass. {run.detail}",
        f"  To change the commands: shiproom repo add {name} --setup COMMAND --test COMMAND --try",
        *([f"  {_WITHOUT_TESTS}"] if run.executed == 0 else []),
    ]
    print("\n".join(lines), file=sys.stderr, flush=True)
    return False
