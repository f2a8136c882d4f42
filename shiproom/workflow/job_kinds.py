"""The kinds of job. They stand apart so that a reader such as `status` need not load the agents."""

from shiproom.state.jobs import Queue

# Kind of job: the role that does it, and its queue. Short chores never wait behind a model or a test run.
JOB_KINDS: dict[str, tuple[str, Queue]] = {
    "scan": ("scout", "work"),
    "recover": ("scout", "work"),
    "audit": ("scout", "work"),
    "answer": ("scout", "work"),
    "open-room": ("scout", "rooms"),
    "inventory": ("scout", "rooms"),
    "admit": ("scout", "rooms"),
    "plan": ("migrator", "work"),
    "fix": ("migrator", "work"),
    "submit": ("migrator", "work"),
    "review": ("reviewer", "work"),
    "ship": ("shipper", "ship"),
    "revert": ("shipper", "ship"),
    "accept-risk": ("shipper", "ship"),
    "withdraw": ("shipper", "rooms"),
    "pause": ("shipper", "rooms"),
    "delegate": ("shipper", "rooms"),
}
# The jobs that work on a candidate. A finding has at most one of them at a time.
WORK = ("open-room", "plan", "fix", "submit", "review", "ship")
