"""One session of one model: ask, pass each call through the gateway, and check what is handed in."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Generic, TypeVar

from pydantic import ValidationError

from shiproom.llm.brief import Brief, SessionSummary, render
from shiproom.llm.providers import FailureKind, ModelFailure, ModelHooks, Usage
from shiproom.llm.tools.base import Function, Tool, ToolContext, mistakes
from shiproom.llm.tools.gateway import Gateway
from shiproom.llm.tools.policy import ToolScope, readable
from shiproom.llm.tools.trail import Trail, excerpt, printable
from shiproom.llm.tools.worktree import Worktree
from shiproom.repo import Edits
from shiproom.repo.paths import PathRules

if TYPE_CHECKING:
    from shiproom.llm.providers.conversation import Conversation, ModelReply, ToolCall

Result = TypeVar("Result", bound=Function)

CONTRACT_VERSION = "contracts-1"
MOST_TURNS = 80
MOST_CALLS_A_TURN = 40
# In characters, of which about four make a token. With the prompt, all fits a context of 128,000 tokens.
MOST_SHOWN_A_TURN = 100_000
LONGEST_HISTORY = 240_000
SHORTENED_HISTORY = 100_000
WENT_WRONG = re.compile(r"(Error|Denied|Not run|failed|error)(:|$)", re.MULTILINE)
# How many unusable replies of each kind end the job, and what is said then.
PATIENCE = {
    FailureKind.BLOCKED: (1, "was stopped by its provider's content filter"),
    FailureKind.CUT_OFF: (3, "was cut off at its output limit three times"),
    FailureKind.MALFORMED: (4, "gave four replies that could not be used"),
}


class ModelSession:
    def __init__(
        self,
        name: str,
        brief: Brief,
        host: ModelHooks,
        tools: Sequence[type[Tool]],
        edits: Edits | None = None,
        scenarios: Mapping[str, Callable[[], str]] | None = None,
    ) -> None:
        self.name, self.brief, self.host = name, brief, host
        source, finding = brief.source, brief.finding.id if brief.finding else ""
        self.labels = {"agent": brief.agent.key, "person": brief.person, "finding": finding, "job": name}
        self.trail = Trail(host, self.labels)
        self.worktree = Worktree(source.mirror, source.commit, edits)
        self.usage: list[Usage] = []
        self.checkpoint: Callable[[Edits], None] = lambda edits: None
        tools = [*tools, *brief.more_tools]
        set_up_reads = cache(lambda: source.tests and source.tests.set_up_reads(source.commit))
        scope = ToolScope(
            role=brief.agent.role,
            person=brief.person,
            finding=finding,
            tools=[tool.called for tool in tools if not brief.task or tool.called in brief.task.may_call],
            is_protected=PathRules.of(source.config).is_protected,
            links=self.worktree.links,
            may_read=brief.task.may_read if brief.task else ("*",),
            scenarios=tuple(scenarios or ()),
            set_up_reads=lambda path: bool((reads := set_up_reads()) and reads(path)),
        )
        self.context = ToolContext(
            self.worktree,
            self.trail,
            lambda path: readable(scope, {"path": path}) is None,
            source.tests,
            source.scan,
            scenarios or {},
            scope.is_protected,
            {brief.finding.path, *(use.path for use in brief.finding.uses)} - {""} if brief.finding else (),
            brief.finding.family if brief.finding else "",
        )
        self.gateway = Gateway(brief.policy, scope, self.context, tools)

    @property
    def run(self) -> SessionSummary:
        trail = self.trail
        return SessionSummary(
            self.brief.agent.provider.name, tuple(self.usage), trail.outcome, tuple(trail.denials)
        )

    def think(
        self,
        results: Sequence[type[Result]],
        check: Callable[[Result], Sequence[str]] = lambda result: (),
        **variables: object,
    ) -> Result:
        """Talk until the model hands in one of `results` and `check` finds no problem with it."""
        # These load the SDK, which a workspace on `rules` never needs.
        from shiproom.llm.providers.client import ModelClient
        from shiproom.llm.providers.conversation import Conversation, ToolOffer

        agent, variables = self.brief.agent, self._variables() | variables
        system, prompt = (printable(render(self.name, part, variables)) for part in ("system", "prompt"))
        functions: list[type[Function]] = [*self.gateway.offered(), *results]
        offers = [ToolOffer(kind.called, kind.description(), kind.parameters()) for kind in functions]
        basis = ascii([self.worktree.commit, sorted(self.worktree.edits.items())])
        with closing(ModelClient(agent.provider, agent.seconds, self.host, self.labels)) as line:
            conversation = Conversation(line, self.host, system, prompt, offers, basis)
            return AgentLoop(self, conversation, results, check).finish()

    def _variables(self) -> dict[str, object]:
        brief, trail = self.brief, self.trail
        constraints = [
            replace(
                item,
                text=trail.admit_chat(f"constraint {item.number}", item.text) or "[withheld]",
                question=trail.admit_text("a question", item.question),
            )
            for item in brief.constraints
        ]
        finding = render("_finding", "text", {"finding": brief.finding}) if brief.finding else ""
        return {
            "role": brief.agent.role,
            "instructions": brief.agent.instructions,
            "repo": brief.source.repo,
            "today": brief.today,
            "finding": trail.admit_text("the finding", finding),
            "constraints": constraints,
            "playbook": brief.playbook,
            "plan": trail.admit_text("the plan", brief.plan),
            "unanswered": [trail.admit_text("a question", question) for question in brief.unanswered],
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
            self._conversation.shorten(
                LONGEST_HISTORY, SHORTENED_HISTORY, render("_reminders", "dropped", {})
            )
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
        is_clean = self._run_tools([call for call in reply.calls if call.name not in self._results])
        for call in (call for call in reply.calls if call.name in self._results):
            if self._results[call.name].needs_clean_reply and not is_clean:
                self._conversation.give_result(call, render("_reminders", "held_back", {}))
            elif result := self._accepted(call):
                return result
        return None

    def _run_tools(self, calls: Sequence[ToolCall]) -> bool:
        """Whether all went well."""
        job, room, is_clean = self._job, MOST_SHOWN_A_TURN, True
        saved = dict(job.worktree.edits)
        for number, call in enumerate(calls):
            job.host.heartbeat()
            if number >= MOST_CALLS_A_TURN or room <= 0:
                answer = (
                    f"Not run: over {MOST_CALLS_A_TURN} calls, or too much to read, in one reply. Ask again."
                )
            else:
                answer = job.gateway.call(call.name, call.arguments)
            room -= len(answer)
            is_clean = is_clean and not WENT_WRONG.match(answer)
            self._conversation.give_result(call, answer)
            if job.worktree.edits != saved and not job.trail.replaying:
                job.checkpoint(saved := dict(job.worktree.edits))
        return is_clean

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
