"""What a model's job needs from whoever runs it."""

from collections.abc import Mapping
from typing import Protocol

from shiproom.llm.providers.usage import Usage


class ModelHooks(Protocol):
    """An audit calls these from several threads. Whatever one of them raises ends the job."""

    def before_request(self, estimate: int) -> None:
        """Called before every request that costs tokens, retries included. Raise to refuse it."""

    def heartbeat(self) -> None:
        """Called before each tool, and about once a second while waiting. Raise to cancel the job."""

    def record(self, event: str, fields: Mapping[str, object]) -> None:
        """Log `model.request`, `tool.decision` and the like. The fields are JSON values, secrets masked."""

    def spent(self, usage: Usage) -> None:
        """Called once for each paid response, usable or not, and never for a replayed one."""

    def recall(self, key: str) -> str | None:
        """What `remember` stored during an earlier attempt at this job."""

    def remember(self, key: str, response: str) -> None:
        """Keep a paid response. The key is 64 hex digits and covers all that led up to it."""
