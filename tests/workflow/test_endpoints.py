"""What was seen in production: the schedule, the words, and the whole way from a classical nginx."""

import json
from contextlib import closing
from itertools import pairwise

import pytest

from shiproom.board.export import export
from shiproom.board.report import write_report
from shiproom.errors import ShiproomError
from shiproom.roles.scout.probing import watch_endpoints
from shiproom.state.database import Database
from shiproom.state.memos import EndpointRecord
from shiproom.workflow.endpoints import DAY_MS, HOUR_MS, MINUTE_MS, Endpoint, after_probe, day, is_due
from shiproom.workspace.repositories import read_listing
from tests.support.endpoints import free_port, nginx, scripted
from tests.support.fixes import write_certificate
from tests.support.people import eventually
from tests.support.programs import require_sandbox, shiproom
from tests.support.repos import git

START = 1_800_000_000_000
GROUPS = {"post-quantum": "X25519MLKEM768", "classical": "X25519", "inconclusive": ""}


def probe_times(status, landed_ms, days):
    record, times = EndpointRecord(), []
    for now in range(START, START + days * DAY_MS, MINUTE_MS):
        if is_due(record, landed_ms, now):
            record = after_probe(record, status, GROUPS[status], "", now)
            times.append(now - START)
    return times


def test_probes_are_daily_and_thin_out_after_a_ship_or_a_failure():
    assert probe_times("classical", 0, 3) == [0, DAY_MS, 2 * DAY_MS]
    for times in (probe_times("classical", START, 8), probe_times("inconclusive", 0, 8)):
        assert all(later - time <= time / 4 + MINUTE_MS for time, later in pairwise(times))
        assert len(times) < 45 and times[-1] - times[-2] == DAY_MS


def test_a_ship_makes_a_probe_due_and_so_does_a_clock_that_was_set_back():
    record = after_probe(EndpointRecord(), "classical", "X25519", "", START)
    assert not is_due(record, 0, START + 2)
    assert is_due(record, START + 1, START + 2) and is_due(record, 0, START - 9 * DAY_MS)


def records(statuses, step_ms=DAY_MS):
    seen = [EndpointRecord()]
    for at, status in enumerate(statuses.split()):
        note = "Connection refused." if status == "inconclusive" else ""
        seen.append(after_probe(seen[-1], status, GROUPS[status], note, START + at * step_ms))
    return seen


@pytest.mark.parametrize(
    ("statuses", "step_ms", "falls"),
    [
        ("classical classical", DAY_MS, 0),
        ("post-quantum inconclusive inconclusive post-quantum", DAY_MS, 0),
        ("post-quantum inconclusive classical inconclusive classical", DAY_MS, 1),
        ("post-quantum classical " * 2, HOUR_MS, 2),
        ("post-quantum classical " * 9, MINUTE_MS, 1),
    ],
)
def test_each_fall_is_announced_once(statuses, step_ms, falls):
    steps = [(old.announced, new.announced) for old, new in pairwise(records(statuses, step_ms))]
    assert steps.count(("post-quantum", "classical")) == falls


@pytest.mark.parametrize(
    ("statuses", "standing"),
    [
        ("", "not probed yet"),
        ("inconclusive", "inconclusive on 2027-01-15 (Connection refused)"),
        ("classical", "classical key exchange (X25519) on 2027-01-15"),
        (
            "post-quantum inconclusive",
            "inconclusive on 2027-01-16 (Connection refused); "
            "the last answer was post-quantum key exchange (X25519MLKEM768) on 2027-01-15",
        ),
        (
            "post-quantum classical",
            "fell back to classical key exchange (X25519) on 2027-01-16; "
            "it was last post-quantum on 2027-01-15",
        ),
    ],
)
def test_nothing_else_is_called_seen_in_production(statuses, standing):
    shown = Endpoint("shop", "a:1", records(statuses)[-1]).to_json()
    assert (shown["standing"], shown["seen_in_production"]) == (standing, None)


