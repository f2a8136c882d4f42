"""What the workflow knows of the kinds of job. The roles declare them."""

from typing import NamedTuple

from shiproom.state.jobs import Queue


class JobKind(NamedTuple):
    role: str
    queue: Queue


# The jobs that work on a candidate, and whom `status` names for each. A finding has at most one at a time.
WORK = {
    "open-room": "scout",
    "plan": "migrator",
    "fix": "migrator",
    "submit": "migrator",
    "review": "reviewer",
    "ship": "shipper",
}
