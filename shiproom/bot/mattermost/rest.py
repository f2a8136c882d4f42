"""`mattermostdriver` with deadlines, kept connections, pacing, and errors that say what happened."""

import ssl
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import requests
from mattermostdriver import Client, Driver

from shiproom.errors import Refused, ShiproomError, Unavailable
from shiproom.tcp import SOCKET_OPTIONS

Json = dict[str, Any]

CONNECT_SECONDS = 10
ANSWER_SECONDS = 30
# A longer wait goes back to the caller, who may have better things to do.
LONGEST_WAIT_SECONDS = 5
RATE_LIMITED_TRIES = 4


class Rejected(Refused):
    """The server said no. `code` is its error id."""

    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(code, message)
        self.status = status


class BadToken(Unavailable):
    """The token is wrong or its account is disabled. A disabled bot can be enabled again."""


class Unreachable(Unavailable):
    """No HTTP answer came."""


class Pace:
    """The server limits requests per address, so all our bots queue here. With no limit, nobody waits."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next = 0.0
        self._gap = 0.0

    def wait(self) -> None:
        with self._lock:
            now = time.monotonic()
            delay = max(self._next - now, 0.0)
            if delay > LONGEST_WAIT_SECONDS:
                raise Unavailable("Mattermost asked us to slow down.", retry_after=delay)
            self._next = now + delay + self._gap
        time.sleep(delay)

    def learn(self, status: int, headers: Mapping[str, str]) -> None:
        limit, left, refill, retry = (
            int(value) if (value := headers.get(name, "")).isdecimal() else 0
            for name in ("X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset", "Retry-After")
        )
        with self._lock:
            # Once half the burst is spent, go no faster than it refills.
            self._gap = refill / (limit - left) if left * 2 < limit else 0.0
            if status == 429:
                self._next = max(self._next, time.monotonic() + (retry or 1))


@dataclass(frozen=True)
class RestClient:
    url: str
    ca_file: Path | None = None
    pace: Pace = field(default_factory=Pace, compare=False)

    @property
    def authorities(self) -> str:
        """One bundle for both REST and the socket: the private CA, or else the system's."""
        return str(
            self.ca_file or ssl.get_default_verify_paths().cafile or requests.utils.DEFAULT_CA_BUNDLE_PATH
        )

    def tls(self) -> ssl.SSLContext:
        try:
            return ssl.create_default_context(cafile=self.authorities)
        except OSError as error:
            raise ShiproomError(
                f"Cannot use {self.authorities} as a CA file, which must be PEM: {error.strerror}."
            ) from None

    def login(self, token: str) -> Any:
        """A driver that acts with this token. Nothing is sent yet."""
        return Driver({"server": self, "bearer": token}, client_cls=_Client)


def if_visible(fetch: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """`None` for what does not exist, or not for this account."""
    try:
        return fetch(*arguments, **options)
    except Rejected as rejection:
        if rejection.status in (403, 404):
            return None
        raise


def client_settings(api: Any) -> Json:
    """What the server tells any account about its configuration. Every value is a string."""
    return dict(api.client.get("/config/client", params={"format": "old"}))


class _Transport(requests.adapters.HTTPAdapter):
    def init_poolmanager(self, *sizes: Any, **options: Any) -> None:
        super().init_poolmanager(*sizes, **options, socket_options=SOCKET_OPTIONS)

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(proxy, **options, socket_options=SOCKET_OPTIONS)


class _Client(Client):  # type: ignore[misc]
    def __init__(self, options: Json) -> None:
        super().__init__(options)
        self.token = options["bearer"]
        self._server: RestClient = options["server"]
        self._session = requests.Session()
        self._session.mount(self._server.url, _Transport())
        # Left on, this lets ~/.netrc replace our token, and rereads the environment for every request.
        self._session.trust_env = False
        self._session.proxies = requests.utils.get_environ_proxies(self._server.url)
        self._session.verify = self._server.authorities
        self._session.headers.update(self.auth_header())

    def close(self) -> None:
        self._session.close()

    def get(self, endpoint: str, options: Any = None, params: Any = None) -> Any:
        return self.make_request("get", endpoint, params=params).json()

    def make_request(
        self, method: str, endpoint: str, options: Any = None, **parts: Any
    ) -> requests.Response:
        for _ in range(RATE_LIMITED_TRIES):
            self._server.pace.wait()
            response = self._send(method, endpoint, json=options, **parts)
            self._server.pace.learn(response.status_code, response.headers)
            if response.status_code != 429:
                return _checked(response, self._server.url)
        raise Unavailable("Mattermost asked us to slow down.")

    def _send(self, method: str, endpoint: str, **parts: Any) -> requests.Response:
        url = self._server.url
        try:
            # A redirect would turn a POST into a GET that looks like success.
            return self._session.request(
                method,
                f"{url}/api/v4{endpoint}",
                timeout=(CONNECT_SECONDS, ANSWER_SECONDS),
                allow_redirects=False,
                **parts,
            )
        except requests.exceptions.SSLError as error:
            raise Unreachable(
                f"TLS with {url} failed: {_root_cause(error)}. For a private CA, give its certificate as the "
                "CA file. For a server without TLS, start the URL with http://."
            ) from None
        except OSError as error:
            raise Unreachable(f"Mattermost at {url} did not answer: {_root_cause(error)}.") from None


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return str(getattr(error, "verify_message", None) or getattr(error, "strerror", None) or error).rstrip(
        "."
    )


def _checked(response: requests.Response, url: str) -> requests.Response:
    status = response.status_code
    if status < 300 and "json" in response.headers.get("Content-Type", ""):
        return response
    if response.is_redirect:
        raise Unreachable(f"{url} redirects to {response.headers['Location']}. Use the final address.")
    try:
        error = response.json()
        code, message = error["id"], error["message"]
    except (ValueError, KeyError, TypeError):
        if status == 413:
            raise Rejected(status, "too_large", f"A proxy before {url} refused so large a request.") from None
        raise Unavailable(f"{url} answered HTTP {status}, but not as Mattermost does.") from None
    if status == 401:
        raise BadToken(
            "Mattermost does not accept the token: it is wrong or revoked, or its account is disabled."
        )
    if status >= 500 and status != 501:
        raise Unavailable(f"Mattermost failed: {message} ({code})")
    raise Rejected(status, code, f"Mattermost refused: {message} ({code})")
