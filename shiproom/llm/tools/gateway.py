"""The one way from a model's call to a tool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import ValidationError

from shiproom.errors import Refused
from shiproom.llm.tools.base import Tool, ToolContext, mistakes
from shiproom.llm.tools.policy import ToolPolicy, ToolScope
from shiproom.llm.tools.running import both_ends
from shiproom.llm.tools.trail import SessionOutcome, excerpt, printable
from shiproom.llm.tools.worktree import ToolError
from shiproom.testrun.dependencies import SetupFailed

# No model can mend these, so they end the job. It reads any other refusal, and goes on.
FOR_A_PERSON = ("no-sandbox", "bad-read-only")


@dataclass(frozen=True)
class Gateway:
    policy: ToolPolicy
    scope: ToolScope
    context: ToolContext
    tools: Sequence[type[Tool]]

    def offered(self) -> list[type[Tool]]:
        return [tool for tool in self.tools if not self.policy.refuses_tool(self.scope, tool.called)]

    def call(self, name: str, arguments: Mapping[str, object]) -> str:
        """What the model is told. The decision is logged before the tool runs."""
        tool = self._admitted(name, arguments)
        refusal = tool if isinstance(tool, str) else None
        logged = {excerpt(key): excerpt(value) for key, value in list(arguments.items())[:10]}
        trail = self.context.trail
        trail.decide("tool.decision", refusal, self.policy.version, logged, tool=excerpt(name))
        if isinstance(tool, str):
            target = logged.get("path") or logged.get("folder") or logged.get("name") or ""
            asked = f"{excerpt(name)} {target}".strip()
            trail.note(SessionOutcome.POLICY_DENIED, f"{asked}: {excerpt(tool)}.")
            return f"Denied: {tool}. Go on without it."
        trail.note(tool.outcome)
        try:
            return printable(tool.run(self.context))
        except (ToolError, Refused) as error:
            if isinstance(error, Refused) and error.code in FOR_A_PERSON:
                raise
            output = error.output if isinstance(error, SetupFailed) else ""
            return both_ends(trail.admit_text("an error", f"Error: {error}\n{output}".strip()))

    def _admitted(self, name: str, arguments: Mapping[str, object]) -> Tool | str:
        """The tool with its arguments, or the reason to deny it."""
        if reason := self.policy.refuses_tool(self.scope, name):
            return reason
        kind = next((tool for tool in self.tools if tool.called == name), None)
        if kind is None:
            return "there is no such tool"
        try:
            tool = kind.model_validate(arguments)
        except ValidationError as error:
            return f"the arguments are invalid ({'; '.join(mistakes(error))})"
        return self.policy.refuses(self.scope, name, tool.model_dump()) or tool
