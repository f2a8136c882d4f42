"""`start all`: which findings a campaign takes, and who gets into its room."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from shiproom.chat.model import Person
from shiproom.chat.phrases import MOST_FINDINGS
from shiproom.errors import Refused
from shiproom.roles.scout.inventory import last_known_rows
from shiproom.roles.scout.reconcile import SCOUT
from shiproom.roles.scout.start import campaign_room, engineer_of
from shiproom.scanner.algorithms import identify
from shiproom.state import campaigns, findings, rooms
from shiproom.state.campaigns import Campaign
from shiproom.state.findings import Finding
from shiproom.templates.messages import Markdown
from shiproom.workflow import assign
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.campaigns import SSH, by_family, fixable_repos, repos_with_a_model, under_way
from shiproom.workflow.lifecycle import IN_PROGRESS
from shiproom.workflow.request import Declined, Request


@dataclass
class CampaignChoice:
    taken: list[Finding] = field(default_factory=list)
    # Another finding is changing the same file, so one of the two fixes would have to be written again.
    same_file: list[Finding] = field(default_factory=list)
    # One order could not name them.
    too_many: list[Finding] = field(default_factory=list)


def select(wanted: Iterable[Finding], in_progress: Iterable[Finding]) -> CampaignChoice:
    chosen, busy = CampaignChoice(), {(finding.repo, finding.path) for finding in in_progress}
    for finding in (each for each in wanted if each.state == "open" and not each.queued):
        if (finding.repo, finding.path) in busy:
            chosen.same_file.append(finding)
        elif len(chosen.taken) >= MOST_FINDINGS:
            chosen.too_many.append(finding)
        else:
            chosen.taken.append(finding)
            busy.add((finding.repo, finding.path))
    return chosen


def families_named(word: str, known: Sequence[str]) -> list[str]:
    """`sha1` names SHA-1, and `3des` names DES."""

    def bare(name: str) -> str:
        return re.sub(r"[^a-z0-9]", "", name.lower())

    spellings = [bare(word), *(bare(algorithm.family) for algorithm in identify(word))]
    return next(([family] for spelling in spellings for family in known if bare(family) == spelling), [])


def start_all(request: Request) -> None:
    """One campaign for each family."""
    tx, word = request.tx, request.command.argument
    repos = request.repos() if request.command.repo else []
    request.require_numbers()
    # A repository that was removed keeps its findings, and nothing can be started there.
    groups = by_family(last_known_rows(tx.context, tx.db, *(repos or tx.context.config.repos)))
    families = families_named(word, list(groups)) if word else list(groups)
    if not families:
        running = [each.campaign for each in under_way(tx.db) if families_named(word, [each.campaign.family])]
        room = rooms.by_subject(tx.db, running[-1].subject) if running else None
        link = Markdown(room.link if room else "")
        in_ssh = families_named(word, [finding.family for finding in groups.get(SSH, [])])
        raise Declined(
            "campaign.nothing-to-start", word=word, repos=repos, groups=groups, link=link, in_ssh=in_ssh
        )
    with_a_model = repos_with_a_model(tx.context.config, tx.context.template)
    # A file goes to the first campaign that wants it, which should not be one that can only decline.
    for family in sorted(families, key=lambda each: not fixable_repos(each, groups[each], with_a_model)):
        payload: dict[str, Any] = {
            "number": campaigns.take_number(tx.db),
            "family": family,
            "repo": "".join(repos),
            "wanted": [finding.id for finding in groups[family]],
            "posted_ms": request.post.created_ms,
        }
        tx.enqueue("open-campaign", "campaigns", request.origin, **payload)


def open_campaign(attempt: JobAttempt) -> None:
    context = attempt.context
    with context.database.reading() as db:
        known = {finding.id: finding for finding in findings.several(db, attempt["wanted"])}
        chosen = select((known[each] for each in attempt["wanted"]), findings.ranked(db, *IN_PROGRESS))
    if not chosen.taken:
        with attempt.final_transaction() as tx:
            tx.post("scout", attempt.place(tx), "campaign.none-free", family=attempt["family"], chosen=chosen)
        return
    names = {finding.id: context.repository(finding.repo).engineer for finding in chosen.taken}
    people = {name: engineer_of(context, name, attempt.origin) for name in set(names.values())}
    engineers = {person.id: person for person in people.values()}
    # The room shows every service's change. So an engineer gets in only if they are all that engineer's.
    guests = list(engineers) if len(engineers) == 1 else []
    campaign = Campaign(attempt["number"], attempt["family"], attempt["posted_ms"], repo=attempt["repo"])
    room = context.chat.open_room(campaign_room(context, campaign, guests))
    inside = {context.config.lead_id, *guests} - set(room.absent)
    direct_rooms = _direct_rooms(attempt, engineers.keys() - inside)
    link = context.chat.room_link(room)
    with attempt.final_transaction() as tx:
        # Someone may have started one of them meanwhile.
        taken = select(map(tx.finding, names), findings.ranked(tx.db, *IN_PROGRESS)).taken
        members = tuple(finding.id for finding in taken)
        campaigns.save(tx.db, replace(campaign, members=members, room_id=room.id, direct_rooms=direct_rooms))
        rooms.save(tx.db, rooms.OurRoom(campaign.subject, room.id, room.name, link))
        tx.event("campaign.started", campaign=campaign.number, findings=members, by=attempt.origin.person)
        for finding in taken:
            engineer = people[names[finding.id]]
            values = {"campaign": campaign.number, "engineer": engineer.name, "engineer_id": engineer.id}
            finding = tx.move(finding, "start", replace(SCOUT, name=attempt.origin.person), **values)
            assign.hand_off(tx, finding, "plan", attempt.origin)
        settings = {finding.repo: context.repository(finding.repo) for finding in taken}
        tx.post(
            "scout",
            attempt.place(tx),
            "campaign.started",
            campaign=campaign,
            chosen=replace(chosen, taken=taken),
            link=Markdown(link),
            direct=len(direct_rooms),
            unreached=_names(engineers, engineers.keys() - inside - direct_rooms.keys()),
            ungated=[name for name, repo in settings.items() if not repo.pin or repo.gate == "none"],
        )


def _direct_rooms(attempt: JobAttempt, user_ids: Iterable[str]) -> dict[str, str]:
    opened = {}
    for user_id in sorted(user_ids):
        # A server may forbid direct messages to someone outside the team. The answer names them.
        with suppress(Refused):
            opened[user_id] = attempt.context.chat.direct_room(attempt.context.key("migrator"), user_id)
    return opened


def _names(people: Mapping[str, Person], user_ids: Iterable[str]) -> list[str]:
    return sorted(people[user_id].name for user_id in user_ids)
