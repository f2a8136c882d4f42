"""A throw-away PostgreSQL from Debian's package, on a Unix socket in a folder of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from tests.support.people import eventually
from tests.support.programs import missing

INSTALL = "sudo apt-get install postgresql"
# The server trusts its socket. The password is there so that tests can look for it in logs.
PASSWORD = "database-password-0001"


def programs_folder():
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return found[-1].resolve().parent if found else None


class Postgres:
    """A context manager. PostgreSQL refuses to run as root, so root runs it as `nobody`.

    With an `address` it trusts that whole network too, which must then be a private one of the caller's.
    """

    def __init__(self, address=""):
        self._address = address
        self._programs = programs_folder()
        self._process = None

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="shiproom-pg-", dir="/tmp"))
        self._as = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        if os.getuid() == 0:
            shutil.chown(self.folder, "nobody")
            self._as["user"] = "nobody"
        options = ["--username=shiproom", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([self._programs / "initdb", *options, "data"], check=True, **self._as)
        with (self.folder / "data" / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")
        self._start()
        return self

    def __exit__(self, *_):
        self._stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        """Returns its URL."""
        name = f"db{uuid.uuid4().hex}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql://shiproom:{PASSWORD}@/{name}?host={self._address or self.folder}"

    @contextmanager
    def outage(self):
        self._stop()
        try:
            yield
        finally:
            self._start()

    def _start(self):
        command = [self._programs / "postgres", "-D", "data", "-k", self.folder, "-h", self._address]
        self._process = subprocess.Popen(command, **self._as)
        eventually(self._answers, 60, "PostgreSQL to start")

    def _stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait(60)

    def _answers(self):
        with suppress(psycopg.OperationalError), self._connect():
            return True

    def _connect(self):
        return psycopg.connect(host=str(self.folder), user="shiproom", dbname="postgres", autocommit=True)


@pytest.fixture(scope="session")
def postgres():
    if programs_folder() is None:
        missing("PostgreSQL", INSTALL)
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    """Points this process and its children at each kind in turn."""
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else ""
    monkeypatch.setenv("SHIPROOM_DATABASE_URL", url)
    return request.param
