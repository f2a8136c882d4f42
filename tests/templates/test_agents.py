import pytest

from shiproom.templates.agents import USUAL_QUESTION
from shiproom.templates.template import Addressing
from tests.support.templates import assert_one_mistake, load, mistakes, template


def test_backups_follow_the_reviewer_in_the_order_written():
    resources = """
        night: {type: agent, role: reviewer}
        reviewer: {type: agent}
        backup_reviewer: {type: agent, role: Reviewer}
    """.rstrip()
    parsed = load(template(reviewer=None, resources=resources))
    assert [agent.key for agent in parsed.reviewers] == ["reviewer", "night", "backup_reviewer"]
    assert parsed.agent_for("reviewer").key == "reviewer"


def test_a_role_field_outranks_the_key():
    parsed = load(template(scout="role: migrator", migrator="role: scout"))
    assert parsed.agent_for("scout").key == "migrator"
    assert parsed.intake.agents[0] == "migrator"


@pytest.mark.parametrize(
    ("fields", "name", "display_name"),
    [
        ("", "scout", "Scout"),
        ("display_name: Crypto Éclaireur!", "crypto-eclaireur", "Crypto Éclaireur!"),
        ("display_name: 侦察", "scout", "侦察"),
        ("name: pq.scout, display_name: Finder", "pq.scout", "Finder"),
        ("name: no", "no", "Scout"),
    ],
)
def test_account_names(fields, name, display_name):
    scout = load(template(scout=fields)).agents["scout"]
    assert (scout.name, scout.display_name) == (name, display_name)


@pytest.mark.parametrize(
    ("fields", "params", "expected"),
    [
        ("provider: gemini, model: m1", {}, "gemini:m1"),
        ("provider: local, model: 1.10", {}, "local:1.10"),
        ("provider: local, model: 'qwen:7b'", {}, "local:qwen:7b"),
        ("provider: rules, model: m1", {}, "rules"),
        ("provider: 'gemini:m2', model: m1", {}, "gemini:m2"),
        ("model: m1", {"provider": "claude"}, "claude:m1"),
        ("provider: 'claude:m1'", {"provider": "gemini"}, "claude:m1"),
    ],
)
def test_the_model_folds_into_the_provider(fields, params, expected):
    assert str(load(template(scout=fields), **params).agents["scout"].provider) == expected


@pytest.mark.parametrize(("given", "expected"), [("gemini", "gemini:m1"), ("claude:m2", "claude:m2")])
def test_an_overriding_provider_keeps_only_its_own_vendors_model(given, expected):
    fields = "provider: gemini, model: m1"
    parsed = load(template(scout=fields, migrator=fields, reviewer=fields), provider=given)
    assert str(parsed.agents["scout"].provider) == expected
    assert parsed.warnings == ()


def test_a_provider_param_that_nothing_refers_to_serves_all():
    parsed = load(template("llm: {type: provider, default: claude}"))
    assert [agent.provider.name for agent in parsed.agents.values()] == ["claude"] * 3 + ["rules"]


def test_a_provider_that_would_change_nothing_is_refused():
    text = template("llm: {type: provider, default: claude}")
    assert_one_mistake(text, 0, "Choose from `llm`", provider="rules")


@pytest.mark.parametrize("fields", ["provider: gemini, model: m1", "provider: none", ""])
def test_the_shipper_never_has_a_model(fields):
    parsed = load(template(shipper=fields), provider="claude")
    assert not parsed.agents["shipper"].provider.uses_model
    assert parsed.warnings == ()


def test_omitted_addressing_is_the_strictest_and_warns():
    parsed = load(template(shipper=None, resources="shipper: {type: agent}"))
    assert parsed.agents["shipper"].addressing == Addressing("owner")
    assert parsed.warnings == (
        "t.yaml:6: `shipper` has no `addressing`, so it is `owner`: only the lead may address it.",
    )


@pytest.mark.parametrize("rooms", ["[lobby]", "lobby", "[intake]", "[lobby, intake]", "[Front desk]"])
def test_anyone_in_knows_the_first_room_by_any_name(rooms):
    text = template(
        scout=f"addressing: {{anyone_in: {rooms}}}", resources="lobby: {type: room, name: Front desk}"
    )
    assert load(text).agents["scout"].addressing == Addressing("anyone_in", ("intake",))


def test_a_migrator_that_engineers_cannot_answer_gets_a_warning():
    (warning,) = load(template(migrator="addressing: {anyone_in: [intake]}")).warnings
    assert "only the lead can answer the migrator" in warning


def test_an_agent_with_no_job_here_is_left_out():
    resources = """
        writer: {type: agent, provider: cursor}
        lobby: {type: room, agents: [scout, migrator, reviewer, shipper, writer]}"""
    parsed = load(template(resources=resources))
    assert "writer" not in {*parsed.agents, *parsed.intake.agents}
    (warning,) = parsed.warnings
    assert warning.startswith("t.yaml:7: The agent `writer` is left out")


