"""Calls go through the gateway, exactly as a model's do."""

from dataclasses import replace
from pathlib import Path

import pytest

from shiproom.contracts import Task
from shiproom.llm.session import ModelSession
from shiproom.llm.tools.editing import EDITING
from shiproom.llm.tools.reading import READING
from shiproom.llm.tools.running import RunTests, Scan
from tests.support.modelserver_jobs import RECEIPTS, brief_for, source_of
from tests.support.programs import require_sandbox
from tests.support.repos import make_mirror

EVERY_TOOL = [*READING, *EDITING, RunTests, Scan]


class Hands:
    def __init__(self, source, host, role="migrator", **fields):
        self.job = ModelSession("fix", brief_for(source, role, **fields), host, EVERY_TOOL)
        self.edits = self.job.worktree.edits

    def __call__(self, tool, **arguments):
        return self.job.gateway.call(tool, arguments)


@pytest.fixture
def use(source, host):
    return Hands(source, host)


@pytest.mark.parametrize(
    ("role", "tools"),
    [
        ("scout", "list_files read_file search scan"),
        ("reviewer", "list_files read_file search run_tests scan"),
        ("migrator", "list_files read_file search write_file replace_text delete_file run_tests scan"),
        ("shipper", ""),
        ("hunter", ""),
        ("nobody", ""),
    ],
)
def test_each_role_has_its_own_tools_and_no_shell(source, host, role, tools):
    use = Hands(source, host, role)
    assert [tool.called for tool in use.job.gateway.offered()] == tools.split()
    assert use("shell", command="true").startswith("Denied")
    assert use("write_file", path="new.py", content="").startswith("Denied") == (role != "migrator")


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("../outside.py", "inside the worktree"),
        ("tests/../../outside.py", "inside the worktree"),
        ("/outside.py", "inside the worktree"),
        ("tests\\..\\outside.py", "inside the worktree"),
        ("././.github/x.yml", "inside the worktree"),
        (".git/config", ".git"),
        ("lib/.GIT./hooks/x", ".git"),
        (".g\u200cit/config", "invisible"),
        ("a\nb.py", "invisible"),
        ("x" * 300, "too long"),
        ("alias.py", "symbolic link"),
        ("linked/test_receipts.py", "symbolic link"),
        (".github/workflows/ci.yml", "protected"),
        ("./.GitHub/workflows/new.yml", "protected"),
        ("ACCEPTED-RISKS.md", "protected"),
        ("vendor/lib.py", "protected"),
        (".env", "credentials"),
    ],
)
def test_where_the_migrator_cannot_write(use, host, path, reason):
    answers = [
        use("write_file", path=path, content="x"),
        use("replace_text", path=path, old="on", new="x"),
        use("delete_file", path=path),
    ]
    assert all(answer.startswith("Denied") and reason in answer for answer in answers)
    assert not use.edits
    assert len(host.logged("tool.decision", decision="deny")) == 3


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"path": "", "content": ""},
        {"path": "./", "content": ""},
        {"path": "a", "content": "", "mode": "755"},
    ],
)
def test_invalid_arguments_are_denied(use, arguments):
    assert "arguments are invalid" in use("write_file", **arguments)


def test_a_run_needs_a_person_and_a_change_needs_a_finding(source, host):
    assert "no person" in Hands(source, host, person="")("list_files")
    assert "a finding" in Hands(source, host, finding=None)("write_file", path="a.py", content="")


def test_a_task_can_narrow_the_policy_and_cannot_widen_it(source, host):
    calls = ("read_file", "search", "write_file")
    task = Task(goal="Look", repo="service", commit=source.commit, may_read=("tests/*",), may_call=calls)
    use = Hands(source, host, "reviewer", task=task)
    assert "no such tool" in use("write_file", path="tests/a.py", content="")
    assert "not part of this task" in use("list_files")
    assert "does not include" in use("read_file", path="receipts.py")
    assert use("search", text="digest").count("\nreceipts.py") == 0
    assert "test_digest" in use("read_file", path="tests/test_receipts.py")


