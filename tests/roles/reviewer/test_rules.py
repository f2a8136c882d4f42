"""The parts of the checks that need no I/O."""

import base64
import json

import pytest

from shiproom.repo.paths import PathRules
from shiproom.roles.reviewer.checks.compatibility import damage
from shiproom.roles.reviewer.checks.outline import outline
from shiproom.roles.reviewer.checks.waivers import Waivers
from shiproom.testrun.commands import naming_each_test, script_command, script_files

TEST = "tests/unit/test_seals.py::Seals::test_known"


@pytest.mark.parametrize(
    "words",
    [
        TEST,
        f"`./{TEST}[case-1]`",
        "tests/unit/test_seals.py",
        "tests\\unit\\test_seals.py",
        "test_seals.py",
        "test_known",
        "Seals.test_known",
        "tests.unit.test_seals.Seals.test_known",
        "tests/unit/test_seals.py::Seals",
        "tests/unit/test_seals.py::test_known",
    ],
)
def test_a_waiver_is_understood_as_people_type_it(words):
    assert Waivers((words,)).cover_test(TEST)


@pytest.mark.parametrize(
    "words", ["", "tests", "tests/unit/", "test_kno", "seals.py", "other.py::test_known", "*"]
)
def test_a_waiver_covers_no_more_than_it_names(words):
    assert not Waivers((words,)).cover_test(TEST)


def test_protected_paths():
    rules = PathRules(protected=("deploy/prod/", "!.github"))
    inside = (
        ".github/workflows/a.yml",
        ".GitHub/x",
        "a/Jenkinsfile",
        "accepted-risks.md",
        "deploy/prod/a\nb",
    )
    assert all(map(rules.is_protected, inside))
    assert not any(map(rules.is_protected, ("deploy/nginx.conf", "github.py", "docs/ci.md")))


def test_test_files():
    rules = PathRules(test_files=("checks/*.lua",))
    inside = (
        "a/test_b.py",
        "a_test.go",
        "src/a.test.tsx",
        "src/test/java/A.java",
        "tests/x.bin",
        "checks/a.lua",
    )
    assert all(map(rules.is_test, inside))
    assert not any(map(rules.is_test, ("latest.js", "contest/a.py", "attest.py")))
    assert all(map(rules.is_test_config, ("a/conftest.py", "pytest.py", "unittest/__init__.py")))


@pytest.mark.parametrize(
    ("path", "source", "name"),
    [
        ("a.py", "class A:\n @mark.skip\n def test_x(self):\n  assert f(1) == 'VALUE'", "A::test_x"),
        ("a.js", "describe('s', () => it.skip('x y', () => { expect(f(1)).toBe('VALUE') }))", "x y"),
        ("a.go", 'package a\nfunc TestX(t *T) { t.Skip(); if f(1) != "VALUE" { t.Fatal() } }', "TestX"),
        ("A.java", 'class A { @Disabled void x() { assertEquals("VALUE", f(1)); } }', "A::x"),
    ],
)
def test_an_outline_sees_assertions_and_skips_but_not_layout(path, source, name):
    def unit(text):
        return outline(path, text.encode())[name]

    assert unit(source).skips == 1
    assert unit(source) == unit(source.replace("f(1)", "f(\n   1\n  )"))
    assert unit(source).assertions - unit(source.replace("VALUE", "OTHER")).assertions


def test_damage_keeps_the_shape_and_changes_the_secret():
    secret = bytes(range(200, 248))
    record = {"version": 2, "hex": secret.hex(), "text": base64.b64encode(secret).decode()}
    damaged = json.loads(damage(json.dumps(record).encode()))
    assert damaged["version"] == 2
    assert secret not in (bytes.fromhex(damaged["hex"]), base64.b64decode(damaged["text"], validate=True))
    assert all(damage(content) != content for content in (b"", b"\0", b"7", b"...", secret))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("/v/bin/python -m pytest", "/v/bin/python w.py"),
        ("PYTHONPATH=lib python -m unittest", 'PYTHONPATH="lib" python w.py'),
        ("uv run pytest", "uv run python w.py"),
        ("make test", "python3 w.py"),
    ],
)
def test_a_script_runs_as_the_tests_do(tmp_path, command, expected):
    assert script_command(command, "w.py", tmp_path) == expected


def test_what_a_command_names():
    assert script_files("make lint && ./scripts/test -x && sh all.sh") == {
        "Makefile",
        "scripts/test",
        "all.sh",
    }
    assert naming_each_test("python -m unittest discover -s t") == "python -m unittest discover -v -s t"
    assert naming_each_test("go test -json ./...") == "go test -json ./..."


def test_an_assertion_under_a_new_condition_can_be_passed_by():
    def exits(body):
        return outline("test_a.py", f"def test_a():\n    {body}\n".encode())["test_a"].exits

    assert exits("if False: assert f(1)") > exits("assert f(1)")


def test_a_ginkgo_spec_is_a_test_by_its_title():
    source = b"""package keys
var _ = Describe("keys", func() {
    It("signs twice", func() { Expect(Sign()).To(HaveLen(2)) })
    XIt("is pending", func() {})
})
"""
    units = outline("keys_test.go", source)
    assert [name for name in units if name] == ["signs twice"]
    assert units["signs twice"].assertions
