"""Where a digest goes: through names, encodings and expressions, to a comparison, a call or a return."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from tree_sitter import Node

from shiproom.roles.migrator.recipes import syntax
from shiproom.roles.migrator.recipes.syntax import text

# Calls whose result is still the digest, in another form.
ENCODES = re.compile(
    r"hex|b(ase)?(16|32|64)|encode|decode|str(ing)?$|format|sprintf|byte|^int$|integer|^from$|array$|join|^len$"
    r"|lower|upper|^resolve$|^Hash$|^H?MAC$|^new$",
    re.IGNORECASE,
)
COMPARES = re.compile(r"equal|compare|^eq$|bytes_eq|^(hex)?verify$|^(starts|ends)_?with$", re.IGNORECASE)
EQUALITY = {"==", "!=", "===", "!=="}
MEMBERSHIP = {"in", "not in"}
NOTHING = {"nil", "None", "null", "undefined", '""', "''", "0"}


@dataclass
class DigestFlow:
    carriers: set[Node] = field(default_factory=set)
    names: set[str] = field(default_factory=set)
    comparisons: list[Node] = field(default_factory=list)
    calls: list[Node] = field(default_factory=list)
    returned_by: set[Node] = field(default_factory=set)

    def checks(self) -> list[Node]:
        """Comparisons with a value from elsewhere. Two digests made here still agree after the change."""
        return [node for node in self.comparisons if any(map(self.is_foreign, operands(node)))]

    def is_foreign(self, operand: Node) -> bool:
        return operand not in self.carriers and text(operand) not in NOTHING

    def climb(self, node: Node) -> None:
        while node not in self.carriers and node.parent:
            self.carriers.add(node)
            if not self.passes_upward(node, node.parent):
                return
            node = node.parent

    def passes_upward(self, node: Node, outer: Node) -> bool:
        if target := syntax.bound_to(node):
            self.names.add(text(target))
            return outer.type == "named_expression"
        if is_comparison(outer):
            self.comparisons.append(outer)
            return False
        if node.type in syntax.ARGUMENTS:
            self.calls.append(outer)
            return bool(ENCODES.search(syntax.callee(outer)))
        if outer.type == "return_statement" or outer.type in syntax.FUNCTIONS:
            self.returned_by.add(syntax.scope_of(node))
            return False
        is_index = node in (syntax.field(outer, "subscript"), syntax.field(outer, "index"))
        return not is_index and not outer.type.endswith(("statement", "block", "declaration", "clause"))


def is_comparison(node: Node) -> bool:
    if node.type in syntax.CALLS:
        return bool(COMPARES.search(syntax.callee(node)))
    if node.type not in ("comparison_operator", "binary_expression"):
        return False
    operators = {child.type for child in node.children}
    # A search of the function's own cache checks nothing; a search of digests that it was given does.
    return bool(operators & EQUALITY or (operators & MEMBERSHIP and is_parameter(syntax.items(node)[-1])))


def is_parameter(node: Node) -> bool:
    return text(node) in syntax.parameter_names(syntax.scope_of(node))


def operands(comparison: Node) -> list[Node]:
    if comparison.type not in syntax.CALLS:
        return syntax.items(comparison)
    arguments = syntax.items(syntax.field(comparison, "arguments"))
    receiver = syntax.field(comparison, "object") or syntax.field(comparison, "function")
    return [receiver, *arguments] if receiver and len(arguments) == 1 else arguments


def follow(seeds: Iterable[Node], root: Node) -> DigestFlow:
    """A name set in a function is followed there. A member, such as `self.digest`, is followed everywhere."""
    flow, members = DigestFlow(), set()
    for scope, nodes in syntax.by_scope(seeds).items():
        flow.names = set()
        for seed in nodes:
            flow.climb(seed)
        spread(flow, scope)
        members |= {name for name in flow.names if "." in name}
    flow.names = members
    spread(flow, root)
    return flow


def spread(flow: DigestFlow, region: Node) -> None:
    for node in syntax.walk(region):
        if (node.type in syntax.MEMBERS or node.type == "identifier") and text(node) in flow.names:
            flow.climb(node)
