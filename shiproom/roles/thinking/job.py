"""One run of one model: its worktree, its tools, its prompt and its account."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

from shiproom.models import ModelHooks, Usage
from shiproom.repo import Edits
from shiproom.roles.paths import PathRules
from shiproom.roles.thinking.brief import Brief, SessionSummary
from shiproom.roles.thinking.prompts import render
from shiproom.roles.tools.base import Function, Tool, ToolContext
from shiproom.roles.tools.gateway import Gateway
from shiproom.roles.tools.policy import ToolScope, readable
from shiproom.roles.tools.trail import Trail, printable
from shiproom.roles.tools.worktree import Worktree

Result = TypeVar("Result", bound=Function)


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
        tools = [*tools, *brief.more_tools]
        scope = ToolScope(
            role=brief.agent.role,
            person=brief.person,
            finding=finding,
            tools=[tool.called for tool in tools if not brief.task or tool.called in brief.task.may_call],
            is_protected=PathRules.of(source.config).is_protected,
            links=self.worktree.links,
            may_read=brief.task.may_read if brief.task else ("*",),
            scenarios=tuple(scenarios or ()),
        )
        self.context = ToolContext(
            self.worktree,
            self.trail,
            lambda path: readable(scope, {"path": path}) is None,
            source.tests,
            source.scan,
            scenarios or {},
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
        from shiproom.models.conversation import Conversation, ToolOffer
        from shiproom.models.line import ModelClient
        from shiproom.roles.thinking.loop import AgentLoop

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
            replace(item, text=trail.admit_chat(f"constraint {item.number}", item.text) or "[withheld]")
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
        }
