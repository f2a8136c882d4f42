"""Records that neither the hook nor the judge may accept, numbered as in the threat model."""

from dataclasses import replace
from functools import partial

import pytest

from shiproom.verify.changes import RawEntry
from shiproom.verify.envelope import Signature
from shiproom.verify.records import RISK_FILE, Account, Reopening, Review, Takeover
from shiproom.verify.records import Tested as Run
from tests.support.forgery import DEPUTY, LEAD, new_key

FIX = {"app.py": "sha256\n"}
ENGINEER = Account("engineer-id", "engineer")
both_envelopes = pytest.mark.parametrize("header", ["record", "approval"])


def signatures(change):
    return lambda envelope: replace(envelope, signatures=tuple(change(*envelope.signatures)))


def flipped(signature):
    return Signature(signature.key_id, bytes([signature.value[0] ^ 1]) + signature.value[1:])


def test_01_a_commit_or_merge_without_records(forge):
    forge.rejects("unsigned-commit", forge.plain(FIX))
    forge.rejects(
        "unsigned-commit", forge.plain(FIX, (forge.tip, forge.plain(FIX)), "Ship F1: Replace SHA-1")
    )


def test_02_one_of_a_ships_two_records(forge):
    forge.rejects("missing-record", forge.without(forge.ship(), b"record"))
    forge.rejects("missing-approval", forge.without(forge.ship(), b"approval"))


@both_envelopes
def test_03_either_signature_missing_or_altered(forge, header):
    for code, change in [
        ("missing-signature", lambda mldsa, ed: [mldsa]),
        ("missing-signature", lambda mldsa, ed: [ed]),
        ("bad-signature", lambda mldsa, ed: [flipped(mldsa), ed]),
        ("bad-signature", lambda mldsa, ed: [mldsa, flipped(ed)]),
    ]:
        forge.rejects(code, forge.resealed(forge.ship(), signatures(change), header))


def test_04_two_of_one_algorithm_or_halves_of_two_identities(forge):
    def half_from_backup(envelope):
        other = forge.seal(envelope.payload, ["backup"])
        return replace(envelope, signatures=(envelope.signatures[0], other.signatures[1]))

    forge.rejects("mixed-signatures", forge.resealed(forge.ship(), signatures(lambda mldsa, ed: [ed, ed])))
    forge.rejects(
        "mixed-signatures", forge.resealed(forge.ship(), signatures(lambda mldsa, ed: [mldsa, mldsa]))
    )
    forge.rejects("mixed-signatures", forge.resealed(forge.ship(), half_from_backup, "approval"))


def test_05_an_unknown_key_even_if_the_record_supplies_it(forge):
    forge.rejects("unknown-key", forge.ship(keys=[new_key("ship", "ship")]))
    forge.rejects("unknown-key", forge.ship_approved(keys=[new_key("reviewer", "reviewer")]))
    root = new_key("root", "root")
    forge.rejects("unknown-key", forge.policy_change(forge.with_key(root), [root, root]))


def test_06_a_valid_key_in_the_wrong_role(forge):
    forge.rejects("wrong-role", forge.ship(keys=["reviewer"]))
    forge.rejects("wrong-role", forge.ship(keys=["root"]))
    forge.rejects("wrong-role", forge.ship_approved(keys=["ship"]))
    forge.rejects("wrong-role", forge.ship_approved(keys=["backup"]))


def test_07_a_revoked_key_even_when_backdated(forge):
    ship_key, reviewer_key = forge.rotate("ship"), forge.rotate("reviewer")
    forge.rejects("revoked-key", forge.ship(keys=[ship_key], record={"link": forge.link(signed_ms=0)}))
    forge.rejects("revoked-key", forge.ship_approved(keys=[reviewer_key], signed_ms=0))


def test_08_an_altered_payload_another_type_or_another_kind(forge):
    ship = forge.ship()
    forge.rejects(
        "bad-signature", forge.resealed(ship, lambda e: replace(e, payload=e.payload.replace(b"F1", b"F2")))
    )
    forge.rejects("wrong-payload-type", forge.resealed(ship, lambda e: replace(e, payload_type="text/plain")))
    forge.rejects("wrong-kind", forge.resealed(ship, lambda _: forge.approval(forge.plain(FIX))))
    forge.rejects("wrong-kind", forge.risk(approval=forge.approval(forge.plain(FIX))))
    forge.rejects("malformed-record", forge.ship(edit=lambda p: p.replace(b":ship:v1", b":revert:v1")))


