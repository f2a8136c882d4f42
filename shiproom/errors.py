"""Errors meant for people. Each message names the cause and what to do next."""


class ShiproomError(Exception):
    """Shown without a traceback; a command that meets one exits with 2."""


class Refused(ShiproomError):
    """A rule said no. Trying again unchanged gives the same answer."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Unavailable(ShiproomError):
    """Something we depend on did not answer. The same work may succeed later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Interrupted(ShiproomError):
    """The running job was cancelled, or its worker is stopping."""
