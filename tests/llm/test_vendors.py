"""What only one vendor does, through its real SDK."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from shiproom.llm.providers import FailureKind, ModelFailure, ProviderSpec
from shiproom.llm.providers.sdks import open_client
from shiproom.llm.providers.spec import VENDORS
from shiproom.roles.scout.answer import answer_with_model
from tests.support.modelserver import KEY, Call, Fail, in_order
from tests.support.modelserver_jobs import brief_for

ANSWER = Call("submit_answer", answer="It uses SHA-1.")
ROOT = Path(__file__).parents[2]


@pytest.fixture
def ask(source, host):
    return lambda provider: answer_with_model(brief_for(source, "scout", provider), host, "Which hash?")


@pytest.fixture
def cloud(server, monkeypatch, tmp_path):
    """As after `gcloud auth application-default login`. The token is fresh, so none is asked for."""
    login = {"type": "authorized_user", "client_id": "a", "client_secret": "b", "refresh_token": "c"}
    file = tmp_path / "credentials.json"
    file.write_text(json.dumps({**login, "token": "cloud-access", "expiry": "2999-01-01T00:00:00Z"}))
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "True")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(file))
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "shop")
    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    return file


def test_vertex_is_asked_in_the_project_with_cloud_credentials_and_no_key(server, cloud, ask):
    server.script = in_order(ANSWER)
    assert ask("gemini").text == "It uses SHA-1."
    (request,) = server.requests
    assert "/projects/shop/locations/europe-west4/publishers/google/models/" in request.path
    assert "Bearer cloud-access" in request.headers.values() and KEY not in str(request.headers)


def test_vertex_needs_no_key_and_keeps_to_its_region(cloud, monkeypatch):
    monkeypatch.delenv("GOOGLE_API_KEY")
    monkeypatch.delenv("GOOGLE_VERTEX_BASE_URL")
    assert open_client(ProviderSpec.parse("gemini")).base_url.startswith("https://europe-west4-aiplatform.")


@pytest.mark.parametrize("switch", ["GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_ENTERPRISE"])
def test_a_key_alone_goes_to_the_express_mode_of_vertex(server, ask, monkeypatch, switch):
    monkeypatch.setenv(switch, "1")
    server.script = in_order(ANSWER)
    ask("gemini")
    assert "/publishers/google/models/" in server.requests[0].path
    assert KEY in server.requests[0].headers.values()


def test_a_vertex_setting_that_is_wrong_sends_nothing_anywhere(server, cloud, ask, monkeypatch):
    cloud.write_text("{}")
    with pytest.raises(ModelFailure, match="no Google Cloud credentials"):
        ask("gemini")
    cloud.unlink()
    with pytest.raises(ModelFailure, match="cannot be read"):
        ask("gemini")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "yes")
    with pytest.raises(ModelFailure, match="must be true or false"):
        ask("gemini")
    assert not server.requests


@pytest.mark.parametrize(
    ("model", "most"),
    [("claude", 128_000), ("claude:claude-haiku-4-5", 64_000), ("claude:unheard-of", 32_000)],
)
def test_claude_may_write_as_much_as_its_model_allows(server, ask, model, most):
    server.script = in_order(ANSWER)
    ask(model)
    assert json.loads(server.requests[0].raw)["max_tokens"] == most


@pytest.mark.parametrize(
    ("provider", "kind", "words", "advice"),
    [
        ("gemini", "quota", "Quota exceeded for metric: requests, limit: 0, model: x", "billing"),
        ("gemini", "rate-limit", "Quota exceeded for metric: tokens, limit: 0\nRetry in 2s.", "billing"),
        ("codex", "rate-limit", "Request too large for x: Limit 30000, Requested 41000.", "Raise that limit"),
    ],
)
def test_a_limit_that_no_wait_can_satisfy_is_not_retried(server, ask, provider, kind, words, advice):
    server.script = in_order(Fail(kind, message=words))
    with pytest.raises(ModelFailure) as caught:
        ask(provider)
    assert (caught.value.kind, caught.value.retry_after, len(server.requests)) == (
        FailureKind.REJECTED,
        None,
        1,
    )
    assert advice in str(caught.value) and " ".join(words.split()) in str(caught.value)


def test_a_daily_quota_above_zero_passes_and_keeps_the_vendors_words(server, ask):
    server.script = in_order(Fail("quota", message="Quota exceeded for metric: requests, limit: 20"))
    with pytest.raises(ModelFailure, match=r"resets by .* limit: 20") as caught:
        ask("gemini")
    assert caught.value.retry_after


def test_a_gemini_reply_that_ends_in_other_is_not_acted_on(server, ask):
    server.script = in_order(Fail("other", calls=(Call("submit_answer", answer="It uses"),)), ANSWER)
    assert ask("gemini").text == "It uses SHA-1."


@pytest.mark.parametrize("file", ["deploy/Dockerfile", "docs/operating/deploy.md"])
def test_a_deployment_installs_every_providers_sdk(file):
    needed = {extra for vendor in VENDORS.values() for extra in re.findall(r"\[(\w+)\]", vendor.install)}
    offered = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    installed = re.search(r"pip install .*\[([\w,]+)\]", (ROOT / file).read_text())[1].split(",")
    assert needed <= set(installed) <= set(offered)
