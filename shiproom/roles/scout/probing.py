"""Probes the repositories' endpoints, and tells the lead when one changes."""

from collections.abc import Collection

from shiproom.probe import Address, ProbeResult, probe_all
from shiproom.probe.run import AT_ONCE
from shiproom.state import jobs, memos
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.context import Context
from shiproom.workflow.endpoints import Endpoint, after_probe, endpoints_of, is_due
from shiproom.workflow.transaction import Origin, Transaction, open_transaction

LANE = "probe"


def watch_endpoints(context: Context) -> None:
    if any(repo.endpoints for repo in context.config.repos.values()):
        with open_transaction(context, LANE) as tx:
            if _wanted(tx, ()) and not jobs.pending(tx.db, lane=LANE):
                tx.enqueue("probe", LANE, Origin("scout"), repos=[])


def probe_now(tx: Transaction, repos: list[str]) -> None:
    """The first job of the lane may have begun before the request. One behind it has not."""
    waiting = {repo for job in jobs.pending(tx.db, lane=LANE)[1:] for repo in job.payload["repos"]}
    if repos := [repo for repo in repos if tx.context.repository(repo).endpoints and repo not in waiting]:
        tx.enqueue("probe", LANE, Origin("scout"), repos=repos)


def probe_endpoints(attempt: JobAttempt) -> None:
    """A job names repositories and never an address, so nothing in the database can aim a probe."""
    with attempt.transaction() as tx:
        addresses = _wanted(tx, attempt["repos"])
    for start in range(0, len(addresses), AT_ONCE):
        attempt.check()
        # A ship that lands while we wait for an answer gets a probe of its own.
        began_ms = int(attempt.context.clock() * 1000)
        results = probe_all([Address.parse(address) for address in addresses[start : start + AT_ONCE]])
        with attempt.transaction() as tx:
            for result in results:
                _record(tx, result, began_ms)
    with attempt.final_transaction():
        pass


def _wanted(tx: Transaction, repos: Collection[str]) -> list[str]:
    """Those that are due, and all of these repositories'. One that several share is probed once."""
    landed = memos.LAST_LANDING_MS.every(tx.db)
    addresses = (
        each.address
        for each in endpoints_of(tx.context.config, memos.ENDPOINT.every(tx.db))
        if each.repo in repos or is_due(each.record, landed.get(each.repo, 0), tx.now_ms)
    )
    return list(dict.fromkeys(addresses))


def _record(tx: Transaction, result: ProbeResult, time_ms: int) -> None:
    address = result.address
    old = memos.ENDPOINT.get(tx.db, address) or memos.EndpointRecord()
    new = after_probe(old, result.status, result.group or "", result.note, time_ms)
    memos.ENDPOINT.put(tx.db, new, address)
    repos = [name for name, repo in tx.context.config.repos.items() if address in repo.endpoints]
    before, endpoint = Endpoint("", address, old), Endpoint("", address, new)
    if (before.status, old.group) != (endpoint.status, new.group):
        tx.event("endpoint.probed", address=address, repos=repos, status=result.status, group=result.group)
    if repos and old.announced not in ("", new.announced):
        message = "scout.endpoint-fell-back" if new.announced == "classical" else "scout.endpoint-seen"
        tx.post("scout", tx.intake, message, endpoint=endpoint, repos=repos)
