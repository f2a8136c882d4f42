"""Takes each post in exactly once: who wrote it, whom it addresses, whether they may, and what it asks."""

import hashlib
import logging
import time
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from shiproom.bot.addressing import AddressingPolicy, Owners, Sender
from shiproom.chat.commands import is_pleasantry, understand
from shiproom.chat.mentions import address
from shiproom.chat.model import Person, Post
from shiproom.chat.orders import ORDER_VERBS, require_code
from shiproom.chat.phrases import Command, FreeText, NearMiss
from shiproom.errors import Refused, Unavailable
from shiproom.roles.registry import FREE_TEXT, READ_ONLY, handler_for
from shiproom.state import campaigns, findings, inbox, leases, memos, outbox, rooms
from shiproom.state.database import DATABASE_TROUBLE
from shiproom.templates.messages import Markdown
from shiproom.templates.template import INTAKE
from shiproom.workflow.context import Context
from shiproom.workflow.progress import deputy
from shiproom.workflow.request import Declined, Request
from shiproom.workflow.transaction import Place, Transaction, open_transaction

log = logging.getLogger(__name__)

PICKED_UP = "eyes"
# Names are for display, and the signer looks people up afresh.
PERSON_SECONDS = 300
MACHINE_REPLY_MS = 60_000


@dataclass(frozen=True, slots=True)
class Arrival:
    post: Post
    author: Person
    sender: Sender
    owners: Owners
    subject: str
    room_key: str | None
    # Someone outside the workspace could read an answer.
    is_overheard: bool

    @property
    def finding(self) -> str:
        """The room's own."""
        return "" if self.room_key or campaigns.number_in(self.subject) else self.subject

    @property
    def place(self) -> Place:
        # A kickoff is routed as the lead's post, but is no thread of theirs.
        root = "" if self.post.id.startswith("kickoff:") else self.post.thread_id or self.post.id
        return Place(self.post.room_id, root)


