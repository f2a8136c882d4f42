from itertools import product

import pytest

from shiproom.bot.addressing import AddressingPolicy, Owners, Reach, Sender
from shiproom.chat.model import Person, Post
from tests.support.templates import load, template

WORKBENCH = load(
    template(
        migrator="addressing: {anyone_in: [side]}",
        resources="""
        backup: {type: agent, role: reviewer, addressing: owner}
        lobby:
          type: room
          aliases: {scout: finder}
          roles: [{name: gatekeeper, exclusive: true}, {name: scribe}]
        side: {type: room, agents: [scout, migrator], aliases: {migrator: fixer}}
        """.rstrip(),
    )
)
ACCOUNTS = {key: Person(f"id-{key}", key, is_bot=True) for key in WORKBENCH.agents}
POLICY = AddressingPolicy(WORKBENCH, ACCOUNTS)
OWNERS = Owners("id-lead")
DELEGATED = Owners("id-lead", "id-deputy")

SENDERS = {
    "lead": Sender("person", "id-lead"),
    "deputy": Sender("person", "id-deputy"),
    "engineer": Sender("person", "id-engineer"),
    "our agent": Sender("agent", "id-scout"),
    "foreign bot": Sender("foreign-bot", "id-other"),
    "lead's webhook": Sender("unidentified", "id-lead"),
    "agent with the deputy's id": Sender("agent", "id-deputy"),
    "nobody": Sender("person", ""),
}
AGENTS = {"our agent", "agent with the deputy's id"}
EVERYONE = {"lead", "deputy", "engineer", *AGENTS}
# Who is admitted with no delegation: in the room `side`, and anywhere else.
ADMITTED = {
    "scout": (EVERYONE, EVERYONE),
    "migrator": (EVERYONE, {"lead"}),
    "reviewer": ({"lead", *AGENTS}, {"lead", *AGENTS}),
    "shipper": ({"lead"}, {"lead"}),
}


@pytest.mark.parametrize(
    ("agent", "room", "owners"), list(product(ADMITTED, ["intake", "side", None], [OWNERS, DELEGATED]))
)
def test_who_is_admitted(agent, room, owners):
    in_side, elsewhere = ADMITTED[agent]
    expected = (in_side if room == "side" else elsewhere) | ({"deputy"} if owners is DELEGATED else set())
    assert {
        name for name, sender in SENDERS.items() if POLICY.decide(agent, sender, room, owners).allow
    } == expected


@pytest.mark.parametrize(
    ("agent", "sender", "room", "reason"),
    [
        ("shipper", "lead", None, "lead"),
        ("shipper", "deputy", None, "deputy"),
        ("shipper", "engineer", None, "not-owner"),
        ("reviewer", "our agent", None, "owner-agent"),
        ("migrator", "engineer", "side", "listed-room"),
        ("migrator", "engineer", None, "unlisted-room"),
        ("scout", "engineer", None, "anyone"),
        ("scout", "foreign bot", None, "foreign-bot"),
        ("scout", "lead's webhook", None, "unidentified"),
    ],
)
def test_a_decision_gives_its_reason_and_policy(agent, sender, room, reason):
    decision = POLICY.decide(agent, SENDERS[sender], room, DELEGATED)
    assert (decision.reason, decision.policy_version) == (reason, WORKBENCH.policy_version)


@pytest.mark.parametrize(
    ("agent", "owners", "words"),
    [
        ("shipper", OWNERS, "the lead"),
        ("shipper", DELEGATED, "the lead and the deputy"),
        ("reviewer", OWNERS, "the lead and the lead's agents"),
        ("reviewer", DELEGATED, "the lead, the deputy and the lead's agents"),
        ("migrator", OWNERS, "the lead and people writing in side"),
        ("scout", OWNERS, "people in this workspace's rooms and its agents"),
    ],
)
def test_a_refusal_says_who_may(agent, owners, words):
    assert POLICY.decide(agent, SENDERS["foreign bot"], None, owners).who_may == words


@pytest.mark.parametrize(
    ("names", "room", "holder", "expected"),
    [
        (["Shipper", "scout", "shipper"], "intake", "", Reach(("shipper", "scout"))),
        (["scout2", "channel", "all", "engineer"], "intake", "", Reach()),
        (["finder", "scout"], "intake", "", Reach(("scout",))),
        (["finder"], "side", "", Reach()),
        (["finder"], None, "", Reach()),
        (["fixer", "shipper"], "side", "", Reach(("migrator",), absent=("shipper",))),
        (["gatekeeper"], None, "backup", Reach(("backup",))),
        (["gatekeeper", "backup"], "intake", "backup", Reach(("backup",))),
        (["gatekeeper", "scout"], None, "", Reach(("scout",), vacant_roles=("gatekeeper",))),
        (["scribe"], None, "backup", Reach(vacant_roles=("scribe",))),
        (["gatekeeper"], "side", "backup", Reach()),
        (["shipper"], "since-removed", "", Reach(("shipper",))),
    ],
)
def test_whom_names_reach(names, room, holder, expected):
    assert POLICY.reach(names, room, holder) == expected


@pytest.mark.parametrize("names", [[], ["shipper"], ["gatekeeper"]])
def test_a_direct_message_reaches_its_agent_alone(names):
    assert POLICY.reach(names, None, direct_to="scout") == Reach(("scout",))


@pytest.mark.parametrize(("prefix", "reached"), [("", "reviewer"), ("pq-", "backup")])
def test_an_account_outranks_a_role_of_the_same_name(prefix, reached):
    parsed = load(template(resources="backup: {type: agent, role: reviewer}"))
    accounts = {key: Person(f"id-{key}", prefix + key, is_bot=True) for key in parsed.agents}
    assert AddressingPolicy(parsed, accounts).reach(["reviewer"], None, "backup") == Reach((reached,))


def test_the_names_of_a_room():
    assert POLICY.names("side") == {*ACCOUNTS, "fixer"}
    assert POLICY.names(None) == {*ACCOUNTS, "gatekeeper", "scribe"}


LEAD = Person("id-lead", "lead")


@pytest.mark.parametrize(
    ("author", "marks", "kind"),
    [
        (LEAD, set(), "person"),
        (Person("id-new", "scout"), set(), "person"),
        (ACCOUNTS["scout"], {"bot"}, "agent"),
        (ACCOUNTS["scout"], set(), "agent"),
        (ACCOUNTS["scout"], {"bot", "plugin"}, "unidentified"),
        (Person("id-other", "scout", is_bot=True), set(), "foreign-bot"),
        (LEAD, {"bot"}, "foreign-bot"),
        *[(LEAD, {mark}, "unidentified") for mark in ("webhook", "plugin", "oauth", "system", "remote")],
        (Person("id-lead", "lead", active=False), set(), "unidentified"),
        (Person("id-lead", "lead", remote=True), set(), "unidentified"),
    ],
)
def test_who_sent_a_post(author, marks, kind):
    post = Post("post", "room", author.id, "hello", 0, marks=frozenset(marks))
    assert POLICY.identify(post, author) == Sender(kind, author.id)


@pytest.mark.parametrize("author", [None, LEAD])
def test_a_post_without_its_authors_record_is_nobodys(author):
    assert POLICY.identify(Post("post", "room", "id-gone", "hello", 0), author).kind == "unidentified"


def test_taking_the_leads_name_gives_nothing():
    sender = POLICY.identify(Post("post", "room", "id-new", "hello", 0), Person("id-new", "lead"))
    assert not POLICY.decide("shipper", sender, "intake", OWNERS).allow
