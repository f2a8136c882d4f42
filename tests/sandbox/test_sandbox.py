import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import pytest

from shiproom.errors import Interrupted, Refused
from shiproom.sandbox import Places, Sandbox, SandboxLimits, find_toolchain, require_sandbox
from shiproom.sandbox.registries import registry_settings
from tests.support import programs
from tests.support.repos import write_files


@pytest.fixture
def run(tmp_path):
    programs.require_sandbox()

    def run(command, limits=None, network=False, **options):
        scratch = tmp_path / uuid4().hex
        scratch.mkdir()
        sandbox = Sandbox(find_toolchain(command), limits or SandboxLimits(60), **options)
        return sandbox.run(command, Places.make(scratch / "checkout", scratch), network=network)

    return run


def python(source):
    return shlex.join([sys.executable, "-c", source])


def running(mark):
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [file] if mark.encode() in file.read_bytes() else []
    return found


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_it_reports_output_and_exit_code(run):
    outcome = run("echo out; echo err >&2; cat; exit 3")
    assert (outcome.exit_code, outcome.output, outcome.exceeded) == (3, "out\nerr\n", None)


@pytest.mark.parametrize("network", [False, True])
def test_no_variable_or_file_of_the_host_is_seen(run, tmp_path, monkeypatch, network):
    monkeypatch.setenv("DECOY_TOKEN", "decoy-value")
    write_files(tmp_path, {"keys/ship.key": "decoy-value"})
    outcome = run(f"env; cat /proc/[0-9]*/environ {tmp_path}/keys/ship.key", network=network)
    assert "HOME=/sandbox/home" in outcome.output and "No such file" in outcome.output
    assert "decoy-value" not in outcome.output


def test_set_up_reaches_a_listener_outside_only_if_it_is_named(run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        hosts = ("{}:{}".format(*server.getsockname()),)
        connect = python(f"import socket; socket.create_connection({server.getsockname()})")
        assert "ConnectionRefusedError" in run(connect, hosts=hosts).output
        assert "ConnectionRefusedError" in run(connect, network=True).output
        assert run(connect, network=True, hosts=hosts).exit_code == 0


def test_a_test_may_talk_to_its_own_server_and_use_shared_memory(run):
    source = """
import getpass, multiprocessing, socket
server = socket.create_server(("localhost", 0)); socket.create_connection(server.getsockname())
multiprocessing.Lock(); print(getpass.getuser())"""
    assert run(python(source)).output == "sandbox\n"


def test_only_its_own_folders_are_writable_and_it_has_no_capability(run):
    source = """
import os, sys
paths = [".", "/tmp", os.environ["HOME"], "/", "/usr", "/etc", "/dev", "/proc/sys", sys.prefix + "/lib"]
print([not os.statvfs(path).f_flag & os.ST_RDONLY for path in paths], open("/proc/self/status").read())"""
    output = run(python(source)).output
    assert output.startswith(str([True] * 3 + [False] * 6))
    assert "CapEff:\t0000000000000000" in output


def test_a_hidden_folder_stays_hidden_beneath_a_shown_one(run, tmp_path):
    write_files(
        tmp_path, {"srv/data.txt": "fixture", "srv/room/secrets/key": "decoy", "alias": tmp_path / "srv"}
    )
    shown = (tmp_path / "srv", tmp_path / "alias")
    hidden = (tmp_path / "srv/room", tmp_path / "srv/room/secrets")
    output = run(f"grep -r . {shown[0]} {shown[1]}", read_only=shown, hidden=hidden).output
    assert output.count("fixture") == 2 and "decoy" not in output


@pytest.mark.parametrize("path", ["/", "home", "home/room/secrets", "missing"])
def test_a_read_only_path_cannot_show_a_home_or_the_workspace(run, tmp_path, monkeypatch, path):
    write_files(tmp_path, {"home/room/secrets/key": "decoy"})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    with pytest.raises(Refused, match="read_only path"):
        run("true", read_only=(tmp_path / path,), hidden=(tmp_path / "home/room",))


def test_a_venv_in_the_workspace_works_and_shows_nothing_beside_it(run, tmp_path):
    room = tmp_path / "room"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", room], check=True)
    write_files(room, {"secrets/key": "decoy"})
    output = run(
        f"{room}/bin/python -c 'import sys, ssl; print(sys.prefix)'; ls {room}", hidden=(room,)
    ).output
    assert output.startswith(f"{room}\n") and "secrets" not in output


def test_a_shim_and_an_installation_under_a_home(run, tmp_path, monkeypatch):
    home = tmp_path / "home"
    node = home / ".nvm/versions/node/v24"
    files = {
        ".manager/shims/python": f'#!/bin/sh\nexec {sys.executable} "$@"\n',
        f"{node}/lib/node_modules/tool/cli": "#!/bin/sh\necho tool ran\n",
        f"{node}/bin/tool": Path("../lib/node_modules/tool/cli"),
        f"{node}/etc/npmrc": "decoy",
        "bin/helper": "#!/bin/sh\necho helper ran\n",
        "lib/node_modules/decoy": "decoy",
        ".ssh/key": "decoy",
    }
    write_files(home, files)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}/.manager/shims:{node}/bin:{home}/bin:{os.environ['PATH']}")
    output = run(
        f"python -c 'import sys; print(sys.prefix)' && tool && helper && grep -r decoy {home}"
    ).output
    assert output == f"{sys.prefix}\ntool ran\nhelper ran\n"


