"""Every way a finding's state can change, and who may cause it."""

from dataclasses import dataclass
from typing import Literal

from shiproom.errors import Refused
from shiproom.state.findings import State

Capacity = Literal["person", "engineer", "lead", "scout", "migrator", "reviewer", "shipper"]

IN_PROGRESS: tuple[State, ...] = ("asking", "fixing", "in-review", "approved")
UNFINISHED: tuple[State, ...] = ("open", *IN_PROGRESS, "stuck")
AGENTS: tuple[Capacity, ...] = ("scout", "migrator", "reviewer", "shipper")


@dataclass(frozen=True, slots=True)
class Actor:
    name: str
    capacities: frozenset[Capacity]

    @classmethod
    def agent(cls, role: Capacity) -> "Actor":
        return cls(role, frozenset({role}))


@dataclass(frozen=True, slots=True)
class Transition:
    sources: tuple[State, ...]
    target: State
    by: tuple[Capacity, ...]


TRANSITIONS: dict[str, Transition] = {
    "start": Transition(("open",), "asking", ("scout",)),
    "go": Transition(("asking", "stuck"), "fixing", ("person",)),
    # An accepted risk ends the wait for a person. The room stays, and `go` there takes the work up again.
    "set aside": Transition(("asking", "stuck"), "open", ("shipper",)),
    "take up": Transition(("open",), "fixing", ("lead", "engineer")),
    "submit": Transition(UNFINISHED, "fixing", ("person", "scout", "shipper")),
    "propose": Transition(("fixing",), "in-review", ("migrator",)),
    "approve": Transition(("in-review",), "approved", ("reviewer",)),
    "request changes": Transition(("in-review",), "fixing", ("reviewer",)),
    "review again": Transition(("in-review", "approved", "stuck"), "in-review", ("person",)),
    # A recipe reads the answers, so a new one may stop what it wrote.
    "answer anew": Transition(("in-review", "approved"), "fixing", ("person",)),
    "reject": Transition(("approved",), "fixing", ("lead",)),
    "send back": Transition(("approved",), "fixing", ("shipper",)),
    # The signer has pushed by then. Git is the truth, whatever happened here in the meantime.
    "ship": Transition((*UNFINISHED, "dismissed"), "shipped", ("shipper",)),
    "revert": Transition(("shipped",), "open", ("shipper",)),
    "reopen": Transition(("shipped", "dismissed"), "open", ("scout",)),
    "dismiss": Transition(UNFINISHED, "dismissed", ("lead",)),
    "vanish": Transition(("open", "asking", "stuck"), "dismissed", ("scout",)),
    # The pull request that it was raised for no longer needs it.
    "withdraw": Transition(UNFINISHED, "dismissed", ("scout",)),
    "change chat": Transition(UNFINISHED, "open", ("scout",)),
    "stall": Transition(IN_PROGRESS, "stuck", AGENTS),
    "cancel": Transition(("asking", "fixing", "in-review"), "stuck", ("lead", "engineer")),
    "retry plan": Transition(("stuck",), "asking", ("lead", "engineer")),
    "retry fix": Transition(("stuck",), "fixing", ("lead", "engineer")),
    "retry review": Transition(("stuck",), "in-review", ("lead", "engineer")),
}

WHO = {"lead": "the lead", "engineer": "the finding's engineer", "person": "a person"}


def allows(event: str, state: State) -> bool:
    return state in TRANSITIONS[event].sources


def advance(finding: str, state: State, event: str, actor: Actor) -> State:
    transition = TRANSITIONS[event]
    if actor.capacities.isdisjoint(transition.by):
        who = " or ".join(WHO.get(capacity, f"the {capacity}") for capacity in transition.by)
        raise Refused("not-yours", f"Only {who} can {event.split()[0]} {finding}.")
    if state not in transition.sources:
        raise Refused("wrong-state", f"{finding} is {state}, so “{event}” does not apply.")
    return transition.target
