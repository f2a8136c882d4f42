"""Finds the server behind a URL as people paste it."""

from pathlib import Path
from urllib.parse import urlsplit

from shiproom.bot.mattermost.rest import RestClient, Unreachable
from shiproom.errors import ShiproomError

DEEPEST_SUBPATH = 6


def candidates(pasted: str) -> list[str]:
    """Longest first: a path may be the server's own, or lead on to a team or a channel."""
    text = pasted.strip().strip("<>")
    try:
        parts = urlsplit(text if "://" in text else f"https://{text}")
        port = parts.port
    except ValueError:
        parts, port = urlsplit(""), None
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.username is not None:
        raise ShiproomError("Give Mattermost's URL like https://chat.example.com, with no user or password.")
    default_port = port == {"http": 80, "https": 443}[parts.scheme]
    host = (parts.netloc.rpartition(":")[0] if default_port else parts.netloc).lower()
    steps = [step for step in parts.path.split("/") if step][:DEEPEST_SUBPATH]
    return ["/".join([f"{parts.scheme}://{host}", *steps[:depth]]) for depth in range(len(steps), -1, -1)]


def locate(pasted: str, ca_file: Path | None) -> RestClient:
    """No token is sent until the address is known to be Mattermost's."""
    urls = candidates(pasted)
    for url in urls:
        server = RestClient(url, ca_file)
        if ca_file:
            server.tls()
        try:
            version(server)
        except Unreachable:
            if url == urls[-1]:
                raise
        except ShiproomError:
            continue
        else:
            return server
    raise ShiproomError(
        f"No Mattermost answers at {urls[0]}. Copy the address from your browser's address bar."
    )


def version(server: RestClient) -> str:
    client = server.login("").client
    try:
        build = client.make_request("get", "/system/ping").headers.get("X-Version-Id", "unknown")
    finally:
        client.close()
    return ".".join(build.split(".")[:3])
