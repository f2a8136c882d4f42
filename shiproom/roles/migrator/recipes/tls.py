"""The recipe for TLS settings: allow TLS 1.3, and offer a hybrid group ahead of the classical ones."""

import re
from collections.abc import Callable

from tree_sitter import Node

from shiproom.roles.migrator.recipes import godebug, nginx, syntax
from shiproom.roles.migrator.recipes.nginx import GROUP, KEEPS_CLASSICAL, RAISES_CEILING, RAISES_FLOOR
from shiproom.roles.migrator.recipes.questions import Question
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, RecipeChange, SourceTree
from shiproom.scanner.model import OPEN, ScanFinding, Use
from shiproom.scanner.runtime_pins import FIRST_HYBRID, pins_for
from shiproom.scanner.syntax.base import ancestors, field, text

VERSION = re.compile(r"(TLSv|VersionTLS)1([._]?)[0-2]?")
RUNTIMES = {
    "nginx": "nginx with OpenSSL 3.5 or later",
    "python": "a Python linked to OpenSSL 3.5 or later",
    "go": "a build from Go 1.24 or later",
    "java": "Java 27 or later",
}


def applies(finding: ScanFinding) -> bool:
    return finding.family == "TLS"


def offer_hybrid_group(finding: ScanFinding, repository: SourceTree) -> RecipeChange:
    uses = [use for use in finding.uses if use.status in OPEN]
    language = uses[0].language
    if language == "nginx":
        steps = [step for use in uses for step in nginx.rewrite(repository.source(use.path), use)]
    else:
        steps = [rewrite(repository.parsed(use.path), use) for use in uses]
    questions = [Question.named("tls_ends_here")]
    if any(words != RAISES_FLOOR for _, words in steps):
        check_pins(finding.path, language, repository)
        questions.append(Question.named("tls_runtime", runtime=RUNTIMES.get(language, "Node 24.7 or later")))
        if language == "go":
            switches = godebug.remove_switches(finding.path, repository)
            steps += [(edit, f"remove `tlsmlkem=0` from {edit.path}") for edit in switches]
    plan = f"In {finding.path}: {'; '.join(dict.fromkeys(words for _, words in steps))}."
    summary = f"Offer hybrid TLS in {finding.path}"
    return RecipeChange([edit for edit, _ in steps], plan, tuple(questions), summary)


def rewrite(source: EditableFile, use: Use) -> tuple[Edit, str]:
    node = source.node_at(use)
    for name, change, words in SETTINGS:
        if re.search(name, f"{use.api} {text(node)}") and (edit := change(source, node)):
            return edit, words
    raise NotMechanical(f"no recipe covers the TLS setting at {source.where(node)}")


def prepend_to_string(separator: str) -> Callable[[EditableFile, Node], Edit | None]:
    def change(source: EditableFile, setting: Node) -> Edit | None:
        last = syntax.items(field(setting, "arguments") or setting)[-1:]
        content = syntax.string_content(last[0]) if last else None
        return source.insert(content.start_byte, GROUP + separator) if content else None

    return change


def prepend_to_list(source: EditableFile, setting: Node) -> Edit | None:
    lists = [node for node in syntax.walk(setting) if node.type in ("literal_value", "array_initializer")]
    if len(lists) != 1 or not syntax.items(lists[0]):
        return None
    first = syntax.items(lists[0])[0]
    if source.language == "java":
        return source.insert_item(first, f'"{GROUP}"')
    package = text(field(field(lists[0].parent, "type"), "element")).removesuffix("CurveID")
    return source.insert_item(first, package + GROUP)


def set_version(minor: int) -> Callable[[EditableFile, Node], Edit | None]:
    def change(source: EditableFile, setting: Node) -> Edit | None:
        leaves = (node for node in syntax.walk(setting) if not node.named_child_count)
        found = [(node, match) for node in leaves if (match := VERSION.fullmatch(text(node)))]
        if len(found) != 1:
            return None
        if any(outer.type.startswith(("if_", "ternary", "conditional")) for outer in ancestors(setting)):
            raise NotMechanical(
                f"{source.where(setting)} sets the version only in some cases, so it has a reason"
            )
        node, match = found[0]
        separator = {"python": "_", "go": ""}.get(source.language, ".")
        return source.replace(node, f"{match[1]}1{separator}{minor}")

    return change


def add_protocol(source: EditableFile, setting: Node) -> Edit | None:
    strings = [node for node in syntax.walk(setting) if node.type in syntax.STRINGS]
    return source.insert_item(strings[0], '"TLSv1.3"') if list(map(text, strings)) == ['"TLSv1.2"'] else None


def remove_pin(source: EditableFile, call: Node) -> Edit | None:
    """`set_ecdh_curve` takes one classical curve, so the hybrid group must come from OpenSSL's default."""
    statement = call.parent
    if statement is None or statement.type != "expression_statement":
        return None
    is_alone = len(syntax.items(statement.parent)) == 1
    return source.replace(statement, "pass") if is_alone else source.remove_line(statement)


SETTINGS = (
    (r"set_ecdh_curve", remove_pin, f"stop pinning one curve, so that OpenSSL offers {GROUP} first"),
    (r"ecdhCurve|DEFAULT_ECDH_CURVE", prepend_to_string(":"), KEEPS_CLASSICAL),
    (r"jdk\.tls\.namedGroups", prepend_to_string(","), KEEPS_CLASSICAL),
    (r"CurvePreferences|setNamedGroups", prepend_to_list, KEEPS_CLASSICAL),
    (r"(?i)max(imum)?_?version|SSLContext\.getInstance", set_version(3), RAISES_CEILING),
    (r"(?i)min(imum)?_?version", set_version(2), RAISES_FLOOR),
    (r"set(Enabled)?Protocols", add_protocol, RAISES_CEILING),
)


def check_pins(path: str, language: str, repository: SourceTree) -> None:
    for pin in pins_for(path, language, repository.read, repository.paths):
        if not pin.offers_hybrid:
            needed = ".".join(map(str, FIRST_HYBRID[pin.runtime]))
            raise NotMechanical(
                f"{pin.path}:{pin.line} pins {pin.runtime} to {pin.written[:60]}, "
                f"and the hybrid group needs {pin.runtime} {needed} or later"
            )
