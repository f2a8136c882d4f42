"""What a set-up command needs to reach package registries: addresses and certificates, never a credential."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from shiproom.sandbox.proxy import PORT, Address

_FILES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"),
    *("PIP_CERT", "NPM_CONFIG_CAFILE", "CARGO_HTTP_CAINFO"),
)
_ADDRESSES = (
    *("NPM_CONFIG_NODEDIR", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST"),
    *("UV_DEFAULT_INDEX", "UV_INDEX_URL", "NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY"),
    *("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE"),
)
# A public registry's hosts are allowed unless the variable names another registry in its place.
_PUBLIC = {
    "PIP_INDEX_URL": ("pypi.org", "files.pythonhosted.org"),
    "NPM_CONFIG_REGISTRY": ("registry.npmjs.org", "registry.yarnpkg.com"),
    "GOPROXY": ("proxy.golang.org",),
    "GOSUMDB": ("sum.golang.org",),
    "MAVEN_CENTRAL": ("repo.maven.apache.org", "repo1.maven.org"),
    "": ("index.crates.io", "static.crates.io", "rubygems.org", "index.rubygems.org", "plugins.gradle.org"),
}
# Go's proxy redirects here for large modules. Anyone can own a bucket there, so it is open only to
# our own Go downloads, and never while a repository's or a package's code runs.
_GO_STORAGE = "storage.googleapis.com"
_MAVEN_SETTINGS = ("~/.m2/settings.xml", "/etc/maven/settings.xml")
# Each tool's own file of `key = value` lines, and the prefix that turns a key into its variable.
_CONFIGS = (
    ("/etc/pip.conf", "PIP_"),
    ("~/.pip/pip.conf", "PIP_"),
    ("~/.config/pip/pip.conf", "PIP_"),
    ("~/.npmrc", "NPM_CONFIG_"),
    ("~/.config/go/env", ""),
)
_SETTING = re.compile(r"^[ \t]*([\w-]+)\s*[=:](?:[ \t]*\n(?=[ \t]))?[^\S\n]*(\S.*?)(?: [#;].*)?$", re.M)


def registry_settings() -> tuple[dict[str, str], list[Path]]:
    """Variables to set, and files to show."""
    found: dict[str, str] = {}
    for file, prefix in _CONFIGS:
        with suppress(OSError):
            text = Path(file).expanduser().read_text(encoding="utf-8-sig", errors="replace")
            for key, value in _SETTING.findall(text):
                found[prefix + key.upper().replace("-", "_")] = value.strip().strip('"')
    found |= {name.upper(): value for name, value in os.environ.items()}
    files = {name: found[name] for name in _FILES if found.get(name, "").startswith("/")}
    files = {name: value for name, value in files.items() if Path(value).is_file()}
    addresses = {name: _anonymous(found[name]) for name in _ADDRESSES if found.get(name)}
    return files | addresses, [*map(Path, files.values())]


def allowed_addresses(
    settings: Mapping[str, str], more_hosts: Iterable[str], go_storage: bool = False
) -> set[Address]:
    """`more_hosts` holds HOST or HOST:PORT."""
    mirrors = _maven_mirrors()
    central = [m["url"] for m in mirrors if {"*", "external:*", "central"} & set(m["mirrorOf"].split(","))]
    named = {**settings, "MAVEN_CENTRAL": " ".join(central)}
    urls = re.findall(r"https?://[^\s,|]+", " ".join([*settings.values(), *(m["url"] for m in mirrors)]))
    for variable, hosts in _PUBLIC.items():
        if not named.get(variable) or hosts[0] in named[variable]:
            urls += [f"https://{host}" for host in hosts]
    if go_storage and "https://proxy.golang.org" in urls:
        urls.append(f"https://{_GO_STORAGE}")
    urls += [f"{scheme}://{host}" for host in more_hosts for scheme in ("http", "https")]
    found = set()
    for url in urls:
        with suppress(ValueError):
            parts = urlsplit(url)
            found.add((parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)))
    return found


def maven_settings(online: bool) -> str:
    """Maven reads no variable. Offline it needs the mirrors too: it remembers where each file came from."""
    mirrors = "".join(
        "<mirror>" + "".join(f"<{key}>{escape(value)}</{key}>" for key, value in mirror.items()) + "</mirror>"
        for mirror in _maven_mirrors()
    )
    proxies = "".join(
        f"<proxy><id>{scheme}</id><protocol>{scheme}</protocol><host>127.0.0.1</host><port>{PORT}</port></proxy>"
        for scheme in ("https", "http")
    )
    way_out = f"<proxies>{proxies}</proxies>" if online else "<offline>true</offline>"
    return f"<settings>{way_out}<mirrors>{mirrors}</mirrors></settings>"


def _maven_mirrors() -> list[dict[str, str]]:
    found = []
    for file in _MAVEN_SETTINGS:
        with suppress(OSError, ElementTree.ParseError):
            for mirror in ElementTree.parse(Path(file).expanduser()).iterfind("{*}mirrors/{*}mirror"):
                if mirror.findtext("{*}blocked") != "true":
                    parts = {
                        key: mirror.findtext("{*}" + key, "").strip() for key in ("id", "mirrorOf", "url")
                    }
                    found.append({**parts, "url": _anonymous(parts["url"])})
    return found


def _anonymous(addresses: str) -> str:
    return re.sub(r"(^|://)(?:(?!://)\S)*@|\?[^\s,|]*", r"\1", addresses)