class Router:
    def __init__(self, context: Context, policy: AddressingPolicy, since_ms: int) -> None:
        self._context = context
        self._policy = policy
        self._since_ms = since_ms
        self._ours = {account.id for account in context.chat.accounts.values()}
        self._person = lru_cache(maxsize=4096)(lambda user_id, _period: context.chat.person(user_id))
        # Agent: what is wrong with its link, which is empty while it is listening.
        self.links = dict.fromkeys(context.chat.accounts, "not connected yet")

    def cursor(self, room_id: str) -> int:
        with self._context.database.reading() as db:
            return max(inbox.cursor(db, room_id), self._since_ms)

    def connected(self, agent: str, problem: str) -> None:
        if problem != self.links[agent]:
            log.log(logging.WARNING if problem else logging.INFO, "%s: %s", agent, problem or "listening")
        self.links[agent] = problem

    def accept(self, post: Post) -> None:
        # Our agents hand work over in code, so their posts wake nobody.
        if post.author_id in self._ours or post.deleted or "system" in post.marks:
            return
        author = self._person(post.author_id, int(time.monotonic() / PERSON_SECONDS))
        if post.thread_id and "@" not in post.text:
            self._context.outbox_sender.await_receipts(post.room_id)
        audience = self._audience(post)
        with open_transaction(self._context, post.id) as tx:
            if not inbox.seen(tx.db, post.id):
                inbox.add(tx.db, post, made_work=self._route(tx, self._arrival(tx, post, author, *audience)))

    def _audience(self, post: Post) -> tuple[bool, bool]:
        """Whether the author is an outsider, and whether an outsider could read an answer.

        The chat is asked afresh, and only about a post that addresses an agent from outside our rooms.
        """
        chat, lead_id = self._context.chat, self._context.config.lead_id
        if not (post.direct_to or address(post.text, self._policy.names(None))):
            return False, False
        with self._context.database.reading() as db:
            if rooms.by_id(db, post.room_id):
                return False, False
            opened = rooms.every(db)
            ours = [opened[key].room_id for key in self._context.template.rooms if key in opened]
            ours += findings.room_ids(db)
        room = None if post.direct_to else chat.room(post.room_id)
        readers = chat.members(post.room_id) if room and room.private else set()
        outsiders = {post.author_id, *readers} - self._ours - {lead_id}
        for room_id in ours:
            if outsiders:
                outsiders -= chat.members(room_id)
        return post.author_id in outsiders, not post.direct_to and bool(outsiders or not readers)

    def _arrival(
        self, tx: Transaction, post: Post, author: Person | None, outsider: bool, overheard: bool
    ) -> Arrival:
        room = rooms.by_id(tx.db, post.room_id)
        subject = room.subject if room else ""
        standing_in = deputy(tx.db, self._context.config.lead_id, tx.now_ms)
        return Arrival(
            post,
            author or Person(post.author_id, "unknown"),
            self._policy.identify(post, author, outsider),
            Owners(self._context.config.lead_id, standing_in.id if standing_in else ""),
            subject,
            subject if subject in self._context.template.rooms else None,
            overheard,
        )

    def _route(self, tx: Transaction, arrival: Arrival) -> bool:
        """Returns whether the post made work."""
        shares = self._shares(tx, arrival)
        admitted = {agent: text for agent, text in shares.items() if self._admits(tx, arrival, agent)}
        refused = [text for agent, text in shares.items() if agent not in admitted and text]
        made_work = [self._deliver(tx, arrival, agent, text, refused) for agent, text in admitted.items()]
        if admitted and arrival.place.thread_id:
            tx.send(
                "react", next(iter(admitted)), Place(arrival.post.room_id, arrival.post.id), text=PICKED_UP
            )
        return any(made_work)

    def _shares(self, tx: Transaction, arrival: Arrival) -> dict[str, str]:
        """Each addressed agent, with the words that are meant for it and no others."""
        post, key = arrival.post, arrival.room_key
        meant = address(post.text, self._policy.names(key))
        if post.direct_to:
            return {post.direct_to: meant.get(self._context.chat.accounts[post.direct_to].name, post.text)}
        if not meant:
            return {self._context.key("migrator"): post.text} if _answers_question(tx, arrival) else {}
        holder = leases.holder(tx.db, arrival.finding) if arrival.finding else ""
        shares: dict[str, str] = {}
        for name, text in meant.items():
            reach = self._policy.reach([name], key, holder)
            for agent in reach.agents:
                shares.setdefault(agent, text)
            if not reach.agents and arrival.sender.kind == "person":
                speaker = self._context.template.rooms[key].agents[0] if key else "scout"
                tx.post(
                    speaker, arrival.place, "common.unreachable", name=name, vacant=bool(reach.vacant_roles)
                )
        return shares

    def _admits(self, tx: Transaction, arrival: Arrival, agent: str) -> bool:
        post = arrival.post
        decision = self._policy.decide(agent, arrival.sender, arrival.room_key, arrival.owners)
        allowed = decision.allow and not post.edited
        reason = "edited" if decision.allow and post.edited else decision.reason
        tx.event(
            "addressing.decision",
            arrival.finding,
            agent=agent,
            sender=arrival.author.name,
            sender_id=post.author_id,
            room=post.room_id,
            decision="allow" if allowed else "deny",
            reason=reason,
            policy_version=decision.policy_version,
            input=f"post {post.id}, sha256 {hashlib.sha256(post.text.encode(errors='replace')).hexdigest()}",
        )
        if not allowed and _deserves_answer(tx, arrival):
            tx.post(agent, arrival.place, "common.refused", reason=reason, who_may=decision.who_may)
        return allowed

    def _deliver(self, tx: Transaction, arrival: Arrival, agent: str, text: str, refused: list[str]) -> bool:
        meaning = self._meaning(arrival, agent, text)
        if arrival.is_overheard and not (isinstance(meaning, Command) and meaning.verb == "help"):
            intake = rooms.by_subject(tx.db, INTAKE)
            tx.post(agent, arrival.place, "common.not-here", link=Markdown(intake.link if intake else INTAKE))
        elif isinstance(meaning, NearMiss):
            role = self._context.template.agents[agent].role
            to = agent if meaning.role == role else meaning.role
            tx.post(agent, arrival.place, "common.near-miss", miss=meaning, to=to)
        elif isinstance(meaning, FreeText) and is_pleasantry(text):
            if "@" in arrival.post.text or arrival.post.direct_to:
                tx.post(agent, arrival.place, "common.pleasantry")
        elif _stores_text(self._context.template.agents[agent].role, meaning) and text in refused:
            # Every agent's model reads constraints, also that of the agent that just refused these.
            tx.post(agent, arrival.place, "common.shared-refusal", agent=agent)
        else:
            command = meaning if isinstance(meaning, Command) else Command(FREE_TEXT, text=text)
            leads = arrival.author.id in (arrival.owners.lead_id, arrival.owners.deputy_id)
            request = Request(
                tx, arrival.post, arrival.author, agent, command, arrival.subject, leads, arrival.place
            )
            return _obey(request) and command.verb not in READ_ONLY
        return False

    def _meaning(self, arrival: Arrival, agent: str, text: str) -> Command | NearMiss | FreeText:
        return understand(
            self._context.template.agents[agent].role,
            text,
            post=arrival.post.text,
            account=self._context.chat.accounts[agent].name,
            today=datetime.fromtimestamp(arrival.post.created_ms / 1000, UTC).date(),
            finding=arrival.finding,
        )


