"""The job that brings a forge in line with the findings, and the findings in line with the forge.

It goes by how things stand and not by events, so it makes up for any outage or crash.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from shiproom.errors import Interrupted, ShiproomError
from shiproom.forges.protocol import CheckState, PullRequest
from shiproom.roles.scout.pulls import items, own
from shiproom.roles.scout.pulls.check import decide_check
from shiproom.roles.scout.pulls.examine import examine, report_bypass
from shiproom.roles.scout.pulls.view import View
from shiproom.roles.scout.pulls.watch import fingerprint, note_trouble
from shiproom.roles.scout.scan import claim_numbers
from shiproom.state import findings, memos, rooms
from shiproom.state.findings import Finding
from shiproom.state.memos import PullRecord
from shiproom.templates.messages import Markdown
from shiproom.verify.history import Shipped
from shiproom.workflow.attempt import JobAttempt


def look(attempt: JobAttempt) -> None:
    repo, context = attempt["repo"], attempt.context
    problems: list[str] = []
    settled = None
    if repo in context.config.repos and context.repository(repo).is_watched_on_forge:
        with _noting(problems):
            settled = _look(attempt, repo, problems)
    with attempt.final_transaction() as tx:
        if problems:
            note_trouble(tx, repo, problems[0])
        else:
            memos.FORGE_TROUBLE.put(tx.db, None, repo)
            memos.FORGE_SETTLED.put(tx.db, settled, repo)


@contextmanager
def _noting(problems: list[str], subject: str = "") -> Iterator[None]:
    """One pull request that fails does not hold up the others."""
    try:
        yield
    except Interrupted:
        raise
    except (ShiproomError, OSError) as error:
        problems.append(f"{subject}: {error}" if subject else str(error))


def _look(attempt: JobAttempt, repo: str, problems: list[str]) -> str | None:
    """The fingerprint of what it settled, or None if the next poll should look again."""
    # The list comes first, so that the fetch brings every head that it names.
    pulls = attempt.context.forge(repo).open_pulls(attempt.context.repository(repo).branch)
    claim_numbers(attempt)
    view = View.fetch(attempt, repo)
    with _noting(problems):
        report_bypass(view)
    for finding in own.lacking_a_pull(view, pulls):
        with _noting(problems, f"The pull request of {finding.id}"):
            pulls = [*pulls, own.open_pull(view, finding)]
    records, listed = dict(view.records), {pull.number: pull for pull in pulls}
    still_open = dict(listed)
    for number in sorted(records.keys() | listed.keys()):
        attempt.check()
        with _noting(problems, f"Pull request {number}"):
            pull = listed.get(number) or view.forge.pull(number)
            still_open[number] = pull
            if not _tend(view, pull, records.get(number, PullRecord())):
                del still_open[number]
    own.delete_shipped_branches(view, list(still_open.values()))
    return fingerprint(view.tip, pulls) if own.end_trials(view, pulls) else None


def _tend(view: View, pull: PullRequest, record: PullRecord) -> bool:
    """Returns whether it is still open."""
    if ship := _ship_of(view, pull, record):
        return _show_as_merged(view, pull, record, ship)
    if pull.state != "open" or pull.base != view.settings.branch:
        _forget(view, pull, record)
        return False
    item = _item(view, record)
    if item and record.text and item.state in ("open", "dismissed") and pull.head == item.candidate:
        view.forge.close_pull(pull.number)
        _forget(view, pull, record)
        return False
    if pull.head and own.is_trial(pull):
        _set_check(view, pull, record, "pending", "check-trial")
    elif pull.head:
        _tend_open(view, pull, record)
    return True


def _tend_open(view: View, pull: PullRequest, known: PullRecord) -> None:
    try:
        record = replace(known, examined=examine(view, pull, known.examined), url=pull.url)
    except (ShiproomError, OSError):
        _set_check(view, pull, known, "failure", "check-unread")
        raise
    with view.attempt.transaction() as tx:
        record = items.introduce(tx, pull, items.follow(tx, view, pull, record))
        if record != known:
            view.remember(tx, pull.number, record)
    item = _item(view, record)
    if item and item.branch == pull.branch and not pull.is_fork:
        record = own.update_pull(view, pull, item, record)
    may_describe = view.may_describe(record.finding)
    state, message = decide_check(pull, record.examined, item, view.policy.mode, may_describe)
    with view.attempt.context.database.reading() as db:
        room = rooms.by_subject(db, item.id) if item and item.room_id and may_describe else None
    _set_check(view, pull, record, state, message, room.url if room else "", finding=item, repo=view.repo)


def _set_check(
    view: View,
    pull: PullRequest,
    record: PullRecord,
    state: CheckState,
    message: str,
    link: str = "",
    **values: Any,
) -> None:
    said = view.attempt.context.messages.render(
        f"forge.{message}", pull=pull, examined=record.examined, **values
    )
    check = f"{pull.head} {state} {link} {said}"
    if check != record.check:
        view.forge.set_check(pull, state, said, link)
    if (record := replace(record, check=check)) != view.records.get(pull.number):
        with view.attempt.transaction() as tx:
            view.remember(tx, pull.number, record)


def _item(view: View, record: PullRecord) -> Finding | None:
    with view.attempt.context.database.reading() as db:
        return findings.get(db, record.finding)


def _ship_of(view: View, pull: PullRequest, record: PullRecord) -> Shipped | None:
    ship = view.history.standing_ship(record.finding)
    return ship if ship and pull.head and view.mirror.is_ancestor(pull.head, ship.commit) else None


def _show_as_merged(view: View, pull: PullRequest, record: PullRecord, ship: Shipped) -> bool:
    """The forge notices the merge by itself. Gitea does so for an idle pull request only once it is read."""
    _set_check(view, pull, record, "success", "check-shipped", ship=ship)
    if pull.state == "open" and view.forge.pull(pull.number).state == "open":
        return True
    with view.attempt.transaction() as tx:
        view.remember(tx, pull.number, None)
    return False


def _forget(view: View, pull: PullRequest, record: PullRecord) -> None:
    ended = {"merged": "was merged without a ship", "closed": "was closed", "open": "left this branch"}[
        pull.state
    ]
    with view.attempt.transaction() as tx:
        view.remember(tx, pull.number, None)
        items.withdraw(tx, record, f"its pull request {ended}")
        item = findings.get(tx.db, record.finding)
        if item and item.state in own.UNDER_WAY:
            tx.post(
                "scout", tx.room_of(item), "forge.ended", finding=item, ended=ended, link=Markdown(pull.url)
            )
