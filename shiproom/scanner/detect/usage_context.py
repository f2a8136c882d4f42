"""What the code around a name does with it: holds it, lists it, or only asks about it."""

import re
from itertools import islice

from tree_sitter import Node

from shiproom.scanner.algorithms import words_of
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.syntax.base import ancestors, covers, enclosing, field, field_text, kind, text
from shiproom.scanner.syntax.terms import Call, Either, Element, Items, Member, Name

COMPARISONS = ("==", "===", "!=", "!==", "in", "instanceof", "<", ">", "<=", ">=")
RAISING = ("raise_statement", "throw_statement")
CASES = ("switch_case", "expression_case")
CONVERSIONS = ("string", "str", "String", "int")
ASKING = frozenset(
    [
        "isinstance",
        "issubclass",
        "hasattr",
        "equals",
        "equal",
        "includes",
        "contains",
        "has",
        "is",
        "startswith",
        "endswith",
        "starts",
        "ends",
        "index",
        "test",
        "match",
        "matches",
        "compare",
        "prefix",
        "suffix",
        "remove",
        "delete",
        "discard",
        "pop",
        "replace",
        "import",
        "require",
        "error",
        "errorf",
        "exception",
        "panic",
        "warn",
        "warning",
        "print",
        "println",
        "printf",
        "fatal",
        "fatalf",
        "assert",
        "expect",
        "describe",
        "cast",
    ]
)
DISPLAY = re.compile(r"(?i)(to_?string|^string|^__(str|repr)__|display_?name)$")
LOGGER = re.compile(r"(?i)(log|logger|logging|console|errors)$")
REFUSING = re.compile(
    r"\b(den(y|ied)|disabled?|disallow(ed)?|forbid(den)?|block(ed|list)|blacklist(ed)?|banned|exclud(e|ed|es)|exclusions?"
    r"|reject(ed)?|unsupported|prohibited|weak|broken|prefix(es)?)\b|^all$"
)
SETTING = re.compile(r"""["'&]([\w.-]{4,80})["']?$""")
LISTS = ("argument_list", "arguments", "expression_list", "keyed_element", "pair")
LIST_MAKERS = ("asList()", "of()", "newArrayList()", "newHashSet()")
VALUE_PLACES = (
    *LISTS,
    "keyword_argument",
    "return_statement",
    "variable_declarator",
    "default_parameter",
    "typed_default_parameter",
    "required_parameter",
    "conditional_expression",
    "ternary_expression",
    "boolean_operator",
    "field_definition",
    "public_field_definition",
)


def callee_name(module: Module, call: Call) -> str:
    callee = module.expression(call.callee)
    return callee.name if isinstance(callee, Member) else callee.text if isinstance(callee, Name) else ""


def is_comparison(node: Node) -> bool:
    return node.type == "comparison_operator" or field_text(node, "operator") in COMPARISONS


def is_compared(node: Node) -> bool:
    parent = node.parent
    is_case = parent is not None and parent.type == "expression_list" and kind(parent.parent) in CASES
    return is_case or (parent is not None and is_comparison(parent))


def is_mention(module: Module, node: Node) -> bool:
    """In a comparison, a type, a message, a look-up or a list of what is refused."""
    child = node
    if node.type.endswith(("_type", "type_identifier")):
        # Only Go's `rsa.PublicKey{...}` makes something of a type.
        return kind(node.parent) != "composite_literal"
    for parent in islice(ancestors(node), 12):
        if parent.type in module.syntax.mentions or is_comparison(parent):
            return True
        if parent.type in CASES:
            return field(parent, "value") == child
        view = module.view(parent)
        if isinstance(view, Call) and callee_name(module, view) in CONVERSIONS:
            child = parent
            continue
        if isinstance(view, Call):
            is_raised = kind(parent.parent) in RAISING
            return is_asking(module, view) or is_raised or is_refused(module, node, setting_of(parent))
        if isinstance(view, Element) and view.owner != child:
            return field(parent.parent, "left") != parent
        if isinstance(view, Member) and not isinstance(module.view(child), Items):
            return True
        if not (
            isinstance(view, Items | Either | Member)
            or parent.type in LISTS
            or parent.type == "keyword_argument"
        ):
            is_docstring = parent.type == "expression_statement" and child == node
            return is_docstring or is_for_display(module, node) or is_refused(module, node)
        child = parent
    return False


