"""Calls go through the gateway, exactly as a model's do."""

import pytest

from shiproom.contracts import Task
from shiproom.llm.session import ModelSession
from shiproom.roles.migrator.with_model import FIXING
from tests.support.modelserver_jobs import RECEIPTS, brief_for

READ = "list_files read_file search"
RUN = "scan run_tests run_command list_package read_package search_package"
WRITE = "write_file replace_text delete_file restore_file regenerate add_dependency show_diff run_checks"


class Hands:
    def __init__(self, source, host, role="migrator", **fields):
        self.job = ModelSession("fix", brief_for(source, role, **fields), host, FIXING)
        self.edits = self.job.worktree.edits

    def __call__(self, tool, **arguments):
        return self.job.gateway.call(tool, arguments)


@pytest.fixture
def use(source, host):
    return Hands(source, host)


@pytest.mark.parametrize(
    ("role", "tools"),
    [
        ("scout", f"{READ} scan"),
        ("reviewer", f"{READ} {RUN}"),
        ("migrator", f"{READ} {RUN} {WRITE}"),
        ("shipper", ""),
        ("hunter", ""),
        ("nobody", ""),
    ],
)
def test_each_role_has_its_own_tools(source, host, role, tools):
    use = Hands(source, host, role)
    assert {tool.called for tool in use.job.gateway.offered()} == set(tools.split())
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
        ("package-lock.json", "add_dependency"),
        ("web/package.json", "add_dependency"),
        ("setup.py", "add_dependency"),
    ],
)
def test_where_the_migrator_cannot_write(use, host, path, reason):
    answers = [
        use("write_file", path=path, content="x"),
        use("replace_text", path=path, old="on", new="x"),
        use("delete_file", path=path),
        use("regenerate", command="true", paths=["fine.txt", path]),
    ]
    assert all(answer.startswith("Denied") and reason in answer for answer in answers)
    assert not use.edits
    assert len(host.logged("tool.decision", decision="deny")) == 4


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
    assert "numbered" in use("write_file", path="settings.py", content='DB_PASSWORD = "[masked]"\n')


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


def test_a_range_is_read_and_no_more(use):
    use("write_file", path="long.py", content="".join(f"value_{n} = {n}\n" for n in range(1, 3001)))
    assert use("read_file", path="long.py", start_line=1500, end_line=1501) == (
        "1500\tvalue_1500 = 1500\n1501\tvalue_1501 = 1501"
    )
    assert use("read_file", path="long.py", start_line=3000, end_line=9000) == "3000\tvalue_3000 = 3000"
    assert "before" in use("read_file", path="long.py", start_line=9, end_line=3)


def test_a_search_takes_a_pattern_a_glob_and_lines_of_context(use):
    assert use("search", text=r"^def \w+\(data", regex=True, glob="*.py", context=1).split("\n") == [
        "receipts.py-3- ",
        "receipts.py:4: def digest(data):",
        "receipts.py-5-     return hashlib.sha1(data).hexdigest()",
        "--",
    ]
    assert use("search", text="nowhere").startswith("No matches in")
    assert "not read as a pattern" in use("search", text="sha1|md5")
    assert "not valid" in use("search", text="(open", regex=True)
    assert use("search", text="digest", folder="absent").startswith("No file fits")
    use("write_file", path="slow.txt", content="a" * 5000 + "!")
    assert use("search", text="^(a+)+$", regex=True).startswith("No matches")


@pytest.mark.parametrize("renamed", [False, True])
def test_a_pattern_cannot_tell_what_a_secret_is(use, renamed):
    if renamed:
        use("replace_text", path="settings.py", old="DB_PASSWORD", new="NAME")
    right, wrong = (use("search", text=f"{guess}|masked#", regex=True) for guess in ("tr0ub", "tr0uc"))
    assert right == wrong and "settings.py:1:" in right


def test_a_replacement_that_misses_shows_what_is_there_and_any_edit_can_be_undone(use):
    missed = use("replace_text", path="receipts.py", old="def digest(data):\n  return x", new="")
    assert missed.endswith(
        "line 4 the file has:\ndef digest(data):\n    return hashlib.sha1(data).hexdigest()"
    )
    assert "line 1, 5" in use("replace_text", path="receipts.py", old="hashlib", new="lib", everywhere=True)
    assert "-import hashlib\n+import lib\n" in use("show_diff")
    use("restore_file", path="receipts.py")
    assert use("show_diff") == "No changes."


@pytest.mark.parametrize(
    ("path", "old", "new", "is_allowed"),
    [
        ("go.mod", "go 1.21", "go 1.24.0", True),
        ("package.json", '"node": ">=18"', '"node": ">=24.7"', True),
        ("pom.xml", "<release>8</release>", "<release>17</release>", True),
        ("go.mod", "go 1.21", "go 1.24\nreplace a => ../b", False),
        ("package.json", '"uuid": "3.4.0"', '"uuid": "9.0.1"', False),
        ("uv.lock", 'requires-python = ">=3.9"', 'requires-python = ">=3.11"', False),
    ],
)
def test_of_a_manifest_only_the_oldest_runtime_can_be_edited(use, path, old, new, is_allowed):
    use.edits[path] = old.encode()
    assert use("replace_text", path=path, old=old, new=new).startswith("Changed" if is_allowed else "Denied")
