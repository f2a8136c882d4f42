"""JavaScript and TypeScript."""

from tree_sitter import Node

from shiproom.scanner.syntax import base
from shiproom.scanner.syntax.base import children, enclosing, field, field_text, first, kind, text
from shiproom.scanner.syntax.terms import (
    NOTHING,
    Binding,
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

DECLARATIONS = ("function_declaration", "generator_function_declaration")
FUNCTIONS = frozenset({*DECLARATIONS, "function_expression", "arrow_function", "method_definition"})
CLASSES = frozenset({"class_declaration", "abstract_class_declaration", "class", "enum_declaration"})
BLOCKS = frozenset({"statement_block", "program", "switch_case", "switch_default"})
SCOPES = frozenset({"statement_block", "program", "switch_body", "for_statement"})
TYPED_PARAMETERS = ("required_parameter", "optional_parameter")
DEFAULTS = ("assignment_pattern", "object_assignment_pattern")
PATTERNS = ("object_pattern", "array_pattern", "pair_pattern", *DEFAULTS)


def template(node: Node) -> Operation:
    parts: list[Term] = [first(part) or Scalar(base.unescaped(text(part)), node) for part in children(node)]
    return Operation("join", parts, node)


def call(node: Node) -> Expression:
    callee = field(node, "function") or field(node, "constructor")
    arguments = children(field(node, "arguments"))
    if arguments and arguments[0].type == "string" and is_loader(callee):
        return Import(text(arguments[0])[1:-1], node)
    return Call(callee, arguments, {}, node)


def is_loader(callee: Node | None) -> bool:
    return kind(callee) == "import" or (kind(callee) == "identifier" and text(callee).endswith("require"))


def key_of(key: Node | None) -> Term:
    return Scalar(text(key), key) if key and key.type.endswith("property_identifier") else key


def mapping(node: Node) -> Items:
    entries: list[tuple[Term, Term]] = []
    for entry in children(node):
        key = field(entry, "key") or field(entry, "name") or entry
        entries.append(
            (None if entry.type == "spread_element" else key_of(key), field(entry, "value") or entry)
        )
    return Items(entries, node)


def target(node: Node, parent: Node) -> Binding | None:
    """The binding of a name or of a whole pattern."""
    if parent.type in PATTERNS:
        return destructured(node, parent)
    if parent.type == "variable_declarator" and field(parent, "name") == node:
        hoisted = kind(parent.parent) == "variable_declaration"
        return Binding(initial(parent), enclosing(parent, FUNCTIONS | {"program"} if hoisted else SCOPES))
    if parent.type == "assignment_expression" and field(parent, "left") == node:
        return Binding(field(parent, "right"))
    if parent.type == "for_in_statement" and field(parent, "left") == node:
        return Binding(Loop(field(parent, "right")), parent)
    if parent.type == "formal_parameters" or field(parent, "parameter") == node:
        return parameter(node, node)
    if parent.type in TYPED_PARAMETERS and field(parent, "pattern") == node:
        return parameter(node, parent)
    return None


def initial(declaration: Node) -> Term:
    value, annotation = field(declaration, "value"), field(declaration, "type")
    return value or (Typed(annotation) if annotation else NOTHING)


def destructured(node: Node, pattern: Node) -> Binding | None:
    if pattern.type in DEFAULTS and field(pattern, "left") != node:
        return None
    if pattern.type == "pair_pattern" and field(pattern, "value") != node:
        return None
    whole = pattern.parent and target(pattern, pattern.parent)
    if whole is None or pattern.type == "pair_pattern":
        return whole
    value = whole.value
    if pattern.type in DEFAULTS:
        default = field(pattern, "right")
        value = value._replace(default=default) if isinstance(value, Parameter) else Either([value, default])
    elif pattern.type == "array_pattern":
        value = Element(value, Scalar(children(pattern).index(node), node), node)
    else:
        value = Member(value, text(field(node, "key") or field(node, "left") or node), node)
    return Binding(value, whole.block)


def parameter(node: Node, entry: Node) -> Binding | None:
    function = enclosing(entry, FUNCTIONS | {"function_type", "method_signature", "function_signature"})
    if function is None or function.type not in FUNCTIONS:
        return None
    position = children(entry.parent).index(entry) if kind(entry.parent) == "formal_parameters" else 0
    value = Parameter(function, position, text(node), field(entry, "value"), field(entry, "type"))
    is_property = kind(first(entry)) == "accessibility_modifier" or text(entry).startswith("readonly ")
    return Binding(value, function, This(node) if is_property else None)


def declared(leaf: Node, parent: Node) -> Binding | None:
    if field(parent, "name") != leaf:
        return None
    if parent.type != "method_definition":
        return Binding(Declared(parent), enclosing(parent, SCOPES))
    getter = kind(leaf.prev_sibling) == "get"
    return Binding(Call(Declared(parent), (), {}, parent) if getter else Declared(parent), parent.parent)


def class_field(leaf: Node, parent: Node) -> Binding | None:
    named = leaf in (field(parent, "name"), field(parent, "property"))
    return Binding(initial(parent), parent.parent) if named else None


def stored(leaf: Node, parent: Node) -> Binding | None:
    assignment = parent.parent
    if kind(assignment) != "assignment_expression" or field(assignment, "left") != parent:
        return None
    is_property = field(parent, "property") == leaf
    return Binding(field(assignment, "right"), owner=field(parent, "object")) if is_property else None


def imported(leaf: Node, parent: Node) -> Binding | None:
    statement = enclosing(leaf, ("import_statement", "export_statement"))
    source = field(statement, "source") or field(parent, "source")
    if statement is None or (field(parent, "alias") or leaf) != leaf:
        return None
    original = field(parent, "name")
    if source is None:
        return (
            Binding(Name(text(original), leaf), statement.parent) if original and original != leaf else None
        )
    value: Term = Import(text(source)[1:-1], leaf)
    if original or parent.type == "import_clause":
        value = Member(value, text(original) or "default", leaf)
    return Binding(value, statement.parent)


class JavaScript(base.Syntax):
    name = "javascript"
    has_default_export = True
    wildcards_bind_names = False
    shapes = base.Shapes(
        calls={"call_expression", "new_expression"},
        argument_lists={"arguments"},
        members={"member_expression"},
        elements={"subscript_expression"},
        operations={"binary_expression"},
        wrappers={"parenthesized_expression", "await_expression", "as_expression", "non_null_expression"},
        loops={"for_in_statement"},
        imports={"import_statement"},
        bindings={
            **dict.fromkeys(("assignment_expression", "assignment_pattern"), ("left", "right")),
            **dict.fromkeys(("variable_declarator", "public_field_definition"), ("name", "value")),
            "required_parameter": ("pattern", "value"),
            "field_definition": ("property", "value"),
        },
        declarations={"variable_declarator"},
        substitutions={"template_substitution"},
    )
    functions = FUNCTIONS
    classes = CLASSES
    blocks = BLOCKS
    strings = frozenset({"string", "template_string"})
    mentions = frozenset(
        {
            "type_annotation",
            "literal_type",
            "type_query",
            "import_statement",
            "export_specifier",
            "jsx_attribute",
        }
    )
    constructor_words = ("super",)

    def __init__(self) -> None:
        self.views = {
            "member_expression": base.member("object", "property"),
            "nested_type_identifier": base.member("module", "name"),
            "subscript_expression": base.element("object", "index"),
            "string": base.quoted,
            "template_string": template,
            "number": base.number,
            "true": base.constant(True),
            "false": base.constant(False),
            "binary_expression": base.binary,
            "ternary_expression": base.one_of("consequence", "alternative"),
            "assignment_expression": base.one_of("right"),
            "sequence_expression": lambda node: Either(children(node)[-1:]),
            "type_assertion": lambda node: Either(children(node)[-1:]),
            "array": base.listed,
            "object": mapping,
            "spread_element": lambda node: Loop(first(node)),
            "this": This,
            "super": Super,
            **dict.fromkeys(("null", "undefined"), base.constant(None)),
            **dict.fromkeys(("identifier", "type_identifier", "shorthand_property_identifier"), base.name),
            **dict.fromkeys(("call_expression", "new_expression"), call),
            **dict.fromkeys(FUNCTIONS | CLASSES, Declared),
            **dict.fromkeys(("parenthesized_expression", "await_expression", "as_expression"), base.inner),
            **dict.fromkeys(("satisfies_expression", "non_null_expression", "type_annotation"), base.inner),
            "computed_property_name": base.inner,
        }
        self.binders = {
            "member_expression": stored,
            **dict.fromkeys((*PATTERNS, *TYPED_PARAMETERS, "formal_parameters", "arrow_function"), target),
            **dict.fromkeys(("variable_declarator", "assignment_expression", "for_in_statement"), target),
            **dict.fromkeys((*DECLARATIONS, *CLASSES, "method_definition"), declared),
            **dict.fromkeys(("field_definition", "public_field_definition", "enum_assignment"), class_field),
            **dict.fromkeys(("import_clause", "import_specifier", "namespace_import"), imported),
            **dict.fromkeys(("import_require_clause", "export_specifier", "namespace_export"), imported),
        }

    def grammar_for(self, language: str, code: bytes) -> str:
        """Flow's annotations are close to TypeScript's, and no part of JavaScript's grammar."""
        return "tsx" if language == "javascript" and b"@flow" in code[:1000] else language

    def bases(self, definition: Node) -> list[Term]:
        heritage = [first(child) for child in definition.named_children if child.type == "class_heritage"]
        return [field(each, "value") if kind(each) == "extends_clause" else each for each in heritage]

    def wildcard_imports(self, root: Node) -> list[Term]:
        return [
            Import(field_text(statement, "source")[1:-1], statement)
            for statement in root.named_children
            if statement.type == "export_statement" and kind(statement.child(1)) == "*"
        ]
