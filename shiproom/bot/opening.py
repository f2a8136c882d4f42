"""The template's rooms, with their documents and kickoff."""

from shiproom.bot.router import Router
from shiproom.chat.model import Post
from shiproom.roles import flow
from shiproom.roles.bench import Bench
from shiproom.roles.lifecycle import UNFINISHED
from shiproom.roles.scout.starting import template_room
from shiproom.roles.scout.survey import SCOUT
from shiproom.roles.turn import Place, Turn
from shiproom.state import findings, memos, outbox, rooms
from shiproom.templates.workbench import RoomPlan


def open_template_rooms(bench: Bench, router: Router) -> None:
    """Safe at every start: only what is new or changed is posted."""
    _leave_earlier_chat(bench)
    for plan in bench.workbench.rooms.values():
        room = bench.chat.open_room(template_room(bench, plan))
        link = bench.chat.room_link(room)
        with bench.turn("opening") as turn:
            rooms.save(turn.db, rooms.OurRoom(plan.key, room.id, room.name, link))
            if plan.kickoff and memos.changed(turn.db, f"kickoff:{plan.key}", room.id):
                turn.send(
                    "post", plan.agents[0], Place(room.id), text=plan.kickoff, slot=f"kickoff:{plan.key}"
                )
            _pin_documents(turn, plan, Place(room.id))
        if plan.kickoff:
            # It speaks with the authority of whoever ran the template. The inbox takes it in only once.
            router.accept(Post(f"kickoff:{plan.key}", room.id, bench.config.lead_id, plan.kickoff, 0))


def _leave_earlier_chat(bench: Bench) -> None:
    """When a trial moves to Mattermost its rooms stay behind. Started findings keep their constraints."""
    with bench.turn("opening") as turn:
        earlier = memos.get(turn.db, "chat")
        if memos.changed(turn.db, "chat", bench.chat.origin) and earlier == "local":
            for finding in findings.ranked(turn.db, *UNFINISHED):
                if finding.state != "open" or finding.room_id:
                    flow.stop_work(turn, finding)
                    turn.move(finding, "change chat", SCOUT, room_id="", engineer="", engineer_id="")
            rooms.forget_all(turn.db)
            outbox.forget_slots(turn.db)
            turn.touch_inventory()


def _pin_documents(turn: Turn, plan: RoomPlan, place: Place) -> None:
    for document in plan.docs:
        # The scout posts the inventory itself, once there is one.
        if document is not turn.bench.workbench.inventory:
            text = f"**{document.name}**\n\n{document.content}"
            if rooms.write_document(turn.db, plan.key, document.name, "template", text):
                turn.send(
                    "pin", plan.agents[0], place, text=text, slot=f"document:{plan.key}:{document.name}"
                )
