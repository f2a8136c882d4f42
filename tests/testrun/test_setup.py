"""A project of each ecosystem, with its dependencies from a registry on loopback."""

import json
import shlex
import sys

import pytest

from shiproom.errors import Refused
from shiproom.testrun import TestRunner
from shiproom.testrun.manifests import dependency_changes
from tests.support.programs import require
from tests.support.registries import go_module, npm_package, wheel
from tests.support.repos import push, write_files

PYTHON = shlex.quote(sys.executable)


def assert_tests_and_scripts_run(runner, edits, script):
    result = runner.run(runner.mirror.head("main"), edits)
    assert result.detail == "1 test passed.", result.output
    assert runner.run_script(result.tree, script, {}).data == {"answer": b"42"}


def test_python_gets_a_library_that_main_lacks(make_runner, registry):
    registry(wheel("answer", "1.0", "value = '42'"))
    files = {
        "requirements.txt": "# none yet\n",
        "test_it.py": "import answer, unittest\n"
        "class It(unittest.TestCase):\n def test(self): assert answer.value",
        "write.py": "import answer, sys\nopen(sys.argv[1] + '/answer', 'w').write(answer.value)",
    }
    setup = (
        f"{PYTHON} -m venv --without-pip .venv && {PYTHON} -m pip --python .venv install -r requirements.txt"
    )
    runner = make_runner(files, ".venv/bin/python -m unittest", setup=setup)
    main = runner.mirror.head("main")
    edits = runner.add_dependency(main, None, "answer", "1.0")
    assert edits == {"requirements.txt": b"# none yet\nanswer==1.0\n"}
    assert_tests_and_scripts_run(runner, edits, "write.py")
    assert runner.package_files(main, edits, "Answer")["answer.py"] == b"value = '42'"


def test_node_is_tested_with_the_version_that_the_candidate_asks_for(make_runner, registry):
    require("npm", "sudo apt-get install nodejs npm")
    registry(npm_package(registry({}), "answer", {"1.0.0": {"v4.js": "exports.value = '42'"}, "2.0.0": {}}))
    files = {
        "package.json": '{"dependencies": {"answer": "1.0.0"}}',
        "it.test.js": "require('node:test')('it', () => { require('answer/v4') })",
        "write.js": "require('fs').writeFileSync(process.argv[2] + '/answer', require('answer/v4').value)",
    }
    runner = make_runner(files, "node --test", setup="npm install --no-audit")
    main = runner.mirror.head("main")
    assert_tests_and_scripts_run(runner, None, "write.js")
    edits = runner.add_dependency(main, None, "answer", "2.0.0")
    assert json.loads(edits.pop("package.json"))["dependencies"] == {"answer": "^2.0.0"} and not edits
    moved = runner.run(main, {"package.json": b'{"dependencies": {"answer": "^2.0.0"}}'})
    assert moved.status == "failed" and "Cannot find module 'answer/v4'" in moved.output


def test_what_npm_builds_while_it_installs_is_built_from_the_candidate(make_runner):
    require("npm", "sudo apt-get install nodejs npm")
    files = {
        "package.json": json.dumps({"scripts": {"prepare": "mkdir -p dist && cp source.js dist/index.js"}}),
        "source.js": "exports.value = 1",
        "it.test.js": "require('node:test')('it', () => require('assert').equal(require('./dist').value, 1))",
    }
    runner = make_runner(files, "node --test", setup="npm install --no-audit")
    main = runner.mirror.head("main")
    assert runner.run(main).passed
    assert runner.run(main, {"source.js": b"exports.value = 2"}).status == "failed"
    unbuilt = runner.run(main, {"source.js": None})
    assert unbuilt.status == "failed" and "source.js" in unbuilt.output


def test_a_change_to_compiled_source_is_not_tested_on_mains_extension(make_runner, tmp_path):
    files, changed = {"fast.c": "one", "notes.txt": ""}, {"fast.c": b"two"}
    runner = make_runner(files, "grep one fast.so", setup="cp fast.c fast.so")
    main = runner.mirror.head("main")
    assert runner.run(main, {"notes.txt": b"more"}).passed
    refused = runner.run(main, changed)
    assert refused.status == "error" and "fast.c. List such files in setup_files" in refused.detail
    listed = TestRunner(
        runner.mirror, runner.config.model_copy(update={"setup_files": ("*.c",)}), tmp_path / "listed"
    )
    assert listed.run(main, changed).status == "failed"


def test_go_gets_a_module_that_main_does_not_import(make_runner, registry):
    require("go", "sudo apt-get install golang-go")
    name = "example.com/answer"
    registry(go_module(name, "v1.0.0", 'package answer\nconst Value = "42"\n'))
    # No import of the standard library, which would take most of the time to compile.
    source = f'package main\nimport "{name}"\nfunc main() {{ println(answer.Value) }}\n'
    runner = make_runner({"go.mod": "module service\n\ngo 1.19\n"}, "go run .", setup="go mod tidy")
    main = runner.mirror.head("main")
    edits = {**runner.add_dependency(main, None, name, "1.0.0"), "main.go": source.encode()}
    result = runner.run(main, edits)
    assert (result.status, result.output) == ("passed", "42\n")
    assert [change.name for change in dependency_changes(runner.mirror, main, result.tree)] == [name]
    assert b"const Value" in runner.package_files(main, edits, name)["a.go"]


