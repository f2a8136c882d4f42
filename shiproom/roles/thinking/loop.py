"""The loop behind every job: ask, pass each call through the gateway, and check what is handed in."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Generic

from pydantic import ValidationError

from shiproom.models import FailureKind, ModelFailure
from shiproom.models.conversation import Conversation, ModelReply, ToolCall
from shiproom.roles.thinking.job import ModelSession, Result
from shiproom.roles.thinking.prompts import render
from shiproom.roles.tools.base import mistakes
from shiproom.roles.tools.trail import excerpt, printable

CONTRACT_VERSION = "contracts-1"
MOST_TURNS = 80
MOST_CALLS_A_TURN = 40
# How many unusable replies of each kind end the job, and what is said then.
PATIENCE = {
    FailureKind.BLOCKED: (1, "was stopped by its provider's content filter"),
    FailureKind.CUT_OFF: (3, "was cut off at its output limit three times"),
    FailureKind.MALFORMED: (4, "gave four replies that could not be used"),
}


class AgentLoop(Generic[Result]):
    """Limits count paid replies only, so a job that is run again gets further than it did."""

    def __init__(
        self,
        job: ModelSession,
        conversation: Conversation,
        results: Sequence[type[Result]],
        check: Callable[[Result], Sequence[str]],
    ) -> None:
        self._job, self._conversation, self._check = job, conversation, check
        self._results = {kind.called: kind for kind in results}
        self._faults: Counter[FailureKind] = Counter()
        self._provider = job.brief.agent.provider

    def finish(self) -> Result:
        turns = 0
        while turns < MOST_TURNS:
            reply = self._conversation.next_reply()
            turns += not reply.replayed
            self._job.usage.append(reply.usage)
            self._job.trail.replaying = reply.replayed
            if result := self._follow(reply):
                return result
            if turns == MOST_TURNS - 5:
                self._remind("hurry")
        raise ModelFailure(FailureKind.UNFINISHED, f"{self._provider} did not finish in {MOST_TURNS} turns.")

    def _follow(self, reply: ModelReply) -> Result | None:
        if not reply.calls:
            for kind in self._results.values():
                if kind.plain_text_is:
                    with suppress(ValidationError):
                        return kind.model_validate({kind.plain_text_is: reply.text})
            self._count(reply.fault or FailureKind.MALFORMED)
            self._remind("cut_off" if reply.fault is FailureKind.CUT_OFF else "no_call")
            return None
        # Tools go first, so that a result is checked against the worktree as it will stay.
        for number, call in enumerate(sorted(reply.calls, key=lambda call: call.name in self._results)):
            self._job.host.heartbeat()
            if number >= MOST_CALLS_A_TURN:
                self._conversation.give_result(call, "Not run: too many calls in one reply.")
            elif call.name not in self._results:
                self._conversation.give_result(call, self._job.gateway.call(call.name, call.arguments))
            elif result := self._accepted(call):
                return result
        return None

    def _accepted(self, call: ToolCall) -> Result | None:
        result, problems = None, []
        try:
            result = self._results[call.name].model_validate(call.arguments)
        except ValidationError as error:
            problems = mistakes(error)
        refusal = printable("; ".join(self._check(result) if result else problems))
        self._job.trail.decide("output.decision", refusal, CONTRACT_VERSION, call.name)
        if not refusal:
            return result
        self._count(FailureKind.MALFORMED, f" The last one: {excerpt(refusal)}")
        self._conversation.give_result(call, f"Not accepted: {refusal}")
        return None

    def _count(self, fault: FailureKind, detail: str = "") -> None:
        self._faults[fault] += not self._job.trail.replaying
        most, sentence = PATIENCE[fault]
        if self._faults[fault] >= most:
            raise ModelFailure(fault, f"{self._provider} {sentence}.{detail}")

    def _remind(self, reminder: str) -> None:
        self._conversation.tell(render("_reminders", reminder, {"results": list(self._results)}))
