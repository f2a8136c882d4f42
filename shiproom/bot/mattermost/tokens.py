"""Where each bot's token is kept: the environment, or else a file that only its owner can read."""

import os
import re
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from shiproom.config import Workspace, read_text, write_private
from shiproom.errors import ShiproomError


def token_variable(agent: str) -> str:
    return "SHIPROOM_MATTERMOST_TOKEN_" + re.sub(r"[^A-Z0-9]", "_", agent.upper())


def token_file(workspace: Workspace, agent: str) -> Path:
    return workspace.secrets_dir / f"mattermost-{agent}.token"


def token_source(workspace: Workspace, agent: str) -> str:
    """The setting that holds this agent's token. Empty when there is none."""
    if os.environ.get(token_variable(agent)):
        return f"${token_variable(agent)}"
    file = token_file(workspace, agent)
    return str(file) if file.exists() else ""


def read_token(workspace: Workspace, agent: str) -> str:
    source = token_source(workspace, agent)
    if not source:
        raise ShiproomError(
            f"The {agent} bot has no token. Put it in {token_file(workspace, agent)} or "
            f"${token_variable(agent)}, or run `shiproom init` again with an admin's token."
        )
    text = os.environ.get(token_variable(agent)) or read_text(token_file(workspace, agent))
    return clean_token(text, source)


def write_token(workspace: Workspace, agent: str, token: str, expires_ms: int = 0) -> None:
    """A bot may not list its own tokens, so their end is noted here."""
    write_private(token_file(workspace, agent), f"{token}\n".encode())
    if expires_ms:
        write_private(_expiry_file(workspace, agent), f"{_digest(token)} {expires_ms}\n".encode())


def token_expiry(workspace: Workspace, agent: str) -> datetime | None:
    """None for a token that does not expire, or that someone else issued."""
    file = _expiry_file(workspace, agent)
    noted = re.fullmatch(r"(\w+) (\d{1,14})\s*", read_text(file)) if file.exists() else None
    if noted is None or noted[1] != _digest(read_token(workspace, agent)):
        return None
    return datetime.fromtimestamp(int(noted[2]) / 1000, UTC)


def _expiry_file(workspace: Workspace, agent: str) -> Path:
    return token_file(workspace, agent).with_suffix(".expires")


def _digest(token: str) -> str:
    return sha256(token.encode()).hexdigest()[:16]


def clean_token(text: str, source: str) -> str:
    token = text.strip()
    if not re.fullmatch(r"[A-Za-z0-9._~+/=-]+", token):
        raise ShiproomError(f"{source} must hold one Mattermost token and nothing else.")
    return token
