"""The shipper's commands and jobs."""

from shiproom.roles.base import JobHandler, Role
from shiproom.roles.shipper import batch, commands, pause_delegate, ship
from shiproom.workflow.request import Declined, Request


def _decline(request: Request) -> None:
    raise Declined("shipper.not-an-order")


SHIPPER = Role(
    "shipper",
    commands={
        "ship": commands.ship,
        "ship-all": batch.name_them,
        "accept-risk": commands.accept_risk,
        "reject": commands.reject,
        "revert": commands.revert,
        "extend": commands.extend,
        "publish": commands.publish,
        "dismiss": commands.dismiss,
        "pause": commands.pause,
        "resume": commands.pause,
        "delegate": commands.delegate,
        "withdraw-delegation": commands.delegate,
    },
    jobs={
        "ship": JobHandler(ship.ship, "ship"),
        "revert": JobHandler(ship.revert, "ship"),
        "accept-risk": JobHandler(ship.accept_risk, "ship"),
        "withdraw": JobHandler(pause_delegate.withdraw, "rooms"),
        "pause": JobHandler(pause_delegate.pause, "rooms"),
        "recover-pause": JobHandler(pause_delegate.recover_pause, "rooms"),
        "delegate": JobHandler(pause_delegate.delegate, "rooms"),
    },
    free_text=_decline,
)