def test_maven_fetches_what_the_candidate_names_from_the_configured_mirror(
    make_runner, registry, tmp_path, monkeypatch
):
    require("mvn", "sudo apt-get install maven")
    # A parent is the one thing that Maven fetches without a plug-in.
    parent = "<groupId>example</groupId><artifactId>parent</artifactId><version>2</version>"
    pom = "<project><modelVersion>4.0.0</modelVersion>{}<packaging>pom</packaging></project>".format
    url = registry({"example/parent/2/parent-2.pom": pom(parent)})
    mirror = f"<mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{url}</url></mirror>"
    write_files(tmp_path, {"home/.m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    runner = make_runner({"README": ""}, "mvn -B validate", setup="mvn -B validate")
    child = pom(f"<parent>{parent}</parent><artifactId>service</artifactId>")
    result = runner.run(runner.mirror.head("main"), {"pom.xml": child.encode()})
    assert result.passed, result.output


def test_set_up_sees_the_candidates_manifests_and_is_kept_while_they_stay_the_same(make_runner):
    files = {"lists/base.txt": "# main\n", "requirements.txt": "-r lists/base.txt\n", "app.py": "main\n"}
    setup = "mkdir node_modules; (cat */base.txt *.py; date +%N) > node_modules/made"
    runner = make_runner(files, "cat node_modules/made", setup=setup)
    edits = {"lists/base.txt": b"# candidate\n", "app.py": b"candidate\n"}
    first = runner.run(runner.mirror.head("main"), edits).output
    assert first.startswith("# candidate\nmain\n")
    assert runner.run(runner.mirror.head("main")).output.startswith("# main\n")
    moved = push(runner.mirror.url, {"app.py": "later\n"})
    runner.mirror.fetch()
    assert runner.run(moved, edits).output == first


@pytest.mark.parametrize(
    ("path", "text", "setup", "reason"),
    [
        ("Cargo.toml", "[dependencies]\nring = '1'", "true", "does not know"),
        ("sub/Gemfile.lock", "rake (13)", "", "does not know"),
        ("requirements.txt", "absent-package==1", "true", "absent-package ==1, and it is not installed"),
        ("requirements-dev.txt", "pytest==1.0", "", "is installed"),
        ("package-lock.json", "{}", "", "nothing installs from package-lock.json"),
    ],
)
def test_a_dependency_that_was_not_installed_is_not_reported_as_tested(
    make_runner, path, text, setup, reason
):
    runner = make_runner({"a": ""}, f"{PYTHON} -c pass", setup=setup)
    result = runner.run(runner.mirror.head("main"), {path: text.encode()})
    assert result.status == "error" and reason in result.detail


def test_other_changes_to_manifests_pass_and_say_what_was_left_out(make_runner):
    runner = make_runner({"Gemfile": "old"}, f"{PYTHON} -c pass", setup="true", setup_files=["Cargo.*"])
    main = push(runner.mirror.url, {"Gemfile": "new"})
    runner.mirror.fetch()
    sound = {
        "Cargo.toml": b"",
        "requirements.txt": b"pytest>=1\nabsent-package; python_version < '3'\n",
        "tests/fixtures/Gemfile": b"",
    }
    assert runner.run(main, sound).detail == "The test command passed."
    noted = runner.run(main, {"docs/requirements.txt": b"absent-package", "Gemfile": b"old"})
    assert noted.passed and "Not tested: Gemfile" in noted.detail and "absent-package" in noted.detail


def test_a_name_is_never_a_command(make_runner):
    runner = make_runner({"package.json": "{}"}, "true")
    for name, version in (("a; touch b", "1"), ("--global", "1"), ("a", "latest"), ("owner/repo", "1")):
        with pytest.raises(Refused, match="is not"):
            runner.add_dependency(runner.mirror.head("main"), None, name, version)


def test_it_runs_once_on_main_and_no_run_can_change_the_result(make_runner):
    files = {"setup.sh": "mkdir deps; (cat version; date +%N) > deps/made", "version": "one\n", "gone": "x"}
    runner = make_runner(files, "cat deps/made; ls; echo planted > deps/made", setup="sh setup.sh")
    main = runner.mirror.head("main")
    edits = {"setup.sh": b"exit 1", "version": b"candidate\n", "gone": None}
    first, second = runner.run(main, edits), runner.run(main, edits)
    assert first.output == second.output and first.output.startswith("one\n") and "gone" not in first.output
    push(runner.mirror.url, {"version": "two\n"})
    runner.mirror.fetch()
    assert runner.run(main).output.startswith("two\n")


def test_links_lead_no_copy_or_deletion_outside(make_runner, tmp_path):
    write_files(tmp_path, {"outside/kept": "x"})
    setup = f"rm -r lib; ln -s {tmp_path}/outside lib; mkdir deps; touch deps/made"
    runner = make_runner({"lib/kept": "x"}, "true", setup=setup)
    linked = push(runner.mirror.url, {"deps": tmp_path / "outside"}, "work")
    runner.mirror.fetch()
    assert runner.run(linked).passed
    assert [path.name for path in (tmp_path / "outside").iterdir()] == ["kept"]


def test_a_failed_set_up_is_an_error_with_its_output(make_runner):
    runner = make_runner({"a": ""}, "true", setup="echo no such package; exit 4")
    result = runner.run(runner.mirror.head("main"))
    assert result.status == "error"
    assert result.detail == "The set-up command, run on main, exited with 4: no such package"


def test_what_was_built_from_main_does_not_stand_in_for_the_candidate(make_runner):
    require("make", "sudo apt-get install make")
    files = {"app.py": "bits = 128\n", "Makefile": "built: app.py\n\tcp app.py built\n"}
    load = f"{PYTHON} -c 'import app; print(app.bits)'"
    runner = make_runner(files, f"make -s; cat built; ls; {load}", setup=f"make; {load}")
    output = runner.run(runner.mirror.head("main"), {"app.py": b"bits = 256\n"}).output
    assert output.count("256") == 2 and "__pycache__" not in output
