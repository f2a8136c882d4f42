"""Java. A method's name is looked up as `name()`, since a variable may share it."""

from collections.abc import Mapping

from tree_sitter import Node

from shiproom.scanner.syntax import base
from shiproom.scanner.syntax.base import children, enclosing, field, field_text, first, kind, text
from shiproom.scanner.syntax.terms import (
    Binding,
    Bytes,
    Call,
    Declared,
    Either,
    Expression,
    Import,
    Loop,
    Member,
    Name,
    Parameter,
    Scalar,
    Super,
    Term,
    This,
    Typed,
)

FUNCTIONS = frozenset({"method_declaration", "constructor_declaration", "lambda_expression"})
CLASSES = frozenset({"class_declaration", "interface_declaration", "enum_declaration", "record_declaration"})
BODIES = frozenset({"class_body", "interface_body", "enum_body"})
BLOCKS = frozenset({"block", "constructor_body", "program", "switch_block_statement_group", "switch_rule"})
SCOPES = BODIES | {"block", "constructor_body", "program", "switch_block", "for_statement"}


def arguments(node: Node) -> list[Node]:
    return children(field(node, "arguments"))


def invocation(node: Node) -> Call:
    owner, method = field(node, "object"), f"{field_text(node, 'name')}()"
    return Call(Member(owner, method, node) if owner else Name(method, node), arguments(node), {}, node)


def dotted(node: Node) -> Member:
    parts = children(node)
    return Member(parts[0], text(parts[-1]), node)


def method_reference(node: Node) -> Expression:
    method = text(node.children[-1])
    return Either([first(node)]) if method == "new" else Member(first(node), f"{method}()", node)


def new_array(node: Node) -> Expression:
    values = field(node, "value")
    return Either([values]) if values else Bytes(Scalar(0, node), first(field(node, "dimensions")), node)


def switch(node: Node) -> Either:
    rules = [children(rule)[-1] for rule in children(field(node, "body")) if rule.type == "switch_rule"]
    yielded = [
        each
        for rule in children(field(node, "body"))
        for each in base.statements(rule, "yield_statement", ())
    ]
    return Either(
        [first(each) for each in rules + yielded if each.type.endswith(("n_statement", "d_statement"))]
    )


def enum_constant(node: Node) -> Call:
    owner = enclosing(node, CLASSES)
    return Call(owner and Declared(owner), arguments(node), {}, node)


def variable(leaf: Node, parent: Node) -> Binding | None:
    if field(parent, "name") != leaf:
        return None
    value, declared_type = field(parent, "value"), field(parent, "type") or field(parent.parent, "type")
    if parent.type == "enhanced_for_statement":
        return Binding(Loop(value), parent)
    return Binding(with_type(value, declared_type), enclosing(parent, SCOPES))


def with_type(value: Node | None, declared_type: Node | None) -> Either:
    """Only a class's name says something about the value."""
    is_class = kind(declared_type).endswith("type_identifier") and text(declared_type) not in (
        "String",
        "var",
    )
    return Either([each for each in (value, Typed(declared_type) if is_class else None) if each])


def parameter(leaf: Node, parent: Node) -> Binding | None:
    entry = parent if parent.type == "formal_parameter" else leaf
    function = enclosing(leaf, FUNCTIONS | CLASSES)
    if function is None or leaf.type != "identifier" or field(function, "body") == leaf:
        return None
    position = children(entry.parent).index(entry)
    value = Parameter(function, position, text(leaf), None, field(entry, "type"))
    return Binding(value, function)


def declared(leaf: Node, parent: Node) -> Binding | None:
    if field(parent, "name") != leaf:
        return None
    value = parent if parent.type == "enum_constant" else Declared(parent)
    return Binding(value, enclosing(parent, SCOPES), method=parent.type == "method_declaration")


def assigned(node: Node, parent: Node | None) -> Binding | None:
    is_target = kind(parent) == "assignment_expression" and field(parent, "left") == node
    return Binding(field(parent, "right")) if is_target else None


def stored(leaf: Node, parent: Node) -> Binding | None:
    binding = assigned(parent, parent.parent) if field(parent, "field") == leaf else None
    return binding and Binding(binding.value, owner=field(parent, "object"))


