import pytest

from tests.support.templates import assert_one_mistake, load, template


def filled(params, text='"<{p}>"', **given):
    return load(template(params, scout=f"instructions: {text}"), **given).agents["scout"].instructions


@pytest.mark.parametrize(
    ("declaration", "given", "expected"),
    [
        ("{default: pay}", None, "pay"),
        ("{default: pay}", " cards ", "cards"),
        ("{default: pay}", "{provider}", "{provider}"),
        ("{default: no}", None, "no"),
        ("{default: ''}", None, ""),
        ("{required: false}", None, ""),
        ("{default: abc, pattern: '[a-z]{3}'}", None, "abc"),
        ("{type: number, min: 1, max: 3}", "3", "3"),
        ("{type: number, min: 0}", "0", "0"),
        ("{type: number, default: 0.5}", None, "0.5"),
        ("{type: boolean, default: No}", None, "false"),
        ("{type: boolean}", "TRUE", "true"),
        ("{type: enum, enum: [a, b], default: a}", "b", "b"),
        ("{type: user, default: '{$creator}'}", None, "lead"),
        ("{type: user}", "@engineer", "engineer"),
        ("{type: provider, default: [opencode, claude, gemini]}", None, "claude"),
        ("{type: provider, default: [opencode, $first]}", None, "rules"),
        ("{type: provider}", None, "rules"),
        ("{type: room, default: [$first]}", None, "intake"),
        ("{type: agent, default: [migrator, scout]}", None, "migrator"),
        ("{type: machine}", None, ""),
        ("{input: fixed, default: x, label: X, description: '{p}', multiline: true}", None, "x"),
        ("{default: '{$timestamp}'}", None, "1772582400"),
    ],
)
def test_values(declaration, given, expected):
    assert filled(f"p: {declaration}", **({} if given is None else {"p": given})) == f"<{expected}>"


def test_a_default_may_refer_to_a_later_param():
    assert filled("p: {default: '{q}-x'}\nq: {default: '{r}'}\nr: {}", r="a") == "<a-x>"


def test_a_default_may_be_conditional():
    params = "p: {default: [{if: '{big}', value: many}, {value: few}]}\nbig: {type: boolean, default: false}"
    assert (filled(params), filled(params, big="yes")) == ("<few>", "<many>")


def test_a_false_if_empties_a_param_which_then_vanishes_from_lists():
    params = "second: {type: user, if: '{pair}'}\npair: {type: boolean, default: false}"
    text = template(params, "intake: {type: room, users: [engineer, '{second}']}")
    assert load(text).intake.users == ("lead", "engineer")
    assert load(text, pair="true", second="deputy").intake.users == ("lead", "engineer", "deputy")


@pytest.mark.parametrize(
    ("declaration", "condition", "holds"),
    [
        ("{default: a}", "{p}", True),
        ("{default: ''}", "{p}", False),
        ("{default: a}", "{p} == a", True),
        ("{default: a}", "{p}=='a'", True),
        ("{default: a}", "{p} != a", False),
        ("{default: a b}", "{p} == a b", True),
        ("{default: rules}", "{p} == {provider}", True),
        ("{default: a == a}", "{p} == a", False),
        ("{type: boolean, default: false}", "{p}", False),
        ("{type: boolean, default: false}", "{p} == False", True),
        ("{type: number, default: 0}", "{p}", False),
        ("{type: number, default: 2.0}", "{p} == 2", True),
    ],
)
def test_conditions(declaration, condition, holds):
    choices = f'[{{if: "{condition}", value: first}}, {{value: second}}, {{value: third}}]'
    assert filled(f"p: {declaration}", choices) == ("first" if holds else "second")


def test_addressing_may_be_conditional_and_closes_when_nothing_holds():
    text = template(
        "open: {type: boolean, default: false}",
        scout="addressing: [{if: '{open}', value: {anyone_in: [intake]}}]",
    )
    assert load(text).agents["scout"].addressing.audience == "owner"
    assert load(text, open="true").agents["scout"].addressing.audience == "anyone_in"


def test_unknown_words_in_prose_stay_and_warn():
    parsed = load(template("team: {default: pay}", scout="""instructions: '{tema} {"a": 1} {team}'"""))
    assert parsed.agents["scout"].instructions == '{tema} {"a": 1} pay'
    assert parsed.warnings == (
        "t.yaml:3: `{tema}` is no param, and stays as written. Did you mean `{team}`?",
    )


def test_an_unknown_param_field_only_warns():
    (warning,) = load(template("p: {default: a, patern: b}")).warnings
    assert warning == "t.yaml:8: There is no field `patern`. Did you mean `pattern`?"


@pytest.mark.parametrize(
    ("declaration", "given", "words"),
    [
        ("{}", None, "needs a value: --param p=VALUE"),
        ("{defualt: a}", None, "Did you mean `default`?"),
        ("{default: a, required: true}", "", "needs a value"),
        ("{type: number, default: 1}", "", "needs a value"),
        ("pay", None, "`field: value` lines"),
        ("{type: strng, default: a}", None, "Did you mean `string`?"),
        ("{type: number}", "1,5", "--param p: `1,5` is not a number"),
        ("{type: number}", "nan", "is not a number"),
        ("{type: number, min: 2}", "1", "below the minimum, 2"),
        ("{type: number, max: 2, default: 3}", None, "The default of `p`: 3 is above the maximum"),
        ("{type: number, max: few, default: 3}", None, "`max`: `few` is not a number"),
        ("{type: number, required: false}", None, "needs a `default`"),
        ("{type: boolean}", "maybe", "neither"),
        ("{type: enum, default: a}", None, "needs an `enum` list"),
        ("{type: enum, enum: [staging, live]}", "stagin", "Did you mean `staging`?"),
        ("{pattern: '[a-z]+'}", "abc1", "does not match"),
        ("{pattern: '(', default: a}", None, "not a regular expression"),
        ("{pattern: [a-z], default: a}", None, "in quotes"),
        ("{input: fixed}", None, "needs a `default`"),
        ("{input: fixed, default: a}", "b", "cannot change it"),
        ("{default: [a, b]}", None, "takes text"),
        ("{type: provider, default: [opencode, cursor]}", None, "no provider `opencode`"),
        ("{default: '{p}'}", None, "wait on each other: p → p"),
        ("{default: a, if: p > 1}", None, "Write `if` as"),
        ("{default: a, if: '{nothing}'}", None, "Declare it under `params`"),
        ("{default: [{fi: '{provider}', value: a}]}", None, "`fi` does not belong here"),
    ],
)
def test_a_params_mistake_is_not_repeated_where_it_is_used(declaration, given, words):
    text = template(f"p: {declaration}", scout="display_name: 'x{p}', instructions: '{p}'")
    assert_one_mistake(text, 8, words, **({} if given is None else {"p": given}))


def test_a_circle_through_a_standard_param():
    assert_one_mistake(template("provider: {default: '{review_provider}'}"), 8, "wait on each other")
