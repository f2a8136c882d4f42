"""What one agent may hand to another. Unknown fields are forbidden throughout."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from shiproom.guard import mask

Role = Literal["scout", "migrator", "reviewer", "shipper"]
Text = Annotated[str, StringConstraints(pattern=r"\S")]
Commit = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
Digest = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]

# The only hand-offs there are: what is said, by which role, to which.
ROUTES: dict[str, tuple[Role, Role]] = {
    "task": ("scout", "migrator"),
    "propose": ("migrator", "reviewer"),
    "request-changes": ("reviewer", "migrator"),
    "approval": ("reviewer", "shipper"),
    "action-result": ("shipper", "scout"),
}


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class Contract(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Party(Contract):
    agent: Text
    role: Role


class Task(Contract):
    """The work asked for. `may_read` and `may_call` can narrow the receiver's policy, never widen it."""

    kind: Literal["task"] = "task"
    goal: Text
    repo: Text
    commit: Commit
    may_read: tuple[Text, ...]
    may_call: tuple[Text, ...]


class Quote(Contract):
    """Text that begins on the given line of a file."""

    commit: Commit
    path: Text
    line: int = Field(ge=1)
    snippet: Text


class Evidence(Contract):
    """Something observed: a diff, a test run, a check's result or a quote."""

    id: Text
    source: Text
    collected_at: AwareDatetime
    content: Text
    sha256: Digest
    quote: Quote | None = None

    @classmethod
    def of(cls, source: str, content: str, at: datetime, quote: Quote | None = None) -> "Evidence":
        # Output of other programs can hold lone surrogates, which JSON cannot.
        content = mask(content.encode(errors="replace").decode())
        name = digest("\0".join([source, content, quote.model_dump_json() if quote else ""]))
        return cls(
            id=f"E{name[:16]}",
            source=source,
            collected_at=at,
            content=content,
            sha256=digest(content),
            quote=quote,
        )

    @model_validator(mode="after")
    def hash_matches(self) -> Self:
        if self.sha256 != digest(self.content):
            raise ValueError(f"the content of {self.id} does not match its hash")
        return self


class Decision(Contract):
    """A proposal or an objection. Nothing reads `confidence`: it cannot stand in for evidence."""

    kind: Literal["decision"] = "decision"
    action: Literal["propose", "request-changes"]
    commit: Commit
    summary: Text
    evidence_ids: tuple[Text, ...] = Field(min_length=1)
    confidence: float | None = Field(default=None, ge=0, le=1)


class ApprovalNote(Contract):
    """A reviewer's yes to one proposal, named by the digest of its envelope."""

    model_config = ConfigDict(title="Approval")

    kind: Literal["approval"] = "approval"
    decision: Digest
    commit: Commit
    evidence_ids: tuple[Text, ...] = Field(min_length=1)


class ActionResult(Contract):
    """What came of acting on an approval, named by the digest of its envelope."""

    kind: Literal["action-result"] = "action-result"
    approval: Digest
    status: Literal["passed", "failed", "error"]
    commit: Commit | None = None
    detail: str = ""

    @model_validator(mode="after")
    def success_names_its_commit(self) -> Self:
        if (self.status == "passed") != (self.commit is not None):
            raise ValueError("a result names a commit exactly when it passed")
        return self


Payload = Task | Decision | ApprovalNote | ActionResult


class Handoff(Contract):
    """One hand-off, with the evidence that it cites."""

    model_config = ConfigDict(title="Envelope")

    schema_version: Literal[1]
    run: Text
    task: Text
    sender: Party
    receiver: Party
    sent_at: AwareDatetime
    payload: Payload = Field(discriminator="kind")
    evidence: tuple[Evidence, ...] = ()

    @property
    def says(self) -> str:
        return self.payload.action if isinstance(self.payload, Decision) else self.payload.kind

    @property
    def digest(self) -> str:
        return digest(self.model_dump_json())

    @model_validator(mode="after")
    def follows_a_route(self) -> Self:
        sender, receiver = ROUTES[self.says]
        if (self.sender.role, self.receiver.role) != (sender, receiver):
            raise ValueError(f"only a {sender} can send `{self.says}`, and only to a {receiver}")
        return self

    @model_validator(mode="after")
    def cited_evidence_exists(self) -> Self:
        known = {item.id for item in self.evidence}
        if len(known) < len(self.evidence):
            raise ValueError("two pieces of evidence share an id")
        cited = self.payload.evidence_ids if isinstance(self.payload, Decision | ApprovalNote) else ()
        if missing := sorted(set(cited) - known):
            raise ValueError(f"cites evidence that does not exist: {', '.join(missing)}")
        return self


def json_schemas() -> dict[str, dict[str, object]]:
    contracts: dict[str, type[Contract]] = {
        "envelope": Handoff,
        "task": Task,
        "evidence": Evidence,
        "decision": Decision,
        "approval": ApprovalNote,
        "action-result": ActionResult,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {name: dialect | contract.model_json_schema() for name, contract in contracts.items()}
