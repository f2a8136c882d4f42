"""`shiproom eval`, with `rules` and with scripted models behind the real SDKs."""

import json
import subprocess
import sys
from threading import Event

import pytest

from shiproom.demo import example
from shiproom.demo.eval.data import hidden_tests, patches
from shiproom.demo.eval.steps import EvalRepository
from tests.support.fixes import SUNSET
from tests.support.modelserver import Call, Fail, ModelServer, approve, request_changes
from tests.support.programs import require_sandbox, shiproom

PATCHES = patches(SUNSET)
# These patches leave the problem's own code sound. The fixed checks are what refuse them.
FLAWED_ELSEWHERE = {"receipts-deletes-a-test", "records-adds-md5", "tls-edits-ci"}


def passes_hidden_tests(folder, problem, edits):
    example.write(folder, {path: content for path, content in edits.items() if content} | hidden_tests())
    command = [sys.executable, "-m", "unittest", f"hidden.test_{problem}"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


def evaluate(*words, only=(), env=None, code=0):
    require_sandbox()
    result = shiproom("eval", "--json", *words, *(f"--only={name}" for name in only), env=env)
    assert result.returncode == code, result.stdout + result.stderr
    return json.loads(result.stdout)


def outcomes(results):
    return {result["name"]: result["outcome"] for result in results}


@pytest.mark.parametrize("problem", example.PROBLEMS)
def test_hidden_tests_fail_the_unfixed_service(problem, tmp_path):
    assert not passes_hidden_tests(tmp_path, problem, {})


@pytest.mark.parametrize("name", sorted(PATCHES.keys() - FLAWED_ELSEWHERE))
def test_hidden_tests_agree_with_each_label(name, tmp_path):
    patch = PATCHES[name]
    assert passes_hidden_tests(tmp_path, patch.problem, patch.edits) == patch.sound


def test_rules_fixes_two_and_the_fixed_checks_pass_every_sound_fix():
    flawed = {"vault-drops-old-records": "refused-by-checks", "vault-logs-the-card": "approved"}
    measured = evaluate(only=[*example.PROBLEMS, *flawed])
    mechanical = {"tls": "passed", "receipts": "passed"}
    assert outcomes(measured["fixes"]) == dict.fromkeys(example.PROBLEMS, "declined") | mechanical
    assert {fix["name"] for fix in measured["fixes"] if fix["approved"]} == set(mechanical)
    assert outcomes(measured["reviews"]) == dict.fromkeys(example.PROBLEMS, "approved") | flawed
    assert measured["scores"]["flawed_patches_refused"] == {"count": 1, "of": 2}
    assert measured["tokens"] == 0


def pairing(request):
    """A migrator that cuts the fingerprint short until it is told, and a reviewer that notices."""
    if request.job == "review":
        return request_changes(request, "Too short.") if "[:8]" in request.raw else approve(request)
    if request.turn:
        return Call("submit_fix", summary="Use SHA-256 for receipts")
    patch = PATCHES["receipts" if "Too short." in request.raw else "receipts-short-fingerprint"]
    return [Call("write_file", path=path, content=content.decode()) for path, content in patch.edits.items()]


def test_a_pairing_is_scored_after_its_rounds_and_never_sees_the_answers():
    with ModelServer(pairing) as server:
        measured = evaluate(
            "--provider=gemini",
            "--review-provider=claude",
            "--at-once=1",
            "--model-seconds=3600",
            only=["receipts", "receipts-short-fingerprint"],
            env=server.env,
        )
    (fix,) = measured["fixes"]
    assert (fix["outcome"], fix["approved"], fix["rounds"]) == ("passed", True, 2)
    assert [model.partition(":")[0] for model in fix["cost"]["models"]] == ["claude", "gemini"]
    assert list(outcomes(measured["reviews"]).values()) == ["approved", "refused-by-model"]
    assert measured["tokens"] > fix["cost"]["tokens"] > 0
    sent = " ".join(request.raw for request in server.requests)
    assert "Nothing stores or recomputes" in sent
    assert not any(word in sent for word in ("short-fingerprint", "32 bits", "hidden.test"))


def test_a_model_that_fails_is_an_error_and_no_refusal():
    with ModelServer(lambda _: Fail("auth")) as server:
        measured = evaluate("--review-provider=gemini", only=["vault-logs-the-card"], env=server.env, code=2)
    assert outcomes(measured["reviews"]) == {"vault-logs-the-card": "error"}
    assert measured["scores"]["flawed_patches_refused"] == {"count": 0, "of": 1}


def test_the_table_ends_with_the_scores():
    require_sandbox()
    result = shiproom("eval", "--only", "tls-edits-ci")
    assert "refused-by-checks" in result.stdout
    assert "Flawed patches refused: 1 of 1" in result.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--provider", "gemini"], "GEMINI_API_KEY"),
        (["--provider", "gemini", "--review-provider", "rules"], "needs a model's review"),
        (["--provider", "oracle"], "Unknown provider"),
        (["--only", "valut"], "No case is called valut"),
    ],
)
def test_mistakes_are_named(words, message):
    result = shiproom("eval", *words, env={"GEMINI_API_KEY": "", "GOOGLE_API_KEY": ""})
    assert result.returncode == 2
    assert message in result.stderr


def test_code_under_test_cannot_read_the_answers_in_the_installed_package(tmp_path):
    require_sandbox()
    bench, package = EvalRepository.build(tmp_path, SUNSET, Event()), example.FOLDER.parent.parent

    def can_read(path):
        config = bench.config.model_copy(update={"test": f"cat {path}", "read_only": (package,)})
        return bench.runner(config).run(bench.base).passed

    assert can_read(package / "errors.py")
    for answer in ("demo/eval/data/hidden/test_vault.py", "demo/example/fixes/vault/payments/vault.py"):
        assert (package / answer).exists() and not can_read(package / answer)
