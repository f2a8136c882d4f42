"""The code that runs in place of a given piece: other arms, other cases, and what an early return skips."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from shiproom.scanner.resolve.module import Module
from shiproom.scanner.syntax.base import ancestors, children, field, kind

FORKS = ("if_statement", "conditional_expression", "ternary_expression")
CASES = (
    *("case_clause", "switch_case", "switch_default", "switch_rule", "switch_block_statement_group"),
    *("expression_case", "type_case", "default_case"),
)
EXITS = ("return_statement", "continue_statement")


class Alternative(NamedTuple):
    code: Node
    # What chooses between the two.
    test: Node | None


def alternatives(module: Module, node: Node) -> Iterator[Alternative]:
    child, exit_test, leaves = node, None, False
    for parent in ancestors(node):
        if parent.type in module.syntax.functions:
            leaves = False
        elif child in (arms := arms_of(parent)):
            yield from (Alternative(each, test_of(parent, each, child)) for each in arms if each != child)
            if ends_in_exit(child):
                leaves, exit_test = True, test_of(parent, child)
        elif parent.type in module.syntax.blocks or parent.type == "statement_list":
            for each in children(parent):
                if each.start_byte < child.start_byte:
                    yield from early_exits(each)
                elif leaves and each != child:
                    yield Alternative(each, exit_test)
        child = parent


def arms_of(node: Node) -> list[Node]:
    if node.type == "conditional_expression":
        return children(node)[::2]
    if node.type in FORKS:
        return [*node.children_by_field_name("consequence"), *node.children_by_field_name("alternative")]
    is_switch = "switch" in node.type or kind(node.parent) == "match_statement"
    return [each for each in children(node) if each.type in CASES] if is_switch else []


def test_of(fork: Node, *arms: Node) -> Node | None:
    if fork.type == "conditional_expression":
        return children(fork)[1]
    if fork.type == "type_switch_statement":
        return field(arms[0], "type")
    holders = (fork, fork.parent) if fork.type not in FORKS else (fork,)
    tests = (field(each, name) for each in holders for name in ("condition", "value", "subject"))
    return next(filter(None, tests), None)


def early_exits(statement: Node) -> Iterator[Alternative]:
    """Not within a `try`: an error there would lead on to the old code, which is a downgrade."""
    pending = [statement]
    while pending:
        node = pending.pop()
        body = field(node, "body") if "switch" in node.type or "match" in node.type else None
        for arm in arms_of(body or node):
            if ends_in_exit(arm):
                yield Alternative(arm, test_of(body or node, arm))
            elif arm.type in ("else_clause", "if_statement"):
                pending += [arm, *children(arm)]


def ends_in_exit(arm: Node) -> bool:
    last = arm
    while last.type not in EXITS and (parts := children(last)) and last.type not in FORKS:
        last = parts[-1]
    return last.type in EXITS
