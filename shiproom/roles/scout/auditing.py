"""`@scout audit`, and the answers that resume one."""

from shiproom.errors import Refused
from shiproom.roles.request import Request
from shiproom.roles.run import Run


def request_audit(request: Request) -> None:
    raise Refused("NO_AUDIT", "This version has no audit.")


def answer_question(request: Request) -> None:
    raise Refused("NO_AUDIT", "This version has no audit.")


def audit(run: Run) -> None:
    raise Refused("NO_AUDIT", "This version has no audit.")
