"""What is read, what is left out, and that odd files neither stop a scan nor shift a line."""

import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from shiproom.demo import example
from shiproom.errors import Interrupted, ShiproomError
from shiproom.scanner import Gap, Options, run, scan
from shiproom.scanner.resolve.project import MAX_DEPENDENTS
from shiproom.scanner.tree import MAX_BYTES
from tests.support.scanning import CASES, files_of, scanned, weak, write

MD5 = 'import hashlib\n\nhashlib.md5(b"x")\n'


def test_a_syntax_error_and_an_empty_file_are_not_silence(tmp_path):
    broken = 'import hashlib\nh = hashlib.sha1(b"x")\ndef unfinished(:\n'
    report = scanned(tmp_path, {"__init__.py": "", "a.py": broken})
    assert weak(report) == [(2, "SHA-1")]
    assert report.files.read == 2
    assert report.files.read_in_part == (Gap("a.py", "syntax error at line 3"),)


@pytest.mark.parametrize(
    "content",
    [
        MD5.replace("\n", "\r\n").encode(),
        MD5.replace("\n", "\r").encode(),
        MD5.encode("utf-8-sig"),
        MD5.replace("\n\n", "\n# café\n").encode("latin-1"),
        MD5.replace("\n\n", "\n# a\u2028b\x0cc\x85\n").encode(),
        MD5.rstrip().encode(),
    ],
)
def test_line_ends_and_encodings_shift_nothing(tmp_path, content):
    (use,) = scanned(tmp_path, {"a.py": content}).uses
    assert (use.line, use.column) == (3, 1)
    assert content[use.start_byte : use.end_byte] == b'hashlib.md5(b"x")'


def test_columns_count_characters_and_the_literal_is_located(tmp_path):
    code = 'import hashlib\nNAME = "md5"\né = hashlib.new(NAME)\n'
    name, use = scanned(tmp_path, {"a.py": code}).uses
    assert (use.line, use.column) == (3, 5)
    assert (name.line, name.via.line, name.finding) == (2, 3, use.finding)
    assert code.encode()[use.literal.start_byte : use.literal.end_byte] == b'"md5"'


def test_what_cannot_be_read_is_named_and_never_clean(tmp_path):
    files = {"main.rs": "fn main() {}", "big.js": " " * (MAX_BYTES + 1), "wide.py": MD5.encode("utf-16")}
    report = scanned(tmp_path, files)
    assert report.verdict == "not-assessed"
    assert [(gap.path, gap.reason) for gap in report.files.not_assessed] == [
        ("big.js", "larger than 4 MB"),
        ("main.rs", "Rust is not a language that we read"),
        ("wide.py", "not UTF-8 text"),
    ]
    assert scanned(tmp_path, {"fine.py": "x = 1"}).verdict == "incomplete"


def test_tests_and_vendored_files_need_all(tmp_path):
    paths = ["a.py", "tests/b.py", "test_c.py", "vendor/d.py", "node_modules/e.py", "src/main/build/f.py"]
    files = dict.fromkeys(paths, MD5)
    assert [use.path for use in scanned(tmp_path, files).uses] == ["a.py", "src/main/build/f.py"]
    assert len(scanned(tmp_path, files, include_all=True).uses) == len(paths)


def test_gitignore_is_obeyed_at_every_level(tmp_path):
    files = dict.fromkeys(["a.py", "out/b.py", "sub/gen_c.py", "sub/gen_keep.py", "sub/d.py"], MD5)
    files |= {
        ".gitignore": "\ufeffout/\r\ngen_*.py\r\n!\r\n[\r\n",
        "sub/.gitignore": "!gen_keep.py\n/d.py\n",
        ".git/HEAD": "",
    }
    assert [use.path for use in scanned(tmp_path, files, include_all=True).uses] == [
        "a.py",
        "sub/gen_keep.py",
    ]
    assert [use.path for use in scan(tmp_path / "sub").uses] == ["gen_keep.py"]
    assert len(scanned(tmp_path, files, gitignore=False).uses) == 5


def test_links_are_never_followed(tmp_path):
    root = write(tmp_path / "repo", {"a.py": MD5})
    write(tmp_path, {"outside.py": MD5})
    (root / "loop").symlink_to(root)
    (root / "self.py").symlink_to("self.py")
    (root / "out.py").symlink_to(tmp_path / "outside.py")
    os.mkfifo(root / "pipe.py")
    report = scan(root)
    assert [use.path for use in report.uses] == ["a.py"]
    assert [gap.path for gap in report.files.not_assessed] == ["out.py"]


def test_a_script_is_known_by_its_first_line(tmp_path):
    assert weak(scanned(tmp_path, {"tool": f"#!/usr/bin/env python3\n{MD5}"})) == [(4, "MD5")]


@pytest.mark.parametrize(
    "code",
    [
        "x=" + "[" * 3000 + 'require("crypto").createHash("md5")' + "]" * 3000,
        "function f(e){return e+1};" * 5000 + 'require("crypto").createHash("md5")',
        'require("crypto").createHash("md5")' + ".update(a)" * 3000,
    ],
    ids=["nested", "minified", "chained"],
)
def test_extreme_shapes_are_read(tmp_path, code):
    report = scanned(tmp_path, {"a.js": code})
    assert weak(report) == [(1, "MD5")]
    assert not report.files.not_assessed


def test_a_chain_too_long_to_follow_is_for_review(tmp_path):
    chain = "".join(f"a{n + 1} = a{n}\n" for n in range(500))
    (use,) = scanned(tmp_path, {"a.py": f'import hashlib\na0 = "sha256"\n{chain}hashlib.new(a500)'}).uses
    assert use.status == "review"


