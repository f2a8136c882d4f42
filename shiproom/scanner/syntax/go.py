"""Go."""

import re
from collections.abc import Mapping

from tree_sitter import Node

from shiproom.scanner.syntax import base
from shiproom.scanner.syntax.base import children, enclosing, field, field_text, first, kind, text
from shiproom.scanner.syntax.terms import (
    NOTHING,
    Binding,
    Bytes,
    Call,
    Declared,
    Either,
    Element,
    Expression,
    Import,
    Items,
    Name,
    Operation,
    Parameter,
    Scalar,
    Term,
    Typed,
)

FUNCTIONS = frozenset({"function_declaration", "method_declaration", "func_literal"})
BLOCKS = frozenset({"block", "source_file", "expression_case", "type_case", "default_case"})
SCOPES = BLOCKS | {"if_statement", "for_statement", "expression_switch_statement"}
MAJOR_VERSION = re.compile(r"[/.]v\d+(?=/|$)")
TOP_LEVEL = re.compile(
    rb"\n(?:func|type|var|const) *(?:(\w[\w, ]*)|(?<!func )\(((?s:.*?))(?:\n\)|\)\n(?=\S|\n\S)))"
)


def call(node: Node) -> Expression:
    callee, arguments = field(node, "function"), children(field(node, "arguments"))
    builtin = text(callee) if kind(callee) == "identifier" and arguments else ""
    if builtin == "make" and len(arguments) > 1 and text(arguments[0]) == "[]byte":
        return Bytes(Scalar(0, node), arguments[1], node)
    if builtin == "new":
        return Typed(arguments[0])
    if builtin == "append":
        return Either([arguments[0], Items([(None, each) for each in arguments[1:]], node)])
    return Call(callee, arguments, {}, node)


def sliced(node: Node) -> Expression:
    start, end = field(node, "start"), field(node, "end")
    return Bytes(start or Scalar(0, node), end, node) if start or end else Either([field(node, "operand")])


def literal_value(node: Node) -> Items:
    is_map = kind(field(node.parent, "type")) == "map_type"
    entries: list[tuple[Term, Term]] = []
    for entry in children(node):
        key = first(field(entry, "key"))
        is_field = key is not None and key.type == "identifier" and not is_map
        entries.append((Scalar(text(key), entry) if is_field else key, field(entry, "value") or entry))
    return Items(entries, node)


def composite(node: Node) -> Either:
    named = field(node, "type")
    is_struct = kind(named) in ("type_identifier", "qualified_type")
    return Either([field(node, "body"), Typed(named)] if is_struct else [field(node, "body")])


def paired(position: int, count: int, values: Node | None) -> Term:
    """What the name at this position receives in `a, b = ...`."""
    given = children(values)
    if len(given) == count:
        return given[position]
    if given and given[0].type == "call_expression":
        return Operation("result", [given[0], Scalar(position, given[0])], given[0])
    return given[0] if given and position == 0 else None


def listed_target(node: Node, names: Node) -> Binding | None:
    statement = names.parent
    if statement and field(statement, "alias") == names:
        return Binding(None, statement)
    if statement is None or field(statement, "left") != names:
        return None
    right, targets = field(statement, "right"), children(names)
    if statement.type == "range_clause":
        return Binding(Element(right, None, node) if targets.index(node) else None, statement.parent)
    value = paired(targets.index(node), len(targets), right)
    return Binding(value, enclosing(node, SCOPES) if statement.type == "short_var_declaration" else None)


def specified(leaf: Node, parent: Node) -> Binding | None:
    names = [each for each in parent.children_by_field_name("name") if each.is_named]
    if leaf not in names:
        return None
    values, declared_type = field(parent, "value"), field(parent, "type")
    value = paired(names.index(leaf), len(names), values) if values else Typed(declared_type)
    return Binding(value, enclosing(parent, SCOPES | {"type_spec"}))


def parameter(leaf: Node, parent: Node) -> Binding | None:
    listing = parent.parent
    function = listing and listing.parent
    if function is None or function.type not in FUNCTIONS or leaf.type != "identifier":
        return None
    if field(function, "parameters") != listing:
        is_receiver = field(function, "receiver") == listing
        return Binding(Typed(field(parent, "type")) if is_receiver else NOTHING, function)
    names = [each for entry in children(listing) for each in entry.children_by_field_name("name")]
    return Binding(Parameter(function, names.index(leaf), text(leaf), None, field(parent, "type")), function)


def declared(leaf: Node, parent: Node) -> Binding | None:
    if field(parent, "name") != leaf:
        return None
    if parent.type == "method_declaration":
        return Binding(Declared(parent), owner=Typed(field(first(field(parent, "receiver")), "type")))
    return Binding(Declared(parent), enclosing(parent, BLOCKS))


