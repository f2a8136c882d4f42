"""What a scoped gate protects."""

from dataclasses import replace

import pytest

from shiproom.errors import ShiproomError
from shiproom.repo.paths import PathRules
from shiproom.signing.admin.gate import GateOptions
from shiproom.signing.admin.root_key import outdated
from shiproom.verify.patterns import is_protected
from shiproom.verify.records import Account, Policy
from tests.support.forgery import Forge
from tests.support.trust import Service, attempt, commit_files

POLICY = Policy("local", Account("lead-id", "lead"), ())
CI_FILES = [
    ".buildkite/pipeline.yml",
    "azure-pipelines.yml",
    ".drone.yml",
    ".travis.yml",
    "ci/Jenkinsfile.prod",
]
PATHS = ["a.py", "src", "src/a.py", "SRC/B.PY", "src/a.txt", "src/gen/a.py", "lib/src/a.py", "keys/[id].pem"]


def protects(*patterns, policy=POLICY):
    entries = GateOptions("scoped", patterns).shape(policy).protected
    return [path for path in PATHS + CI_FILES if is_protected(path.encode(), entries)]


@pytest.mark.parametrize(
    "patterns",
    [
        *([each] for each in ("src/*.py", "*.py", "src", "src/", "/src", "src/**", "**/gen", "src/**/a.py")),
        *([each] for each in ("?.py", "src/[^a].py", r"keys/\[id\].pem", "*", "!.travis.yml")),
        ["*.py", "!src/gen/a.py"],
        [],
    ],
)
def test_the_gate_protects_what_the_agents_own_rules_do(patterns):
    rules = PathRules(protected=tuple(patterns))
    assert protects(*patterns) == list(filter(rules.is_protected, PATHS + CI_FILES))
    assert set(CI_FILES) <= set(protects(*patterns))


def test_paths_as_a_shell_completes_them():
    assert protects(".") == protects("./") == protects("/") == PATHS + CI_FILES
    assert protects(" ./src/gen/ ") == ["src/gen/a.py", *CI_FILES]


@pytest.mark.parametrize("pattern", ["", "../src", "src\\crypto", "a\nb", "[[:alpha:]]"])
def test_a_pattern_that_cannot_work_is_refused(pattern):
    with pytest.raises(ShiproomError, match="Cannot protect"):
        protects(pattern)


def test_installing_again_changes_no_policy_but_a_scoped_one_with_plain_names():
    plain = replace(POLICY, protected=(".github", "src/*.py"))
    assert GateOptions().shape(plain) == plain and not outdated(None, plain)
    plain = replace(plain, mode="scoped")
    assert "Install the gate again" in outdated(None, plain)
    assert protects(policy=plain) == ["src/a.py", "SRC/B.PY", *CI_FILES]
    options = GateOptions(protect=("*.pem", "!test.pem"))
    assert options.shape(options.shape(plain)) == options.shape(plain)
    assert not outdated(None, options.shape(plain))


def test_a_history_under_plain_names_stays_valid(tmp_path):
    forge = Forge(tmp_path, mode="scoped")
    forge.on(forge.policy_change(replace(forge.policy, protected=(".", "lib/*.py", "Jenkinsfile"))))
    forge.passes(forge.plain({"lib/old.py": "sha3\n", ".travis.yml": "ci\n", "ci/Jenkinsfile": "ci\n"}))


def test_the_hook_enforces_patterns_and_ci_files(tmp_path):
    service = Service.create(tmp_path)
    gate = service.install(mode="scoped", protect=("lib/*.py", "lbi"))
    assert gate.state == "enforced" and "No file matches lbi yet" in gate.detail
    for path, refused in (("lib/new.py", True), (".buildkite/pipeline.yml", True), ("lib/notes.txt", False)):
        service.sync()
        commit_files(service.clone, {path: "new\n"})
        result = attempt(service.clone, "push", "origin", "HEAD:main")
        assert (result.returncode != 0, "[protected-path]" in result.stderr) == (refused, refused)
