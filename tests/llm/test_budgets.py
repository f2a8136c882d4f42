import subprocess
import sys
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from shiproom.config import Budgets
from shiproom.errors import ShiproomError
from shiproom.llm.providers import FailureKind, ModelFailure, ProviderSpec, Usage, decide_budget, format_cost

BUDGETS = Budgets(finding_tokens=1000, day_tokens=5000)
EVENING = datetime(2030, 1, 1, 23, tzinfo=UTC)


@pytest.mark.parametrize(
    ("spent", "exceeded", "retry_after"),
    [
        ({"finding_spent": 900}, None, None),
        ({"finding_spent": 901}, "finding", None),
        ({"finding_spent": 1900, "extensions": 1}, None, None),
        ({"day_spent": 4901, "extensions": 9}, "day", 3600),
        ({"finding": "", "estimate": 2000}, None, None),
        ({"finding": "", "estimate": 5001}, "day", None),
    ],
)
def test_the_next_request_must_fit_both_budgets(spent, exceeded, retry_after):
    decision = decide_budget(
        BUDGETS, **{"estimate": 100, "day_spent": 0, "now": EVENING, "finding": "F1"} | spent
    )
    assert (decision.exceeded, decision.retry_after) == (exceeded, retry_after)


def test_a_refusal_says_how_to_go_on():
    with pytest.raises(ModelFailure, match="@shipper extend F1") as caught:
        decide_budget(BUDGETS, estimate=1001, day_spent=0, now=EVENING, finding="F1").enforce()
    assert caught.value.kind is FailureKind.BUDGET


@pytest.mark.parametrize("name", ["gemini", "claude", "codex"])
def test_default_models_have_a_price_and_cached_input_costs_less(name):
    model = ProviderSpec.parse(name).model
    assert (
        Usage(name, model, 9000, 100).cost()
        > Usage(name, model, 9000, 100, cache_read_tokens=8000).cost()
        > 0
    )


@pytest.mark.parametrize(
    "usage",
    [
        Usage("gemini", "no-such-model", 10, 10),
        Usage("local", "gpt-6.2-sol", 10, 10),
        Usage("codex", "gpt-6.2-sol", 10, 10, estimated=True),
    ],
)
def test_an_unknown_price_is_not_guessed(usage):
    assert format_cost(usage.cost()) == "unknown"


def test_costs_are_shown_in_cents():
    assert [format_cost(Decimal(text)) for text in ("0", "0.001", "1234.5")] == [
        "$0.00",
        "under $0.01",
        "$1,234.50",
    ]


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("rules", "rules"),
        (" Gemini ", "gemini:gemini-4-hydrogen"),
        ("local: org/coder:7b", "local:org/coder:7b"),
    ],
)
def test_providers_as_people_write_them(text, spec):
    assert str(ProviderSpec.parse(text)) == spec


@pytest.mark.parametrize("text", ["", "openai", "local", "gemini:", "rules:fast", "claude:two words"])
def test_a_wrong_provider_is_refused(text):
    with pytest.raises(ShiproomError, match="provider"):
        ProviderSpec.parse(text)


def test_readiness_names_what_is_wrong(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a-key\n")
    assert ProviderSpec.parse("claude").problems() == ProviderSpec.parse("rules").problems() == ()
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost:8080")
    assert "http://" in ProviderSpec.parse("local:x").problems()[0]
    monkeypatch.setenv("ANTHROPIC_API_KEY", "“a-key”")
    monkeypatch.setitem(sys.modules, "anthropic", None)
    sdk, key = ProviderSpec.parse("claude").problems()
    assert "shiproom[claude]" in sdk and "ASCII" in key


def test_no_sdk_is_loaded_before_a_job_runs():
    code = (
        "import sys, shiproom.llm.session; shiproom.llm.providers.ProviderSpec.parse('gemini').problems();"
        "print(*{'pydantic_ai', 'google.genai', 'anthropic', 'openai'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
