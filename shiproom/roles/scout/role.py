"""The scout's commands and jobs."""

from shiproom.roles.base import JobHandler, Role
from shiproom.roles.scout import answer, commands, inventory, probing, scan, start, start_all, status
from shiproom.roles.scout.audit import commands as audit
from shiproom.roles.scout.pulls.look import look

SCOUT = Role(
    "scout",
    commands={
        "scan": commands.scan,
        "why": status.status,
        "start": commands.start,
        "start-next": commands.start_next,
        "start-all": start_all.start_all,
        "open": commands.open_by_hand,
        "audit": audit.start_audit,
        "answer": audit.answer_question,
    },
    jobs={
        "scan": JobHandler(scan.scan),
        "recover": JobHandler(scan.recover),
        "look-at-forge": JobHandler(look),
        "audit": JobHandler(audit.audit),
        "answer": JobHandler(answer.answer),
        "open-room": JobHandler(start.open_room, "rooms"),
        "own-room": JobHandler(start.open_room, "rooms"),
        "open-campaign": JobHandler(start_all.open_campaign, "rooms"),
        "inventory": JobHandler(inventory.refresh, "rooms"),
        "status": JobHandler(status.status_after_asking, "rooms"),
        "probe": JobHandler(probing.probe_endpoints, "rooms"),
        "admit": JobHandler(start.admit_people, "rooms"),
    },
    free_text=answer.ask,
)
