import re
from dataclasses import replace
from pathlib import Path

import pytest

from shiproom.llm.providers import ProviderSpec
from shiproom.templates.reader import default_template, load_template
from tests.support.templates import ADDRESSING, BUILT_INS, load, mistakes, template


def providers(parsed):
    return [agent.provider.name for agent in parsed.agents.values()]


def minimal(provider):
    agents = [
        f"  {key}:\n    type: agent\n    provider: {provider}\n    addressing: {addressing}\n"
        for key, addressing in ADDRESSING.items()
    ]
    return "version: 2\nresources:\n" + "".join(agents)


def test_the_default_template():
    parsed = load(default_template())
    assert {key: agent.addressing.audience for key, agent in parsed.agents.items()} == ADDRESSING
    assert providers(parsed) == ["rules"] * 4
    assert parsed.warnings == ()
    assert list(parsed.rooms) == ["intake"]
    assert parsed.intake.private
    assert parsed.intake.users == ("lead",)
    assert parsed.intake.agents == tuple(ADDRESSING)
    assert (parsed.review_role.name, parsed.inventory.name) == ("reviewer", "inventory")


def test_the_default_kickoff_mentions_agents_only_in_code():
    kickoff = load(default_template()).intake.kickoff
    assert "`@scout scan`" in kickoff
    assert "@" not in re.sub(r"`[^`]*`", "", kickoff)


def test_the_kickoff_names_the_real_accounts():
    text = template(scout=None, resources="finder: {type: agent, role: scout}")
    parsed = load_template(text, "t.yaml", {}, replace(BUILT_INS, account_prefix="pq-"))
    assert "`@pq-finder scan`" in parsed.intake.kickoff
    assert parsed.agents["finder"].name == "finder"


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"provider": "gemini"}, ["gemini", "gemini", "gemini", "rules"]),
        ({"provider": "gemini", "review_provider": "claude"}, ["gemini", "gemini", "claude", "rules"]),
        ({"review_provider": "codex"}, ["rules", "rules", "codex", "rules"]),
    ],
)
def test_the_review_provider_defaults_to_the_provider(params, expected):
    assert providers(load(default_template(), **params)) == expected


def test_a_copy_that_names_its_reviewers_provider_keeps_it():
    text = default_template().replace('provider: "{review_provider}"', "provider: claude")
    assert providers(load(text, provider="gemini")) == ["gemini", "gemini", "claude", "rules"]
    assert "Nothing refers to --param review_provider" in load(text, review_provider="codex").warnings[0]


@pytest.mark.parametrize(
    ("written", "params", "expected"),
    [
        ("gemini", {}, "gemini"),
        ("rules", {}, "rules"),
        ("gemini", {"provider": "rules"}, "rules"),
        ('"{provider}"', {}, "rules"),
        ('"{provider}"', {"provider": "gemini"}, "gemini"),
        ("{provider}", {"provider": "gemini"}, "gemini"),
        ("{review_provider}", {"provider": "gemini"}, "gemini"),
        ('"{llm}"', {"llm": "claude"}, "claude"),
    ],
)
def test_four_bare_agents_work_as_written(written, params, expected):
    parsed = load(minimal(written), **params)
    assert providers(parsed) == [expected] * 3 + ["rules"]
    assert parsed.warnings == ()
    assert parsed.intake == load(default_template()).intake


def test_a_key_in_the_environment_picks_no_model(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "key")
    parsed = load(template("provider: {type: provider, default: [$first]}"))
    assert {agent.provider for agent in parsed.agents.values()} == {ProviderSpec("rules")}


def test_an_unknown_param_is_an_error_with_a_suggestion():
    assert mistakes(default_template(), provder="gemini") == [
        "t.yaml: --param `provder` is not in this template. Did you mean `provider`?"
    ]


def test_a_misspelled_provider_is_reported_once():
    (mistake,) = mistakes(default_template(), provider="gemni")
    assert mistake.endswith("--param provider: shiproom has no provider `gemni`. Did you mean `gemini`?")


def test_the_manuals_templates_are_valid():
    manual = (Path(__file__).parents[2] / "docs/extending/templates.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n(version.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        assert load(example).warnings == ()
