"""Questions about a tree that the recipes ask in every language. The node types come from the scanner."""

from collections.abc import Callable, Iterable, Iterator, Set

from tree_sitter import Node

from shiproom.scanner.syntax import SYNTAXES
from shiproom.scanner.syntax.base import Syntax, ancestors, enclosing, field, kind, text


def _in_any_language(types: Callable[[Syntax], Set[str]]) -> frozenset[str]:
    return frozenset().union(*map(types, SYNTAXES.values()))


FUNCTIONS = _in_any_language(lambda syntax: syntax.functions)
CLASSES = _in_any_language(lambda syntax: syntax.classes)
STRINGS = _in_any_language(lambda syntax: syntax.strings)
CALLS = _in_any_language(lambda syntax: syntax.shapes.calls)
ARGUMENTS = _in_any_language(lambda syntax: syntax.shapes.argument_lists)
MEMBERS = _in_any_language(lambda syntax: syntax.shapes.members)
ELEMENTS = _in_any_language(lambda syntax: syntax.shapes.elements)
OPERATIONS = _in_any_language(lambda syntax: syntax.shapes.operations)
WRAPPERS = _in_any_language(lambda syntax: syntax.shapes.wrappers)
LOOPS = _in_any_language(lambda syntax: syntax.shapes.loops)
IMPORTS = _in_any_language(lambda syntax: syntax.shapes.imports)
DECLARATIONS = _in_any_language(lambda syntax: syntax.shapes.declarations)
SUBSTITUTIONS = _in_any_language(lambda syntax: syntax.shapes.substitutions)
BINDINGS = {name: fields for syntax in SYNTAXES.values() for name, fields in syntax.shapes.bindings.items()}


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
        node.type == "string" and kind(node.parent) == "expression_statement"
    )


def items(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not is_prose(child)] if node else []


def callee(call: Node) -> str:
    """The last name of what is called: `equals` in `a.b().equals(c)`."""
    target = next(
        filter(None, (field(call, name) for name in ("function", "name", "constructor", "type"))), None
    )
    return text(target.named_children[-1] if target and target.type in MEMBERS else target)


def receiver(call: Node) -> Node | None:
    """What a method is called on."""
    function = field(call, "function")
    return function.named_children[0] if function and function.type in MEMBERS else field(call, "object")


def called(call: Node) -> str:
    """All that stands before the arguments: `a.b().equals` in `a.b().equals(c)`."""
    owner = receiver(call)
    return "".join(f"{text(owner)}.{callee(call)}".split()) if owner else callee(call)


def arguments(call: Node) -> list[Node]:
    return items(field(call, "arguments"))


def call_of(name: Node) -> Node | None:
    """The call in which this name is the function or the method."""
    whole = name.parent if name.parent and name.parent.type in MEMBERS else name
    call = whole.parent
    is_called = whole in (field(call, "function"), field(call, "name")) and whole.end_byte == name.end_byte
    return call if is_called and kind(call) in CALLS else None


def receiving_call(argument: Node) -> Node | None:
    holder = argument.parent
    if holder and holder.type == "keyword_argument":
        holder = holder.parent
    return holder.parent if holder and holder.type in ARGUMENTS else None


def bound_to(value: Node) -> Node | None:
    """The name, or the member, that this very expression is assigned to."""
    position = items(value.parent).index(value) if kind(value.parent) == "expression_list" else 0
    if value.parent and value.parent.type in ("expression_list", "as_expression"):
        value = value.parent
    if not _is_plain_binding(value.parent):
        return None
    target_field, value_field = BINDINGS[kind(value.parent)]
    target = field(value.parent, target_field) if field(value.parent, value_field) == value else None
    if target and target.type in ("expression_list", "pattern_list"):
        return next(iter(items(target)[position:]), None)
    if target and value.parent and position:
        return next(iter(value.parent.children_by_field_name(target_field)[position:]), None)
    return target


def _is_plain_binding(node: Node | None) -> bool:
    """`a += b` reads `a` as well."""
    return kind(node) in BINDINGS and text(field(node, "operator")) in ("", "=")


def _binding_of(target: Node) -> Node | None:
    whole = target.parent if target.parent and target.parent.type.endswith("_list") else target
    is_bound = (
        _is_plain_binding(whole.parent) and field(whole.parent, BINDINGS[kind(whole.parent)][0]) == whole
    )
    return whole.parent if is_bound else None


def is_target(node: Node) -> bool:
    return _binding_of(node) is not None


def is_declared_name(node: Node) -> bool:
    return node == field(node.parent, "name")


