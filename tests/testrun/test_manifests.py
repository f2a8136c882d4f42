"""Reading manifests, editing them, and proposing commands from them. Nothing is installed here."""

import json

import pytest

from shiproom.testrun.declarations import declared_in
from shiproom.testrun.dependency_edits import plan_addition
from shiproom.testrun.manifests import dependency_changes, dependency_lines
from shiproom.testrun.proposal import propose
from tests.support.repos import make_mirror

POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <properties><old.version>{}</old.version></properties>
  <!-- <dependencies></dependencies> -->
  <dependencies>
    <dependency><groupId>a</groupId><artifactId>old</artifactId><version>${{old.version}}</version></dependency>
  </dependencies>
  <build><plugins><plugin><dependencies></dependencies></plugin></plugins></build>
</project>
""".format


def npm_lock(version, host="registry.npmjs.org"):
    ids = {"version": version, "resolved": f"https://{host}/ids/-/ids.tgz"}
    others = {f"node_modules/p{number}": {"version": version} for number in range(500)}
    return json.dumps({"packages": {"node_modules/ids": ids, **others}})


NODE = {"package.json": '{"dependencies": {"ids": "^3"}}', "package-lock.json": npm_lock("3.0.0")}


def changed(tmp_path, old, new, reader=dependency_lines):
    mirror = make_mirror(tmp_path, {"README": "", **old})
    main = mirror.head("main")
    return reader(mirror, main, mirror.write_tree(main, {path: text.encode() for path, text in new.items()}))


@pytest.mark.parametrize(
    ("old", "new", "lines"),
    [
        (
            NODE,
            {"package-lock.json": npm_lock("3.4.0")},
            ["ids ^3 (locked at 3.0.0) → ^3 (locked at 3.4.0), from npm (package.json)"],
        ),
        (
            {"requirements.txt": "A_b==1\ngone\n"},
            {"requirements.txt": "\ufeffa-b == 1 \\\r\n --hash=sha256:0\r\nc @ https://u:p@h.example/c\r\n"},
            [
                "c any version, new, from https://h.example/c (requirements.txt)",
                "gone removed (requirements.txt)",
            ],
        ),
        (
            {},
            {
                "pyproject.toml": '[tool.poetry.dependencies]\npython = "^3"\nkem = "^1"',
                "poetry.lock": '[[package]]\nname = "KEM"\nversion = "1.2"',
            },
            ["kem ^1 (locked at 1.2), new, from PyPI (pyproject.toml)"],
        ),
        (
            {},
            {"setup.py": "need = ['kem>=1']\nsetup(install_requires=need, python_requires='>=3')"},
            ["kem >=1, new, from PyPI (setup.py)"],
        ),
        (
            {},
            {"go.mod": "require (\n\ta.io/x v1.0.0\n\ta.io/y v1 // indirect\n)\nreplace a.io/x => ../x\n"},
            ["a.io/x v1.0.0, new, from ../x (go.mod)"],
        ),
        ({"pom.xml": POM(1)}, {"pom.xml": POM(2)}, ["a:old 1 → 2, from Maven Central (pom.xml)"]),
        ({}, {"Cargo.lock": "x"}, ["Cargo.lock changed, and what it changes is not listed here"]),
        (
            {},
            {"setup.py": "setup(install_requires=open('needs').readlines())"},
            ["setup.py changed, and the requirements that it computes are not listed here"],
        ),
    ],
    ids=["npm", "pip", "poetry", "setup.py", "go", "maven", "unknown", "computed"],
)
def test_direct_changes_are_listed_with_version_and_source(tmp_path, old, new, lines):
    assert changed(tmp_path, old, new) == lines


@pytest.mark.parametrize(
    ("old", "new", "from_registry"),
    [
        (NODE, {"package-lock.json": npm_lock("3.0.0", "else.example")}, False),
        (
            {**NODE, "package-lock.json": npm_lock("3.0.0", "ours.example")},
            {"package-lock.json": npm_lock("3.1.0", "ours.example")},
            True,
        ),
        ({}, {"package.json": '{"dependencies": {"ids": "owner/ids"}}'}, False),
        ({}, {"package.json": "[1"}, False),
        ({}, {"pom.xml": "<project>"}, False),
        ({}, {"requirements.txt": "--extra-index-url https://else.example/simple"}, False),
    ],
)
def test_another_source_is_not_taken_for_the_registry(tmp_path, old, new, from_registry):
    assert [item.from_registry for item in changed(tmp_path, old, new, dependency_changes)] == [from_registry]


@pytest.mark.parametrize(
    ("path", "text", "name", "declared"),
    [
        ("requirements.txt", "kem_x==1\r\nKem[a]>=1,<2  # why\r\n", "kem", {"kem-x": "==1", "kem": "==2.0"}),
        ("pyproject.toml", '[project]\ndependencies = ["a"]\n', "kem", {"a": "", "kem": ">=2.0"}),
        ("pyproject.toml", '[project]\ndependencies = ["kem>=1"]\n', "kem", {"kem": ">=2.0"}),
        ("setup.py", "setup(install_requires=[\n    'a[b]',\n])", "kem", {"a": "", "kem": ">=2.0"}),
        ("setup.cfg", "[options]\ninstall_requires =\n  a\n  kem>1\n", "kem", {"a": "", "kem": ">=2.0"}),
        ("pom.xml", POM(1), "a:new", {"a:old": "1", "a:new": "2.0"}),
        ("pom.xml", POM(1), "a:old", {"a:old": "2.0"}),
        ("pom.xml", "<project></project>", "a:new", {"a:new": "2.0"}),
    ],
)
def test_a_manifest_without_a_tool_is_edited_in_place(path, text, name, declared):
    edits = plan_addition({path: text.encode()}, "", name, "2.0", dev=False).edits
    assert {item.name: item.version for item in declared_in(path, edits)} == declared
    assert all(part.encode() in edits[path] for part in ("\r\n", "[a]", "# why", "<!--") if part in text)


def test_an_edit_keeps_the_bytes_around_it_and_refuses_what_it_cannot_read():
    saved = b"\xef\xbb\xbfkem==1\r\n# caf\xe9\r\n"
    edits = plan_addition({"requirements.txt": saved}, "", "kem", "2", dev=False).edits
    assert edits == {"requirements.txt": saved.replace(b"==1", b"==2")}
    wide = {"requirements.txt": "kem==1\n".encode("utf-16")}
    assert [item.version for item in declared_in("requirements.txt", wide)] == ["unreadable"]
    with pytest.raises(ValueError, match="not UTF-8"):
        plan_addition(wide, "", "kem", "2", dev=False)


@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        ({**NODE, "package.json": '{"scripts": {"test": "mocha"}}'}, "npm ci", "npm test"),
        (
            {"package.json": '{"main": "./dist/a.js", "scripts": {"test": "jest", "build": "tsc"}}'},
            "npm install",
            "npm run build && npm test",
        ),
        ({"go.mod": "", "a.go": "", "b.go": "", "tools/test_a.py": ""}, "go mod download", "go test ./..."),
        ({"pom.xml": POM(1)}, "mvn -B", "mvn -B -o test"),
        ({"uv.lock": 'name = "pytest"', "test_a.py": ""}, "uv sync --locked", ".venv/bin/python -m pytest"),
        (
            {"poetry.lock": "#", "tests/test_a.py": ""},
            "poetry install",
            ".venv/bin/python -m unittest discover -s tests",
        ),
        (
            {
                "pyproject.toml": "[project.optional-dependencies]\ntest = []\ndocs = []",
                "requirements-dev.txt": "",
                "requirements-docs.txt": "",
                "test_a.py": "",
            },
            "pip install -r requirements-dev.txt -e '.[test]' pytest",
            ".venv/bin/python -m pytest",
        ),
    ],
)
def test_commands_are_proposed_from_the_files(tmp_path, files, setup, test):
    mirror = make_mirror(tmp_path, files)
    proposal = propose(mirror, mirror.head("main"))
    assert setup in proposal.setup and proposal.test == test
