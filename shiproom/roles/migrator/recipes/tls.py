"""The recipe for TLS settings: allow TLS 1.3, and offer a hybrid group ahead of the classical ones."""

import re
from collections.abc import Callable

from tree_sitter import Node

from shiproom.roles.migrator.recipes import (
    directives,
    envoy,
    go_module,
    godebug,
    load_balancers,
    products,
    syntax,
)
from shiproom.roles.migrator.recipes.questions import Question
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, RecipeChange, SourceTree
from shiproom.roles.migrator.recipes.steps import (
    GROUP,
    KEEPS_CLASSICAL,
    RAISES_CEILING,
    RAISES_FLOOR,
    SHUTS_OUT,
    Step,
    not_covered,
    rule_out_choice,
)
from shiproom.scanner.model import OPEN, ScanFinding, Use
from shiproom.scanner.syntax.base import ancestors, field, text

VERSION = re.compile(r"(TLSv|VersionTLS)1([._]?)[0-2]?")


def applies(finding: ScanFinding) -> bool:
    return finding.family == "TLS"


def offer_hybrid_group(finding: ScanFinding, repository: SourceTree) -> RecipeChange:
    """One file may hold the settings of several programs."""
    uses = [use for use in finding.uses if use.status in OPEN]
    rewritten = [steps_for(use, repository) for use in uses]
    for use, (_, own) in zip(uses, rewritten, strict=True):
        if any(step.words in SHUTS_OUT for step in own):
            rule_out_choice(repository.source(use.path), use)
    steps = [step for _, own in rewritten for step in own]
    hybrid = dict.fromkeys(name for name, own in rewritten for step in own if step.words not in SHUTS_OUT)
    for product in hybrid:
        products.check_pins(product, finding.path, repository)
    if "go" in hybrid:
        switches = godebug.remove_switches(finding.path, repository)
        steps += [Step(edit, f"remove `tlsmlkem=0` from {edit.path}") for edit in switches]
    questions = [question for product in hybrid for question in products.questions_for(product)]
    if any(step.words in SHUTS_OUT for step in steps):
        questions.append(Question.named("tls_old_peers"))
    plan = f"In {finding.path}: {'; '.join(dict.fromkeys(step.words for step in steps))}."
    summary = f"{'Offer hybrid TLS' if hybrid else 'Drop outdated TLS settings'} in {finding.path}"
    return RecipeChange([step.edit for step in steps], plan, tuple(questions), summary)


def steps_for(use: Use, repository: SourceTree) -> tuple[str, list[Step]]:
    """With the name in products.yaml of what must run them."""
    source = repository.source(use.path)
    if load_balancers.is_policy(use):
        product = "cdk" if load_balancers.is_constant(use) else "load-balancer"
        return product, load_balancers.rewrite(repository, use)
    if go_module.is_go_line(use):
        return "go-module", go_module.rewrite(repository, use)
    match use.language:
        case "godebug":
            product = "go-module" if godebug.sets_defaults(use, source) else "godebug"
            return product, godebug.rewrite(source, use)
        case "envoy":
            return "envoy", envoy.rewrite(source, use)
        case "pin":
            raise NotMechanical(f"{use.path}:{use.line} must name a newer {use.api}, and that is an upgrade")
        case product if product in directives.SETTINGS:
            return product, directives.rewrite(source, use)
        case language if language == source.language:
            return language, [rewrite(repository.parsed(use.path), use)]
    raise not_covered(use)


def rewrite(source: EditableFile, use: Use) -> Step:
    node = source.node_at(use)
    for name, change, words in SETTINGS:
        if re.search(name, f"{use.api} {text(node)}") and (edit := change(source, node)):
            return Step(edit, words)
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