def narrowed(leaf: Node, parent: Node) -> Binding | None:
    named = field(parent, "name") == leaf
    return Binding(Typed(field(parent, "right")), enclosing(parent, SCOPES)) if named else None


def imports(root: Node) -> dict[str, Member]:
    statements = [each for each in root.named_children if each.type == "import_declaration"]
    names = [first(each) for each in statements if each.named_children[-1].type != "asterisk"]
    return {
        field_text(each, "name"): Member(
            Import(field_text(each, "scope"), each), field_text(each, "name"), each
        )
        for each in names
        if each
    }


class Java(base.Syntax):
    name = "java"
    imports_classes = True
    members_need_no_owner = True
    shapes = base.Shapes(
        calls={"method_invocation", "object_creation_expression"},
        argument_lists={"argument_list"},
        members={"field_access"},
        elements={"array_access"},
        operations={"binary_expression"},
        wrappers={"parenthesized_expression", "cast_expression"},
        loops={"enhanced_for_statement"},
        imports={"import_declaration"},
        bindings={"assignment_expression": ("left", "right"), "variable_declarator": ("name", "value")},
        declarations={"variable_declarator"},
    )
    functions = FUNCTIONS
    classes = CLASSES
    blocks = BLOCKS
    strings = frozenset({"string_literal"})
    mentions = frozenset(
        {
            "scoped_identifier",
            "switch_label",
            "class_literal",
            "instanceof_expression",
            "annotation_argument_list",
        }
    )
    constructor_words = ("super", "this")

    def __init__(self) -> None:
        self.views = {
            "field_access": base.member("object", "field"),
            "scoped_type_identifier": dotted,
            "array_access": base.element("array", "index"),
            "method_invocation": invocation,
            "method_reference": method_reference,
            "object_creation_expression": lambda node: Call(field(node, "type"), arguments(node), {}, node),
            "explicit_constructor_invocation": lambda node: Call(first(node), arguments(node), {}, node),
            "enum_constant": enum_constant,
            "string_literal": base.quoted,
            "null_literal": base.constant(None),
            "true": base.constant(True),
            "false": base.constant(False),
            "binary_expression": base.binary,
            "ternary_expression": base.one_of("consequence", "alternative"),
            "assignment_expression": base.one_of("right"),
            "cast_expression": lambda node: with_type(field(node, "value"), field(node, "type")),
            "switch_expression": switch,
            "array_creation_expression": new_array,
            "array_initializer": base.listed,
            "lambda_expression": Declared,
            "this": This,
            "super": Super,
            **dict.fromkeys(("identifier", "type_identifier"), base.name),
            **dict.fromkeys(("decimal_integer_literal", "hex_integer_literal"), base.number),
            **dict.fromkeys(("parenthesized_expression", "generic_type"), base.inner),
        }
        self.binders = {
            "assignment_expression": assigned,
            "field_access": stored,
            "instanceof_expression": narrowed,
            **dict.fromkeys(("variable_declarator", "enhanced_for_statement", "resource"), variable),
            **dict.fromkeys(("formal_parameter", "inferred_parameters", "lambda_expression"), parameter),
            **dict.fromkeys((*CLASSES, "method_declaration", "enum_constant"), declared),
        }

    def is_constructor(self, function: Node) -> bool:
        return function.type in ("constructor_declaration", "record_declaration")

    def accepts(self, function: Node, count: int) -> bool:
        expected = children(field(function, "parameters"))
        is_open = function.type == "lambda_expression" or any(e.type == "spread_parameter" for e in expected)
        return is_open or len(expected) == count

    def import_words(self, folder: str, stem: str) -> list[str]:
        return [stem]

    def bases(self, definition: Node) -> list[Term]:
        parents = [first(field(definition, "superclass")), *children(first(field(definition, "interfaces")))]
        return [each for each in parents if each]

    def named_imports(self, root: Node) -> Mapping[str, Term]:
        return imports(root)

    def wildcard_imports(self, root: Node) -> list[Term]:
        is_packaged = any(each.type == "package_declaration" for each in root.named_children)
        return [
            *([] if is_packaged else [Import("", root)]),
            *(
                Import(text(first(each)), each)
                for each in root.named_children
                if each.type == "package_declaration"
                or (each.type == "import_declaration" and each.named_children[-1].type == "asterisk")
            ),
        ]
