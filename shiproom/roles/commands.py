"""Which function answers which verb."""

from collections.abc import Callable

from shiproom.chat.phrases import phrases_for
from shiproom.roles.migrator import commands as migrator
from shiproom.roles.migrator import listening
from shiproom.roles.request import Declined, Request
from shiproom.roles.reviewer import role as reviewer
from shiproom.roles.scout import answering, auditing
from shiproom.roles.scout import commands as scout
from shiproom.roles.shipper import commands as shipper

FREE_TEXT = "text"
# These change nothing, so no limit applies to them.
READ_ONLY = frozenset({"help", "status", "why"})


def show_help(request: Request) -> None:
    agent = request.tx.context.template.agents[request.agent]
    request.reply("common.help", agent=agent, phrases=phrases_for(agent.role))


def free_text(request: Request) -> None:
    match request.tx.context.template.agents[request.agent].role:
        case "migrator":
            listening.constrain(request)
        case "shipper":
            raise Declined("shipper.not-an-order")
        case _:
            answering.ask(request)


COMMANDS: dict[str, Callable[[Request], None]] = {
    FREE_TEXT: free_text,
    "help": show_help,
    "status": scout.status,
    "scan": scout.scan,
    "why": scout.why,
    "start": scout.start,
    "start-next": scout.start_next,
    "open": scout.open_by_hand,
    "audit": auditing.start_audit,
    "answer": auditing.answer_question,
    "go": migrator.go,
    "replace": listening.replace_one,
    "drop": listening.replace_one,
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
