"""Each repository's history and gate for chat and `status`, which ask only about what may have changed."""

import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256

from shiproom.config import Config, Workspace
from shiproom.workflow.gate_state import known_gate
from shiproom.workflow.history_status import CHECKING, UNGATED, HistoryStatus, read_history
from shiproom.workflow.outcomes import Claims
from shiproom.workflow.repo_cache import Cached, bare_folder, stamp_of

THREADS = 8
_LAST = Cached("histories", HistoryStatus)


def last_reading(workspace: Workspace, config: Config, name: str) -> HistoryStatus:
    """However old it is."""
    return (_LAST.get(workspace, config, name)[0] or CHECKING) if config.repos[name].pin else UNGATED


def known_readings(
    workspace: Workspace, config: Config, claims: Mapping[str, Claims], names: Collection[str]
) -> dict[str, HistoryStatus]:
    """Those that still hold. No repository is asked."""
    known = {}
    for name in names:
        if not config.repos[name].pin:
            known[name] = UNGATED
            continue
        last, stamp = _LAST.get(workspace, config, name)
        gate = known_gate(workspace, config, name)
        if last and gate and stamp == _stamp(config, name, claims):
            known[name] = replace(last, gate=gate)
    return known


def present_readings(
    workspace: Workspace, config: Config, claims: Mapping[str, Claims], names: Collection[str]
) -> dict[str, HistoryStatus]:
    known = known_readings(workspace, config, claims, names)
    stale = [name for name in names if name not in known]
    with ThreadPoolExecutor(THREADS) as pool:
        fresh = pool.map(lambda name: read_afresh(workspace, config, claims, name), stale)
        return known | dict(zip(stale, fresh, strict=True))


def read_afresh(
    workspace: Workspace, config: Config, claims: Mapping[str, Claims], name: str
) -> HistoryStatus:
    if not config.repos[name].pin:
        return UNGATED
    stamp = _stamp(config, name, claims)
    reading = read_history(workspace, config, name, last_reading(workspace, config, name))
    # No file need change for a passing fault to end.
    if bare_folder(config.repos[name].url) and reading.trust not in ("verified", "failed"):
        stamp = ""
    _LAST.put(workspace, config, name, reading, stamp)
    return reading


def _stamp(config: Config, name: str, claims: Mapping[str, Claims]) -> str:
    repo = config.repos[name]
    local, files = bare_folder(repo.url), [f"refs/heads/{repo.branch}", "packed-refs", "reftable/tables.list"]
    # A ref that poses as the branch changes the folder that holds it. Work branches cannot be one.
    folders = sorted(root for root, _, _ in os.walk(local / "refs")) if local else []
    stamp = stamp_of(
        config, name, [*files, *(each for each in folders if "/refs/heads/shiproom" not in each)]
    )
    if local:
        return stamp
    # A new ship or risk is looked into at once.
    return f"{stamp} {sha256(ascii(sorted(claims.get(name, ()))).encode()).hexdigest()}"
