"""Where a campaign stands, and which campaigns are worth starting. Chat, `status` and the board share it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from shiproom.config import Config
from shiproom.llm.providers import ProviderSpec
from shiproom.scanner.algorithms import UNRESOLVED
from shiproom.scanner.parsers import language_of
from shiproom.state import campaigns, findings
from shiproom.state.campaigns import Campaign
from shiproom.state.findings import Finding
from shiproom.templates.template import Template
from shiproom.workflow.lifecycle import UNFINISHED
from shiproom.workflow.outcomes import Row

# In the order in which they are counted.
UNSETTLED = ("waiting for answers", "under way", "approved", "declined", "stuck")
STANDINGS = ("shipped", *UNSETTLED, "accepted", "dismissed", "open again")
SETTLED = tuple(name for name in STANDINGS if name not in UNSETTLED)
# Whatever their algorithm, key exchanges in OpenSSH's settings take one fix, unlike those in code.
SSH = "SSH"
# Without a model, a campaign for any other family would be declined in every repository.
FAMILIES_WITH_A_RECIPE = ("TLS", SSH)
# These have none for a settings file, such as a list of MACs in sshd_config.
FAMILIES_WITH_A_RECIPE_FOR_CODE = ("MD5", "SHA-1")
_BY_STATE = {"asking": "waiting for answers", "fixing": "under way", "in-review": "under way"}


@dataclass(frozen=True)
class CampaignSummary:
    campaign: Campaign
    # Every one of `STANDINGS`, with its findings.
    by_standing: Mapping[str, list[Finding]]

    @classmethod
    def of(cls, campaign: Campaign, known: Mapping[str, Finding]) -> "CampaignSummary":
        """`known` is by id."""
        found: dict[str, list[Finding]] = {name: [] for name in STANDINGS}
        members = (known[member] for member in campaign.members if member in known)
        for finding in sorted(members, key=lambda finding: finding.number):
            found[standing_in(campaign, finding)].append(finding)
        return cls(campaign, found)

    @classmethod
    def read(cls, db: Connection, campaign: Campaign) -> "CampaignSummary":
        return cls.of(campaign, {each.id: each for each in findings.several(db, campaign.members)})

    def of_engineer(self, user_id: str) -> "CampaignSummary":
        own = {
            name: [f for f in listed if f.engineer_id == user_id] for name, listed in self.by_standing.items()
        }
        return CampaignSummary(self.campaign, own)

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(listed) for name, listed in self.by_standing.items() if listed}

    @property
    def unsettled(self) -> list[Finding]:
        return sorted((f for name in UNSETTLED for f in self.by_standing[name]), key=lambda f: f.number)


def standing_in(campaign: Campaign, finding: Finding) -> str:
    # The state comes first: Git's may differ from the database's, and one that left may be settled later.
    if finding.state == "open":
        return "accepted" if finding.risk else "open again"
    if finding.campaign != campaign.number and finding.state in UNFINISHED:
        return "open again"
    return "declined" if is_declined(finding) else _BY_STATE.get(finding.state, finding.state)


def is_declined(finding: Finding) -> bool:
    """The migrator wrote no fix, and said why."""
    return finding.state == "stuck" and finding.resume in ("declined", "answer", "gave-up")


def report_of(standing: str, finding: Finding) -> str:
    """What `Campaign.shown` holds once a post has told of it."""
    return standing if standing in SETTLED else f"{standing} {finding.changed_ms}"


def by_reason(listed: Iterable[Finding]) -> list[list[Finding]]:
    groups = defaultdict(list)
    for finding in listed:
        groups[finding.reason].append(finding)
    return sorted(groups.values(), key=lambda group: -len(group))


def under_way(db: Connection) -> list[CampaignSummary]:
    return [CampaignSummary.read(db, campaign) for campaign in campaigns.every(db) if not campaign.has_ended]


def by_git(summaries: Iterable[CampaignSummary], rows: Mapping[str, Row]) -> list[CampaignSummary]:
    """The same campaigns, with a ship counted only as Git has it."""
    known = {key: row.finding for key, row in rows.items()}
    return [CampaignSummary.of(each.campaign, known) for each in summaries]


def is_to_start(row: Row) -> bool:
    # `start` goes by the database, which the next scan brings up to date with Git.
    return row.outcome == "to do" and not row.finding.queued and not row.disagreements


def by_family(rows: Iterable[Row]) -> dict[str, list[Finding]]:
    """The findings that a campaign could take, in the rows' order."""
    grouped = defaultdict(list)
    for row in rows:
        if is_to_start(row) and row.finding.origin == "scan":
            grouped[SSH if row.in_ssh_settings else row.finding.family].append(row.finding)
    return dict(grouped)


@dataclass(frozen=True)
class CampaignProposal:
    """`start all FAMILY` would take this many findings, in this many repositories."""

    family: str
    findings: int
    repos: int


def repos_with_a_model(config: Config, template: Template) -> frozenset[str]:
    """Those whose fixes a model writes."""
    usual = template.agent_for("migrator").provider
    return frozenset(
        name
        for name, repo in config.repos.items()
        if (ProviderSpec.parse(repo.provider) if repo.provider else usual).uses_model
    )


def fixable_repos(family: str, listed: Iterable[Finding], with_a_model: Collection[str]) -> set[str]:
    """Those in which a model or a recipe could write a fix for one of these findings."""
    return {
        finding.repo
        for finding in listed
        if finding.repo in with_a_model
        or family in FAMILIES_WITH_A_RECIPE
        or (family in FAMILIES_WITH_A_RECIPE_FOR_CODE and language_of(finding.path))
    }


def proposals(rows: Iterable[Row], with_a_model: Collection[str]) -> list[CampaignProposal]:
    """Those that could bring a fix to several repositories, the widest first."""
    found = []
    for family, listed in by_family(rows).items():
        if len(fixable_repos(family, listed, with_a_model)) > 1 and family != UNRESOLVED.family:
            found.append(CampaignProposal(family, len(listed), len({finding.repo for finding in listed})))
    return sorted(found, key=lambda each: -each.repos)
