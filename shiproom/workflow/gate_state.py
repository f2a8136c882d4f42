"""Whether a hook guards a repository now. shiproom.toml says only what `gate install` once saw."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shiproom.config import Config, Workspace
from shiproom.errors import ShiproomError
from shiproom.githooks.install import python_of
from shiproom.signing.folder import Enrolment
from shiproom.signing.hook_probe import REFUSED_OTHERWISE, probe_gate
from shiproom.workflow.repo_cache import Cached, bare_folder, stamp_of

HOOK_FILES = ("config", "hooks/pre-receive", "hooks/pre-receive.d/shiproom", "shiproom-hooks/pre-receive")


@dataclass(frozen=True)
class GateState:
    state: Literal["none", "enforced", "audited", "unknown"]
    # What a reader must know before trusting the branch. Empty when it is enforced, or never had a gate.
    caveat: str = ""
    # The probe's own words.
    detail: str = ""


NO_GATE = GateState("none")
UNINSTALLED = GateState("none", "The gate was uninstalled: nothing stops a push, and nothing can ship.")
UNENFORCED = "No hook enforces the gate: a bypass is detected, not stopped."
BROKEN_HOOK = "The gate's hook is broken or was replaced: a probe push was refused, but not by the gate."
_LAST = Cached("gates", GateState)


def known_gate(workspace: Workspace, config: Config, name: str) -> GateState | None:
    """`None` when the repository must be asked."""
    repo = config.repos[name]
    if not repo.pin:
        return NO_GATE
    last, stamp = _LAST.get(workspace, config, name)
    if last and stamp == _stamp(config, name):
        return last
    # A probe is a push, so a server that never had our hook is not sent one every minute.
    if bare_folder(repo.url) or "enforced" in (repo.gate, last and last.state):
        return None
    return UNINSTALLED if repo.gate == "none" else GateState("audited", UNENFORCED)


def read_gate(workspace: Workspace, config: Config, name: str) -> GateState:
    return known_gate(workspace, config, name) or probe(workspace, config, name)


def probe(workspace: Workspace, config: Config, name: str) -> GateState:
    """Ask the repository, and leave the answer for every other reader."""
    repo, stamp = config.repos[name], _stamp(config, name)
    if not repo.pin:
        return NO_GATE
    try:
        gate = probe_gate(Enrolment(repo.url, repo.branch, repo.pin))
    except (ShiproomError, OSError) as error:
        found = GateState("unknown", "Whether a hook enforces the gate could not be checked.", str(error))
        # No file need change for a passing fault to end.
        stamp = "" if bare_folder(repo.url) else stamp
    else:
        found = GateState(gate.state, "" if gate.state == "enforced" else UNENFORCED, gate.detail)
        if gate.state != "enforced" and repo.gate == "none":
            found = UNINSTALLED
        elif repo.gate == "enforced" and gate.detail.startswith(REFUSED_OTHERWISE):
            found = GateState(gate.state, BROKEN_HOOK, gate.detail)
    _LAST.put(workspace, config, name, found, stamp)
    return found


def _stamp(config: Config, name: str) -> str:
    """A hook also rests on its Python, on what is installed there, and on the user's Git configuration."""
    files = [*HOOK_FILES]
    if folder := bare_folder(config.repos[name].url):
        for python in filter(None, (python_of(folder / file) for file in HOOK_FILES[1:])):
            files += map(str, (python, *python.parent.parent.glob("lib/python3*/site-packages")))
        user = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git/config"
        files += [str(Path.home() / ".gitconfig"), str(user), "/etc/gitconfig"]
    return stamp_of(config, name, files)