def test_09_malformed_records(forge):
    ship = forge.ship()
    header = next(
        line for line in forge.store.read(ship, "commit").split(b"\n") if b"shiproom-record" in line
    )
    forge.rejects(
        "malformed-record", forge.rewritten(ship, lambda raw: raw.replace(header, header + b"\n" + header))
    )
    forge.rejects(
        "malformed-record", forge.rewritten(ship, lambda raw: raw.replace(b'"payload":"', b'"payload":"*'))
    )
    forge.rejects("malformed-record", forge.ship(edit=lambda p: p.replace(b'"card":', b'"card":"x","card":')))
    forge.rejects("malformed-record", forge.ship(edit=lambda p: p.replace(b'"passed":true', b'"passed":1')))
    forge.rejects("malformed-record", forge.ship(edit=lambda p: b"[" * 50_000))
    forge.rejects("unknown-version", forge.ship(edit=lambda p: p.replace(b":ship:v1", b":ship:v3")))
    forge.rejects(
        "record-too-large", forge.rewritten(ship, lambda raw: raw.replace(header, header + b" " * 300_000))
    )


@pytest.mark.parametrize("elsewhere", [{"repository": "0" * 64}, {"ref": "refs/heads/release"}])
def test_10_a_record_for_another_repository_or_ref(forge, elsewhere):
    forge.rejects("wrong-repository", forge.ship(record={"link": forge.link(**elsewhere)}))
    forge.rejects("wrong-repository", forge.ship_approved(**elsewhere))


def test_11_an_approval_for_another_finding_or_candidate(forge):
    forge.rejects("wrong-finding", forge.ship_approved(finding="F2"))
    approval = forge.approval(forge.plain(FIX))
    forge.rejects(
        "wrong-candidate", forge.ship(FIX, candidate=forge.plain(FIX, message="Amended"), approval=approval)
    )


def test_12_a_ship_naming_another_approval(forge):
    forge.rejects("wrong-approval", forge.ship(record={"approval": forge.approval(forge.plain(FIX)).digest}))


def test_13_the_reviewer_is_the_author(forge):
    forge.rejects("self-review", forge.ship_approved(review=Review("Fix", "Reviewer")))
    forge.rejects(
        "model-unreviewed", forge.ship_approved(review=Review("Fix", "migrator", author_model="gemini"))
    )


def test_14_a_stale_tip_or_previous_record(scoped):
    stale = scoped.link()
    scoped.land(scoped.risk())
    scoped.rejects("stale-record", scoped.ship(record={"link": stale}))
    ship, old_tip = scoped.ship(), scoped.tip
    scoped.land(scoped.plain({"notes": "moved on\n"}))
    moved = scoped.rewritten(ship, lambda raw: raw.replace(old_tip.encode(), scoped.tip.encode()))
    scoped.rejects("commit-altered", moved)


def test_15_a_reused_approval_or_order(forge):
    candidate, order = forge.plain(FIX), forge.order()
    approval = forge.approval(candidate)
    ship = forge.on(forge.ship(FIX, candidate=candidate, approval=approval, record={"order": order}))
    forge.rejects("order-used", forge.ship({"b": "b"}, "F2", record={"order": order}))
    forge.land(forge.revert(ship, {"app.py": "sha1\n"}))
    forge.rejects("approval-used", forge.ship(FIX, candidate=candidate, approval=approval))
    forge.rejects("order-used", forge.ship(record={"order": order}))


def test_15_an_order_with_a_list_serves_each_of_its_findings_once(forge):
    order = forge.order(findings=("F1", "F2"))
    ship = forge.on(forge.ship(FIX, record={"order": order}))
    second = partial(forge.ship, {"b": "b"}, "F2")
    forge.rejects("order-mismatch", forge.ship({"b": "b"}, "F3", record={"order": order}))
    forge.rejects("order-used", second(record={"order": replace(order, findings=None)}))
    forge.rejects("order-used", second(record={"order": replace(order, findings=("F1", "F2", "F3"))}))
    forge.rejects("order-mismatch", forge.revert(ship, {"app.py": "sha1\n"}, order=order))
    forge.land(forge.revert(ship, {"app.py": "sha1\n"}))
    forge.rejects("order-used", forge.ship(record={"order": order}))
    forge.passes(second(record={"order": order}))


