"""What each kind of record must satisfy, once its signature and its place in the chain hold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from hashlib import sha256

from shiproom.errors import Refused
from shiproom.verify import codec
from shiproom.verify.changes import FILE_MODES, RawChange, RawEntry, Trees, show_paths
from shiproom.verify.commits import RawCommit, read_commit
from shiproom.verify.envelope import Envelope, decode_envelope, read_statement
from shiproom.verify.patterns import is_protected
from shiproom.verify.public_keys import PublicKeys, key_ids, load_policy, root_of
from shiproom.verify.records import (
    RISK_FILE,
    Approval,
    Delegation,
    Order,
    Policy,
    PolicyChange,
    Recovery,
    Revert,
    Review,
    Risk,
    Ship,
    Tested,
)
from shiproom.verify.side_history import check_listed
from shiproom.verify.state import ChainState, Step, require


def check_ship(step: Step, ship: Ship, carried: bytes | None) -> Approval:
    # 1. A reviewer approved this finding, and the ship names that approval.
    if carried is None:
        raise Refused("missing-approval", "The ship carries no approval.")
    envelope = decode_envelope(carried)
    approval, tip_sha256 = _open_approval(step, envelope)
    require(ship.approval == envelope.digest, "wrong-approval", "The ship names another approval.")
    require(ship.finding == approval.finding, "wrong-finding", "The approval is for another finding.")
    require(not step.index.get(f"approval {ship.approval}"), "approval-used", "The approval was used before.")
    check_independence(approval.reviewer, approval.review)
    _check_takeover(step, approval)

    # 2. The second parent is the approved commit, and brings in no commit that the approval leaves out.
    require(step.commit.parents[1] == approval.tip, "wrong-candidate", "Another commit was approved.")
    tip = read_commit(step.trees.objects, approval.tip)
    require(sha256(tip.raw).hexdigest() == tip_sha256, "wrong-candidate", "The candidate differs.")
    check_ancestry(
        step.trees,
        tip,
        approval.base,
        approval.commits,
        step.state.head,
        lambda c: step.index.get(f"line {c}"),
    )

    # 3. The tree differs by exactly the approved change, and is the tree that was tested.
    # A candidate that only merged the tip for the review is not in the history. Its digest stands for it.
    landed = reviewed = _changes(step)
    if tip.id == approval.candidate and (approval.base, tip.tree) != (step.state.head, step.commit.tree):
        reviewed = step.trees.changes(read_commit(step.trees.objects, approval.base).tree, tip.tree)
    check_change(reviewed)
    change = step.trees.digest(reviewed)
    require(change == approval.change, "change-mismatch", "The change is not the approved one.")
    if unapproved := set(reviewed) ^ set(landed):
        paths = show_paths(item.path for item in unapproved)
        raise Refused("change-mismatch", f"The ship differs from the approved change in {paths}.")
    _check_tested(step, ship.tested)

    # 4. The lead ordered it, and the finding is open.
    _use_order(step, ship.order, "ship", ship.finding)
    standing = step.index.get(f"standing {ship.finding}") or ""
    reopens = approval.reopens.ship if approval.reopens else ""
    require(standing == reopens, "already-shipped", "The finding has shipped, and was not reopened.")
    step.index.update(
        {
            f"approval {ship.approval}": step.commit.id,
            f"standing {ship.finding}": step.commit.id,
            f"change {step.commit.id}": change,
            f"follows {step.commit.id}": standing,
            **{_shipped_key(item.path): step.commit.id for item in reviewed},
        }
    )
    return approval


def check_revert(step: Step, revert: Revert) -> None:
    standing = step.index.get(f"standing {revert.finding}")
    require(standing and standing == revert.ship, "not-shipped", "That is not the finding's standing ship.")
    undone = step.trees.digest(RawChange(path, new, old) for path, old, new in _changes(step))
    inverse = undone == step.index.get(f"change {revert.ship}")
    require(inverse, "change-mismatch", "The revert is not the exact inverse of its ship.")
    _check_tested(step, revert.tested)
    _use_order(step, revert.order)
    step.index.update({f"standing {revert.finding}": step.index.get(f"follows {revert.ship}") or ""})


def check_risk(step: Step, risk: Risk) -> None:
    changes = _changes(step)
    alone = [change.path for change in changes] == [RISK_FILE.encode()]
    require(alone, "bad-risk", f"An accepted risk changes {RISK_FILE} and nothing else.")
    old, new = (_risk_file(step.trees, entry) for entry in changes[0][1:])
    appended = new.startswith(old) and sha256(new[len(old) :]).hexdigest() == risk.entry_sha256
    require(appended, "bad-risk", f"An accepted risk only appends its own entry to {RISK_FILE}.")
    _use_order(step, risk.order, "risk", risk.finding)


def check_delegation(step: Step, delegation: Delegation) -> ChainState:
    check_same_tree(step)
    order, earlier = delegation.order, step.state.delegation
    require(order.deputy_of is None, "not-lead", "A deputy cannot pass the role on.")
    _use_order(step, order)
    newer = earlier is None or earlier.order.posted_ms < order.posted_ms
    require(newer, "bad-delegation", "A later order has already replaced this one.")
    return replace(step.state, delegation=delegation)


def check_policy_change(step: Step, change: PolicyChange, envelope: Envelope) -> ChainState:
    check_same_tree(step)
    state, old, new = step.state, step.state.policy, change.policy
    follows = (change.version, change.replaces) == (state.policy_version + 1, state.policy_digest)
    require(follows, "policy-order", f"The next policy must follow version {state.policy_version}.")
    load_policy(new)
    if root_of(new) == root_of(old):
        require(len(envelope.signatures) == 2, "malformed-record", "The record has too many signatures.")
    else:
        PublicKeys([root_of(new)]).signer(envelope.signed_bytes, envelope.signatures[2:])
    step.index.update(policy_entries(new))
    delegation = state.delegation if (new.lead.id, new.chat) == (old.lead.id, old.chat) else None
    return replace(
        state,
        policy=new,
        policy_version=change.version,
        policy_digest=envelope.digest,
        delegation=delegation,
    )


def check_recovery(step: Step, recovery: Recovery) -> None:
    require(recovery.last_good == step.state.head, "bad-recovery", "The recovery names another range.")
    check_adoption(step.trees, step.commit.parents[0], step.commit.tree, recovery.content)


def check_adoption(trees: Trees, parent: str, tree: str, content: str) -> None:
    """The root key vouches for the whole tree as it found it."""
    require(
        read_commit(trees.objects, parent).tree == tree, "tree-changed", "This record may change no file."
    )
    require(trees.content_digest(tree) == content, "change-mismatch", "The files are not the signed ones.")


def check_unsigned(step: Step) -> None:
    """Whether it changes the cryptography is not asked here: a later scanner must not undo a verdict."""
    policy = step.state.policy
    require(policy.mode != "strict", "unsigned-commit", "The commit carries no signed record.")
    paths = [change.path for change in _changes(step)]
    guarded = [path for path in paths if is_protected(path, policy.protected)]
    if policy.mode == "scoped":
        guarded += [path for path in paths if step.index.get(_shipped_key(path))]
    require(not guarded, "protected-path", f"Only a ship may change {show_paths(guarded)}.")


def check_same_tree(step: Step) -> None:
    require(step.commit.tree == step.state.tree, "tree-changed", "This record may change no file.")


def check_repository(step: Step, repository: str, ref: str) -> None:
    ours = (repository, ref) == (step.state.pin, step.state.ref)
    require(ours, "wrong-repository", "The record was made for another repository or branch.")


def policy_entries(policy: Policy) -> dict[str, str]:
    keys = {f"key {key_id}": identity.role for identity in policy.identities for key_id in key_ids(identity)}
    return keys | {f"{identity.role} {identity.name}": "listed" for identity in policy.identities}


def _open_approval(step: Step, envelope: Envelope) -> tuple[Approval, str]:
    signer = step.signer(envelope)
    require(len(envelope.signatures) == 2, "malformed-record", "The approval has too many signatures.")
    approval, subject = read_statement(envelope.payload)
    if not isinstance(approval, Approval):
        raise Refused("wrong-kind", "The approval header holds another kind of record.")
    own_key = (signer.role, signer.name) == ("reviewer", approval.reviewer)
    require(own_key, "wrong-role", "The approval is not signed with its reviewer's key.")
    check_repository(step, approval.repository, approval.ref)
    return approval, subject


def _check_takeover(step: Step, approval: Approval) -> None:
    if takeover := approval.takeover:
        require(
            takeover.displaced != approval.reviewer, "displaced-reviewer", "The reviewer had lost the role."
        )
        stated = step.index.get(f"reviewer {takeover.displaced}") and takeover.reason
        require(stated, "bad-takeover", "A takeover names the reviewer it displaced, and why.")
        if takeover.order:
            _check_authority(step, takeover.order)


def _check_authority(step: Step, order: Order, finding: str = "") -> None:
    """Only a ship and a risk give their `finding`, so no other record can rest on an order with a list."""
    listed = order.findings is None or (finding and finding in order.findings)
    require(listed, "order-mismatch", "The order's list does not cover this record.")
    policy, delegation = step.state.policy, step.state.delegation
    require(
        order.chat == policy.chat, "wrong-chat", "The order comes from a chat that the policy does not name."
    )
    if order.deputy_of is None:
        require(order.by.id == policy.lead.id, "not-lead", "The order is not the lead's.")
    else:
        covered = delegation and delegation.covers(order.by.id, order.posted_ms)
        require(
            covered and order.deputy_of.id == policy.lead.id, "not-lead", "No delegation covers the order."
        )


def _use_order(step: Step, order: Order, kind: str = "", finding: str = "") -> None:
    _check_authority(step, order, finding)
    key = f"order {order.chat} {order.post}"
    if order.findings is not None:
        # The records that share a post must agree on what it said.
        said = sha256(codec.dump([kind, order.text_sha256, order.findings])).hexdigest()
        require(step.index.get(key) in (None, said), "order-used", "The order was used for something else.")
        step.index.update({key: said})
        key = f"listed {said} {finding} {key}"
    require(not step.index.get(key), "order-used", "The order was used before.")
    step.index.update({key: step.commit.id})


def _check_tested(step: Step, tested: Tested) -> None:
    require(tested.passed, "tests-failed", "The record says that the tests did not pass.")
    require(tested.tree == step.commit.tree, "untested-tree", "The tests ran on another tree.")


def _changes(step: Step) -> list[RawChange]:
    return step.trees.changes(step.state.tree, step.commit.tree)


def _risk_file(trees: Trees, entry: RawEntry | None) -> bytes:
    require(entry is None or entry.mode in FILE_MODES, "bad-risk", f"{RISK_FILE} must be a regular file.")
    return trees.objects.read(entry.oid, "blob") if entry else b""


def _shipped_key(path: bytes) -> str:
    # Case is folded because some checkouts fold it.
    return f"path {path.lower().hex()}"


def check_independence(reviewer: str, review: Review) -> None:
    if reviewer.casefold() == review.author.casefold():
        raise Refused("self-review", "The change's author cannot be its reviewer.")
    if review.author_model and not review.reviewer_model:
        raise Refused("model-unreviewed", "A fix that a model wrote needs a model's review too.")


def check_ancestry(
    trees: Trees,
    tip: RawCommit,
    base: str,
    commits: Sequence[str] | None,
    head: str,
    on_line: Callable[[str], object],
) -> None:
    if not on_line(base):
        raise Refused("base-not-on-main", "The change is not based on the protected branch's own line.")
    if commits is not None:
        check_listed(trees.objects, commits, head, on_line)
    elif tip.parents != (base,):
        raise Refused("bad-candidate", "A candidate that lists no commits is exactly one commit on its base.")


def check_change(changes: list[RawChange]) -> None:
    if not changes:
        raise Refused("empty-change", "The candidate changes nothing.")
    if any(change.path.lower().split(b"/")[0] == RISK_FILE.lower().encode() for change in changes):
        raise Refused("protected-path", f"Only `accept risk` may change {RISK_FILE}.")