def test_damaged_source_never_defeats_the_analysis(tmp_path):
    chance = random.Random(1)
    for number, case in enumerate(CASES.values()):
        for path, code in files_of(case).items():
            for _ in range(6 if code else 0):
                at = chance.randrange(len(code))
                code = code[:at] + chance.choice("(){}[],.=\"'\n ") + code[at + chance.randrange(12) :]
            write(tmp_path / str(number), {path: code})
    report = scan(tmp_path)
    assert report.files.read_in_part
    assert report.files.not_assessed == ()


def test_workers_and_threads_give_the_same_report(tmp_path, monkeypatch):
    for copy in "ab":
        example.write(tmp_path / copy)
    alone = scan(tmp_path)
    monkeypatch.setattr(run, "BYTES_PER_WORKER", 1)
    monkeypatch.setattr("shiproom.scanner.workers.BATCH_BYTES", 2000)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(scan, [tmp_path] * 2)) == [alone] * 2


def test_a_scan_reports_progress_and_can_be_stopped(tmp_path):
    write(tmp_path, {"a.py": MD5, "b.py": MD5})
    steps = []
    scan(tmp_path, Options(), progress=lambda done, total: steps.append((done, total)))
    assert steps == [(1, 2), (2, 2)]
    with pytest.raises(Interrupted):
        scan(tmp_path, should_stop=lambda: True)
    with pytest.raises(ShiproomError, match="took more than"):
        scan(tmp_path, seconds=0)
    with pytest.raises(ShiproomError, match="no folder"):
        scan(tmp_path / "missing")


def test_a_lone_test_file_is_left_out_and_examples_are_read(tmp_path):
    files = dict.fromkeys(
        ("test.py", "tests.py", "latest.py", "examples/a.py"), "import hashlib\nhashlib.md5()"
    )
    report = scanned(tmp_path, files | {"test.js": "crypto.createHash('md5')"})
    assert [use.path for use in report.uses] == ["examples/a.py", "latest.py"]


def git(folder, *words):
    subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)


def test_committed_source_is_read_whatever_its_folder_or_the_ignore_file_says(tmp_path):
    tracked = ["app/build/sign.py", "app/target/auth.py", "local/kept.py", "settings_local.py"]
    write(tmp_path, dict.fromkeys(tracked, MD5) | {".gitignore": "local/\n*_local.py\n"})
    git(tmp_path, "init")
    git(tmp_path, "add", "--force", ".")
    report = scanned(tmp_path, dict.fromkeys(["dist/a.py", "local/scratch.py", "tests/b.py"], MD5))
    assert [use.path for use in report.uses] == tracked
    assert report.files.left_out_paths == ("dist", "local/scratch.py", "tests")
    assert [use.path for use in scan(tmp_path / "app").uses] == ["build/sign.py", "target/auth.py"]


def test_what_is_stored_elsewhere_is_named_with_the_cause(tmp_path):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1200\n"
    modules = '[submodule "a"]\n\tpath = libs/absent\n[submodule "b"]\n\tpath = libs/present\n'
    (tmp_path / "libs/absent").mkdir(parents=True)
    files = {"ca.pem": pointer, "keys.json": pointer, ".gitmodules": modules, "libs/present/a.py": "x = 1"}
    report = scanned(tmp_path, files)
    assert (report.verdict, report.files.read) == ("incomplete", 1)
    assert [(gap.path, gap.reason.partition(",")[0]) for gap in report.files.not_assessed] == [
        ("ca.pem", "stored in Git LFS"),
        ("keys.json", "stored in Git LFS"),
        ("libs/absent", "a submodule"),
    ]


def test_a_huge_file_of_any_kind_is_named_and_skipped(tmp_path):
    for name in ("dump.bin", "dump.json"):
        with (tmp_path / name).open("wb") as file:
            file.truncate(300_000_000)
    report = scanned(tmp_path, {"a.py": MD5})
    assert weak(report) == [(3, "MD5")]
    assert [gap.path for gap in report.files.not_assessed] == ["dump.bin", "dump.json"]


def test_unrelated_files_do_not_displace_a_caller(tmp_path):
    files = {
        "link/__init__.py": "",
        "link/frames.py": "import hmac\ndef tag(key, data, md):\n    return hmac.new(key, data, md)\n",
        "link/zone.py": "import hashlib\nfrom link.frames import tag\ntag(b'', b'', hashlib.md5)\n",
    }
    files |= {f"link/other{number}.py": "from link import frames\n" for number in range(MAX_DEPENDENTS + 1)}
    assert [use.family for use in scanned(tmp_path, files).uses if use.path == "link/frames.py"] == ["MD5"]


def test_a_function_with_too_many_callers_is_named_and_its_odd_caller_is_followed(tmp_path):
    code = "import os\nfrom Crypto.Cipher import AES\ndef seal(key):\n    return AES.new(key, AES.MODE_GCM)\n"
    code += "seal(os.urandom(32))\n" * 70
    assert scanned(tmp_path, {"a.py": code}).verdict == "incomplete"
    report = scanned(tmp_path, {"a.py": code + "seal(os.urandom(16))\n"})
    assert [finding.algorithm for finding in report.findings] == ["AES-128"]
    assert report.files.read_in_part == (Gap("a.py", "seal has too many callers to follow them all"),)


def test_flow_annotations_are_no_syntax_error(tmp_path):
    code = "// @flow\ntype Sum = string;\nfunction f(text: string): Sum {\n  crypto.createHash('md5');\n}\n"
    report = scanned(tmp_path, {"a.js": code})
    assert (weak(report), report.files.read_in_part) == ([(4, "MD5")], ())
