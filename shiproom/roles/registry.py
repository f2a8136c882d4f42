"""Which function answers which verb."""

from collections.abc import Callable

from shiproom.chat.phrases import phrases_for
from shiproom.roles.migrator import commands as migrator
from shiproom.roles.migrator import constraints
from shiproom.roles.reviewer import commands as reviewer
from shiproom.roles.scout import answer
from shiproom.roles.scout import commands as scout
from shiproom.roles.scout.audit import commands
from shiproom.roles.shipper import commands as shipper
from shiproom.workflow.request import Declined, Request

FREE_TEXT = "text"
# These change nothing, so no limit applies to them.
READ_ONLY = frozenset({"help", "status", "why"})


def show_help(request: Request) -> None:
    agent = request.tx.context.template.agents[request.agent]
    request.reply("common.help", agent=agent, phrases=phrases_for(agent.role))


def free_text(request: Request) -> None:
    match request.tx.context.template.agents[request.agent].role:
        case "migrator":
            constraints.constrain(request)
        case "shipper":
            raise Declined("shipper.not-an-order")
        case _:
            answer.ask(request)


COMMANDS: dict[str, Callable[[Request], None]] = {
    FREE_TEXT: free_text,
    "help": show_help,
    "status": scout.status,
    "scan": scout.scan,
    "why": scout.why,
    "start": scout.start,
    "start-next": scout.start_next,
    "open": scout.open_by_hand,
    "audit": commands.start_audit,
    "answer": commands.answer_question,
    "go": migrator.go,
    "replace": constraints.replace_one,
    "drop": constraints.replace_one,
    "waive": migrator.waive,
    "submit": migrator.submit,
    "cancel": migrator.cancel,
    "retry": migrator.retry,
    "review": reviewer.review,
    "reassign": reviewer.reassign,
    "ship": shipper.ship,
    "accept-risk": shipper.accept_risk,
    "reject": shipper.reject,
    "revert": shipper.revert,
    "extend": shipper.extend,
    "dismiss": shipper.dismiss,
    "pause": shipper.pause,
    "resume": shipper.pause,
    "delegate": shipper.delegate,
    "withdraw-delegation": shipper.delegate,
}
