import json
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from sqlalchemy.exc import DBAPIError

from shiproom.board.pages import overview_page
from shiproom.board.programme import Programme
from shiproom.board.server import listen
from shiproom.board.snapshot import read_snapshot
from shiproom.errors import ShiproomError, Unavailable
from shiproom.state import events, memos
from shiproom.state.database import Database
from shiproom.workspace.create import InitOptions, create_workspace
from tests.support.board import Copy, serving_board
from tests.support.programs import shiproom


@pytest.fixture(scope="module")
def served(original, tmp_path_factory):
    copy = Copy(original, tmp_path_factory.mktemp("served") / "copy")
    with serving_board(copy.workspace) as process:
        copy.port, copy.secret = urlsplit(process.url).port, urlsplit(process.url).path.rstrip("/")
        yield copy


def ask(served, path="/", method="GET", secret=None, **headers):
    with closing(HTTPConnection("127.0.0.1", served.port)) as connection:
        connection.request(method, (served.secret if secret is None else secret) + path, headers=headers)
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        return reply


def test_only_loopback_names_are_answered(served):
    for host in ("elsewhere.invalid", "127.0.0.1.elsewhere.invalid", f"localhost.invalid:{served.port}", ""):
        for path in ("/", "/findings/F1.html", "/board.js"):
            reply = ask(served, path, Host=host)
            assert reply.status == 400 and "pay" not in reply.text
    assert ask(served, Host="localhost:8000").status == 200


def test_nothing_is_shown_without_the_secret_in_the_printed_address(served):
    assert len(served.secret) > 32
    for secret in ("", served.secret[:-1], f"{served.secret}0", "/%C3%A9", "/%ff"):
        for path in ("/", "/index.html", "/findings/F1.html", "/board.js"):
            reply = ask(served, path, secret=secret)
            assert reply.status == 403 and "pay" not in reply.text and served.secret not in str(reply.headers)
    reply = ask(served, "/findings/F1.html")
    assert reply.status == 200 and "pay" in reply.text
    assert (reply.getheader("Set-Cookie"), reply.getheader("Referrer-Policy")) == (None, "no-referrer")
    assert ask(served, "").getheader("Location").endswith(f"{served.secret}/")


def test_it_only_reads_and_serves_nothing_but_its_pages(served):
    assert {ask(served, method=method).status for method in ("POST", "PUT", "DELETE")} == {405}
    for path in ("/shiproom.toml", "/findings/F99.html", "/findings/..%2Findex.html", "/../shiproom.db"):
        assert ask(served, path).status == 404
    policy = ask(served).getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy and "unsafe" not in policy


def test_an_unchanged_page_is_not_sent_again(served):
    version = ask(served, "/board.css").getheader("ETag")
    assert ask(served, "/board.css", **{"If-None-Match": version}).status == 304


def test_a_mistake_in_the_configuration_is_named_and_passes(served):
    text = served.workspace.config_file.read_text()
    served.workspace.config_file.write_text(text + "\n[oops\n")
    reply = ask(served)
    served.workspace.config_file.write_text(text)
    assert reply.status == 503 and "not valid TOML" in reply.text
    assert ask(served).status == 200


def test_it_listens_on_loopback_and_names_a_taken_port():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ShiproomError, match="--port"):
        listen(taken.getsockname()[1])
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


def test_either_database_is_read_and_refuses_writes(tmp_path, either_database):
    workspace = create_workspace(tmp_path / "workspace", InitOptions("lead")).workspace
    with closing(Database.open(workspace)) as database, database.writing() as db:
        for finding, cause in (
            ("F1", "ship"),
            ("F1", "reopen"),
            ("F1", "start"),
            ("F2", "reopen"),
            ("F2", "ship"),
        ):
            events.add(db, events.Event(0, "finding.moved", "", finding, {"cause": cause}))
    with closing(Database.open_read_only(workspace)) as database:
        assert read_snapshot(workspace, database).reopened == {"F1"}
        assert "No repositories yet" in overview_page(
            Programme(read_snapshot(workspace, database), {}, {}), live=True
        )
        with pytest.raises((Unavailable, DBAPIError), match=r"read-?only"), database.writing() as db:
            memos.PAUSED_BY.put(db, "board")


def test_a_lost_database_is_not_made_again(copy):
    copy.workspace.database_file.unlink()
    done = shiproom("-C", copy.workspace.root, "board", "--export", copy.folder / "out")
    assert done.returncode == 2 and "shiproom status" in done.stderr
    assert not copy.workspace.database_file.exists()


def test_an_export_replaces_an_earlier_one_and_nothing_else(copy):
    copy.export()
    copy.export()
    index = copy.folder / "export/index.html"
    index.write_text("Someone's own page")
    with pytest.raises(ShiproomError, match="not an empty folder"):
        copy.export()
    assert index.read_text() == "Someone's own page"


def test_an_export_is_private_and_keeps_no_page_of_an_earlier_one(copy):
    folder = copy.folder / "export"
    folder.mkdir(mode=0o755)
    copy.export()
    assert folder.stat().st_mode & 0o777 == 0o700
    (folder / "findings/F99.html").write_bytes((folder / "findings/F1.html").read_bytes())
    (folder / "findings/notes.html").write_text("Someone's own page")
    folder.chmod(0o755)
    programme = copy.export()
    assert {page.stem for page in folder.glob("findings/*")} == {*programme.rows, "notes"}
    assert folder.stat().st_mode & 0o777 == 0o700


def test_neither_the_engine_nor_a_model_sdk_nor_the_signer_is_loaded():
    code = "import json, sys, shiproom.board.server, shiproom.board.report; print(json.dumps([*sys.modules]))"
    loaded = json.loads(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)
    heavy = {"dbos", "pydantic_ai", "google.genai", "anthropic", "openai", "mattermostdriver"}
    assert not {*heavy, "shiproom.signing.signer"} & set(loaded)
