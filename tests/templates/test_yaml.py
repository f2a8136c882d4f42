import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from shiproom.errors import ShiproomError
from shiproom.templates.reader import default_template
from tests.support.templates import assert_one_mistake, load, mistakes, template

DEFAULT = default_template()


@pytest.fixture(params=["libyaml", "python"])
def either_parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.delattr(yaml, "CSafeLoader", raising=False)


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + DEFAULT,
        "\ufeff" + DEFAULT.replace("\n", "\r\n"),
        "---\n" + DEFAULT + "---\n",
        DEFAULT.rstrip(),
        DEFAULT.replace("version: 2\n", ""),
        DEFAULT.replace("version: 2", 'version: "2.0"'),
        DEFAULT.replace("addressing: anyone", "addressing:   Anyone  "),
        DEFAULT.replace('"{provider}"', "{provider}"),
        yaml.safe_dump(yaml.safe_load(DEFAULT), default_flow_style=True, sort_keys=False),
    ],
    ids=["bom", "crlf", "markers", "no newline", "no version", "2.0", "case", "no quotes", "flow"],
)
def test_the_same_file_saved_another_way(text):
    assert load(text) == load(DEFAULT)


def test_anchors_and_merges():
    resources = "a: &a {type: agent, role: reviewer, provider: claude}\nb: {<<: *a, provider: codex}"
    reviewers = load(template(resources=resources)).reviewers
    assert [agent.provider.name for agent in reviewers] == ["rules", "claude", "codex"]


@pytest.mark.usefixtures("either_parser")
@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "empty"),
        ("# Nothing yet.\n", 1, "empty"),
        ("- scout\n", 1, "is a mapping"),
        ("version: 2\n", 1, "needs `resources`"),
        (template().replace("version: 2", "version: 3"), 1, "reads `version: 2`"),
        (template() + "inputs: {a: b}\n", 7, "under `params`"),
        (template() + "parms: {a: b}\n", 7, "Did you mean `params`?"),
        (template() + "version: 2\n", 7, "already given on line 1"),
        (template() + "  scout: {type: room}\n", 7, "already given on line 3"),
        (template() + "---\nversion: 2\n", 8, "one YAML document"),
        (template().replace("  migrator", "\tmigrator"), 4, "not tabs"),
        (template().replace("  ", "\xa0\xa0"), 3, "no-break spaces"),
        (template().replace("version: 2", "version:\xa02"), 1, "in place of `:\\xa0`"),
        (template().replace("version: 2", "version：2"), 1, "in place of `：`"),
        (f"```yaml\n{template()}```\n", 1, "Remove the ``` lines"),
        (template().replace("\n", "\r\n") + "a: @scout scan\r\n", 7, "in quotes"),
        (template() + "a: {team} room\n", 7, "in quotes"),
        (template() + "a: Note: read\n", 7, "in quotes"),
        (template() + "a: 'open\nb: c\n", 7, "not valid YAML"),
        (template() + "form: \x00\n", 7, "control character `\\x00`"),
        (template() + "form: !!python/object/apply:os.getcwd []\n", 7, "no YAML tags"),
        (template() + "form: &a [*a]\n", 7, "no finished anchor"),
        (template() + "form: {<<: text}\n", 7, "takes a mapping"),
        (template() + "form: {[a]: b}\n", 7, "must be a word"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else None,
)
def test_mistakes(text, line, words):
    assert_one_mistake(text, line, words)


def test_version_1_is_named():
    assert "belongs to version 1" in "".join(mistakes("agents:\n  - name: scout\n"))


ALIAS_BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
PARAM_BOMB = "p0: {default: xx}\n" + "".join(
    f"p{n + 1}: {{default: '{{p{n}}}{{p{n}}}'}}\n" for n in range(60)
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ALIAS_BOMB, "over 20,000 values"),
        (f"a: &a {'x' * 500_000}\nb: [{'*a, ' * 9}]", "over 20,000 values"),
        ("a: " + "[" * 500, "30 levels deep"),
        ("#" * 1_000_001, "longer than 1,000,000 characters"),
        (template(PARAM_BOMB), "over 5,000,000 characters"),
        (template("".join(f"p{n}: {{}}\n" for n in range(201))), "more than 200 entries"),
        (template("".join(f"p{n}: {{}}\n" for n in range(200))), "Reading stopped there"),
    ],
    ids=["aliases", "long alias", "depth", "size", "params", "entries", "mistakes"],
)
def test_limits(text, words):
    assert words in mistakes(text)[-1]


def test_the_longest_chain_of_defaults_is_read():
    params = "".join(f"p{n}: {{default: '{{p{n + 1}}}'}}\n" for n in range(199)) + "p199: {default: end}"
    assert load(template(params, scout="name: '{p0}'")).agents["scout"].name == "end"


FIELDS = [
    "type", "if", "value", "default", "enum", "required", "role", "name", "provider", "model", "addressing",
    "anyone_in", "agents", "aliases", "roles", "docs", "users", "exclusive", "scout", "intake", "<<",
]  # fmt: skip
WORDS = st.sampled_from(
    [
        *FIELDS,
        "",
        None,
        True,
        0,
        "agent",
        "room",
        "group",
        "reviewer",
        "$first",
        "{provider}",
        "{scout.name}",
        "{x} == 1",
        "{intake.name}",
        "侦察",
    ]
)
VALUES = st.recursive(
    WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=3),
    max_leaves=5,
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 8), st.sampled_from(FIELDS), VALUES), min_size=1, max_size=3))
def test_any_edit_gives_a_sound_workbench_or_a_located_mistake(edits):
    document = yaml.safe_load(
        template("provider: {type: provider}", "intake: {type: room}\nside: {type: room}")
    )
    resources = document["resources"]
    places = [*resources.values(), document["params"]["provider"], document["params"], resources]
    for place, field, value in edits:
        places[place][field] = value
    try:
        parsed = load(yaml.safe_dump(document, sort_keys=False))
    except ShiproomError as error:
        assert all(line.startswith("  t.yaml:") for line in str(error).splitlines()[1:])
    else:
        assert not parsed.agent_for("shipper").provider.uses_model
        assert set(parsed.intake.agents) == set(parsed.agents)
        assert all(room.agents for room in parsed.rooms.values())
        assert parsed.review_role.exclusive
