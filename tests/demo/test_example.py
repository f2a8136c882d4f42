"""The example has its six problems, and its fixes solve them."""

import sys

from shiproom import scanner
from shiproom.demo import example
from shiproom.roles.migrator.recipes import propose
from tests.support.fixes import SUNSET, run


def test_it_has_six_problems_in_six_files_and_states_some_lifetimes(tmp_path):
    example.write(tmp_path)
    findings = scanner.scan(tmp_path).findings
    assert sorted((finding.path, finding.family) for finding in findings) == sorted(
        (problem.path, problem.family) for problem in example.PROBLEMS.values()
    )
    lifetimes = {finding.family: finding.lifetime.years for finding in findings if finding.lifetime}
    assert lifetimes == {"RSA": 10, "ECDH": 7, "AES-128": 5}


def test_the_recipes_fix_two_and_leave_four(tmp_path):
    example.write(tmp_path)
    files = example.files()
    edits = [propose(finding, files.get, files).edits for finding in scanner.scan(tmp_path).findings]
    assert list(filter(None, edits)) == [example.fix("receipts", SUNSET), example.fix("tls", SUNSET)]


def test_the_fixes_stack_and_leave_nothing_open(tmp_path):
    overlays = [example.fix(name, SUNSET) for name in example.PROBLEMS]
    example.write(tmp_path, {path: content for overlay in overlays for path, content in overlay.items()})
    assert "Ran 28 tests" in run(sys.executable, *example.TEST_ARGUMENTS.split(), cwd=tmp_path)
    report = scanner.scan(tmp_path)
    assert report.verdict == "clean"
    assert {finding.sunset for finding in report.kept} == {SUNSET}
