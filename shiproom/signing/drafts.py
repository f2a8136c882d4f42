"""The commits that the ship key signs, drafted on a branch's current head."""

from datetime import UTC, datetime, time, timedelta
from hashlib import sha256

from shiproom.chat.markdown import inline
from shiproom.errors import Refused
from shiproom.signing.approvals import ActiveApproval
from shiproom.signing.branch import Branch
from shiproom.signing.ledger import DeputyState
from shiproom.signing.merged_tree import edit_tree, plan_landing
from shiproom.signing.orders import CheckedOrder, OrderReader, day_of, is_human
from shiproom.signing.protocol import Landing, OrderRef
from shiproom.signing.signed_commit import Draft
from shiproom.verify.changes import FILE_MODES, RawEntry, Trees
from shiproom.verify.commits import read_commit
from shiproom.verify.history import Shipped
from shiproom.verify.records import (
    RISK_FILE,
    Account,
    Delegation,
    Order,
    Revert,
    Risk,
    Ship,
    Tested,
    one_line,
    ordered_by,
)

DEFAULT_REVIEW = timedelta(days=90)
RISK_HEADING = (
    b"# Accepted risks\n\nEach entry was added by a signed order. `shiproom judge` verifies them.\n"
)


def ship_landing(branch: Branch, approved: ActiveApproval) -> Landing:
    return plan_landing(branch.objects, branch.tip, approved.approval.base, approved.approval.candidate)


def revert_landing(branch: Branch, ship: str, onto: str) -> Landing:
    return plan_landing(branch.objects, onto, ship, read_commit(branch.objects, ship).parents[0])


def draft_ship(
    branch: Branch, approved: ActiveApproval, ref: OrderRef, order: Order, tested: Tested, now_ms: int
) -> Draft:
    approval = approved.approval
    _check_tested(tested, ship_landing(branch, approved))
    record = Ship(branch.link(now_ms), ref.finding, approved.envelope.digest, ref.card, tested, order)
    trailers = (
        ("Written-by", approval.review.author),
        ("Approved-by", approval.reviewer),
        ("Ordered-by", ordered_by(order)),
    )
    subject = f"Ship {ref.finding}: {approval.review.title}"
    return Draft(
        record, tested.tree, (branch.tip, approval.tip), subject, trailers, approved.envelope.encode()
    )


def draft_revert(branch: Branch, shipped: Shipped, order: Order, tested: Tested, now_ms: int) -> Draft:
    _check_tested(tested, revert_landing(branch, shipped.commit, branch.tip))
    record = Revert(branch.link(now_ms), shipped.record.finding, shipped.commit, tested, order)
    trailers = (("Reverts", shipped.commit), ("Ordered-by", ordered_by(order)))
    subject = f"Revert {record.finding}: {shipped.approval.review.title}"
    return Draft(record, tested.tree, (branch.tip,), subject, trailers)


def draft_risk(branch: Branch, given: CheckedOrder, title: str, now_ms: int) -> Draft:
    order, finding, reason = given.order, given.command.finding, given.command.text
    accepted_on = day_of(order.posted_ms)
    review_on = given.command.day or accepted_on + DEFAULT_REVIEW
    held = Trees(branch.objects).entries(branch.tree).get(RISK_FILE.encode())
    if held and held.mode not in FILE_MODES:
        raise Refused("bad-risk", f"{RISK_FILE} must be a regular file.")
    old = branch.objects.read(held.oid, "blob") if held else b""
    lines = [
        f"## {finding}: {inline(one_line(title))}\n",
        f"- Reason: {inline(one_line(reason))}",
        f"- Accepted by {inline(one_line(ordered_by(order)))} on {accepted_on}",
        f"- Review on {review_on}",
    ]
    entry = (b"" if old else RISK_HEADING) + "\n".join(["", *lines, ""]).encode()
    file = RawEntry(held.mode if held else FILE_MODES[0], branch.objects.write("blob", old + entry))
    tree = edit_tree(branch.objects, branch.tree, {RISK_FILE.encode(): file})
    record = Risk(
        branch.link(now_ms), finding, title, reason, str(review_on), sha256(entry).hexdigest(), order
    )
    trailers = (("Review-on", str(review_on)), ("Ordered-by", ordered_by(order)))
    return Draft(record, tree, (branch.tip,), f"Accept the risk of {finding}: {title}", trailers)


def deputy_state(reader: OrderReader, given: CheckedOrder) -> DeputyState:
    if given.order.deputy_of:
        raise Refused(
            "not-lead", f"A deputy cannot pass the role on or change it. Ask {reader.setup.lead.name}."
        )
    if given.command.day is None:
        return DeputyState(None, 0, given.order)
    person = reader.chat.find_person(given.command.argument)
    if person is None or not is_human(person) or person.id == given.order.by.id:
        raise Refused("bad-deputy", "A deputy is another active person on this server, never a bot.")
    until_ms = int(datetime.combine(given.command.day, time.max, UTC).timestamp() * 1000) + 1
    if until_ms <= reader.now_ms:
        raise Refused("bad-date", f"{given.command.day} has passed.")
    return DeputyState(Account(person.id, person.name), until_ms, given.order)


def draft_delegation(branch: Branch, granted: DeputyState, now_ms: int) -> Draft:
    record = Delegation(branch.link(now_ms), granted.deputy, granted.until_ms, granted.order)
    subject = "Withdraw the delegation"
    if granted.deputy:
        subject = f"Delegate to {granted.deputy.name} until {day_of(granted.until_ms - 1)}"
    return Draft(record, branch.tree, (branch.tip,), subject, (("Ordered-by", ordered_by(granted.order)),))


def _check_tested(tested: Tested, landing: Landing) -> None:
    if tested.tree != landing.tree:
        raise Refused("main-moved", "The tree that would land now is not the one that was tested.")
    if not tested.passed:
        raise Refused("tests-failed", "The tests did not pass on the tree that would land.")
