"""What the agents write down about a finding, and read back later."""

from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict
from sqlalchemy import Connection

from shiproom.chat.model import Attachment
from shiproom.contracts import Evidence, Handoff
from shiproom.errors import Refused
from shiproom.state import artifacts

LINES_IN_A_POST = 40


class Artifact(BaseModel):
    model_config = ConfigDict(frozen=True)
    kind: ClassVar[str]

    @classmethod
    def every(cls, db: Connection, subject: str) -> list[Self]:
        return [
            cls.model_validate(found.body) for found in artifacts.read(db, subject=subject, kind=cls.kind)
        ]

    @classmethod
    def latest(cls, db: Connection, subject: str) -> Self | None:
        found = artifacts.latest(db, subject, cls.kind)
        return cls.model_validate(found.body) if found else None

    @classmethod
    def required(cls, db: Connection, subject: str) -> Self:
        artifact = cls.latest(db, subject)
        if artifact is None:
            raise Refused("not-yet", f"{subject} has no {cls.kind} yet.")
        return artifact


class Plan(Artifact):
    kind = "plan"
    text: str
    questions: tuple[str, ...]
    # What a model found out while planning, for the model that writes the fix.
    notes: str = ""


class BranchCommit(BaseModel):
    model_config = ConfigDict(frozen=True)
    id: str
    author: str
    subject: str


class Candidate(Artifact):
    """A candidate commit, and where it came from."""

    kind = "candidate"
    base: str
    commit: str
    written_by: Literal["model", "rules", "person"]
    author: str
    summary: str
    paths: tuple[str, ...]
    diff: str
    model: str = ""
    # Constraint number: the test that the author says covers it.
    coverage: dict[int, str] = {}
    denials: tuple[str, ...] = ()
    # For a person's branch: who submitted it, who wrote its commits, and where it stood.
    submitter_id: str = ""
    git_authors: tuple[str, ...] = ()
    branch: str = ""
    tip: str = ""
    # Those that its ship brings into main's history, oldest first. Release 0.1.0 squashed them, and has none.
    commits: tuple[BranchCommit, ...] = ()
    # A model wrote it, and no branch may hold it before its review, since a push would start the team's CI.
    is_withheld: bool = False

    @property
    def kept_tip(self) -> str:
        return self.tip if self.commits else ""

    def diff_file(self, finding_id: str) -> Attachment | None:
        """A diff too long to show in the post."""
        if self.diff.count("\n") <= LINES_IN_A_POST and len(self.diff) < 100 * LINES_IN_A_POST:
            return None
        return Attachment(f"{finding_id}-{self.commit[:10]}.diff", self.diff)


class Waiver(Artifact):
    kind = "waiver"
    commit: str
    test: str
    by: str


class StoredCheck(BaseModel):
    name: str
    status: str
    detail: str
    output: str
    inherited: bool = False


class ReviewResult(Artifact):
    kind = "verdict"
    commit: str
    reviewer: str
    approved: bool
    checks: tuple[StoredCheck, ...]
    objections: tuple[str, ...] = ()
    summary: str = ""
    model: str = ""
    coverage: dict[int, str] = {}
    denials: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    classical: tuple[str, ...] = ()
    waivable: tuple[str, ...] = ()
    # The signed approval's digest.
    approval: str = ""


class ApprovalCard(Artifact):
    """The card of a campaign's finding, which the campaign's own card sums up."""

    kind = "approval card"
    approval: str
    # The signer's words.
    line: str
    text: str
    # What the lead should know before ordering, each as Markdown.
    remarks: tuple[str, ...]


class HeldPost(Artifact):
    """What an agent would have said in the finding's room, had it one."""

    kind = "held post"
    agent: str
    text: str
    file_name: str = ""
    file_text: str = ""


class AwaitingCi(Artifact):
    """A review that has passed but for the tests, which the forge's CI is running."""

    kind = "review awaiting CI"
    verdict: ReviewResult
    evidence: tuple[Evidence, ...]


class HandoffRecord(Artifact):
    kind = "hand-off"
    envelope: Handoff


class Stalled(Artifact):
    """The job that stopped, so that `retry` can run the very same one and reuse its paid replies."""

    kind = "stalled job"
    job: str
    payload: dict[str, Any]


class ConfirmedItem(BaseModel):
    model_config = ConfigDict(extra="allow")
    line: int
    reasoning: str


class Confirmation(Artifact):
    """Why an audit raised this finding."""

    kind = "audit confirmation"
    audit: str
    item: ConfirmedItem
