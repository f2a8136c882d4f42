"""Python."""

import re

from tree_sitter import Node

from shiproom.scanner.syntax import base
from shiproom.scanner.syntax.base import children, enclosing, field, field_text, first, kind, text
from shiproom.scanner.syntax.terms import (
    Binding,
    Bytes,
    Call,
    Declared,
    Either,
    Element,
    Expression,
    Import,
    Items,
    Loop,
    Member,
    Name,
    Operation,
    Parameter,
    Scalar,
    Super,
    Term,
    This,
    Typed,
)

FUNCTIONS = frozenset({"function_definition", "lambda"})
SCOPES = FUNCTIONS | {"class_definition", "module"}
PATTERNS = ("pattern_list", "tuple_pattern", "list_pattern")


def string(node: Node) -> Expression:
    parts: list[Term] = [
        field(part, "expression") or Scalar(base.unescaped(text(part)), node)
        for part in node.named_children[1:-1]
    ]
    if len(parts) == 1 and isinstance(parts[0], Scalar):
        return parts[0]
    return Operation("join", parts, node)


def call(node: Node) -> Expression:
    callee, given = field(node, "function"), children(field(node, "arguments"))
    arguments: list[Term] = [each for each in given if each.type != "keyword_argument"]
    keywords: dict[str, Term] = {
        field_text(each, "name"): field(each, "value") for each in given if each.type == "keyword_argument"
    }
    called = text(callee) if kind(callee) == "identifier" else field_text(callee, "attribute")
    return built_in(called, Call(callee, arguments, keywords, node))


def built_in(name: str, call: Call) -> Expression:
    """Calls that are really part of the language."""
    _, arguments, keywords, node = call
    head = arguments[0] if arguments and isinstance(arguments[0], Node) else None
    if name == "getattr" and len(arguments) > 1:
        return Element(head, arguments[1], node)
    if name == "partial" and head and (keywords or arguments[1:]):
        return Call(head, arguments[1:], keywords, node)
    if name == "dict" and not arguments:
        return Items([(Scalar(key, node), value) for key, value in keywords.items()], node)
    if name in ("__import__", "import_module") and kind(head) == "string":
        return Import(text(head)[1:-1], node)
    if name == "__init__" and text(head) == "self":
        return call._replace(arguments=arguments[1:])
    return Super(node) if name == "super" else call


def subscript(node: Node) -> Expression:
    key = field(node, "subscript")
    if key is None or key.type != "slice":
        return Element(field(node, "value"), key, node)
    colon = next(child for child in key.children if child.type == ":")
    return Bytes(colon.prev_named_sibling or Scalar(0, key), colon.next_named_sibling, node)


def dictionary(node: Node) -> Items:
    return Items([(field(pair, "key"), field(pair, "value") or pair) for pair in children(node)], node)


def scope(node: Node) -> Node | None:
    found = enclosing(node, SCOPES)
    return field(found, "body") if kind(found) == "class_definition" else found


def assigned(target: Node) -> Term | bool:
    """What a target of assignment or a loop receives; False when the node is no target."""
    parent = target.parent
    if parent is None:
        return False
    if parent.type in PATTERNS:
        whole = assigned(parent)
        position = Scalar(children(parent).index(target), target)
        return whole if isinstance(whole, bool) else Element(whole, position, target)
    if field(parent, "left") != target:
        return False
    right, annotation = field(parent, "right"), field(parent, "type")
    if parent.type in ("for_statement", "for_in_clause"):
        return Loop(right)
    if parent.type != "assignment":
        return False
    return Either([each for each in (right, annotation and Typed(annotation)) if each])


def variable(leaf: Node, parent: Node) -> Binding | None:
    value = assigned(leaf)
    if isinstance(value, bool):
        return None
    block = parent.parent if parent.type == "for_in_clause" else scope(leaf)
    if kind(block) in FUNCTIONS and re.search(rf"\b(global|nonlocal) .*\b{text(leaf)}\b", text(block)):
        block = None
    return Binding(value, block)


def attribute(leaf: Node, parent: Node) -> Binding | None:
    value = assigned(parent) if field(parent, "attribute") == leaf else False
    return None if isinstance(value, bool) else Binding(value, owner=field(parent, "object"))


def definition(leaf: Node, parent: Node) -> Binding | None:
    if field(parent, "name") != leaf:
        return None
    if any(text(each).endswith("property") for each in decorators(parent)):
        return Binding(Call(Declared(parent), (), {}, parent), scope(parent))
    return Binding(Declared(parent), scope(parent))


def decorators(function: Node) -> list[Node]:
    return children(function.parent)[:-1] if kind(function.parent) == "decorated_definition" else []


