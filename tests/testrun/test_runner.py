import os
import shlex
import sys
from pathlib import Path

import pytest

from shiproom.config import Repository
from shiproom.errors import Refused
from shiproom.testrun import TestResult, TestRunner
from shiproom.testrun.reports import Modules, executed, from_output, go_ran_nothing
from tests.support.programs import require
from tests.support.repos import make_mirror

PYTHON = shlex.quote(sys.executable)
UNITTEST = """
import unittest, app
class Sums(unittest.TestCase):
    def test_good(self):
        "A docstring moves the result to the next line."
        print("noise")
    def test_bad(self): self.assertEqual(app.value, 2)
    @unittest.skip("later")
    def test_later(self): pass
"""
PROJECT = {"src/app.py": "value = 1\n", "tests/__init__.py": "", "tests/test_app.py": UNITTEST}
NODE = """const { describe, it } = require("node:test");
describe("sums", () => {
  it("good", () => {}); it("bad", () => { throw 1; }); it.skip("later", () => {});
});"""


def run(runner, edits=None):
    return runner.run(runner.mirror.head("main"), edits)


@pytest.mark.parametrize(
    "command", ["python -m pytest", "pytest -q", "python3 -m unittest", f"{PYTHON} -m unittest"]
)
def test_python_commands_name_each_test(make_runner, monkeypatch, command):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("PYTEST_ADDOPTS", "--not-inherited")
    result = run(make_runner(PROJECT, command))
    name = "tests/test_app.py::Sums::test_"
    assert set(result.cases) == {
        TestResult(f"{name}good", "passed"),
        TestResult(f"{name}bad", "failed"),
        TestResult(f"{name}later", "skipped"),
    }
    assert (result.status, result.detail) == ("failed", f"1 test failed: {name}bad.")


@pytest.mark.parametrize(
    "command", ["npm test", "node --test --test-reporter=spec", "node --test --test-reporter=tap"]
)
def test_node_commands_name_each_test(make_runner, command):
    require(command.split()[0], "sudo apt-get install nodejs npm")
    files = {"package.json": '{"scripts": {"test": "node --test"}}', "test/sums.test.js": NODE}
    result = run(make_runner(files, command))
    assert set(result.cases) == {
        TestResult("good", "passed"),
        TestResult("bad", "failed"),
        TestResult("later", "skipped"),
    }


def test_make_runs_on_the_edits_and_cannot_change_what_was_tested(make_runner):
    require("make", "sudo apt-get install make")
    runner = make_runner(
        {**PROJECT, "Makefile": f"test:\n\t{PYTHON} -m unittest\n\trm -r src\n"}, "make test"
    )
    edits = {"src/app.py": b"value = 2\n"}
    result = run(runner, edits)
    assert (result.status, result.detail) == ("passed", "2 tests passed.")
    assert runner.mirror.read(result.tree, "src/app.py") == edits["src/app.py"]


@pytest.mark.parametrize(
    ("command", "status", "detail"),
    [
        (f"{PYTHON} -m unittest discover -p nothing", "failed", "ran no test"),
        (f"{PYTHON} -m unittest -k later", "failed", "ran no test"),
        (f"{PYTHON} -m unittest || true", "failed", "test_bad"),
        ("no-such-runner", "error", "no-such-runner: not found"),
        ("exit 0", "passed", "The test command passed."),
        ("true", "passed", "No test ran"),
    ],
    ids=["none", "all skipped", "swallowed", "missing", "unknown runner", "no tests"],
)
def test_the_exit_code_is_not_the_whole_answer(make_runner, command, status, detail):
    result = run(make_runner(PROJECT, command))
    assert result.status == status and detail in result.detail


def test_a_hang_is_an_error_that_names_the_setting(make_runner):
    result = run(make_runner(PROJECT, "sleep 600", test_seconds=1))
    assert (result.status, result.timed_out) == ("error", True) and "test_seconds" in result.detail


REPORT = '<testsuite><testcase classname="suite" name="adds up"/></testsuite>'


