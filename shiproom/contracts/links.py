"""Do the hand-offs of a finding hold together? Files are read through the function passed in."""

from collections.abc import Callable, Sequence

from pydantic import ValidationError

from shiproom.contracts.messages import ApprovalNote, Decision, Handoff, Quote
from shiproom.errors import Refused
from shiproom.guard import MASK, PLACEHOLDER, Redaction

# Takes a commit and a path; gives None when that commit has no such file.
ReadFile = Callable[[str, str], bytes | None]


def authorize(finding: str, commit: str, handoffs: Sequence[Handoff], read: ReadFile) -> Handoff:
    """The approval under which `commit` may be shipped. `handoffs` is oldest first.

    1. Every envelope is valid, however it was built.
    2. All of them belong to this finding, and a task opened it.
    3. A reviewer approved this commit, and has not asked for changes to it since.
    4. That approval names a proposal of the same commit, from another agent.
    5. Every quote in the two is really in its commit.
    """
    handoffs = [_revalidated(envelope) for envelope in handoffs]
    if strays := sorted({envelope.task for envelope in handoffs} - {finding}):
        raise Refused("other-task", f"A hand-off of {strays[0]} cannot count for {finding}.")
    if not any(envelope.says == "task" for envelope in handoffs):
        raise Refused("no-task", f"No task opened {finding}.")
    approval = _standing_approval(handoffs, commit)
    proposal = _approved_proposal(handoffs, approval)
    for evidence in (*proposal.evidence, *approval.evidence):
        if evidence.quote and (problem := quote_problem(evidence.quote, read)):
            raise Refused("false-quote", f"Evidence {evidence.id} does not hold: {problem}")
    return approval


def quote_problem(quote: Quote, read: ReadFile) -> str | None:
    """Compares with the file as a model is shown it. Only the amount of white space may differ."""
    content = read(quote.commit, quote.path)
    if content is None:
        return f"{quote.path} is not in commit {quote.commit[:10]}."
    text = content.decode("utf-8-sig", errors="replace")
    quoted = quote.snippet.strip().split("\n")
    lines = Redaction.over(text).hide(text).split("\n")[quote.line - 1 : quote.line - 1 + len(quoted)]
    if _holds(_squeezed(quoted), _squeezed(lines)):
        return None
    return f"line {quote.line} of {quote.path} does not say {quoted[0][:80]!r}. Quote the whole line exactly."


def _holds(quoted: str, actual: str) -> bool:
    """A placeholder in the quote stands for any text."""
    pieces, position = PLACEHOLDER.split(quoted.replace(MASK, "[masked#0]")), 0
    # A fragment as short as "(" or "if" is found almost anywhere, so it proves nothing.
    if sum(map(len, pieces)) < 6:
        return quoted == actual
    for piece in pieces:
        if (position := actual.find(piece, position)) < 0:
            return False
        position += len(piece)
    return True


def _squeezed(lines: Sequence[str]) -> str:
    return "\n".join(" ".join(line.split()) for line in lines)


def _revalidated(envelope: Handoff) -> Handoff:
    try:
        return Handoff.model_validate_json(envelope.model_dump_json())
    except ValidationError as error:
        raise Refused("invalid-handoff", f"A hand-off is invalid: {error.errors()[0]['msg']}.") from None


def _standing_approval(handoffs: Sequence[Handoff], commit: str) -> Handoff:
    verdicts = [
        envelope
        for envelope in handoffs
        if envelope.sender.role == "reviewer"
        and isinstance(envelope.payload, ApprovalNote | Decision)
        and envelope.payload.commit == commit
    ]
    if not verdicts or verdicts[-1].says != "approval":
        raise Refused("no-approval", f"No reviewer's approval of {commit[:10]} stands.")
    return verdicts[-1]


def _approved_proposal(handoffs: Sequence[Handoff], approval: Handoff) -> Handoff:
    approved = approval.payload
    for envelope in handoffs:
        proposed = envelope.payload
        if (
            isinstance(approved, ApprovalNote)
            and isinstance(proposed, Decision)
            and proposed.action == "propose"
            and (envelope.digest, proposed.commit) == (approved.decision, approved.commit)
        ):
            if envelope.sender.agent == approval.sender.agent:
                raise Refused("own-approval", f"{approval.sender.agent} cannot approve its own proposal.")
            return envelope
    raise Refused("no-decision", "The approval names no proposal of that commit.")