def is_handed_on(module: Module, node: Node) -> bool:
    """Listed, passed, assigned or returned, and not merely exported or given a second name."""
    parent, name = node.parent, text(node).rpartition(".")[2]
    if parent is None or kind(parent.parent) == "class_definition" or field(parent, "left") == node:
        return False
    if parent.type == "composite_literal":
        # Go makes an object of a type this way.
        return True
    entry = parent.parent
    if entry and entry.type == "keyed_element" and field(entry, "key") == parent:
        # In a Go struct, a key is the name of a field.
        return kind(field(entry.parent and entry.parent.parent, "type")) == "map_type"
    if isinstance(module.view(parent), Element):
        return field(parent.parent, "left") == parent and parent.start_byte != node.start_byte
    if not (parent.type in VALUE_PLACES or "assignment" in parent.type or collection(module, node)):
        return False
    labels = [each.rpartition(".")[2] for each in holders(module, node)[:2]]
    return "exports" not in labels and name not in labels[:1]


def is_for_display(module: Module, node: Node) -> bool:
    """Returned by a function such as `String` or `curveToString`."""
    statement = module.statement_around(node)
    if statement.type != "return_statement":
        return False
    # In `case tls.X: return "X"`, a constant is given its name.
    label = field_text(enclosing(node, CASES), "value").rpartition(".")[2]
    is_own_name = label.isidentifier() and text(node)[1:-1] == label
    return is_own_name or bool(DISPLAY.search(field_text(module.function_around(node), "name")))


def is_asking(module: Module, call: Call) -> bool:
    name = callee_name(module, call)
    callee = module.expression(call.callee)
    owner = text(callee.owner) if isinstance(callee, Member) and isinstance(callee.owner, Node) else ""
    return not ASKING.isdisjoint(words_of(name)) or bool(LOGGER.search(owner))


def setting_of(call: Node) -> str:
    """The first argument of `setProperty("jdk.tls.disabledAlgorithms", ...)` or `Var(&keyType, ...)`."""
    arguments = field(call, "arguments")
    match = arguments and SETTING.match(
        text(arguments.named_children[0]) if arguments.named_child_count > 1 else ""
    )
    return match[1] if match else ""


def is_refused(module: Module, node: Node, setting: str = "") -> bool:
    return any(REFUSING.search(" ".join(words_of(name))) for name in (*holders(module, node), setting))


def holders(module: Module, node: Node) -> list[str]:
    """The names of the variables, keys and parameters that the value goes to, nearest first."""
    found = []
    for parent in islice(ancestors(node), 10):
        if parent.type in module.syntax.blocks:
            break
        view = module.view(parent)
        label = (
            field(parent, "key") or field(parent, "left") or field(parent, "name") or field(parent, "pattern")
        )
        if isinstance(view, Call):
            setting = setting_of(parent) if view.arguments[:1] != [node] else ""
            found.append(f"{callee_name(module, view)} {setting}".strip())
        elif parent.type == "return_statement":
            found.append(field_text(module.function_around(parent), "name"))
        elif label and not covers(label, node) and not parent.type.startswith(("binary", "boolean")):
            found.append(text(label)[-60:])
    return found


def collection(module: Module, node: Node) -> Node | None:
    """The list or mapping that the node is an item, a key or a value of."""
    for parent in islice(ancestors(node), 3):
        view = module.view(parent)
        if isinstance(view, Items):
            return parent
        if isinstance(view, Call) and callee_name(module, view) in LIST_MAKERS:
            return field(parent, "arguments")
        if parent.type not in (*LISTS, "literal_element"):
            return None
    return None