@pytest.mark.parametrize(
    ("command", "limits", "expected"),
    [
        ("sleep 600", SandboxLimits(seconds=0.3), "time"),
        (python("import time; x = b'1' * 10**8; time.sleep(600)"), SandboxLimits(60, memory_mb=50), "memory"),
        ("for i in $(seq 30); do sleep 600 & done; wait", SandboxLimits(60, processes=20), "processes"),
        ("head -c 30000000 /dev/zero; sleep 600", SandboxLimits(60, output_mb=20), "output"),
    ],
    ids=["time", "memory", "processes", "output"],
)
def test_a_limit_stops_it(run, command, limits, expected):
    outcome = run(command, limits)
    assert (outcome.exit_code, outcome.exceeded) == (None, expected)
    assert len(outcome.output) < 13 * 2**20


def test_one_file_cannot_grow_past_its_limit(run):
    outcome = run("head -c 2000000 /dev/zero > big; wc -c < big", SandboxLimits(60, file_mb=1))
    assert outcome.output.endswith(f"{2**20}\n")


def test_node_runs_under_a_small_memory_limit(run):
    programs.require("node", "sudo apt-get install nodejs")
    assert run("node -e 'setTimeout(console.log, 500, 1)'", SandboxLimits(60, memory_mb=200)).output == "1\n"


@pytest.mark.parametrize("end", ["exit 0", "sleep 600"])
def test_nothing_is_left_running(run, end):
    mark = uuid4().hex
    outcome = run(
        f"setsid sh -c 'touch up; sleep 600; : {mark}' & until [ -e up ]; do :; done; {end}", SandboxLimits(1)
    )
    assert outcome.exceeded or outcome.exit_code == 0
    assert not running(mark)


def test_it_can_be_cancelled(run):
    mark = uuid4().hex
    with pytest.raises(Interrupted):
        run(f"sleep 600; : {mark}", should_stop=lambda: True)
    assert not running(mark)


def test_it_dies_with_the_process_that_started_it(tmp_path):
    programs.require_sandbox()
    mark = uuid4().hex
    source = f"""
from pathlib import Path
from shiproom.sandbox import *
places = Places.make(Path("{tmp_path}/checkout"), Path("{tmp_path}"))
Sandbox(find_toolchain(), SandboxLimits()).run("touch up; sleep 600; : {mark}", places)"""
    with subprocess.Popen([sys.executable, "-c", source]) as process:
        wait_until((tmp_path / "checkout/up").exists)
        process.kill()
    wait_until(lambda: not running(mark))


def test_without_a_working_bubblewrap_it_refuses_with_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match=r"missing.*apt-get install bubblewrap"):
        require_sandbox()
    write_files(tmp_path, {"bwrap": "#!/bin/sh\necho no permission for a new namespace\nexit 1\n"})
    with pytest.raises(Refused, match=r"no permission.*AppArmor"):
        require_sandbox()


def test_registry_settings_carry_no_credential(tmp_path, monkeypatch):
    npmrc = "\ufeffregistry = https://npm.example/\r\n//npm.example/:_authToken=decoy\r\n_auth=decoy\r\n"
    write_files(tmp_path, {".npmrc": npmrc})
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    os.environ["PIP_INDEX_URL"] = "https://lead:de@coy@pip.example/simple?token=decoy"
    os.environ["https_proxy"] = "lead:decoy@proxy.example:3128"
    settings, _ = registry_settings()
    assert settings["NPM_CONFIG_REGISTRY"] == "https://npm.example/"
    assert settings["PIP_INDEX_URL"] == "https://pip.example/simple"
    assert "coy" not in str(settings)
