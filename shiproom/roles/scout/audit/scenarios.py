"""Runs a rule's scenario in the sandbox. The script, not a model, says what it showed."""

import json
from collections.abc import Sequence
from typing import Literal

from shiproom.errors import Refused
from shiproom.llm.brief import BriefRepository, BriefUse
from shiproom.llm.tools.base import Strict, Tool, ToolContext
from shiproom.llm.tools.running import both_ends
from shiproom.llm.tools.trail import printable
from shiproom.roles.scout.audit.rules import AuditRule

FOLDER = ".shiproom-audit"
Result = Literal["shown", "not-shown", "inconclusive", "error"]
RESULTS: dict[bytes, Result] = {b"shown": "shown", b"not-shown": "not-shown", b"inconclusive": "inconclusive"}


class ScenarioRun(Strict):
    name: str
    result: Result
    detail: str
    output: str


class RunScenario(Tool):
    """Have the host run one of the rule's scenarios against this commit, in a sandbox."""

    called = "run_scenario"
    name: str

    def run(self, context: ToolContext) -> str:
        return both_ends(context.trail.admit_text("the scenario's output", context.scenarios[self.name]()))


def run_scenario(
    source: BriefRepository, rule: AuditRule, name: str, uses: Sequence[BriefUse]
) -> ScenarioRun:
    if source.tests is None:
        raise Refused("no-sandbox", "Scenarios cannot be run here.")
    # Whatever the repository keeps under this name must not stand in for a script or an adapter.
    theirs = [path for path in source.mirror.entries(source.commit) if path.partition("/")[0] == FOLDER]
    cleared = source.mirror.write_tree(source.commit, dict.fromkeys(theirs))
    ours = {f"{FOLDER}/{file}": text.encode() for file, text in rule.files[name].items()}
    given = {"format": 1, "test": source.config.test, "uses": [f"{use.path}:{use.line}" for use in uses]}
    run = source.tests.run_script(
        source.mirror.write_tree(cleared, ours),
        f"{FOLDER}/{rule.scenarios[name].script}",
        {"input.json": json.dumps(given).encode()},
    )
    result = RESULTS.get(run.data.get("result", b"").strip(), "error") if run.status == "passed" else "error"
    detail = "wrote no result." if run.status == "passed" and result == "error" else run.detail
    return ScenarioRun(name=name, result=result, detail=printable(detail), output=printable(run.output))
