"""Small templates for tests, and short ways to read them."""

from datetime import UTC, datetime
from textwrap import dedent, indent

import pytest

from shiproom.errors import ShiproomError
from shiproom.templates.reader import BuiltIns, load_template

BUILT_INS = BuiltIns("lead", datetime(2026, 3, 4, tzinfo=UTC))
ADDRESSING = {"scout": "anyone", "migrator": "anyone", "reviewer": "owner-agents", "shipper": "owner"}


def template(params="", resources="", **agents):
    """Four agents on lines 3 to 6, then `resources` from line 7, then `params`.

    A keyword holds more fields for that agent, in flow style. `None` leaves the agent out.
    """
    lines = ["version: 2", "resources:"]
    for key, addressing in ADDRESSING.items():
        fields = agents.get(key, "")
        if fields is not None:
            standard = "" if "addressing" in fields else f"addressing: {addressing}, "
            lines.append(f"  {key}: {{type: agent, {standard}{fields}}}")
    if resources:
        lines.append(indent(dedent(resources).strip("\n"), "  "))
    if params:
        lines += ["params:", indent(dedent(params).strip("\n"), "  ")]
    return "\n".join(lines) + "\n"


def load(text, **params):
    return load_template(text, "t.yaml", params, BUILT_INS)


def mistakes(text, **params):
    with pytest.raises(ShiproomError) as raised:
        load(text, **params)
    return [line.strip() for line in str(raised.value).splitlines()[1:]]


def assert_one_mistake(text, line, words, **params):
    (mistake,) = mistakes(text, **params)
    assert mistake.startswith(f"t.yaml:{line}: " if line else "t.yaml: ")
    assert words in mistake
