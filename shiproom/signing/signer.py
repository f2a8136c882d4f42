"""The only holder of keys. It believes the chat server, the remote and its own folder, and nothing else."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from shiproom.chat.protocol import ChatReader
from shiproom.errors import Refused
from shiproom.signing import approvals, drafts, orders
from shiproom.signing.approvals import ActiveApproval
from shiproom.signing.branch import Branch, open_branch
from shiproom.signing.folder import SignerFolder, checked_name
from shiproom.signing.hook_probe import probe_gate
from shiproom.signing.keys import SigningKey
from shiproom.signing.ledger import DeputyState, Ledger, PauseState
from shiproom.signing.orders import OrderReader
from shiproom.signing.protocol import ApprovalRequest, Approved, Gate, Landing, OrderRef, SignerLease
from shiproom.signing.signed_commit import Draft
from shiproom.verify.commits import read_commit
from shiproom.verify.history import History, Landed, Shipped
from shiproom.verify.public_keys import key_ids
from shiproom.verify.records import UPGRADE_HOOK, Delegation, Order, Revert, Risk, Role, Tested
from shiproom.verify.replay import Replay

E = TypeVar("E", Shipped, Landed[Revert], Landed[Risk], Landed[Delegation])


class Signer:
    """Implements `Signing`."""

    def __init__(
        self,
        folder: SignerFolder,
        chat: ChatReader,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._folder = folder
        self._chat = chat
        self._clock = clock
        self._keys = folder.keys
        self._ledger = Ledger(folder.ledger_file)
        self._replays: dict[tuple[str, str], Replay] = {}

    def grant_lease(self, lease: SignerLease) -> None:
        checked_name(lease.finding)
        reviewers = {i.name for i in self._folder.settings().identities if i.role == "reviewer"}
        if lease.reviewer not in reviewers:
            advice = f"shiproom keys add {lease.reviewer}"
            raise Refused("unknown-reviewer", f"{lease.reviewer} has no reviewer key. To make one: {advice}")
        order = self._reassign_order(lease) if lease.order_post else None
        with self._ledger.open() as ledger_tx:
            approvals.grant(ledger_tx, lease, order)

    def approve(self, request: ApprovalRequest) -> Approved:
        with self._branch(request.repo) as branch:
            with self._ledger.open() as ledger_tx:
                held, earlier = approvals.holder(ledger_tx, request), approvals.repeated(ledger_tx, request)
            if earlier:
                return earlier
            key = self._key(branch, "reviewer", request.reviewer)
            envelope = approvals.sign(branch, request, held, key, self._now_ms())
            with self._ledger.open() as ledger_tx:
                return approvals.store(ledger_tx, request, envelope)

    def withdraw_approval(self, repo: str, finding: str) -> None:
        with self._folder.lock(repo), self._ledger.open() as ledger_tx:
            approvals.withdraw(ledger_tx, repo, finding)

    def check_ship(self, order: OrderRef) -> Order:
        with self._branch(order.repo, order_post=order.post) as branch:
            if done := _made_by(order.post, branch.history.ships, order.finding):
                return done.record.order
            given = self._ship_order(branch, order)[0]
            # Should the hook grow older before `ship`, it refuses the push and so gives the same advice.
            self._check_hook_reads_list(order, given)
            return given

    def prepare_ship(self, repo: str, finding: str) -> Landing:
        with self._branch(repo) as branch:
            landing = drafts.ship_landing(branch, self._active_approval(branch, finding))
            self._require_ship_key(branch)
            return landing

    def ship(self, order: OrderRef, tested: Tested) -> Shipped:
        def draft(branch: Branch) -> Draft:
            given, approved = self._ship_order(branch, order)
            made = drafts.draft_ship(branch, approved, order, given, tested, self._now_ms())
            return self._using(made, given, _ship_purpose(order, approved), order.finding)

        return self._land_once(order, lambda history: history.ships, draft)

    def prepare_revert(self, order: OrderRef) -> Landing:
        with self._branch(order.repo, order_post=order.post) as branch:
            if done := _made_by(order.post, branch.history.reverts, order.finding):
                parent = read_commit(branch.objects, done.commit).parents[0]
                return drafts.revert_landing(branch, done.record.ship, parent)
            landing = drafts.revert_landing(branch, self._revert_order(branch, order)[1].commit, branch.tip)
            self._require_ship_key(branch)
            return landing

    def revert(self, order: OrderRef, tested: Tested) -> Landed[Revert]:
        def draft(branch: Branch) -> Draft:
            given, shipped = self._revert_order(branch, order)
            made = drafts.draft_revert(branch, shipped, given, tested, self._now_ms())
            return self._using(made, given, f"revert {shipped.commit}", order.finding)

        return self._land_once(order, lambda history: history.reverts, draft)

    def accept_risk(self, order: OrderRef, title: str) -> Landed[Risk]:
        def draft(branch: Branch) -> Draft:
            given = self._order_reader().read(order.post, ["accept-risk"], order.finding, branch.history)
            self._check_hook_reads_list(order, given.order)
            made = drafts.draft_risk(branch, given, title, self._now_ms())
            return self._using(made, given.order, f"risk {order.repo}", order.finding)

        return self._land_once(order, lambda history: history.risks, draft)

    def reject(self, order: OrderRef) -> Order:
        given = self._order_reader().read(order.post, ["reject"], order.finding).order
        with self._folder.lock(order.repo), self._ledger.open() as ledger_tx:
            if ledger_tx.use(given, f"reject {order.repo}"):
                approvals.withdraw(ledger_tx, order.repo, order.finding)
        return given

    def delegate(self, repo: str, post: str) -> Landed[Delegation]:
        # The ledger comes first, so that a withdrawal holds even while the repository is unreachable.
        granted = self._deputy_state(post)

        def draft(branch: Branch) -> Draft:
            if granted is None:
                raise Refused("order-too-early", "A later order about the deputy has replaced this one.")
            return drafts.draft_delegation(branch, granted, self._now_ms())

        return self._land_once(OrderRef(repo, "", post), lambda history: history.delegations, draft)

    def pause(self, post: str) -> Order:
        return self._set_pause(post, "pause")

    def resume(self, post: str) -> Order:
        return self._set_pause(post, "resume")

    def paused(self) -> Order | None:
        pause_state = self._ledger.get(PauseState)
        return pause_state.order if pause_state and pause_state.paused else None

    def history(self, repo: str) -> History:
        with self._branch(repo, sound=False) as branch:
            return branch.history

    def gate(self, repo: str) -> Gate:
        return probe_gate(self._folder.enrolment(repo))

    def check_keys(self) -> str:
        return self._folder.check_keys()

    @contextmanager
    def _branch(self, repo: str, sound: bool = True, order_post: str = "") -> Iterator[Branch]:
        enrolment = self._folder.enrolment(repo)
        replay = self._replays.setdefault((repo, enrolment.pin), Replay(enrolment.pin))
        with open_branch(self._folder, repo, enrolment, replay) as branch:
            if sound:
                branch.require_sound()
            if order_post and not branch.history.problem:
                self._catch_up_delegation(branch, order_post)
            yield branch

    def _catch_up_delegation(self, branch: Branch, post_id: str) -> None:
        """A repository that was gated later, or was out of reach, gets the record at the deputy's order."""
        granted = self._ledger.get(DeputyState)
        if granted is None or _holds(branch.history, granted):
            return
        if self._order_reader().is_from_deputy(post_id, branch.history):
            branch.land(
                lambda: (
                    drafts.draft_delegation(branch, granted, self._now_ms()),
                    [self._key(branch, "ship", "ship")],
                ),
                done=lambda: _holds(branch.history, granted),
            )

    def _land_once(
        self, order: OrderRef, records: Callable[[History], Sequence[E]], draft: Callable[[Branch], Draft]
    ) -> E:
        """Git itself says whether the order was carried out, so no crash can make it happen twice."""
        with self._branch(order.repo, sound=False, order_post=order.post) as branch:

            def make() -> tuple[Draft, list[SigningKey]]:
                branch.require_sound()
                return draft(branch), [self._key(branch, "ship", "ship")]

            def made() -> E | None:
                return _made_by(order.post, records(branch.history), order.finding)

            branch.land(make, done=made)
            landed = made()
            assert landed
            return landed

    def _active_approval(self, branch: Branch, finding: str) -> ActiveApproval:
        with self._ledger.open() as ledger_tx:
            approved = approvals.standing(ledger_tx, branch.repo, finding)
        for shipped in branch.history.ships:
            if shipped.record.approval == approved.envelope.digest:
                raise Refused(
                    "already-shipped", f"This approval of {finding} shipped in {shipped.commit[:12]}."
                )
        listed = {key_ids(identity)[0] for identity in branch.policy.identities if self._keys.find(identity)}
        if (
            approved.envelope.signatures[0].key_id not in listed
            or approved.approval.repository != branch.history.pin
        ):
            raise Refused("approval-stale", f"The key that approved {finding} was replaced. Review it again.")
        return approved

    def _ship_order(self, branch: Branch, ref: OrderRef) -> tuple[Order, ActiveApproval]:
        reader = self._order_reader()
        given = reader.read(ref.post, ["ship"], ref.finding, branch.history)
        approved = self._active_approval(branch, ref.finding)
        orders.check_card(reader, given, ref.card, approved.card)
        orders.check_commit_named(given, approved.card.candidate, approved.ever_approved)
        self._check_free(given.order, _ship_purpose(ref, approved), ref.finding)
        if approved.approval.commits and self.gate(ref.repo).detail == UPGRADE_HOOK:
            raise Refused("hook-too-old", f"{UPGRADE_HOOK} The approval stands.")
        return given.order, approved

    def _check_hook_reads_list(self, ref: OrderRef, given: Order) -> None:
        if given.findings and self.gate(ref.repo).detail == UPGRADE_HOOK:
            raise Refused("hook-too-old", f"{UPGRADE_HOOK} Until then, give each finding a post of its own.")

    def _revert_order(self, branch: Branch, ref: OrderRef) -> tuple[Order, Shipped]:
        order = self._order_reader().read(ref.post, ["revert"], ref.finding, branch.history).order
        shipped = branch.history.standing_ship(ref.finding)
        if shipped is None:
            raise Refused("not-shipped", f"{ref.finding} has no ship to revert.")
        if order.posted_ms <= shipped.record.order.posted_ms:
            raise Refused("order-too-early", "The order is older than the ship. Order it again.")
        self._check_free(order, f"revert {shipped.commit}", ref.finding)
        return order, shipped

    def _reassign_order(self, lease: SignerLease) -> Order:
        reader = self._order_reader()
        with self._branch(lease.repo, order_post=lease.order_post) as branch:
            given = reader.read(lease.order_post, ["reassign"], lease.finding, branch.history)
        names = [a.account_name for a in reader.setup.agents if a.key == lease.reviewer]
        if given.command.argument not in (name.lower() for name in (lease.reviewer, *names)):
            raise Refused("order-mismatch", "The post names another reviewer.")
        return given.order

    def _deputy_state(self, post: str) -> DeputyState | None:
        """None if a later order has replaced this one."""
        stored = self._ledger.get(DeputyState)
        if stored and stored.order.post == post:
            return stored
        reader = self._order_reader()
        granted = drafts.deputy_state(reader, reader.read(post, ["delegate", "withdraw-delegation"]))
        with self._ledger.open() as ledger_tx:
            stored = ledger_tx.get(DeputyState)
            if stored and stored.order.posted_ms > granted.order.posted_ms:
                return None
            ledger_tx.put(granted)
        return granted

    def _set_pause(self, post: str, verb: str) -> Order:
        order, wanted = self._order_reader().read(post, [verb]).order, verb == "pause"
        with self._ledger.open() as ledger_tx:
            pause_state = ledger_tx.get(PauseState)
            if not ledger_tx.use(order, verb) or not (wanted or (pause_state and pause_state.paused)):
                return order
            if pause_state and pause_state.order.posted_ms > order.posted_ms:
                raise Refused("order-too-early", "A later pause or resume has replaced this one.")
            ledger_tx.put(PauseState(wanted, order))
        return order

    def _check_free(self, order: Order, purpose: str, finding: str) -> None:
        with self._ledger.open() as ledger_tx:
            ledger_tx.used(order, purpose, finding)
            pause_state = ledger_tx.get(PauseState)
        if pause_state and pause_state.paused:
            raise Refused("paused", f"{pause_state.order.by.name} paused all shipping. Order `resume` first.")
        if pause_state and order.posted_ms <= pause_state.order.posted_ms:
            raise Refused("order-too-early", "The order is older than the last `resume`. Order it again.")

    def _using(self, draft: Draft, order: Order, purpose: str, finding: str) -> Draft:
        """A key that cannot sign must not cost the order."""
        return replace(draft, before_push=lambda: self._use(order, purpose, finding))

    def _use(self, order: Order, purpose: str, finding: str) -> None:
        with self._ledger.open() as ledger_tx:
            ledger_tx.use(order, purpose, finding)

    def _key(self, branch: Branch, role: Role, name: str) -> SigningKey:
        listed = (i for i in branch.policy.identities if (i.role, i.name) == (role, name))
        key = next(filter(None, map(self._keys.find, listed)), None)
        if key is None:
            raise Refused(
                "key-missing", f"The signer has no {name} key in this policy. Run: shiproom keys publish"
            )
        return key

    def _require_ship_key(self, branch: Branch) -> None:
        """So that a ship which waits for its key store does not run the tests at every try."""
        self._keys.require_ready(self._key(branch, "ship", "ship").identity)

    def _order_reader(self) -> OrderReader:
        return OrderReader(self._chat, self._folder.settings().setup, self._ledger, self._now_ms())

    def _now_ms(self) -> int:
        return int(self._clock() * 1000)


def _holds(history: History, granted: DeputyState) -> bool:
    """Whether it has this order about the deputy, or a later one."""
    return any(each.record.order.posted_ms >= granted.order.posted_ms for each in history.delegations)


def _ship_purpose(ref: OrderRef, approved: ActiveApproval) -> str:
    return f"ship {ref.repo} {approved.envelope.digest}"


def _made_by(post: str, records: Sequence[E], finding: str) -> E | None:
    matches = (
        r for r in records if r.record.order.post == post and getattr(r.record, "finding", "") == finding
    )
    return next(matches, None)