def test_16_a_finding_shipped_twice(forge):
    forge.land(forge.ship())
    forge.rejects("already-shipped", forge.ship())
    forge.rejects("already-shipped", forge.ship_approved(reopens=Reopening(forge.genesis, "sunset")))


@pytest.mark.parametrize("old, new", [(b"A record", b"Another record"), (b"author shiproom", b"author lead")])
def test_17_valid_records_under_another_message_or_author(forge, old, new):
    forge.rejects("commit-altered", forge.rewritten(forge.ship(), lambda raw: raw.replace(old, new)))


def test_18_an_extra_or_dropped_file(forge):
    forge.rejects("change-mismatch", forge.ship(FIX, landed={**FIX, "lib/extra.py": "x"}))
    forge.rejects("change-mismatch", forge.ship({**FIX, "test_app.py": "x"}, landed=FIX))
    empty_folder = RawEntry(b"40000", forge.store.write("tree", b""))
    forge.rejects("change-mismatch", forge.ship(FIX, landed={**FIX, "hidden": empty_folder}))
    forge.rejects("change-mismatch", forge.ship_approved(change="0" * 64))


def test_18_a_name_held_twice_in_a_tree(forge):
    tree = forge.store.read(forge.edited(forge.tree(), FIX), "tree")
    twin = b"100644 lib\0" + bytes.fromhex(forge.store.write("blob", b"x"))
    doubled = forge.store.write("tree", tree.replace(b"40000 lib\0", twin + b"40000 lib\0"))
    forge.rejects("malformed-tree", forge.ship(FIX, tree=doubled))


def test_19_an_unapproved_mode_symlink_or_submodule(forge):
    forge.rejects("change-mismatch", forge.ship(FIX, landed={"app.py": (b"100755", b"sha256\n")}))
    forge.rejects("change-mismatch", forge.ship(FIX, landed={"app.py": (b"120000", b"sha256\n")}))
    approved, landed = ({"vendor": RawEntry(b"160000", digit * 40)} for digit in "12")
    forge.rejects("change-mismatch", forge.ship(approved, landed=landed))


@pytest.mark.parametrize("meanwhile", [{"app.py": "other\n"}, {"app.py": None, "main.py": "sha1\n"}])
def test_20_main_changed_or_renamed_an_approved_path(forge, meanwhile):
    candidate = forge.plain(FIX)
    forge.land(forge.ship(meanwhile, "F2"))
    forge.rejects("change-mismatch", forge.ship(FIX, candidate=candidate))
    forge.rejects("change-mismatch", forge.ship(candidate=candidate, landed={"main.py": "sha256\n"}))


def test_21_a_base_off_the_first_parent_line(forge):
    side = forge.plain({"side": "history\n"})
    candidate = forge.plain(FIX, (side,))
    forge.rejects("base-not-on-main", forge.ship(FIX, candidate=candidate))
    forge.rejects(
        "bad-candidate",
        forge.ship(FIX, candidate=candidate, approval=forge.approval(candidate, base=forge.tip)),
    )


def test_22_one_three_or_swapped_parents(forge):
    candidate = forge.plain(FIX)
    forge.rejects("bad-parents", forge.ship(FIX, candidate=candidate, parents=(forge.tip,)))
    forge.rejects(
        "bad-parents", forge.ship(FIX, candidate=candidate, parents=(forge.tip, candidate, forge.first))
    )
    forge.rejects(
        "unsigned-commit", forge.ship(FIX, candidate=candidate, parents=(candidate, forge.tip)), candidate
    )


def test_26_a_bad_commit_between_two_good_ones(forge):
    forge.on(forge.ship())
    bad = forge.on(forge.plain({"backdoor.py": "x"}))
    forge.rejects("unsigned-commit", forge.ship({"b": "b"}, "F2"), bad)


def test_31_a_risk_that_does_more_than_add_its_entry(forge):
    forge.rejects("bad-risk", forge.risk(files={RISK_FILE: "## F3\n", **FIX}))
    forge.rejects("bad-risk", forge.risk("sha1\n", {RISK_FILE: "sha1\n", "app.py": None}))
    forge.rejects("bad-risk", forge.risk(files={RISK_FILE: (b"120000", b"## F3\n")}))
    forge.land(forge.risk())
    forge.rejects("bad-risk", forge.risk("## F4\n"))
    forge.rejects("bad-risk", forge.risk("", {RISK_FILE: None}))
    forge.rejects("protected-path", forge.ship({RISK_FILE: None}))


