"""The template's rooms, with their documents and kickoff."""

from shiproom.bot.router import Router
from shiproom.chat.model import Post
from shiproom.roles.scout.reconcile import SCOUT
from shiproom.roles.scout.start import template_room
from shiproom.state import findings, memos, outbox, rooms
from shiproom.templates.template import RoomPlan
from shiproom.workflow import assign
from shiproom.workflow.context import Context
from shiproom.workflow.lifecycle import UNFINISHED
from shiproom.workflow.transaction import Place, Transaction, open_transaction


def open_template_rooms(context: Context, router: Router) -> None:
    """Safe at every start: only what is new or changed is posted."""
    _leave_earlier_chat(context)
    for plan in context.template.rooms.values():
        room = context.chat.open_room(template_room(context, plan))
        link = context.chat.room_link(room)
        with open_transaction(context, "opening") as tx:
            rooms.save(tx.db, rooms.OurRoom(plan.key, room.id, room.name, link))
            if plan.kickoff and memos.SAID_KICKOFF.changed(tx.db, room.id, plan.key):
                tx.send("post", plan.agents[0], Place(room.id), text=plan.kickoff, slot=f"kickoff:{plan.key}")
            _pin_documents(tx, plan, Place(room.id))
        if plan.kickoff:
            # It speaks with the authority of whoever ran the template. The inbox takes it in only once.
            router.accept(Post(f"kickoff:{plan.key}", room.id, context.config.lead_id, plan.kickoff, 0))


def _leave_earlier_chat(context: Context) -> None:
    """When a trial moves to Mattermost its rooms stay behind. Started findings keep their constraints."""
    with open_transaction(context, "opening") as tx:
        earlier = memos.CHAT_ORIGIN.get(tx.db)
        if memos.CHAT_ORIGIN.changed(tx.db, context.chat.origin) and earlier == "local":
            for finding in findings.ranked(tx.db, *UNFINISHED):
                if finding.state != "open" or finding.room_id:
                    assign.stop_work(tx, finding)
                    tx.move(finding, "change chat", SCOUT, room_id="", engineer="", engineer_id="")
            rooms.forget_all(tx.db)
            outbox.forget_slots(tx.db)
            tx.touch_inventory()


def _pin_documents(tx: Transaction, plan: RoomPlan, place: Place) -> None:
    for document in plan.docs:
        # The scout posts the inventory itself, once there is one.
        if document is not tx.context.template.inventory:
            text = f"**{document.name}**\n\n{document.content}"
            if rooms.write_document(tx.db, plan.key, document.name, "template", text):
                tx.send("pin", plan.agents[0], place, text=text, slot=f"document:{plan.key}:{document.name}")
