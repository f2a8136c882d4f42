"""What has become of the fixes that shipped."""

from collections.abc import Collection, Iterator

from shiproom import scanner
from shiproom.repo import Mirror
from shiproom.scanner.algorithms import POST_QUANTUM, PUBLIC_KEY
from shiproom.state.findings import Finding
from shiproom.verify.history import History


def protected_by(
    finding: Finding, kept: scanner.ScanFinding, report: scanner.ScanReport, history: History
) -> tuple[str, ...]:
    """The sound algorithms that a ship put in the old one's place. A ship that only marked it has none."""
    ships = [ship for ship in history.ships if ship.record.finding == finding.id and not ship.reverted_by]
    if not ships or not kept.sunset:
        return ()
    added = [phrase for ship in ships for phrase in ship.approval.review.after]
    # These markers hold only beside a post-quantum choice, so theirs may be older than the ship.
    beside = any(use.status in ("dual-sign", "fallback") for use in kept.uses)
    sound = (
        use.algorithm
        for use in report.uses
        if use.status == "ok"
        and _replaces(use, kept)
        and (use.algorithm in added or (beside and use.path == kept.path))
    )
    return tuple(dict.fromkeys(sound))


def _replaces(use: scanner.Use, old: scanner.ScanFinding) -> bool:
    if old.purpose == "tls":
        return use.purpose == "tls"
    if old.family not in PUBLIC_KEY:
        return (use.purpose == "encryption") == (old.purpose == "encryption")
    same_job = (use.purpose == "signature") == (old.purpose == "signature")
    return use.family in POST_QUANTUM and (same_job or bool({use.purpose, old.purpose} & {"key", "unknown"}))


def touched_by_bypass(
    mirror: Mirror, history: History, since: str, unseen: Collection[Finding]
) -> Iterator[str]:
    """Among fixes that no scan can see, those whose files were changed by a recovery later than `since`."""
    commits = [recovery.commit for recovery in history.recoveries]
    for recovery in history.recoveries[commits.index(since) + 1 if since in commits else 0 :]:
        last_good = recovery.record.last_good
        changed = {change.path for change in mirror.changed(last_good, recovery.commit)}
        for finding in unseen:
            ship = history.standing_ship(finding.id)
            if ship is None or not mirror.is_ancestor(ship.commit, last_good):
                continue
            before = mirror.describe(ship.commit).parents[0]
            own = {change.path for change in mirror.changed(before, ship.commit)}
            # A title that ends in one of its files is the scanner's, from before a lost database.
            scanned = finding.origin == "history" and finding.title.partition(" in ")[2] in own
            if own & changed and not scanned:
                yield finding.id