def test_32_a_policy_without_both_roots(forge):
    root = new_key("root", "root")
    forge.rejects("wrong-role", forge.policy_change(keys=["ship"]))
    forge.rejects("missing-signature", forge.policy_change(forge.with_key(root), ["root"]))
    forge.rejects("unknown-key", forge.policy_change(forge.with_key(root), [root]))
    forge.rejects("mixed-signatures", forge.resealed(forge.policy_change(), signatures(lambda a, b: [b, a])))


def test_33_a_policy_replayed_skipping_carrying_code_or_emptying_a_role(forge):
    first = forge.policy
    forge.rotate("ship")
    forge.rejects("policy-order", forge.policy_change(first, version=2, replaces=forge.pin))
    forge.rejects("policy-order", forge.policy_change(version=4))
    forge.rejects("tree-changed", forge.policy_change(tree=forge.edited(forge.tree(), FIX)))
    no_reviewer = tuple(identity for identity in first.identities if identity.role != "reviewer")
    forge.rejects("bad-policy", forge.policy_change(replace(first, identities=no_reviewer)))
    two_roles = (*first.identities, replace(forge.keys["reviewer"].identity, role="ship"))
    forge.rejects("bad-policy", forge.policy_change(replace(first, identities=two_roles)))


def test_34_a_takeover_without_authority_or_by_the_displaced(forge):
    ordered = Takeover("reviewer", "reassigned", forge.order(by=ENGINEER))
    forge.rejects("not-lead", forge.ship_approved(reviewer="backup", takeover=ordered))
    forge.rejects(
        "bad-takeover", forge.ship_approved(reviewer="backup", takeover=Takeover("nobody", "quota"))
    )
    forge.rejects("displaced-reviewer", forge.ship_approved(takeover=Takeover("reviewer", "quota")))


def test_34_a_recovery_without_the_root_or_with_more_in_it(forge):
    good = forge.tip
    forge.rejects("wrong-role", forge.recovery(good, ["ship"]))
    forge.rejects("bad-recovery", forge.recovery(forge.adopted))
    forge.rejects("tree-changed", forge.recovery(good, tree=forge.edited(forge.tree(), FIX)))
    bad = forge.on(forge.plain(FIX))
    forge.rejects("unsigned-commit", forge.recovery(good, ["ship"]), bad)


def test_35_scoped_mode_guards_protected_and_shipped_paths(scoped):
    scoped.land(scoped.ship({"lib/vault.py": "ml-kem\n"}))
    for files in (
        {".github/ci.yml": "edited\n"},
        {".GitHub/other.yml": "added\n"},
        {RISK_FILE: "## F9\n"},
        {"lib/vault.py": None},
        {"lib/vault.py": None, "lib/moved.py": "ml-kem\n"},
    ):
        scoped.rejects("protected-path", scoped.plain(files))


def test_38_an_order_from_another_person_or_chat(forge):
    forge.rejects("not-lead", forge.ship(record={"order": forge.order(by=ENGINEER)}))
    forge.rejects("wrong-chat", forge.ship(record={"order": forge.order(chat="local")}))


def test_40_tests_that_failed_or_ran_on_another_tree(forge):
    forge.rejects(
        "tests-failed", forge.ship(FIX, record={"tested": Run(forge.edited(forge.tree(), FIX), False, "t")})
    )
    forge.rejects("untested-tree", forge.ship(record={"tested": Run(forge.tree(), True, "t")}))


def test_a_revert_that_is_not_the_exact_inverse(forge):
    ship = forge.land(forge.ship(FIX))
    forge.rejects("change-mismatch", forge.revert(ship, {"app.py": "md5\n"}))
    forge.rejects("not-shipped", forge.revert(ship, {"app.py": "sha1\n"}, "F2"))


def test_a_deputy_outside_the_delegation(forge):
    def by_deputy(**changes):
        return forge.ship(record={"order": forge.order(by=DEPUTY, deputy_of=LEAD, **changes)})

    forge.rejects("not-lead", by_deputy())
    forge.on(forge.delegation(until_ms=1000))
    forge.rejects("not-lead", by_deputy(posted_ms=1000))
    forge.rejects("not-lead", by_deputy(posted_ms=0))
    forge.rejects("not-lead", forge.delegation(ENGINEER, by=DEPUTY, deputy_of=LEAD))
    forge.on(forge.delegation(None, 0))
    forge.rejects("not-lead", by_deputy())
    forge.rejects("bad-delegation", forge.delegation(posted_ms=1))