def declaring_scope(target: Node) -> Node | None:
    """The function or file whose variable this is. A field, and a name from elsewhere, have none."""
    if target.type != "identifier":
        return None
    scope: Node | None = scope_of(target)
    while scope:
        mentions = variables(scope, text(target))
        if any(kind(node.parent) in ("global_statement", "nonlocal_statement") for node in mentions):
            return None
        own = [
            node for node in mentions if kind(_binding_of(node)) in DECLARATIONS and scope_of(node) == scope
        ]
        if any(kind(enclosing(node, FUNCTIONS | CLASSES)) in CLASSES for node in own):
            return None
        if own or text(target) in parameter_names(scope):
            return scope
        scope = scope_of(scope) if scope.parent else None
    return None


def shorthands(scope: Node, name: str) -> list[Node]:
    """JavaScript's `{ name }`."""
    return [
        node for node in walk(scope) if node.type == "shorthand_property_identifier" and text(node) == name
    ]


def is_condition(node: Node) -> bool:
    is_negated = kind(node.parent) == "not_operator" or text(field(node.parent, "operator")) == "!"
    return is_negated or node == field(node.parent, "condition")


def returned_by(value: Node) -> Node | None:
    """The function of which this expression is the result, or the first result."""
    if value.parent and value.parent.type == "expression_list" and items(value.parent)[0] == value:
        value = value.parent
    is_body = kind(value.parent) in FUNCTIONS and value == field(value.parent, "body")
    return enclosing(value, FUNCTIONS) if is_body or kind(value.parent) == "return_statement" else None


def results(function: Node) -> list[Node]:
    statements = (node for node in walk(function, lambda node: node.type in FUNCTIONS))
    values = [value for node in statements if node.type == "return_statement" for value in items(node)[:1]]
    return [items(value)[0] if value.type == "expression_list" else value for value in values]


def is_decorated(function: Node) -> bool:
    """A decorator, an annotation or a getter has the function called where its name is not."""
    outer = function.parent if kind(function.parent) == "decorated_definition" else function
    marks = [node for node in items(outer) if node.type == "decorator"]
    marks += [each for node in items(function) if node.type == "modifiers" for each in items(node)]
    is_getter = any(child.type == "get" for child in function.children)
    return is_getter or any(text(mark) not in ("@staticmethod", "@classmethod") for mark in marks)


def is_import_or_export(name: Node) -> bool:
    around = [outer for outer in ancestors(name) if outer.type not in ("object", "pair")][:3]
    if any(outer.type in IMPORTS or outer.type in ("export_clause", "object_pattern") for outer in around):
        return True
    statement = around[0]
    return statement.type == "export_statement" or "exports" in text(field(statement, "left")).split(".")


def is_renamed(name: Node) -> bool:
    """As in `import a as b`, `const { a: b } = ...` and `exports.b = a`."""
    outer = name.parent.parent if name.parent and name.parent.type == "dotted_name" else name.parent
    other = field(outer, "alias") or bound_to(name)
    if kind(outer) in ("pair", "pair_pattern"):
        other = field(outer, "key") if name == field(outer, "value") else field(outer, "value")
    is_other_name = text(other).rpartition(".")[2] not in ("", "exports", text(name))
    return is_other_name and is_import_or_export(name)


def is_exported(value: Node) -> bool:
    return any(outer.type == "export_statement" for outer in list(ancestors(value))[:3])


def joins_text(node: Node) -> bool:
    is_sum = node.type in OPERATIONS and text(field(node, "operator")) == "+"
    return is_sum or node.type in STRINGS or node.type == "concatenated_string"


def string_parts(node: Node) -> list[Node]:
    return [each for each in walk(node) if each.type.endswith(("_content", "_fragment", "escape_sequence"))]


def name_of(node: Node) -> str:
    """What a function or class is called, also when only an assignment or a key names it."""
    key = field(node.parent, "key") if kind(node.parent) == "pair" else None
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


def in_parameters(scope: Node) -> set[Node]:
    parameters = field(scope, "parameters") or field(scope, "parameter")
    return set(walk(parameters)) if parameters else set()


def parameter_names(scope: Node) -> set[str]:
    return set(map(text, in_parameters(scope)))


def code_in(scope: Node) -> Iterator[Node]:
    """All of a function's code, or the code of a file that is outside its functions and imports."""
    if scope.parent:
        return walk(scope, is_prose)
    return walk(scope, lambda node: is_prose(node) or is_named_function(node) or node.type in IMPORTS)


def is_variable(node: Node) -> bool:
    """An identifier that stands for a variable, and not for a member or a keyword."""
    member = field(node.parent, "attribute") or field(node.parent, "field")
    if kind(node.parent) in ("keyword_argument", "method_invocation"):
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
