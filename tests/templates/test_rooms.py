import pytest

from shiproom.templates.template import Document, RoomRole
from tests.support.templates import assert_one_mistake, load, template

ROOMS = """
lobby:
  type: room
  name: PQ Front Desk
  description: Run by {$creator} since {$date}.
  channel_type: channel_public
  users: ["@Engineer", "deputy, engineer"]
  aliases: {scout: Finder}
  roles: [{name: Gatekeeper, exclusive: yes, instructions: Check.}]
  docs: [{name: Crypto inventory, content: Empty.}]
  kickoff: "@{scout.name} scan, then see {side.name}"
side:
  type: room
  agents: [migrator, scout]
"""


def test_a_room_as_written():
    parsed = load(template(resources=ROOMS))
    room = parsed.intake
    assert (room.key, room.name, room.title, room.private) == (
        "intake",
        "pq-front-desk",
        "PQ Front Desk",
        False,
    )
    assert room.description == "Run by lead since 2026-03-04."
    assert room.users == ("lead", "engineer", "deputy")
    assert room.aliases == {"finder": "scout"}
    assert room.roles == (parsed.review_role,) == (RoomRole("gatekeeper", "Check.", True),)
    assert room.docs == (parsed.inventory,) == (Document("Crypto inventory", "", "", "Empty."),)
    assert room.kickoff == "@scout scan, then see side"
    assert parsed.warnings == ()


def test_a_later_room_is_private_and_gets_nothing_extra():
    side = load(template(resources=ROOMS)).rooms["side"]
    assert side.private
    assert (side.agents, side.users, side.roles, side.docs) == (("migrator", "scout"), (), (), ())


@pytest.mark.parametrize(
    ("word", "key"),
    [
        ("intake", "intake"),
        ("lobby", "intake"),
        ("pq-front-desk", "intake"),
        ("pq front desk", "intake"),
        ("Side", "side"),
        ("other", None),
    ],
)
def test_finding_a_room(word, key):
    room = load(template(resources=ROOMS)).find_room(word)
    assert (room and room.key) == key


def test_the_first_room_gets_what_the_work_needs():
    resources = """
        lobby:
          type: room
          agents: [scout]
          roles: [{name: reviewer, instructions: Mine.}]
          docs: [{name: notes}]"""
    parsed = load(template(resources=resources))
    assert parsed.intake.agents == ("scout", "migrator", "reviewer", "shipper")
    assert parsed.intake.roles == (RoomRole("reviewer", "Mine.", True),)
    assert [doc.name for doc in parsed.intake.docs] == ["inventory", "notes"]
    assert "it also gets migrator, reviewer, shipper" in parsed.warnings[0]


def test_the_review_role_is_told_from_other_exclusive_ones():
    roles = "[{name: captain, exclusive: true}, {name: pq-review, exclusive: true}]"
    assert load(template(resources=f"intake: {{type: room, roles: {roles}}}")).review_role.name == "pq-review"


def test_a_skipped_room_is_not_the_first():
    text = template(
        "extra: {type: boolean, default: false}", "a: {type: room, if: '{extra}'}\nb: {type: room}"
    )
    assert load(text).intake.written_key == "b"
    assert load(text, extra="true").intake.written_key == "a"


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("agents: [scuot]", "Did you mean `scout`?"),
        ("agents: []", "needs an agent"),
        ("agents: [writer]", "needs an agent with a role"),
        ("agents: [spare]", "Its `if` leaves it out"),
        ("kickoff: 'Hello {spare.name}'", "The `if` of `spare` leaves it out"),
        ("name: '{tema} room'", "Did you mean `{team}`?"),
        ("name: Intake", "already has the name `intake`"),
        (f"name: {'x' * 65}", "at most 64"),
        ("channel_type: private", "`channel_private`"),
        ("users: [lead engineer]", "Put a comma"),
        ("user: [engineer]", "Did you mean `users`?"),
        ("aliases: {scout: shipper}", "belongs to the agent `shipper`"),
        ("aliases: {scout: x, shipper: X}", "belongs to the agent `scout`"),
        ("aliases: {scout: gate}, roles: [{name: gate}]", "belongs to the role `gate`"),
        ("aliases: {scout: all}", "reserves"),
        ("aliases: {finder: scout}", "There is no agent `finder`"),
        ("agents: [scout], aliases: {shipper: gate}", "not among this room's `agents`"),
        ("roles: [{name: two words}]", "Did you mean `two-words`?"),
        ("roles: [{name: a}, {name: A}]", "already has one"),
        ("roles: [{name: a, exclusive: maybe}]", "neither `true` nor `false`"),
        ("roles: [{name: a, exclusiv: true}]", "Did you mean `exclusive`?"),
        ("docs: [{content: x}]", "needs a `name`"),
        ("docs: [{name: ''}]", "needs a `name`"),
        ("docs: [notes]", "`field: value` lines"),
    ],
)
def test_mistakes(fields, words):
    resources = f"""
        intake: {{type: room}}
        side: {{type: room, {fields}}}
        spare: {{type: agent, role: reviewer, if: '{{team}} == x'}}
        writer: {{type: agent}}"""
    assert_one_mistake(template("team: {default: pay}", resources), 8, words)


def test_only_the_first_room_may_be_called_intake():
    assert_one_mistake(
        template(resources="a: {type: room}\nintake: {type: room}"), 8, "always means the first room"
    )