def _stores_text(role: str, meaning: Command | FreeText) -> bool:
    return role == "migrator" if isinstance(meaning, FreeText) else bool(meaning.text)


def _answers_question(tx: Transaction, arrival: Arrival) -> bool:
    post = arrival.post
    if not post.thread_id or post.text.lstrip().startswith("@"):
        return False
    if outbox.slot_of(tx.db, post.thread_id) != f"question:{arrival.subject}":
        return False
    finding = findings.get(tx.db, arrival.subject)
    return finding is None or finding.state in ("asking", "fixing", "stuck")


def _deserves_answer(tx: Transaction, arrival: Arrival) -> bool:
    """A machine may answer our answer. Another bot gets none, and a webhook one a minute."""
    if arrival.sender.kind != "unidentified":
        return arrival.sender.kind == "person"
    if tx.now_ms - (memos.MACHINE_ANSWERED_MS.get(tx.db, arrival.post.room_id) or 0) < MACHINE_REPLY_MS:
        return False
    memos.MACHINE_ANSWERED_MS.put(tx.db, tx.now_ms, arrival.post.room_id)
    return True


def _obey(request: Request) -> bool:
    """A command happens whole or not at all, and a faulty one cannot block the posts behind it."""
    tx, verb = request.tx, request.command.verb
    try:
        with nullcontext() if verb in READ_ONLY else tx.savepoint():
            _require_moderate_rate(request)
            # The signer checks this too, but does not see every order.
            if verb in ORDER_VERBS and tx.context.chat.copies_posts():
                require_code(verb, request.post)
            handler_for(tx.context.template.agents[request.agent].role, verb)(request)
    except (Unavailable, *DATABASE_TROUBLE):
        raise
    except Declined as declined:
        reason, message, values = declined.message, declined.message, declined.values
    except Refused as refusal:
        reason, message, values = refusal.code, "common.no", {"reason": str(refusal)}
    except Exception:
        log.exception("The command %s failed.", verb, extra={"trace": tx.trace})
        reason, message, values = "fault", "common.fault", {"trace": tx.trace}
    else:
        return True
    request.reply(message, **values)
    told = {"sender": request.author.name, "reason": reason, "answer": tx.outgoing[-1].text}
    for finding in request.command.findings or [request.room_finding]:
        tx.event("command.refused", finding, agent=request.agent, verb=verb, **told)
    return False


def _require_moderate_rate(request: Request) -> None:
    most = request.tx.context.config.limits.requests_per_minute
    limited = not request.leads and request.command.verb not in READ_ONLY
    if limited and inbox.work_in_last_minute(request.tx.db, request.post) >= most:
        raise Declined("common.too-fast", most=most)
