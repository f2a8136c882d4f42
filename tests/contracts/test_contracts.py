import json
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from shiproom.contracts import Evidence, Handoff, Handoffs, Party, Quote, authorize, quote_problem
from shiproom.errors import Refused
from shiproom.llm.tools import POLICY
from shiproom.roles.migrator.with_model import GiveUp, SubmitFix, SubmitPlan
from tests.support.programs import shiproom

NOW = datetime(2030, 1, 1, tzinfo=UTC)
BASE, COMMIT, OTHER = "a" * 40, "b" * 40, "c" * 40
FILES = {(COMMIT, "receipts.py"): b"import hashlib\r\n\r\n    hashlib.sha384(data)\r\n)\r\n"}
DIFF = Evidence.of("diff", "-sha1\n+sha384", NOW)


def read(commit, path):
    return FILES.get((commit, path))


def by(role, agent=None, finding="F1"):
    return Handoffs("run-1", finding, Party(agent=agent or role, role=role), NOW)


def quote(**changes):
    return Quote(
        **{"commit": COMMIT, "path": "receipts.py", "line": 3, "snippet": "hashlib.sha384(data)"} | changes
    )


def approval_of(proposal, commit=COMMIT, agent=None, finding="F1", **changes):
    evidence = Evidence.of("review", "The hash is sound.", NOW, quote(**changes))
    return by("reviewer", agent, finding).approval("shipper", proposal, commit, [evidence])


TASK = by("scout").task("migrator", "Replace SHA-1", "service", BASE, POLICY.tools_of("migrator"))
PROPOSAL = by("migrator").decision("reviewer", "propose", COMMIT, "Use SHA-384", [DIFF])
APPROVAL = approval_of(PROPOSAL)
OBJECTION = by("reviewer").decision("migrator", "request-changes", COMMIT, "Old receipts break", [DIFF])


def test_a_valid_chain_survives_storage_and_authorizes_its_commit():
    result = by("shipper").result("scout", APPROVAL, "passed", OTHER)
    chain = [TASK, PROPOSAL, OBJECTION, APPROVAL, result]
    stored = [Handoff.model_validate_json(envelope.model_dump_json()) for envelope in chain]
    assert authorize("F1", COMMIT, stored, read) == APPROVAL


INVALID = {
    "an unknown field": (PROPOSAL, lambda raw: raw["payload"].update(approved=True), "Extra inputs"),
    "confidence for evidence": (
        PROPOSAL,
        lambda raw: raw["payload"].update(evidence_ids=[], confidence=1),
        "at least 1",
    ),
    "invented evidence": (PROPOSAL, lambda raw: raw["payload"].update(evidence_ids=["E9"]), "does not exist"),
    "altered evidence": (PROPOSAL, lambda raw: raw["evidence"][0].update(content="+md5"), "its hash"),
    "one id twice": (PROPOSAL, lambda raw: raw["evidence"].append(raw["evidence"][0]), "share an id"),
    "a migrator's approval": (APPROVAL, lambda raw: raw["sender"].update(role="migrator"), "only a reviewer"),
    "approve as an action": (PROPOSAL, lambda raw: raw["payload"].update(action="approve"), "'propose'"),
    "past the reviewer": (PROPOSAL, lambda raw: raw["receiver"].update(role="shipper"), "to a reviewer"),
    "a later schema": (TASK, lambda raw: raw.update(schema_version=2), "schema_version"),
    "a time without a zone": (TASK, lambda raw: raw.update(sent_at="2030-01-01T00:00:00"), "timezone"),
    "a branch for a commit": (APPROVAL, lambda raw: raw["payload"].update(commit="main"), "pattern"),
}


@pytest.mark.parametrize(("envelope", "spoil", "complaint"), INVALID.values(), ids=INVALID)
def test_an_invalid_hand_off_cannot_be_read(envelope, spoil, complaint):
    raw = envelope.model_dump(mode="json")
    spoil(raw)
    with pytest.raises(ValidationError, match=complaint):
        Handoff.model_validate(raw)


BARE = PROPOSAL.model_copy(update={"payload": PROPOSAL.payload.model_copy(update={"evidence_ids": ()})})
ELSEWHERE = by("migrator").decision("reviewer", "propose", OTHER, "Use SHA-384", [DIFF])
BROKEN_CHAINS = {
    "nothing": ([], "no-task"),
    "no task": ([PROPOSAL, APPROVAL], "no-task"),
    "no approval": ([TASK, PROPOSAL], "no-approval"),
    "another commit's approval": ([TASK, ELSEWHERE, approval_of(ELSEWHERE, OTHER)], "no-approval"),
    "an objection since": ([TASK, PROPOSAL, APPROVAL, OBJECTION], "no-approval"),
    "no proposal": ([TASK, APPROVAL], "no-decision"),
    "another commit's proposal": ([TASK, ELSEWHERE, approval_of(ELSEWHERE)], "no-decision"),
    "an approved objection": ([TASK, OBJECTION, approval_of(OBJECTION)], "no-decision"),
    "another finding": ([TASK, PROPOSAL, approval_of(PROPOSAL, finding="F2")], "other-task"),
    "the author in another role": ([TASK, PROPOSAL, approval_of(PROPOSAL, agent="migrator")], "own-approval"),
    "no evidence, built without validation": ([TASK, BARE, approval_of(BARE)], "invalid-handoff"),
    "an invented file": ([TASK, PROPOSAL, approval_of(PROPOSAL, path="vault.py")], "false-quote"),
    "the wrong line": ([TASK, PROPOSAL, approval_of(PROPOSAL, line=1)], "false-quote"),
    "an invented snippet": ([TASK, PROPOSAL, approval_of(PROPOSAL, snippet="hashlib.sha512")], "false-quote"),
}


@pytest.mark.parametrize(("chain", "code"), BROKEN_CHAINS.values(), ids=BROKEN_CHAINS)
def test_a_broken_chain_never_reaches_execution(chain, code):
    with pytest.raises(Refused) as caught:
        authorize("F1", COMMIT, chain, read)
    assert caught.value.code == code


@pytest.mark.parametrize(
    ("line", "snippet", "holds"),
    [
        (3, "sha384(data)", True),
        (3, "hashlib.sha384(data)\n)", True),
        (4, ")", True),
        (3, ")", False),
        (2, "hashlib.sha384(data)", False),
        (99, "hashlib.sha384(data)", False),
    ],
)
def test_what_counts_as_a_quote(line, snippet, holds):
    assert (quote_problem(quote(line=line, snippet=snippet), read) is None) == holds


@pytest.mark.parametrize("result", [SubmitPlan, SubmitFix, GiveUp])
def test_a_migrators_output_has_no_room_for_an_approval(result):
    schema = result.parameters()
    assert schema["additionalProperties"] is False
    assert "approv" not in json.dumps(schema) and "verdict" not in json.dumps(schema)


def test_evidence_keeps_no_secret():
    assert Evidence.of("tests", "DB_PASSWORD=tr0ub4dor-and-3", NOW).content == "DB_PASSWORD=[masked]"


def test_schemas_are_exported(tmp_path):
    assert shiproom("schemas", "--out", tmp_path / "schemas").returncode == 0
    decision = json.loads((tmp_path / "schemas/decision.schema.json").read_text())
    assert decision["properties"]["evidence_ids"]["minItems"] == 1
    assert json.loads(shiproom("schemas", "decision").stdout) == decision
    unknown = shiproom("schemas", "verdicts")
    assert unknown.returncode == 2 and "envelope" in unknown.stderr
