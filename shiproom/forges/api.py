"""One forge's REST API: paging, ETags, rate limits, and errors that name their cause."""

import math
import ssl
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode, urlsplit

import requests
from pydantic import TypeAdapter, ValidationError

from shiproom.errors import Refused, ShiproomError, Unavailable

T = TypeVar("T")
TIMEOUTS = (10, 60)
PAGE_SIZE = 100
MOST_PAGES = 200
MOST_KEPT_ANSWERS = 5000
USUAL_PAUSE = 60
LONGEST_PAUSE = 3600


class Rejected(Refused):
    def __init__(self, status: int, message: str) -> None:
        super().__init__("forge-refused", message)
        self.status = status


@dataclass(frozen=True, slots=True)
class _Answer:
    etag: str
    value: Any
    # The query of the next page.
    following: str


class Api:
    """`authorization` gives that header's value for each request, so a new token needs no restart."""

    def __init__(self, url: str, authorization: Callable[[], str], ca_file: Path | None = None) -> None:
        self.url, self.host = url, urlsplit(url).netloc
        self._authorization = authorization
        self._kept: dict[str, _Answer] = {}
        self._resume_at = 0.0
        self._session = requests.Session()
        # Left on, this lets ~/.netrc replace our token.
        self._session.trust_env = False
        self._session.proxies = requests.utils.get_environ_proxies(url)
        self._session.verify = str(ca_file or ssl.get_default_verify_paths().cafile or "") or True

    def get(self, shape: type[T], path: str, **query: str | int) -> T:
        value: T = self._page(shape, path, urlencode(query)).value
        return value

    def every(self, shape: type[T], path: str, within: str = "", /, **query: str | int) -> list[T]:
        """All pages of a list, or of the list that each page holds under the key `within`."""
        items: list[T] = []
        following, listed = urlencode(query), list[shape] | None  # type: ignore[valid-type]
        for _ in range(MOST_PAGES):
            page = self._page(listed, path, following, within)
            items += page.value or ()
            if not (following := page.following):
                return items
        raise ShiproomError(f"{self.host} lists more than {MOST_PAGES} pages at {path}.")

    def create(self, shape: type[T], path: str, **body: Any) -> T:
        value: T = self._read(shape, self.send("POST", path, **body))
        return value

    def send(self, method: str, path: str, /, **body: Any) -> requests.Response:
        return self._request(method, path, {}, body)

    def _page(self, shape: Any, path: str, query: str, within: str = "") -> _Answer:
        address = f"{path}?{query}" if query else path
        key = f"{address} {shape}"
        kept = self._kept.get(key)
        response = self._request("GET", address, {"If-None-Match": kept.etag} if kept else {}, None)
        if kept and response.status_code == 304:
            return kept
        # Only the link's query is followed, so that no answer can send the token to another address.
        following = urlsplit(response.links.get("next", {}).get("url", "")).query
        answer = _Answer(response.headers.get("ETag", ""), self._read(shape, response, within), following)
        if len(self._kept) >= MOST_KEPT_ANSWERS:
            self._kept.clear()
        if answer.etag:
            self._kept[key] = answer
        return answer

    def _read(self, shape: Any, response: requests.Response, within: str = "") -> Any:
        try:
            return _adapter(shape).validate_python(response.json()[within] if within else response.json())
        except (ValidationError, ValueError, LookupError, TypeError):
            raise ShiproomError(
                f"{self.host} answered {urlsplit(response.url).path}, but not as this kind of forge does. "
                "Check `forge` and `forge_url` in shiproom.toml."
            ) from None

    def _request(self, method: str, path: str, headers: Mapping[str, str], body: Any) -> requests.Response:
        if self._resume_at > time.time():
            raise self._limited()
        headers = {**headers, "Authorization": self._authorization(), "Accept": "application/json"}
        try:
            # A redirect would turn a POST into a GET that looks like success.
            response = self._session.request(
                method, self.url + path, headers=headers, json=body, timeout=TIMEOUTS, allow_redirects=False
            )
        except requests.exceptions.SSLError:
            raise Unavailable(
                f"TLS with {self.host} failed. For a private CA, give its certificate with --forge-ca-file."
            ) from None
        except OSError as error:
            cause = type(error).__name__ if isinstance(error, requests.RequestException) else error
            raise Unavailable(f"{self.host} did not answer ({cause}).") from None
        if pause := _pause(response):
            self._resume_at = time.time() + min(pause, LONGEST_PAUSE)
            if response.status_code in (403, 429):
                raise self._limited()
        if response.status_code >= 300 and response.status_code != 304:
            raise self._failure(response, f"{method} {path.partition('?')[0]}")
        return response

    def _limited(self) -> Unavailable:
        return Unavailable(f"The rate limit of {self.host} is used up.", self._resume_at - time.time())

    def _failure(self, response: requests.Response, call: str) -> ShiproomError:
        status = response.status_code
        if status >= 500:
            return Unavailable(f"{self.host} failed with HTTP {status}.")
        if status < 400:
            return Rejected(status, f"{self.host} redirects {call}. If it has moved, correct its url.")
        if status == 401:
            return Rejected(status, f"{self.host} does not accept the token: it is wrong, old or revoked.")
        hint = " The token may lack access." if status in (403, 404) else ""
        return Rejected(status, f"{self.host} refused {call} with HTTP {status}.{_complaint(response)}{hint}")


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _complaint(response: requests.Response) -> str:
    try:
        said = response.json()
        text = " ".join(str(said[key]) for key in ("message", "error", "errors") if said.get(key))
    except (ValueError, AttributeError):
        return ""
    return f" It said: {' '.join(text.split())[:300].rstrip('.')}." if text else ""


def _pause(response: requests.Response) -> float:
    """The seconds for which the forge wants no request."""
    headers, status = response.headers, response.status_code

    def number(name: str) -> float:
        text = headers.get(name) or headers.get(f"X-{name}", "")
        return int(text) if text.isdecimal() else math.nan

    if status in (403, 429) and number("Retry-After") >= 0:
        return max(number("Retry-After"), 1)
    if number("RateLimit-Remaining") == 0 and number("RateLimit-Reset") > 0:
        return max(number("RateLimit-Reset") - time.time(), 1)
    # GitHub's limit on bursts may come with no header.
    is_limit = status == 429 or (status == 403 and "rate limit" in response.text)
    return USUAL_PAUSE if is_limit else 0