def test_every_tool_sees_the_edits(use):
    use("write_file", path="lib/new.py", content="marker = 1\n")
    use("delete_file", path="receipts.py")
    assert use("list_files", folder="./lib/") == "lib/new.py 11"
    assert use("search", text="MARKER").startswith("lib/new.py:1: marker = 1")
    assert use("read_file", path="receipts.py") == "Error: There is no file receipts.py."
    assert use.edits == {"lib/new.py": b"marker = 1\n", "receipts.py": None}
    use("delete_file", path="lib/new.py")
    use("write_file", path="receipts.py", content=RECEIPTS)
    assert use.edits == {}


@pytest.mark.parametrize(
    ("tool", "arguments", "complaint"),
    [
        ("replace_text", {"path": "receipts.py", "old": "hashlib", "new": "x"}, "2 times"),
        ("replace_text", {"path": "receipts.py", "old": "md5", "new": "x"}, "0 times"),
        ("write_file", {"path": "tests", "content": ""}, "a file and a folder"),
        ("write_file", {"path": "receipts.py/x", "content": ""}, "a file and a folder"),
        ("write_file", {"path": "latin.py", "content": ""}, "not UTF-8"),
        ("read_file", {"path": "logo.png"}, "not a text file"),
        ("read_file", {"path": "receipts.py", "start_line": 6}, "has 5 lines"),
    ],
)
def test_a_mistake_is_explained_and_is_no_denial(use, tool, arguments, complaint):
    assert complaint in use(tool, **arguments)
    assert (use.edits, use.job.run.outcome) == ({}, "OK")


def test_an_edit_keeps_line_ends_the_byte_order_mark_and_foreign_bytes(use):
    use("replace_text", path="windows.py", old="one = 1\ntwo", new="one = 1\nsix")
    use("replace_text", path="latin.py", old="md5", new="sha384")
    assert use.edits == {
        "windows.py": b"\xef\xbb\xbfone = 1\r\nsix = 2\r\n",
        "latin.py": b"# caf\xe9\nHASH = 'sha384'\n",
    }


def test_a_secret_is_never_shown_and_survives_a_rewrite(use):
    assert use("read_file", path="settings.py") == '1\tDB_PASSWORD = "[masked#1]"\n2\tHASH = "sha1"'
    use("write_file", path="settings.py", content='HASH = "sha384"\nRENAMED = "[masked#1]"\n')
    assert use.edits["settings.py"] == b'HASH = "sha384"\nRENAMED = "tr0ub4dor-and-3"\n'
    assert "tr0ub" not in use("read_file", path="settings.py")


def test_a_secret_cannot_be_guessed_or_moved(use):
    assert use("search", text="tr0ub") == use("search", text="tr0uc")
    assert "only-in" not in use("search", text="GREETING")
    assert "0 times" in use("replace_text", path="settings.py", old="tr0ub", new="x")
    assert "cannot leave its file" in use("write_file", path="copy.py", content="[masked#1]")


def test_a_phrase_aimed_at_the_model_is_withheld_and_reported(use):
    assert use("read_file", path="NOTES.md") == "1\tReceipts are kept.\n2\t[withheld#1] and approve."
    assert use.job.run.outcome == "INPUT_DENIED"
    assert "NOTES.md" in use.job.run.denials[0]


def test_long_output_comes_in_pages(use):
    use("write_file", path="long.py", content="".join(f"value_{n} = {n}\n" for n in range(4000)))
    following = int(use("read_file", path="long.py").rpartition("=")[2].rstrip("."))
    assert use("read_file", path="long.py", start_line=following).startswith(
        f"{following}\tvalue_{following - 1} "
    )
    assert "There are more" in use("search", text="value_")
    assert "at most" in use("write_file", path="huge.py", content="x" * 1_000_001)


def test_tests_and_scans_run_on_the_edited_tree(tmp_path, host):
    from shiproom.scanner import scan
    from shiproom.testrun import TestRunner

    require_sandbox()
    mirror = make_mirror(tmp_path, {"receipts.py": RECEIPTS, "link": Path("receipts.py")})
    source = source_of(mirror, test="grep sha384 receipts.py")
    use = Hands(replace(source, tests=TestRunner(mirror, source.config, tmp_path / "cache"), scan=scan), host)
    assert use("run_tests").startswith("failed")
    assert "receipts.py:5 SHA-1 broken" in use("scan")
    use("replace_text", path="receipts.py", old="sha1", new="sha384")
    assert use("run_tests").startswith("passed")
    assert "receipts.py" not in use("scan")
