"""The few shapes that the Python, JavaScript, TypeScript, Go and Java grammars share."""

from collections.abc import Callable, Iterable, Iterator

from tree_sitter import Node

CALLS = {"call", "call_expression", "method_invocation", "new_expression", "object_creation_expression"}
ARGUMENTS = {"argument_list", "arguments"}
MEMBERS = {"attribute", "member_expression", "selector_expression", "field_access"}
STRINGS = {"string", "template_string", "string_literal", "interpreted_string_literal", "raw_string_literal"}
NUMBERS = {"integer", "number", "int_literal", "decimal_integer_literal"}
IMPORTS = {"import_statement", "import_from_statement", "import_declaration"}
FUNCTIONS = {
    *("function_definition", "function_declaration", "function_expression", "arrow_function"),
    *("generator_function_declaration", "method_definition", "method_declaration", "constructor_declaration"),
}
# A node that gives a value a name, and the fields that hold the two.
BINDINGS = {
    "assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "assignment_statement": ("left", "right"),
    "assignment_pattern": ("left", "right"),
    "augmented_assignment": ("left", "right"),
    "short_var_declaration": ("left", "right"),
    "named_expression": ("name", "value"),
    "variable_declarator": ("name", "value"),
    "var_spec": ("name", "value"),
    "const_spec": ("name", "value"),
    "default_parameter": ("name", "value"),
    "typed_default_parameter": ("name", "value"),
    "required_parameter": ("pattern", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
}


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parent_type(node: Node) -> str:
    return node.parent.type if node.parent else ""


def ancestors(node: Node) -> Iterator[Node]:
    current = node.parent
    while current:
        yield current
        current = current.parent


def walk(node: Node, skip: Callable[[Node], bool] = lambda _: False) -> Iterator[Node]:
    """Named nodes in source order, without those below `node` that `skip` picks, or anything in them."""
    stack = [node]
    while stack:
        current = stack.pop()
        yield current
        stack.extend(child for child in reversed(current.named_children) if not skip(child))


def is_prose(node: Node) -> bool:
    """A comment or a docstring."""
    return node.type.endswith("comment") or (
        node.type == "string" and parent_type(node) == "expression_statement"
    )


def items(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not is_prose(child)] if node else []


def callee(call: Node) -> str:
    """The last name of what is called: `equals` in `a.b().equals(c)`."""
    target = next(
        filter(None, (field(call, name) for name in ("function", "name", "constructor", "type"))), None
    )
    return text(target.named_children[-1] if target and target.type in MEMBERS else target)


def receiving_call(argument: Node) -> Node | None:
    holder = argument.parent
    if holder and holder.type == "keyword_argument":
        holder = holder.parent
    return holder.parent if holder and holder.type in ARGUMENTS else None


def bound_to(value: Node) -> Node | None:
    """The name, or the member, that this very expression is assigned to."""
    position = items(value.parent).index(value) if parent_type(value) == "expression_list" else 0
    if value.parent and value.parent.type in ("expression_list", "as_expression"):
        value = value.parent
    if parent_type(value) not in BINDINGS:
        return None
    target_field, value_field = BINDINGS[parent_type(value)]
    target = field(value.parent, target_field) if field(value.parent, value_field) == value else None
    if target and target.type in ("expression_list", "pattern_list"):
        return next(iter(items(target)[position:]), None)
    return target


def name_of(node: Node) -> str:
    """What a function or class is called, also when only an assignment or a key names it."""
    key = field(node.parent, "key") if parent_type(node) == "pair" else None
    return text(field(node, "name") or bound_to(node) or key)


def is_named_function(node: Node) -> bool:
    return node.type in FUNCTIONS and bool(name_of(node))


def scope_of(node: Node) -> Node:
    """The nearest function with a name, or else the file. A callback belongs to the function around it."""
    around = list(ancestors(node))
    return next((outer for outer in around if is_named_function(outer)), around[-1])


def by_scope(nodes: Iterable[Node]) -> dict[Node, list[Node]]:
    grouped: dict[Node, list[Node]] = {}
    for node in nodes:
        grouped.setdefault(scope_of(node), []).append(node)
    return grouped


def parameter_names(scope: Node) -> set[str]:
    parameters = field(scope, "parameters")
    return set(map(text, walk(parameters))) if parameters else set()


def code_in(scope: Node) -> Iterator[Node]:
    """All of a function's code, or the code of a file that is outside its functions and imports."""
    if scope.parent:
        return walk(scope, is_prose)
    return walk(scope, lambda node: is_prose(node) or is_named_function(node) or node.type in IMPORTS)


def is_variable(node: Node) -> bool:
    """An identifier that stands for a variable, and not for a member or a keyword."""
    member = field(node.parent, "attribute") or field(node.parent, "field")
    if parent_type(node) in ("keyword_argument", "method_invocation"):
        member = field(node.parent, "name")
    return node.type == "identifier" and node != member


def variables(scope: Node, name: str) -> list[Node]:
    return [
        node for node in walk(scope) if node.type == "identifier" and text(node) == name and is_variable(node)
    ]


def string_content(node: Node) -> Node | None:
    """What stands between the quotes of a string that has no escapes or substitutions."""
    parts = [part for part in node.named_children if part.type not in ("string_start", "string_end")]
    plain = len(parts) == 1 and parts[0].type.endswith(("_content", "_fragment"))
    return parts[0] if node.type in STRINGS and plain else None