@pytest.mark.parametrize("column", ["endpoints", "Endpoint"])
def test_a_listing_has_endpoints(column, tmp_path):
    (tmp_path / "list.csv").write_text(f'name,url,{column}\na,x,"a:443, [::1]:22 ssh://b"\nb,y,\n')
    entries = read_listing(tmp_path / "list.csv", {})
    assert [each.settings.get("endpoints") for each in entries] == [["a:443", "[::1]:22", "ssh://b"], None]


def test_addresses_come_from_the_settings_alone_and_a_bad_one_is_refused(local):
    rig, calls = local(), []
    with scripted(calls.append) as stranger, scripted(lambda _: None) as ours:
        files = {
            "shiproom.toml": f'[repos.shop]\nendpoints = ["{stranger}"]\n',
            "a.py": f"A = '{stranger}'\n",
        }
        rig.add_repo("shop", files, gate=False, endpoints=["old.invalid:443"])
        add = ("-C", rig.workspace.root, "repo", "add", "shop", "--endpoint", ours, "--endpoint")
        refused = shiproom(*add, "no-port")
        assert refused.returncode == 2 and "Write HOST:PORT" in refused.stderr
        assert f"probes {ours}, and no longer old.invalid:443." in shiproom(*add, ours).stdout
        rig.say("lead", f"@scout scan {stranger}")
        rig.say("lead", "@scout scan shop")
    (seen,) = rig.status()["repos"][0]["endpoints"]
    assert (seen["address"], seen["status"], calls) == (ours, "inconclusive", [])
    with pytest.raises(ShiproomError, match=r"repos\.shop\.endpoints\.0: .*no endpoint"):
        rig.configure("repos.shop", endpoints=["https://a/path"])


def shown_everywhere(rig):
    """The endpoint's JSON, once chat, the terminal, the board and the report have given its words."""
    (seen,), folder = rig.status()["repos"][0]["endpoints"], rig.folder / f"look-{rig.skew}"
    with closing(Database.open_read_only(rig.workspace)) as database:
        export(rig.workspace, database, folder / "board", lambda *_: None)
        write_report(rig.workspace, database, folder / "report", lambda *_: None)
    assert json.loads((folder / "report/report.json").read_text())["repos"][0]["endpoints"] == [seen]
    chat = rig.say("lead", "@scout status").replace("\\", "")
    terminal = shiproom("-C", rig.workspace.root, "status").stdout
    pages = [(folder / name).read_text() for name in ("board/index.html", "report/summary.html")]
    assert all(seen["standing"] in text for text in (chat, terminal, *pages))
    return seen


def test_a_classical_nginx_is_probed_fixed_shipped_restarted_and_seen_in_production(local, tmp_path):
    require_sandbox()
    write_certificate(tmp_path)
    rig, port = local(), free_port()
    classical = f"server {{\n    listen 127.0.0.1:{port} ssl;\n    ssl_ecdh_curve X25519:prime256v1;\n}}\n"
    bare = rig.add_repo("shop", {"site.conf": classical}, test="true", endpoints=[f"127.0.0.1:{port}"])

    def status():
        return rig.status()["repos"][0]["endpoints"][0]["status"]

    def later(seconds):
        rig.skew += seconds
        watch_endpoints(rig.service.context)
        return rig.settle()

    with nginx(tmp_path, port, classical):
        rig.start(unattended=True)
        eventually(lambda: status() == "classical", 60, "the first probe")
        rig.say("lead", "@scout scan")
        assert "No test ran" in rig.ship("F1")
        later(0)
        assert (rig.finding("F1")["outcome"], status()) == ("fixed", "classical")
    with nginx(tmp_path, port, git(bare, "show", "main:site.conf")):
        assert "seen in production" in later(600)
        today = day(rig.service.context.clock() * 1000)
    seen = shown_everywhere(rig)
    assert (seen["group"], seen["seen_in_production"]) == ("X25519MLKEM768", today)
    assert rig.judged("shop").status == "passed"

    assert "no longer" not in later(3600) and status() == "inconclusive"
    with nginx(tmp_path, port, classical):
        assert "@lead **an endpoint is no longer post-quantum" in later(3600)
        assert "no longer" not in later(86400)
    assert shown_everywhere(rig)["standing"].startswith("fell back to classical")
