"""A Python, a Node and a Go project, each with a dependency from a registry on loopback."""

import io
import shlex
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.support.programs import require
from tests.support.repos import push, write_files

PYTHON = shlex.quote(sys.executable)


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Serves the files it is given, and is the only registry that any tool is told of."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "registry")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "NPM_CONFIG_REGISTRY", "GOPROXY"):
            monkeypatch.setenv(name, url)
        monkeypatch.setenv("GOSUMDB", "off")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield lambda files: write_files(tmp_path / "registry", files) or url
        server.shutdown()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return buffer.getvalue()


def assert_tests_and_scripts_run(runner, script):
    main = runner.mirror.head("main")
    result = runner.run(main)
    assert result.detail == "1 test passed.", result.output
    assert runner.run_script(main, script, {}).data == {"answer": b"42"}


def test_python(make_runner, registry):
    wheel = {
        "answer.py": "value = '42'",
        "answer-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1\n",
        "answer-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "answer-1.dist-info/RECORD": "",
    }
    registry({"answer/answer-1-py3-none-any.whl": zipped(wheel)})
    files = {
        "test_it.py": "import answer, unittest\n"
        "class It(unittest.TestCase):\n def test(self): assert answer.value",
        "write.py": "import answer, sys\nopen(sys.argv[1] + '/answer', 'w').write(answer.value)",
    }
    setup = f"{PYTHON} -m venv .venv && .venv/bin/pip install answer"
    assert_tests_and_scripts_run(make_runner(files, ".venv/bin/python -m unittest", setup=setup), "write.py")


def test_node(make_runner, registry):
    require("npm", "sudo apt-get install nodejs npm")
    package = {
        "package/package.json": '{"name": "answer", "version": "1.0.0"}',
        "package/index.js": "exports.value = '42'",
    }
    url = registry({"answer.tgz": tarred(package)})
    files = {
        "package.json": f'{{"scripts": {{"test": "node --test"}},'
        f'"dependencies": {{"answer": "{url}/answer.tgz"}}}}',
        "it.test.js": "require('node:test')('it', () => require('node:assert').ok(require('answer').value))",
        "write.js": "require('fs').writeFileSync(process.argv[2] + '/answer', require('answer').value)",
    }
    assert_tests_and_scripts_run(make_runner(files, "npm test", setup="npm install --no-audit"), "write.js")


def test_go(make_runner, registry):
    require("go", "sudo apt-get install golang-go")
    name, module = "example.com/answer", "module example.com/answer\n"
    source = {f"{name}@v1.0.0/go.mod": module, f"{name}@v1.0.0/a.go": 'package answer\nconst Value = "42"\n'}
    version = f"{name}/@v/v1.0.0"
    registry(
        {
            f"{version}.mod": module,
            f"{version}.info": '{"Version": "v1.0.0"}',
            f"{version}.zip": zipped(source),
        }
    )
    files = {
        "go.mod": f"module service\ngo 1.19\nrequire {name} v1.0.0\n",
        "it_test.go": f'package service\nimport ("testing"; "{name}")\n'
        "func TestIt(t *testing.T) { t.Log(answer.Value) }\n",
        "write.go": f'//go:build ignore\n\npackage main\nimport ("os"; "{name}")\n'
        'func main() { os.WriteFile(os.Args[1]+"/answer", []byte(answer.Value), 0o600) }\n',
    }
    runner = make_runner(files, "go test ./...", setup="go mod tidy", test_memory_mb=2000)
    assert_tests_and_scripts_run(runner, "write.go")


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
