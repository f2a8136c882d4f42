"""One suite for every provider, through its real SDK."""

import socket

import pytest

from shiproom.errors import Interrupted
from shiproom.llm.providers import FailureKind, ModelFailure
from shiproom.roles.migrator.with_model import fix_with_model
from shiproom.roles.scout.answer import answer_with_model
from tests.support.modelserver import KEY, Call, Fail, Say, in_order, turns
from tests.support.modelserver_jobs import PROVIDERS, MemoryHost, brief_for
from tests.support.modelserver_wires import SIGNATURE

pytestmark = pytest.mark.parametrize("provider", PROVIDERS)

READ = Call("read_file", path="receipts.py")
ANSWER = Call("submit_answer", answer="It uses SHA-1.")
EDIT = Call("replace_text", path="receipts.py", old="sha1", new="sha384")
SUBMIT = Call("submit_fix", summary="Use SHA-384")


@pytest.fixture
def ask(source, provider, host):
    return lambda **fields: answer_with_model(
        brief_for(source, "scout", provider, **fields), host, "Which hash?"
    )


def failure_of(ask, **fields):
    with pytest.raises(ModelFailure) as caught:
        ask(**fields)
    assert KEY not in str(caught.value)
    assert caught.value.__context__ is None
    return caught.value


def test_a_tool_result_reaches_the_model_and_its_answer_comes_back(server, ask, provider):
    server.script = turns([READ, Call("search", text="hexdigest")], ANSWER)
    assert ask().text == "It uses SHA-1."
    first, second = server.requests
    assert first.tools == ["list_files", "read_file", "search", "scan", "submit_answer"]
    assert "5\t    return hashlib.sha1" in second.results[0]
    assert second.results[1].startswith("receipts.py:5:")
    assert KEY in " ".join(first.headers.values())
    assert provider.startswith("local") or SIGNATURE in second.raw


def test_a_question_can_be_answered_in_plain_text(server, ask):
    server.script = turns(READ, Say("It uses SHA-1."))
    assert ask().text == "It uses SHA-1."


def test_the_record_names_the_model_that_answered(server, ask, host, provider):
    server.script, server.answers_as = turns(READ, ANSWER), "another-model-002"
    run = ask().run
    assert run.model == f"{provider.partition(':')[0]}:another-model-002"
    assert run.tokens == sum(usage.tokens for usage in host.usage) == 2200
    assert [event["model"] for event in host.logged("model.request")] == ["another-model-002"] * 2


@pytest.mark.parametrize("kind", ["rate-limit", "overloaded", "hang-up", "garbled", "empty", "cut-off"])
def test_passing_trouble_is_retried_and_each_attempt_passes_the_budget(server, ask, host, kind):
    server.script = in_order(Fail(kind), ANSWER)
    assert ask().text == "It uses SHA-1."
    assert len(server.requests) == len(host.estimates) == len(host.logged("model.request")) == 2


@pytest.mark.parametrize(
    ("reply", "kind", "requests", "waiting_helps"),
    [
        (Fail("rate-limit"), FailureKind.RATE_LIMIT, 4, True),
        (Fail("overloaded"), FailureKind.UNREACHABLE, 3, True),
        (Fail("hang-up"), FailureKind.UNREACHABLE, 3, True),
        (Fail("auth"), FailureKind.AUTH, 1, False),
        (Fail("not-found"), FailureKind.REJECTED, 1, False),
        (Fail("blocked"), FailureKind.BLOCKED, 1, False),
        (Fail("cut-off"), FailureKind.CUT_OFF, 3, False),
        (Fail("garbled"), FailureKind.MALFORMED, 2, False),
        (Say("Far too long. " * 1000), FailureKind.MALFORMED, 4, False),
        (Call("submit_answer", reply="A field of my own."), FailureKind.MALFORMED, 4, False),
    ],
    ids=lambda value: getattr(value, "kind", None),
)
def test_lasting_trouble_ends_the_job(server, ask, reply, kind, requests, waiting_helps):
    server.script = in_order(reply)
    failure = failure_of(ask)
    assert (failure.kind, len(server.requests)) == (kind, requests)
    assert (failure.retry_after is not None) == waiting_helps


def test_a_long_rate_limit_goes_back_to_the_queue(server, ask):
    server.script = in_order(Fail("rate-limit", delay=600))
    assert (failure_of(ask).retry_after, len(server.requests)) == (600, 1)


def test_a_spent_quota_is_not_retried(server, ask, provider):
    server.script = in_order(Fail("quota"))
    failure = failure_of(ask)
    assert (failure.kind, len(server.requests)) == (FailureKind.QUOTA, 1)
    assert ("resets by" in str(failure)) == (failure.retry_after is not None) == (provider == "gemini")


def test_a_silent_provider_times_out(server, ask, host):
    server.script = in_order(Fail("timeout"))
    assert failure_of(ask, seconds=0.2).kind is FailureKind.TIMEOUT
    assert [event["result"] for event in host.logged("model.request")] == ["timeout"] * 2


def test_a_closed_port_is_unreachable(server, ask, monkeypatch):
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        for name in ("GOOGLE_GEMINI_BASE_URL", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{bound.getsockname()[1]}")
        assert failure_of(ask).kind is FailureKind.UNREACHABLE


def test_a_missing_key_is_named_before_any_request(server, ask, monkeypatch, provider):
    for name in ("GOOGLE_API_KEY", "GEMINI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    if provider.startswith("local"):
        monkeypatch.delenv("OPENAI_BASE_URL")
    assert "in the environment" in str(failure_of(ask))
    assert not server.requests


def test_a_cut_off_call_is_paid_for_and_never_run(server, source, provider, host):
    half = Call("write_file", path="receipts.py", content="import hash")
    server.script = in_order(Fail("cut-off", calls=(half,)), EDIT, SUBMIT)
    result = fix_with_model(brief_for(source, "migrator", provider), host)
    assert b"hashlib.sha384" in result.edits["receipts.py"]
    assert len(host.usage) == 3
    assert "output limit" in server.requests[1].said[-1]


def test_a_job_stopped_by_its_budget_resumes_without_paying_twice(server, source, provider):
    class Thrifty(MemoryHost):
        allowance = 2

        def before_request(self, estimate):
            if len(self.usage) >= self.allowance:
                raise ModelFailure(FailureKind.BUDGET, "Spent.")

    server.script = turns(READ, EDIT, SUBMIT)
    brief, host = brief_for(source, "migrator", provider), Thrifty()
    assert failure_of(lambda: fix_with_model(brief, host)).kind is FailureKind.BUDGET
    assert len(server.requests) == 2
    host.allowance = 3
    assert b"sha384" in fix_with_model(brief, host).edits["receipts.py"]
    assert len(server.requests) == len(host.usage) == 3
    assert provider.startswith("local") or server.requests[2].raw.count(SIGNATURE) == 2


def test_a_cancel_reaches_a_request_in_flight(server, ask, host, monkeypatch):
    def heartbeat():
        if server.requests:
            raise Interrupted("Cancelled.")

    monkeypatch.setattr("shiproom.llm.providers.client.HEARTBEAT_SECONDS", 0.01)
    server.script, host.heartbeat = in_order(Fail("timeout")), heartbeat
    with pytest.raises(Interrupted):
        ask()
    assert len(server.requests) == 1


def test_a_failure_names_the_setting_at_fault(server, ask, provider):
    server.script = in_order(Fail("auth"), Fail("not-found"))
    assert "_API_KEY" in str(failure_of(ask))
    assert ("OPENAI_BASE_URL" in str(failure_of(ask))) == provider.startswith("local")
