"""Whether a hook guards a repository now. shiproom.toml says only what `gate install` once saw."""

from dataclasses import dataclass
from typing import Literal

from shiproom.config import Config, Workspace
from shiproom.errors import ShiproomError
from shiproom.signing.folder import Enrolment
from shiproom.signing.hook_probe import probe_gate
from shiproom.workflow.cached import Cached, bare_folder, stamp_of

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
_LAST = Cached("gates", GateState)


def known_gate(workspace: Workspace, config: Config, name: str) -> GateState | None:
    """`None` when the repository must be asked."""
    repo = config.repos[name]
    if not repo.pin:
        return NO_GATE
    last, stamp = _LAST.get(workspace, config, name)
    if last and stamp == stamp_of(config, name, HOOK_FILES):
        return last
    # A probe is a push, so a server that never had our hook is not sent one every minute.
    if bare_folder(repo.url) or "enforced" in (repo.gate, last and last.state):
        return None
    return UNINSTALLED if repo.gate == "none" else GateState("audited", UNENFORCED)


def read_gate(workspace: Workspace, config: Config, name: str) -> GateState:
    return known_gate(workspace, config, name) or probe(workspace, config, name)


def probe(workspace: Workspace, config: Config, name: str) -> GateState:
    """Ask the repository, and leave the answer for every other reader."""
    repo, stamp = config.repos[name], stamp_of(config, name, HOOK_FILES)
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
    _LAST.put(workspace, config, name, found, stamp)
    return found
