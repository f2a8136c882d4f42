"""Answers and constraints in a campaign: which findings each part of a post is for, and which it reaches."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from enum import IntEnum

from sqlalchemy import Connection

from shiproom.chat.phrases import findings_in, plain
from shiproom.roles.migrator import constraints as single
from shiproom.roles.migrator.campaign_scope import CampaignScope
from shiproom.roles.scout.campaigns.questions import ask_engineer
from shiproom.state import campaigns, constraints
from shiproom.state.campaigns import Campaign
from shiproom.state.constraints import StoredConstraint
from shiproom.state.findings import Finding
from shiproom.workflow.answers import Statement
from shiproom.workflow.artifacts import Plan
from shiproom.workflow.campaigns import CampaignSummary, is_declined
from shiproom.workflow.request import Declined, Request
from shiproom.workflow.transaction import Transaction


class Aim(IntEnum):
    """These numbers are stored."""

    EVERYONE = 0
    OWN_SERVICES = 1
    NAMED = 2


_NAME = r"[`*]*[a-z0-9][\w.-]*[`*]*"
# "payments: 2. No", "for F7 and F9: …", and "F7 2. No", where the id needs no colon.
_HEADING = re.compile(
    r"(?i)[ \t]*(?:[-*] )?(?:for )?"
    rf"(?:(?P<names>{_NAME}(?:(?:, ?| and | & |, and ){_NAME}){{0,500}})[*]*:[*]*"
    r"|(?P<ids>f\d+(?:(?:, ?| and | & |, and | )f\d+){0,500})\b,?)(?:\s+|\Z)"
)
_FOR_ALL = {"all", "everyone", "everything", "answers", "answer"}
# "… 10 years. billing: 2. No", in the middle of a line.
_LATE_HEADING = re.compile(
    r"(?i)(?<![\w.-])(f\d+(?= )|[\w.-]+(?=[`*]*:))[`*: ]+(?:q?\d{1,2}[.):](?!\d)|yes\b|no\b)"
)
_EXCEPTION = re.compile(r"(?i)\b(?:except|excluding|but not|apart from|other than|(?:not|only) for)\b")


@dataclass
class PostPart:
    """Lines of a post that are for the same findings. Without names, they are for all that it can reach."""

    text: str
    names: tuple[str, ...] = ()
    says_all: bool = False


@dataclass
class NotedForMany:
    number: int
    statement: Statement
    # False for an answer to a question that none of its findings raised.
    is_raised: bool
    stored: list[Finding] = field(default_factory=list)
    # These have a narrower answer already.
    kept: list[Finding] = field(default_factory=list)
    # These have this very answer already, so their approvals stand.
    same: list[Finding] = field(default_factory=list)


def parts_of(text: str, known: Collection[str]) -> list[PostPart]:
    """`known` holds the repositories' names in lower case. A misspelt one must not widen an answer to all."""
    parts = [PostPart("")]
    for line in text.splitlines():
        heading = _HEADING.match(plain(line))
        listed = (heading["names"] or heading["ids"]).lower() if heading else ""
        names = tuple(name for name in re.findall(r"[a-z0-9][\w.-]*", listed) if name != "and")
        rest = line[heading.end() :] if heading else line
        if names and set(names) <= _FOR_ALL - set(known):
            parts.append(PostPart(rest, says_all=names[0] not in ("answers", "answer")))
        elif any(name in known or findings_in(name) for name in names) or _heads_answers(names, rest):
            parts.append(PostPart(rest, names))
        else:
            parts[-1].text += f"\n{line}"
    return [replace(part, text=part.text.strip()) for part in parts if part.text.strip()]


def _heads_answers(names: Sequence[str], rest: str) -> bool:
    is_label = all(re.fullmatch(r"q?[\d-]+", name) for name in names)
    return not is_label and bool(
        re.match(r"(?i)\W*(?:\Z|q?\d{1,2}[.):-]|(?:yes|no)(?: to\b|\s*(?:[^\w\s]|\Z)))", rest)
    )


@dataclass
class Recipient:
    """A finding, with what it was asked, what it has been told, and what this post changes."""

    finding: Finding
    questions: tuple[str, ...]
    standing: list[StoredConstraint]
    changes: list[single.Amendment] = field(default_factory=list)
    # The questions that a narrower part of this post has answered.
    said_here: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, db: Connection, finding: Finding) -> "Recipient":
        plan = Plan.latest(db, finding.id)
        return cls(finding, plan.questions if plan else (), constraints.active(db, finding.id))

    def answer_to(self, question: str) -> StoredConstraint | None:
        return next(
            (told for told in reversed(self.standing) if question and told.question == question), None
        )

    def offer(self, item: NotedForMany, aims: Mapping[int, int]) -> None:
        question = item.statement.question
        if question and (question not in self.questions or question in self.said_here):
            return
        self.said_here.add(question)
        old = self.answer_to(question)
        old_aim = aims.get(old.number, Aim.NAMED) if old else None
        if old_aim is not None and old_aim > aims[item.number]:
            item.kept.append(self.finding)
        elif old and old_aim == aims[item.number] and _gist(old.text) == _gist(item.statement.text):
            item.same.append(self.finding)
        else:
            item.stored.append(self.finding)
            self.changes.append(
                (item.statement, None if single.ADDS.match(item.statement.text) else old, item.number)
            )


def _gist(answer: str) -> str:
    return answer.lower().rstrip(".!")


