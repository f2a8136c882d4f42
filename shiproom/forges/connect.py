"""From a repository's settings to its forge."""

import re
import threading
from collections.abc import Hashable
from dataclasses import dataclass
from urllib.parse import urlsplit

from shiproom.config import ForgeSettings, Workspace
from shiproom.errors import ShiproomError
from shiproom.forges.api import Api
from shiproom.forges.credentials import Credentials
from shiproom.forges.gitea import Gitea
from shiproom.forges.github import GitHub
from shiproom.forges.github_app import AppSignIn
from shiproom.forges.gitlab import GitLab
from shiproom.forges.protocol import Forge

_WEB = re.compile(r"(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[\w.-]+(?::\d+)?)/(?P<path>.*)")
_SSH = re.compile(
    r"(?:ssh://(?:[^/]*@)?(?P<host>[\w.-]+)(?::\d+)?/|(?:[^/@]+@)?(?P<alias>[\w.-]+):)(?P<path>.*)"
)
_PATH = re.compile(r"(?!(?:.*/)?\.\.?(?:/|$))[\w.+-]+(?:/[\w.+-]+)*", re.ASCII)


@dataclass(frozen=True)
class Location:
    """`site` is the forge's home page, and `path` names a repository or an organisation there."""

    site: str
    path: str

    @classmethod
    def of(cls, url: str, site: str = "") -> "Location":
        if web := _WEB.fullmatch(url):
            site = site.rstrip("/") or f"{web['scheme']}://{web['host']}"
            path = f"/{web['path']}".removeprefix(f"{urlsplit(site).path}/")
        elif ssh := _SSH.fullmatch(url):
            site, path = site.rstrip("/") or f"https://{ssh['host'] or ssh['alias']}", ssh["path"]
        else:
            path = ""
        path = path.strip("/").removesuffix(".git")
        if not _PATH.fullmatch(path) or url.startswith(("file:", "git://")):
            raise ShiproomError("A forge needs an https or ssh URL, such as https://github.com/OWNER/NAME.")
        return cls(site, path)

    @property
    def host(self) -> str:
        return urlsplit(self.site).netloc.lower()

    def api_url(self, kind: str) -> str:
        if kind == "github" and (self.host == "github.com" or self.host.endswith(".ghe.com")):
            return f"https://api.{self.host}"
        return self.site + {"gitea": "/api/v1", "github": "/api/v3", "gitlab": "/api/v4"}[kind]


class Forges:
    """Repositories that share a credential share one client, and so its rate limit and its ETags."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._apis: dict[Hashable, tuple[Api, AppSignIn | None]] = {}
        self._lock = threading.Lock()

    def repository(self, url: str, settings: ForgeSettings) -> Forge:
        location = Location.of(url, settings.forge_url)
        depth = location.path.count("/")
        if depth < 1 or (depth > 1 and settings.forge != "gitlab"):
            raise ShiproomError(
                f"{location.path} is not OWNER/NAME. If the forge is served under a path, give --forge-url."
            )
        return self._open(location, settings, f"/repos/{location.path}")

    def organisation(self, url: str, settings: ForgeSettings) -> Forge:
        location = Location.of(url, settings.forge_url)
        return self._open(location, settings, f"/orgs/{location.path}")

    def _open(self, location: Location, settings: ForgeSettings, place: str) -> Forge:
        url, app, ca_file = location.api_url(settings.forge), settings.forge_app, settings.forge_ca_file
        ca_file = ca_file and self._workspace.root / ca_file
        credentials = Credentials(self._workspace, location.host)
        # An App has one installation, with a token and a limit of its own, for each owner.
        key = url, ca_file, app, app and location.path.partition("/")[0]
        with self._lock:
            if key not in self._apis:
                as_app = AppSignIn(url, app, credentials.app_key, ca_file) if app else None
                self._apis[key] = (
                    Api(url, as_app or (lambda: f"Bearer {credentials.token()}"), ca_file),
                    as_app,
                )
            api, as_app = self._apis[key]
        if as_app:
            # A repository that has lost the App must not stop the owner's others from signing in.
            as_app.place = place
        if settings.forge == "github":
            return GitHub(api, location.path, app)
        return (Gitea if settings.forge == "gitea" else GitLab)(api, location.path)
