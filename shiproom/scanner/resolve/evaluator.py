"""From a term to the values that it can have. Depth, breadth and work are bounded, so cycles end."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any

from tree_sitter import Node

from shiproom.scanner.resolve.module import Module
from shiproom.scanner.resolve.project import Project
from shiproom.scanner.resolve.values import UNKNOWN, CallContext, Invocation, Value, Values, merged
from shiproom.scanner.syntax.terms import Term

# How deep one question may go, and how many steps it may take, for each effort.
LIMITS = ((24, 1000), (28, 500), (44, 2000))


class Effort(IntEnum):
    """Each is dearer than the one before."""

    NAMES = 0
    OBJECTS = 1
    CALLERS = 2


class Evaluator:
    """Lives for one file, so that no answer depends on which files were read before."""

    def __init__(
        self, project: Project, effort: Effort, evaluations: "Evaluations", member: "FindMember"
    ) -> None:
        self._evaluations, self._member = evaluations, member
        self.project = project
        self.rules = project.rules
        cheaper = Evaluator(project, Effort(effort - 1), evaluations, member) if effort else None
        # None where it is this one: a cycle would keep every tree that it has seen until a collection.
        self._static: Evaluator | None = cheaper and cheaper.static
        self._near = cheaper if effort > Effort.OBJECTS else None
        self.callers: dict[Node, list[Invocation | None]] = {}
        # The functions that have more callers than were followed. Only `near` keeps these.
        self.crowded: set[str] = set()
        self.tables: dict[Node, dict[str | int | None, Term]] = {}
        self._known: dict[Node | tuple[Node, int], tuple[Values, CallContext]] = {}
        self._open: set[Node] = set()
        self._max_depth, self._max_steps = LIMITS[effort]
        self._depth = 0
        self._steps = 0

    @property
    def static(self) -> "Evaluator":
        """Follows only names and imports."""
        return self._static or self

    @property
    def near(self) -> "Evaluator":
        """Also follows calls and objects, but looks for no callers."""
        return self._near or self

    def values(self, term: Term, context: CallContext) -> Values:
        if isinstance(term, Node):
            return self._of_node(term, context)
        return UNKNOWN if term is None else self._bounded(self._evaluations[type(term)], term, context)

    def all(self, options: Iterable[Term], context: CallContext) -> Values:
        if isinstance(options, list) and len(options) == 1:
            return self.values(options[0], context)
        return merged(self.values(option, context) for option in options)

    def member(self, owner: Value, name: str, node: Node, module: Module) -> Values:
        """`node` and `module` say where the member is asked for."""
        return self._bounded(self._member, owner, name, node, module)

    def _bounded(self, work: Callable[..., Values], *arguments: object) -> Values:
        self._steps = self._steps + 1 if self._depth else 0
        if self._depth > self._max_depth or self._steps > self._max_steps:
            return UNKNOWN
        self._depth += 1
        values = work(self, *arguments)
        self._depth -= 1
        return values

    def _of_node(self, node: Node, context: CallContext) -> Values:
        # The entry holds on to its context, so that the id stays its own.
        key = node if context.is_plain else (node, id(context))
        if known := self._known.get(key):
            return known[0]
        if node in self._open:
            # A cycle adds nothing to what its other branches hold.
            return ()
        self._open.add(node)
        view = context.module.view(node)
        values = UNKNOWN if view is None else self._bounded(self._evaluations[type(view)], view, context)
        self._open.remove(node)
        if values:
            self._known[key] = values, context
        return values


Evaluations = dict[type, Callable[[Evaluator, Any, CallContext], Values]]
FindMember = Callable[[Evaluator, Value, str, Node, Module], Values]
