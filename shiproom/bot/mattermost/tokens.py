"""Where each bot's token is kept: the environment, or else a file that only its owner can read."""

import os
import re
from pathlib import Path

from shiproom.config import Workspace, read_text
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


def clean_token(text: str, source: str) -> str:
    token = text.strip()
    if not re.fullmatch(r"[A-Za-z0-9._~+/=-]+", token):
        raise ShiproomError(f"{source} must hold one Mattermost token and nothing else.")
    return token