def test_advisors_have_their_own_settings():
    resources = """
        advisor: {type: agent, role: advisor, provider: claude, addressing: anyone}
        legal: {type: agent, role: advisor, provider: gemini, addressing: owner, day_tokens: 5000,
                ask_about_candidates: "Is it lawful?"}
        ops: {type: agent, role: advisor, addressing: owner, ask_about_candidates: yes}"""
    parsed = load(template(resources=resources))
    advisors = [parsed.agents[key] for key in parsed.intake.agents[4:]]
    assert [(agent.provider.name, agent.day_tokens, agent.card_question) for agent in advisors] == [
        ("claude", None, ""),
        ("gemini", 5000, "Is it lawful?"),
        ("rules", None, USUAL_QUESTION),
    ]
    assert parsed.warnings == ("t.yaml:10: `ops` has no model, so it cannot advise.",)


@pytest.mark.parametrize("key", ["advisor", "security_advisor"])
def test_a_key_alone_makes_no_advisor(key):
    parsed = load(template(resources=f"{key}: {{type: agent}}"))
    assert key not in parsed.agents and "`role: advisor`" in parsed.warnings[0]


def test_unused_fields_share_one_warning():
    text = template(
        scout="machine: m, directory: '{$agents_dir}/{nothing}'",
        migrator="machine: m, auto_approve: true",
        resources="intake: {type: room, bridge: b}\nall: {type: group, name: G}",
    )
    assert load(text + "form: {x: 1}\n").warnings == (
        "t.yaml: shiproom does not use `directory` (line 3), `machine` (line 3), `auto_approve` (line 4), "
        "`bridge` (line 7), `type: group` (line 8).",
    )


@pytest.mark.parametrize(
    ("changes", "line", "words"),
    [
        ({"scout": None}, 2, "needs a scout"),
        ({"resources": "second: {type: agent, role: shipper}"}, 7, "only one shipper"),
        ({"resources": "backup_reviewer: {type: agent}"}, 7, "give it `role: reviewer`"),
        ({"reviewer": None, "resources": "reveiwer: {type: agent}"}, 6, "Call it `reviewer`"),
        ({"resources": "extra: {type: agent, role: reviwer}"}, 7, "Did you mean `reviewer`?"),
        ({"resources": "extra: {type: agent, role: tester}"}, 7, "Choose from `scout`"),
        ({"resources": "extra: {type: agent, role: adviser}"}, 7, "Did you mean `advisor`?"),
        ({"resources": "extra: {type: agent, role: advisor, day_tokens: 0}"}, 7, "`day_tokens`"),
        ({"scout": "role: advisor", "resources": "finder: {type: agent, role: scout}"}, 3, "another key"),
        ({"resources": "a-b: {type: agent, role: reviewer}"}, 7, "letters, digits and `_`"),
        ({"scout": None, "resources": "scout: {addressing: anyone}"}, 6, "needs a `type`"),
        ({"scout": None, "resources": "scout: {type: agnet}"}, 6, "Did you mean `agent`?"),
        ({"scout": None, "resources": "scout: anyone"}, 6, "`field: value` lines"),
        ({"scout": "provider: gemni"}, 3, "Did you mean `gemini`?"),
        ({"scout": "provider: opencode"}, 3, "Choose from `rules`, `gemini`"),
        ({"scout": "provider: local"}, 3, "local:MODEL"),
        ({"scout": "provider: '{provder}'"}, 3, "Did you mean `{provider}`?"),
        ({"scout": "provder: gemini"}, 3, "Did you mean `provider`?"),
        ({"scout": "instructions: [a, b]"}, 3, "takes text"),
        ({"scout": "addressing: owner_agents"}, 3, "Did you mean `owner-agents`?"),
        ({"scout": "addressing: anyone_in"}, 3, "Name the rooms"),
        ({"scout": "addressing: [anyone]"}, 3, "`addressing` is `anyone`"),
        ({"scout": "addressing: {anyone_in: [intake], users: [engineer]}"}, 3, "`addressing` is `anyone`"),
        ({"scout": "addressing: {anyone_in: [intak]}"}, 3, "Did you mean `intake`?"),
        ({"scout": "name: Big Scout"}, 3, "Did you mean `big-scout`?"),
        ({"scout": "name: channel"}, 3, "reserves"),
        ({"scout": "name: lead"}, 3, "belongs to the lead"),
        ({"migrator": "display_name: Scout"}, 4, "belongs to the agent `scout`"),
    ],
)
def test_mistakes(changes, line, words):
    assert_one_mistake(template(**changes), line, words)


def test_every_mistake_is_reported_at_once_in_order():
    text = template(
        "size: {type: number, default: big}",
        "intake: {type: room, channel_type: secret}",
        scout="provider: gemni",
        reviewer="name: a, name: b",
        shipper="addressing: onwer",
    )
    assert [mistake.split(":")[1] for mistake in mistakes(text)] == ["3", "5", "6", "7", "9"]


@pytest.mark.parametrize(
    ("changes", "same"),
    [
        ({"scout": "provider: gemini, instructions: Be brief., description: Finds."}, True),
        ({"resources": "intake: {type: room, kickoff: Hello}"}, True),
        ({"shipper": "addressing: anyone"}, False),
        ({"scout": "name: finder"}, False),
        ({"resources": "intake: {type: room, aliases: {shipper: gate}}"}, False),
        ({"resources": "extra: {type: agent, role: reviewer}"}, False),
    ],
)
def test_the_policy_version_follows_addressing_alone(changes, same):
    assert (load(template(**changes)).policy_version == load(template()).policy_version) is same
