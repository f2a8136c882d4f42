"""Package registries on loopback, and the files that they serve."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.repos import write_files


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """Serves the files it is given, and is the only registry that any tool is told of."""
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path / "registry")) as url:
        for name in ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "NPM_CONFIG_REGISTRY", "GOPROXY"):
            monkeypatch.setenv(name, url)
        monkeypatch.setenv("GOSUMDB", "off")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield lambda files: write_files(tmp_path / "registry", files) or url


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


def wheel(name, version, source):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    return {f"{name}/{name}-{version}-py3-none-any.whl": zipped(files)}


def npm_package(url, name, files_by_version):
    served, versions = {}, {}
    for version, files in files_by_version.items():
        manifest, path = {"name": name, "version": version}, f"files/{name}-{version}.tgz"
        contents = {"package.json": json.dumps(manifest), **files}
        served[path] = tarred({f"package/{file}": text for file, text in contents.items()})
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(served[path]).digest()).decode()
        versions[version] = {**manifest, "dist": {"tarball": f"{url}/{path}", "integrity": integrity}}
    return {
        **served,
        name: json.dumps({"name": name, "versions": versions, "dist-tags": {"latest": version}}),
    }


def go_module(name, version, source):
    module, root = f"module {name}\n", f"{name}@{version}"
    return {
        f"{name}/@v/{version}.mod": module,
        f"{name}/@v/{version}.info": json.dumps({"Version": version}),
        f"{name}/@v/{version}.zip": zipped({f"{root}/go.mod": module, f"{root}/a.go": source}),
    }
