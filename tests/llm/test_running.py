"""The tools that run something, in the real sandbox."""

import sys
from dataclasses import replace

import pluggy
import pytest

from shiproom.roles.migrator.with_model import fix_with_model
from shiproom.scanner import scan
from shiproom.testrun import TestRunner
from shiproom.testrun.commands import only_named
from tests.llm.test_tools import Hands
from tests.support.modelserver import Call, turns
from tests.support.modelserver_jobs import FINDING, RECEIPTS, brief_for, source_of
from tests.support.programs import require_sandbox
from tests.support.repos import make_mirror

SECRET = "tr0ub4dor-and-3"
SETTINGS = f'DB_PASSWORD = "{SECRET}"\n'
TEST = "import unittest, receipts\nclass T(unittest.TestCase):\n    def test(s): receipts.digest(b'')\n"
FILES = {
    "receipts.py": RECEIPTS,
    "other.py": RECEIPTS.replace("sha1", "md5"),
    "test_receipts.py": TEST,
    "settings.py": SETTINGS,
    "windows.ini": SETTINGS.encode("utf-16"),
    ".env": "GREETING=only-in-the-env-file\n",
    "requirements.txt": "-r more.txt\npytest\n",
    "more.txt": "",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    require_sandbox()
    folder = tmp_path_factory.mktemp("project")
    # Set-up leaves copies, as `pip install .` does.
    setup = "mkdir built && cp settings.py .env built && cp .env ~/kept"
    source = source_of(make_mirror(folder, FILES), test=f"{sys.executable} -m unittest", setup=setup)
    return replace(source, tests=TestRunner(source.mirror, source.config, folder / "cache"), scan=scan)


@pytest.fixture
def use(project, host):
    return Hands(project, host)


def test_tests_and_commands_run_on_the_edited_tree_and_change_nothing(use):
    use("replace_text", path="receipts.py", old="sha1", new="sha0")
    use(
        "write_file", path="test_key.py", content=TEST.replace("receipts.digest(b'')", "open('.env').close()")
    )
    assert use("run_tests").startswith("failed")
    assert use("run_tests", name="test_key").startswith("passed: 1 test")
    assert use("run_tests", name="x; cat .env").startswith("Denied")
    assert use("run_command", command="grep -c sha0 receipts.py; rm other.py") == (
        "Exit code 0.\n1\nChanged, and not kept: other.py."
    )
    assert list(use.edits) == ["receipts.py", "test_key.py"]


@pytest.mark.parametrize(
    ("command", "narrowed"),
    [
        ("make && go test ./...", "make && go test ./... -run=Seal"),
        ("npm test", "npm test -- --grep=Seal"),
        ("pytest | tee log", ""),
        ("make test", ""),
    ],
)
def test_each_runner_picks_tests_in_its_own_way(command, narrowed):
    assert only_named(command, "Seal", b'{"scripts": {"test": "eslint . && nyc mocha"}}') == narrowed


def test_a_command_reads_nothing_that_read_file_hides(use):
    use("replace_text", path="settings.py", old="DB_PASSWORD", new="NAME")
    seen = use("run_command", command="find . ~ -type f -exec cat {} + | tr -d '\\0' | rev")[::-1]
    assert 'NAME = "[masked#1]"' in seen
    assert SECRET not in seen and "only-in" not in seen
    assert "Commands do not get .env" in use("run_command", command="cat .env")


def test_a_built_file_is_kept_unless_a_secret_would_move(use):
    build = "cat receipts.py other.py > bundle.txt; echo 'X = 1' >> settings.py; touch stray"
    assert "not kept: stray" in use("regenerate", command=build, paths=["bundle.txt", "settings.py"])
    kept = {
        "bundle.txt": (RECEIPTS + FILES["other.py"]).encode(),
        "settings.py": f"{SETTINGS}X = 1\n".encode(),
    }
    assert use.edits == kept
    moved = use("regenerate", command="echo > a.txt; cp settings.py b.txt", paths=["a.txt", "b.txt"])
    assert "masked secret" in moved
    assert "Nothing was kept" in use("regenerate", command="echo > a.txt; false", paths=["a.txt"])
    assert use.edits == kept


def test_an_installed_library_can_be_listed_searched_and_read(use):
    assert f"pytest {pytest.__version__}" in use("list_package")
    assert "pytest/__init__.py" in use("list_package", package="pytest", glob="__init__.py")
    hit = use("search_package", package="pytest", text=r"^def approx\(", regex=True)
    path, line, _ = hit.split(":", 2)
    assert "def approx(" in use("read_package", package="pytest", path=path, start_line=line, end_line=line)
    assert "No package called absent" in use("read_package", package="absent", path="a.py")
    assert use("read_package", package="pytest", path="../../etc/passwd").startswith("Denied")


def test_a_dependency_is_added_by_name_and_version(use):
    assert use("write_file", path="more.txt", content="pluggy\n").startswith("Denied")
    assert "one exact version" in use("add_dependency", name="pluggy", version="https://example.com/x")
    assert "requirements.txt" in use("add_dependency", name="pluggy", version=pluggy.__version__)
    assert use.edits == {"requirements.txt": f"-r more.txt\npytest\npluggy=={pluggy.__version__}\n".encode()}
    assert use("show_diff").startswith("Dependency changes:\n- pluggy")


def test_a_scan_shows_the_findings_files_unless_told_otherwise(use):
    near = use("scan")
    assert "receipts.py:5 SHA-1 broken" in near and "other.py:5" not in near and "other.py (1)" in near
    assert "other.py:5" in use("scan", algorithm="md5") and "receipts.py" not in use(
        "scan", folder="other.py"
    )


def test_the_fixer_is_told_the_versions_and_hears_the_checks_before_it_submits(project, server, host):
    with project.mirror.checkout(project.commit) as folder:
        found = next(finding for finding in scan(folder).findings if finding.path == "receipts.py")
    brief = brief_for(project, "migrator", finding=replace(FINDING, fingerprint=found.fingerprint))
    submit = [Call("run_checks"), Call("submit_fix", summary="Use SHA-384")]
    server.script = turns(
        [Call("replace_text", path="receipts.py", old="sha1", new="md5"), Call("scan"), *submit],
        [Call("replace_text", path="receipts.py", old="md5", new="sha384"), *submit],
    )
    assert b"sha384" in fix_with_model(brief, host).edits["receipts.py"]
    assert f"python {sys.version.split()[0]}" in server.requests[0].prompt
    assert f"pytest {pytest.__version__}" in server.requests[0].prompt
    _, scanned, checked, submitted = server.requests[1].results
    assert scanned.startswith("The reviewer's rescan check: failed")
    assert "tests: passed" in checked and "rescan: failed. MD5 at receipts.py:5" in checked
    assert submitted.startswith("Held back")
