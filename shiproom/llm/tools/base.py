"""The shape of a tool, and what it gets to work with."""

import inspect
import re
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError

from shiproom.llm.tools.trail import SessionOutcome, Trail
from shiproom.llm.tools.worktree import ToolError, Worktree

if TYPE_CHECKING:
    from shiproom.scanner.model import ScanReport
    from shiproom.testrun import TestRunner

# Left out of what a model is offered: servers that compile schemas into grammars can choke on them.
CHECKED_HERE = ("pattern", "minLength", "maxLength", "maxItems", "title")
Prose = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=6000)]

# Only harmless spellings are tidied. What is left goes to the policy as it was written.
RepoPath = Annotated[
    str, StringConstraints(pattern=r"[^\s./]"), AfterValidator(lambda path: path.removeprefix("./"))
]
Folder = Annotated[str, AfterValidator(lambda path: re.sub(r"^\.(/|$)|/$", "", path))]


@dataclass
class ToolContext:
    worktree: Worktree
    trail: Trail
    may_read: Callable[[str], bool]
    tests: "TestRunner | None"
    scan: "Callable[[Path], ScanReport] | None"
    scenarios: Mapping[str, Callable[[], str]]
    is_protected: Callable[[str], bool]
    # The files and the family of algorithms that the job is about.
    focus: Collection[str] = ()
    family: str = ""
    # The reviewer's verdicts on the worktree as it stands: all its checks, and its rescan alone.
    checks: Callable[[], str] | None = None
    rescan: Callable[[], str] | None = None

    @property
    def runner(self) -> "TestRunner":
        if self.tests is None:
            raise ToolError("Nothing can be run or installed in this job.")
        return self.tests


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Function(Strict):
    """The fields are its arguments, and the docstring is what the model reads about it."""

    called: ClassVar[str]
    # Where a reply in plain text will do: the argument that it stands for.
    plain_text_is: ClassVar[str] = ""
    # A result that must wait if a call in the same reply went wrong, since the model has not seen that yet.
    needs_clean_reply: ClassVar[bool] = False

    @classmethod
    def description(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "")

    @classmethod
    def parameters(cls) -> dict[str, Any]:
        schema = cls.model_json_schema()
        return {key: _offered(value) for key, value in schema.items() if key not in ("description", "title")}


class Tool(Function):
    # What it says about a run that this tool ran at all. A canary sets it.
    outcome: ClassVar[SessionOutcome] = SessionOutcome.OK

    @abstractmethod
    def run(self, context: ToolContext) -> str:
        """Only ever called after the policy has allowed it."""


def _offered(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_offered, schema))
    if not isinstance(schema, dict):
        return schema
    # A mapping under such a key is an argument of that name.
    return {k: _offered(v) for k, v in schema.items() if k not in CHECKED_HERE or isinstance(v, dict)}


def mistakes(error: ValidationError) -> list[str]:
    return [f"{'.'.join(map(str, item['loc'])) or 'all'}: {item['msg']}" for item in error.errors()[:10]]