def parameter(leaf: Node, parent: Node) -> Binding | None:
    entry = leaf if parent.type.endswith("parameters") else parent
    function = enclosing(leaf, FUNCTIONS)
    if function is None or (entry is parent and first(parent) != leaf):
        return None
    position = children(entry.parent).index(entry)
    static = any(text(each) == "@staticmethod" for each in decorators(function))
    if kind(enclosing(function, SCOPES)) == "class_definition" and not static:
        position -= 1
    if position < 0:
        return Binding(This(leaf), function)
    default, annotation = field(entry, "value"), field(entry, "type")
    return Binding(Parameter(function, position, text(leaf), default, annotation), function)


def imported(leaf: Node, parent: Node) -> Binding | None:
    aliased = parent.type == "aliased_import"
    statement = parent.parent
    if statement is None or (not aliased and first(parent) != leaf):
        return None
    target = field_text(parent, "name") if aliased else text(leaf)
    if statement.type == "import_statement":
        return Binding(Import(target, leaf), scope(leaf))
    source = field(statement, "module_name")
    if source is None or source == parent:
        return None
    return Binding(Member(Import(text(source), leaf), target, leaf), scope(leaf))


def walrus(leaf: Node, parent: Node) -> Binding | None:
    return Binding(field(parent, "value"), scope(leaf)) if field(parent, "name") == leaf else None


class Python(base.Syntax):
    name = "python"
    class_scope_is_closed = True
    comment = "#"
    shapes = base.Shapes(
        calls={"call"},
        argument_lists={"argument_list"},
        members={"attribute"},
        elements={"subscript"},
        operations={"binary_operator", "comparison_operator"},
        wrappers={"parenthesized_expression", "await"},
        loops={"for_statement", "for_in_clause"},
        imports={"import_statement", "import_from_statement"},
        bindings={
            "assignment": ("left", "right"),
            **dict.fromkeys(
                ("named_expression", "default_parameter", "typed_default_parameter"), ("name", "value")
            ),
        },
        declarations={"assignment"},
        substitutions={"interpolation"},
    )
    functions = FUNCTIONS
    classes = frozenset({"class_definition"})
    blocks = frozenset({"block", "module"})
    strings = frozenset({"string"})
    mentions = frozenset({"type", "comparison_operator", "dotted_name", "case_pattern", "except_clause"})
    constructor_words = ("__init__",)

    def __init__(self) -> None:
        self.views = {
            "identifier": base.name,
            "attribute": base.member("object", "attribute"),
            "call": call,
            "string": string,
            "concatenated_string": lambda node: Operation("join", children(node), node),
            "integer": base.number,
            "true": base.constant(True),
            "false": base.constant(False),
            "none": base.constant(None),
            "subscript": subscript,
            "dictionary": dictionary,
            "conditional_expression": lambda node: Either(children(node)[::2]),
            "assignment": base.one_of("right"),
            "named_expression": base.one_of("value"),
            "lambda": Declared,
            "list_splat": lambda node: Loop(first(node)),
            "list_comprehension": lambda node: Items([(None, field(node, "body"))], node),
            "generic_type": lambda node: Either(children(children(node)[-1])),
            **dict.fromkeys(("binary_operator", "boolean_operator"), base.binary),
            **dict.fromkeys(("list", "tuple", "set", "expression_list"), base.listed),
            **dict.fromkeys(("parenthesized_expression", "await", "type"), base.inner),
        }
        self.binders = {
            "attribute": attribute,
            "named_expression": walrus,
            "as_pattern_target": lambda leaf, parent: Binding(first(parent.parent), scope(leaf)),
            **dict.fromkeys(("assignment", "for_statement", "for_in_clause", *PATTERNS), variable),
            **dict.fromkeys(("function_definition", "class_definition"), definition),
            **dict.fromkeys(("dotted_name", "aliased_import"), imported),
            **dict.fromkeys(("parameters", "lambda_parameters", "typed_parameter"), parameter),
            **dict.fromkeys(("default_parameter", "typed_default_parameter"), parameter),
        }

    def bases(self, definition: Node) -> list[Term]:
        given = children(field(definition, "superclasses"))
        return [each for each in given if each.type != "keyword_argument"]

    def narrowed(self, name: Name) -> Term:
        branch = enclosing(name.node, ("if_statement", "elif_clause", "else_clause"))
        condition, body = field(branch, "condition"), field(branch, "consequence")
        given = children(field(condition, "arguments"))
        is_test = field_text(condition, "function") == "isinstance" and len(given) == 2
        if is_test and text(given[0]) == name.text and body and base.covers(body, name.node):
            return Either(
                [Typed(each) for each in (children(given[1]) if given[1].type == "tuple" else given[1:])]
            )
        return None

    def wildcard_imports(self, root: Node) -> list[Term]:
        return [
            Import(field_text(statement, "module_name"), statement)
            for statement in root.named_children
            if statement.type == "import_from_statement" and statement.children[-1].type == "wildcard_import"
        ]