@pytest.mark.parametrize(
    ("command", "detail"),
    [
        (f"echo '{REPORT}' > out/new.xml", "1 test passed."),
        ("true", "wrote no JUnit report"),
        ("ln -s DECOY out/new.xml", "wrote no JUnit report"),
        ("mkfifo out/new.xml", "wrote no JUnit report"),
        ("echo '<a' > out/new.xml", "not valid XML"),
    ],
    ids=["written", "only committed", "link", "pipe", "broken"],
)
def test_only_a_report_that_the_run_wrote_is_read(make_runner, tmp_path, command, detail):
    (tmp_path / "decoy.xml").write_text(REPORT)
    command = command.replace("DECOY", str(tmp_path / "decoy.xml"))
    assert detail in run(make_runner({"out/old.xml": REPORT}, command, junit="./out/*.xml")).detail


def test_without_bubblewrap_only_the_explicit_mode_runs(tmp_path, monkeypatch):
    mirror = make_mirror(tmp_path, {**PROJECT, "src/app.py": "value = 2\n"})
    (tmp_path / "bin").mkdir()
    for program in ("git", "env"):
        (tmp_path / "bin" / program).symlink_to(require(program, "sudo apt-get install git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    config = Repository(url=mirror.url, test=f"{PYTHON} -m unittest")
    with pytest.raises(Refused, match="install bubblewrap"):
        run(TestRunner(mirror, config, tmp_path / "cache"))
    assert run(TestRunner(mirror, config, tmp_path / "cache", sandboxed=False)).passed


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("=== 1 failed, 4 passed, 2 skipped in 0.12s ===", 5),
        ("no tests ran in 0.01s", 0),
        ("Tests:       1 skipped, 12 passed, 13 total", 12),
        ("      Tests  3 passed | 1 skipped (4)", 3),
        ("  7 passing (9ms)\n  1 pending", 7),
        ("all good", None),
    ],
)
def test_summaries(output, expected):
    assert executed(output) == expected


def test_go_output():
    output = "--- FAIL: TestA (0.00s)\n    --- SKIP: TestB/part_1 (0.00s)\n"
    assert from_output(output, Modules([])) == (TestResult("TestA", "failed"), TestResult("TestB", "skipped"))
    assert go_ran_nothing("?   \tm/a\t[no test files]\nok  \tm/b\t0.1s [no tests to run]\n")
    assert not go_ran_nothing("?   \tm/a\t[no test files]\nok  \tm/b\t0.1s\n")


def test_a_command_gives_back_what_it_changed_and_cannot_read_what_is_left_out(make_runner):
    files = {".gitignore": "*.log\n", ".env": "decoy", "same": "1", "built": "1", "gone": "1"}
    runner = make_runner(files, "true", setup="echo x > fetched")
    command = "cat .env edit fetched; touch same a.log; echo 2 > built; echo 3 > new; rm gone; exit 3"
    result = runner.run_command(runner.mirror.head("main"), command, {"edit": b"mine"}, without=".env".__eq__)
    assert result.changes == {"built": b"2\n", "new": b"3\n", "gone": None}
    assert result.status == "failed" and "minex" in result.output and "decoy" not in result.output


@pytest.mark.parametrize(
    ("command", "more", "problem"),
    [
        (f"{PYTHON} -m unittest", {}, ""),
        (f"{PYTHON} -m unittest", {"tests/test_more.py": "import absent"}, "No module named 'absent'"),
        ("exit 3", {}, "exited with 3"),
    ],
    ids=["one fails", "a library is missing", "broken"],
)
def test_a_base_whose_tests_cannot_run_is_told_from_one_with_a_failing_test(
    make_runner, command, more, problem
):
    runner = make_runner({**PROJECT, **more}, command)
    said = runner.base_problem(runner.mirror.head("main"))
    assert problem in said and bool(said) == bool(problem)


def test_a_build_failure_is_not_called_an_empty_suite(make_runner):
    output = r"a.go:3:8: module lookup disabled\n?   \tm/a\t[no test files]\n"
    assert "module lookup disabled" in run(make_runner(PROJECT, f"printf '{output}'; exit 1")).detail


def test_a_failure_names_the_lfs_file_that_is_only_a_pointer(make_runner):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    runner = make_runner({"key.pem": pointer}, "grep BEGIN key.pem")
    result = run(runner, {".gitattributes": b"*.pem filter=lfs\n"})
    assert "Git LFS files are not fetched, so a test that reads key.pem" in result.detail
