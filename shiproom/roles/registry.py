"""Every role, and so which function answers a verb and which runs a job."""

from shiproom.chat.phrases import phrases_for
from shiproom.roles.advisor.role import ADVISOR
from shiproom.roles.base import CommandHandler
from shiproom.roles.migrator.role import MIGRATOR
from shiproom.roles.reviewer.role import REVIEWER
from shiproom.roles.scout.role import SCOUT
from shiproom.roles.scout.status import status
from shiproom.roles.shipper.role import SHIPPER
from shiproom.workflow.job_kinds import JobKind
from shiproom.workflow.request import Request

ROLES = {role.name: role for role in (SCOUT, MIGRATOR, REVIEWER, SHIPPER, ADVISOR)}
JOBS = {kind: handler for role in ROLES.values() for kind, handler in role.jobs.items()}
JOB_KINDS = {
    kind: JobKind(role.name, handler.queue) for role in ROLES.values() for kind, handler in role.jobs.items()
}

FREE_TEXT = "text"
# These change nothing, so no limit applies to them.
READ_ONLY = frozenset({"help", "status", "why"})


def handler_for(role: str, verb: str) -> CommandHandler:
    every_role = {"help": show_help, "status": status, FREE_TEXT: ROLES[role].free_text}
    return {**every_role, **ROLES[role].commands}[verb]


def show_help(request: Request) -> None:
    agent = request.tx.context.template.agents[request.agent]
    request.reply("common.help", agent=agent, phrases=phrases_for(agent.role))