def stored(leaf: Node, parent: Node) -> Binding | None:
    names = parent.parent
    if names is None or names.type != "expression_list" or field(parent, "field") != leaf:
        return None
    binding = listed_target(parent, names)
    return binding and Binding(binding.value, owner=field(parent, "operand"))


def keyed(leaf: Node, parent: Node) -> Binding | None:
    entry = parent.parent
    if entry is None or entry.parent is None or field(entry, "key") != parent:
        return None
    owner = field(entry.parent.parent, "type")
    return None if kind(owner) == "map_type" else Binding(field(entry, "value"), owner=Typed(owner))


def imports(root: Node) -> dict[str, Import]:
    """By the name that the file uses for each. That name need not stand anywhere in the import."""
    found = {}
    for declaration in root.named_children:
        if declaration.type != "import_declaration":
            continue
        for spec in base.statements(declaration.named_children[0], "import_spec", ()):
            path = MAJOR_VERSION.sub("", field_text(spec, "path")[1:-1])
            usual = path.rpartition("/")[2].removeprefix("go-").removesuffix("-go")
            alias = field_text(spec, "name")
            found[f".{path}" if alias == "." else alias or usual] = Import(path, spec)
    return found


class Go(base.Syntax):
    name = "go"
    folder_is_package = True
    declares_after_value = True
    orders_tls_groups = True
    shapes = base.Shapes(
        calls={"call_expression"},
        argument_lists={"argument_list"},
        members={"selector_expression"},
        elements={"index_expression", "slice_expression"},
        operations={"binary_expression"},
        wrappers={"parenthesized_expression"},
        loops={"range_clause"},
        imports={"import_declaration"},
        bindings={
            **dict.fromkeys(("assignment_statement", "short_var_declaration"), ("left", "right")),
            **dict.fromkeys(("var_spec", "const_spec"), ("name", "value")),
        },
        declarations={"short_var_declaration", "var_spec"},
    )
    functions = FUNCTIONS
    classes = frozenset({"type_spec"})
    blocks = BLOCKS
    strings = frozenset({"interpreted_string_literal", "raw_string_literal"})
    mentions = frozenset({"import_spec", "qualified_type", "field_declaration", "parameter_declaration"})

    def __init__(self) -> None:
        self.views = {
            "selector_expression": base.member("operand", "field"),
            "qualified_type": base.member("package", "name"),
            "index_expression": base.element("operand", "index"),
            "slice_expression": sliced,
            "array_type": lambda node: Bytes(Scalar(0, node), field(node, "length"), node),
            "call_expression": call,
            "int_literal": base.number,
            "nil": base.constant(None),
            "binary_expression": base.binary,
            "composite_literal": composite,
            "literal_value": literal_value,
            "type_assertion_expression": lambda node: Typed(field(node, "type")),
            "func_literal": Declared,
            "expression_list": lambda node: Operation("results", children(node), node),
            **dict.fromkeys(("identifier", "type_identifier", "package_identifier"), base.name),
            **dict.fromkeys(self.strings, base.quoted),
            **dict.fromkeys(("unary_expression", "type_conversion_expression"), base.one_of("operand")),
            **dict.fromkeys(("parenthesized_expression", "literal_element", "pointer_type"), base.inner),
        }
        self.binders = {
            "expression_list": listed_target,
            "selector_expression": stored,
            "literal_element": keyed,
            "parameter_declaration": parameter,
            **dict.fromkeys(("var_spec", "const_spec", "field_declaration"), specified),
            **dict.fromkeys(("function_declaration", "method_declaration", "type_spec"), declared),
        }

    def import_words(self, folder: str, stem: str) -> list[str]:
        return [folder]

    def declared_words(self, code: bytes) -> set[bytes]:
        return super().declared_words(b" ".join(names + group for names, group in TOP_LEVEL.findall(code)))

    def bases(self, definition: Node) -> list[Term]:
        fields = children(first(field(definition, "type")))
        return [field(each, "type") for each in fields if field(each, "name") is None]

    def narrowed(self, name: Name) -> Term:
        case = enclosing(name.node, ("type_case",))
        switch = case and case.parent
        if case and name.text in (field_text(switch, "alias"), field_text(switch, "value")):
            return Either([Typed(each) for each in case.children_by_field_name("type") if each.is_named])
        return None

    def named_imports(self, root: Node) -> Mapping[str, Term]:
        return imports(root)

    def wildcard_imports(self, root: Node) -> list[Term]:
        return [each for alias, each in imports(root).items() if alias.startswith(".")]