def constrain(request: Request, scope: CampaignScope) -> None:
    tx, campaign = request.tx, scope.campaign
    known = {name.lower() for name in tx.context.config.repos}
    parts = parts_of(request.command.text, known)
    if not parts:
        raise Declined("campaign.nothing-said")
    for word in (word for part in parts for word in _LATE_HEADING.findall(plain(part.text))):
        if word.lower() in known or findings_in(word):
            raise Declined("campaign.own-line", name=word)
    if not single.admitted(request, "", request.command.text):
        return
    recipients = {finding.id: Recipient.read(tx.db, finding) for finding in scope.findings}
    first, aims = constraints.next_number(tx.db, campaign.members), dict(campaign.aims)
    noted: list[NotedForMany] = []
    # The narrowest first, so that the wider parts of the same post leave those findings alone.
    for part in sorted(parts, key=lambda part: not part.names):
        targets = [recipients[finding.id] for finding in _targets(part, scope)]
        raised = {"", *(question for each in targets for question in each.questions)}
        for statement in _statements(request, campaign, part, targets):
            noted.append(item := NotedForMany(first + len(noted), statement, statement.question in raised))
            aims[item.number] = Aim.NAMED if part.names else _aim_of(scope)
            for target in targets:
                target.offer(item, aims)
    again = _store(request, replace(campaign, aims=aims), recipients.values())
    declined = [finding for item in noted for finding in item.stored if is_declined(finding)]
    request.reply(
        "campaign.noted", noted=noted, again=again, campaign=campaign, scope=scope, declined=declined
    )


def replace_one(request: Request, scope: CampaignScope) -> None:
    """Serves `drop` too. Within a campaign, one number means one statement, in every finding that has it."""
    db, campaign, name, text = request.tx.db, scope.campaign, request.command.argument, request.command.text
    if text and not single.admitted(request, "", text):
        return
    number, old_number = constraints.next_number(db, campaign.members), int(name[1:])
    recipients = [Recipient.read(db, finding) for finding in scope.findings]
    for each in recipients:
        each.changes = [
            (Statement(text, old.question), old, number) for old in each.standing if old.id == name
        ]
    reached = [each.finding for each in recipients if each.changes]
    # What a finding was told before the campaign began has a number of its own.
    if not reached or (reached[1:] and old_number not in campaign.aims):
        raise Declined("campaign.no-constraint", name=name)
    aims = {**campaign.aims, number: max(_aim_of(scope), campaign.aims.get(old_number, Aim.NAMED))}
    again = _store(request, replace(campaign, aims=aims if text else campaign.aims), recipients)
    request.reply("campaign.replaced", name=name, number=number if text else 0, reached=reached, again=again)


def _aim_of(scope: CampaignScope) -> Aim:
    return Aim.NAMED if scope.is_named else Aim.OWN_SERVICES if scope.is_own else Aim.EVERYONE


def _targets(part: PostPart, scope: CampaignScope) -> list[Finding]:
    def named(word: str) -> list[Finding]:
        return [finding for finding in scope.findings if word in (finding.id.lower(), finding.repo.lower())]

    if unknown := [name for name in part.names if not named(name)]:
        raise Declined("campaign.not-reached", names=unknown, scope=scope)
    if part.names:
        return list({finding.id: finding for name in part.names for finding in named(name)}.values())
    # "Yes, except payments" and "No for F7" are not answers for everyone.
    words = {word.rstrip(".") for word in re.findall(r"[\w.-]+", plain(part.text).lower())}
    if part.says_all or scope.is_named:
        return scope.findings
    # Nor is "No for paymnts".
    repos = {finding.repo.lower() for finding in scope.findings}
    for word in re.findall(r"(?i)\b(?:for|in|on|not|except) ([\w-]{4,64})", plain(part.text))[:20]:
        words.update(get_close_matches(word.lower(), repos, 1, 0.85))
    if singled_out := [word for word in sorted(words) if 0 < len(named(word)) < len(scope.findings)]:
        raise Declined("campaign.for-whom", name=singled_out[0])
    if elsewhere := [name for name in findings_in(part.text) if not named(name.lower())]:
        raise Declined("campaign.not-reached", names=elsewhere, scope=scope)
    return scope.findings


def _statements(
    request: Request, campaign: Campaign, part: PostPart, targets: Sequence[Recipient]
) -> list[Statement]:
    if not campaign.questions and re.match(r"\W*\d{1,2}[.):]", part.text):
        raise Declined("campaign.not-asked-yet")
    waiting = {question for each in targets for question in each.questions if not each.answer_to(question)}
    statements = single.statements_in(
        request, part.text, campaign.questions, set(campaign.questions) - waiting, ""
    )
    is_wide = targets[1:] and not (part.names or part.says_all)
    if is_wide and any(each.question and _EXCEPTION.search(each.text) for each in statements):
        raise Declined("campaign.exception", example=targets[0].finding.repo)
    return statements


def _store(request: Request, campaign: Campaign, recipients: Iterable[Recipient]) -> list[Finding]:
    """Returns those whose fix is looked at again."""
    changed = [each for each in recipients if each.changes]
    again = [r.finding for r in changed if single.amend(request.held_for(r.finding), r.finding, r.changes)]
    campaigns.save(request.tx.db, campaign)
    _show_engineers(request.tx, campaign, {each.finding.engineer_id for each in changed})
    return again


def _show_engineers(tx: Transaction, campaign: Campaign, user_ids: Collection[str]) -> None:
    """An engineer outside the room sees what was answered for them, so that they can say otherwise."""
    summary = CampaignSummary.read(tx.db, campaign)
    for user_id in campaign.direct_rooms.keys() & user_ids:
        own = summary.of_engineer(user_id)
        if asked := [finding for finding in own.unsettled if finding.id in campaign.asked]:
            ask_engineer(tx, own, user_id, asked, "revise")
