"""What a set-up command needs to reach package registries: addresses and certificates, never a credential."""

import os
import re
from contextlib import suppress
from pathlib import Path

_FILES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"),
    *("PIP_CERT", "NPM_CONFIG_CAFILE"),
)
_ADDRESSES = (
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST"),
    *("UV_DEFAULT_INDEX", "UV_INDEX_URL", "NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY"),
    *("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE"),
)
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
    addresses |= {name.lower(): value for name, value in addresses.items() if name.endswith("_PROXY")}
    return files | addresses, [Path("/etc/resolv.conf"), *map(Path, files.values())]


def _anonymous(addresses: str) -> str:
    return re.sub(r"(^|://)(?:(?!://)\S)*@|\?[^\s,|]*", r"\1", addresses)
