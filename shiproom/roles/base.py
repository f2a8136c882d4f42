"""What a role declares. Each agent's package fills this in, in its `role.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from shiproom.state.jobs import Job, Queue
from shiproom.workflow.attempt import JobAttempt
from shiproom.workflow.request import Request
from shiproom.workflow.transaction import Transaction

CommandHandler = Callable[[Request], None]


@dataclass(frozen=True, slots=True)
class JobHandler:
    run: Callable[[JobAttempt], None]
    # Short chores go to "rooms", so that they never wait behind a model or a test run in "work".
    queue: Queue = "work"
    # Gives up what a failed attempt held.
    clean_up: Callable[[Transaction, Job], None] = lambda tx, job: None
    # May deal with a failure itself, and then returns True in place of the usual retry.
    take_failure: Callable[[Transaction, Job, Exception], bool] = lambda tx, job, error: False


@dataclass(frozen=True, slots=True)
class Role:
    name: str
    # By verb. A command runs inside the transaction that takes its post in, so slow work must be a job.
    commands: Mapping[str, CommandHandler]
    # By kind. Kinds are stored with pending jobs, so they keep their names.
    jobs: Mapping[str, JobHandler]
    # Takes the words that are no command.
    free_text: CommandHandler
