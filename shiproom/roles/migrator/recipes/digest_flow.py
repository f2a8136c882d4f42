"""Follows a digest through a repository. Each way must end in a use that is known to be safe.

Safe are: a log line, text for people, a comparison with another digest made here, and the key of a
collection that lives in memory. Any other use raises NotMechanical, which names its place.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from shiproom.roles.migrator.recipes import callers, syntax
from shiproom.roles.migrator.recipes.source import EditableFile, NotMechanical, SourceTree
from shiproom.scanner.syntax.base import ancestors, covers, kind, text

# Methods of a hash or a digest that give the hash or the whole digest again.
KEEPS = re.compile(
    r"update|put[A-Z]\w+|newHasher|hash([A-Z]\w+)?|digest|hexdigest|finalize|doFinal|Sum|copy|asBytes"
    r"|hex|toString|(en|de)code|upper|lower|to(Upper|Lower)Case|strip|trim"
)
# Methods that feed a hash, and functions that feed their first argument.
FEEDS = re.compile(r"Write(String)?|[rR]eset|init")
FEEDS_FIRST = re.compile(r"io\.(Copy\w*|WriteString)|fmt\.Fprint\w*|binary\.Write")
ENCODES = re.compile(
    r"(.*\.)?(hexlify|b2a_hex|(urlsafe_)?b(16|32|64)encode|[eE]ncodeToString|encodeHexString|formatHex"
    r"|printHexBinary|To(Upper|Lower)|Hash|HMAC)|str|[sS]tring|bytes|Buffer\.from|Uint8Array"
)
COMPARES = re.compile(
    r"(?i)equals?(IgnoreCase|Fold)?|\w*(is|safe|deep)equal|compare_digest|ConstantTimeCompare"
)
CUTS = re.compile(r"(?i)slice|sub(str|string|array)|copyOf\w*|char(Code)?At|read\w+|Uint\d+|as(Int|Long)")
LOGS = re.compile(r"(?i)(\w+\.)*_?(log|logger|logging|slog)\.(debug|info|warn\w*|error|trace|print(ln)?)f?")
PRINTS = re.compile(r"print|console\.\w+|fmt\.Print\w*|System\.(out|err)\.print\w*")
FORMATS = re.compile(r"fmt\.Sprintf|String\.format")
KEYED = re.compile(r"add|has|get|set|put|setdefault|pop|delete|remove|discard|contains(Key)?")
EMPTY = re.compile(
    r"\{\}|(set|dict)\(\)|new (Hash)?(Set|Map)(<.*>)?\(\)|make\(map\[(?!\[\d).*\)|map\[(?!\[\d).*\{\}"
)
NOTHING = {"nil", "None", "null", "undefined", '""', "''", ""}
# "Fingerprint: " stands before a digest that a person reads. A header or a credential looks much the same.
LABEL = re.compile(r"(?:^|\W|\\n)[A-Z][a-z]{2,}(?: [a-z]+)*:(?: ?[\"'`] *[+,] *| \$?\{| %[sxv])$")
FOR_MACHINES = re.compile(r"(?i)\\r|-\w+: |auth|bearer|cookie|digest|etag|key|sign|token|secret|select|where")


@dataclass(frozen=True)
class Carrier:
    """An expression that holds the hash, its digest, or text for people with the digest in it."""

    source: EditableFile
    node: Node
    in_text: bool = False

    @property
    def place(self) -> str:
        return self.source.where(self.node)

    def at(self, node: Node) -> "Carrier":
        return replace(self, node=node)

    def declined(self, deed: str) -> NotMechanical:
        return NotMechanical(f"{self.place} {deed}")


@dataclass
class DigestFlow:
    repository: SourceTree
    carriers: dict[Carrier, None] = field(default_factory=dict)
    # What was taken to be a digest from here, and what to say if the search never reaches it.
    assumed: list[tuple[Carrier, str]] = field(default_factory=list)
    # Where the digest passes out of sight. Only the engineer knows what is done with it there.
    exits: list[str] = field(default_factory=list)
    # The functions that return it.
    functions: set[str] = field(default_factory=set)

    def follow(self, seeds: Iterable[Carrier]) -> None:
        pending = list(seeds)
        while pending:
            if (carrier := pending.pop(0)) not in self.carriers:
                self.carriers[carrier] = None
                pending += self._step(carrier)
        for other, deed in self.assumed:
            if other not in self.carriers and text(other.node) not in NOTHING:
                raise other.declined(deed)

    def _step(self, carrier: Carrier) -> list[Carrier]:
        node, outer = carrier.node, carrier.node.parent
        if outer is None or outer.type == "expression_statement" or syntax.is_condition(node):
            return []
        if target := syntax.bound_to(node):
            return self._named(carrier, target)
        if outer.type in syntax.WRAPPERS:
            return [carrier.at(outer)]
        if function := syntax.returned_by(node):
            return self._returned(carrier, function)
        if call := syntax.receiving_call(node):
            return self._passed(carrier, call)
        if outer.type in syntax.MEMBERS or (outer.type in syntax.CALLS and node == syntax.receiver(outer)):
            return self._called(carrier, outer)
        if outer.type in syntax.ELEMENTS:
            return self._indexed(carrier, outer)
        return self._combined(carrier, outer)

    def _named(self, carrier: Carrier, target: Node) -> list[Carrier]:
        source, name = carrier.source, text(target)
        scope = syntax.declaring_scope(target)
        if name == "_":
            return []
        if scope is None:
            raise carrier.declined(f"keeps the digest in {name[:40]}, where other code can read it")
        declared = syntax.in_parameters(scope)
        mentions = [node for node in syntax.variables(scope, name) if node not in declared]
        if scope.parent is None:
            if any(other is not source for other in callers.readers(name, source, self.repository)):
                raise carrier.declined(f"keeps the digest in {name}, which other files read")
            self._leaves(carrier, f"keeps the digest in {name}")
        if name in syntax.parameter_names(scope):
            deed = f"puts the digest in {name}, which also holds what a caller gave"
            self.assumed.append((carrier.at(target), deed))
        for value in source.values.get(name, []):
            if covers(scope, value) and not carrier.in_text:
                self.assumed.append(
                    (carrier.at(value), f"gives {name} a value that stands in for the digest")
                )
        reads = [node for node in mentions if not syntax.is_target(node) and not covers(carrier.node, node)]
        return [carrier.at(node) for node in (*reads, *syntax.shorthands(scope, name))]

    def _returned(self, carrier: Carrier, function: Node) -> list[Carrier]:
        name = syntax.name_of(function).rpartition(".")[2]
        if not name or syntax.is_decorated(function):
            raise carrier.declined("returns the digest to a caller that cannot be followed")
        for value in () if carrier.in_text else syntax.results(function):
            self.assumed.append((carrier.at(value), "returns a value that stands in for the digest"))
        self.functions.add(name)
        calls = list(callers.calls_to(name, function, carrier.source, self.repository))
        if callers.is_packaged(carrier.source, self.repository):
            has_other_callers = not calls or callers.is_public(name, function, carrier.source)
        else:
            has_other_callers = not calls and not callers.is_tested(name, self.repository)
        if has_other_callers:
            self._leaves(
                carrier, f"returns the digest from {name}, which code outside this repository may call"
            )
        return [Carrier(source, call, carrier.in_text) for source, call in calls]

    def _leaves(self, carrier: Carrier, deed: str) -> None:
        if not carrier.in_text:
            self.exits.append(f"{carrier.place} {deed}")

    def _passed(self, carrier: Carrier, call: Node) -> list[Carrier]:
        called, arguments = syntax.called(call), syntax.arguments(call)
        is_first, method = arguments[0] == carrier.node, syntax.callee(call)
        if LOGS.fullmatch(called) or (is_first and FEEDS_FIRST.fullmatch(called)):
            return []
        if PRINTS.fullmatch(called):
            if not is_labelled(carrier.source, call, carrier.node):
                self._leaves(carrier, "prints the digest")
            return []
        if FORMATS.fullmatch(called):
            is_plain = text(arguments[0]).lower() == '"%x"'
            return [carrier.at(call)] if is_plain else self._spliced(carrier, call)
        if ENCODES.fullmatch(called) or (called.endswith("BigInteger") and text(arguments[0]) == "1"):
            return [carrier.at(call)]
        if COMPARES.fullmatch(method):
            owner = syntax.receiver(call)
            return self._compared(
                carrier, [owner, *arguments] if owner and len(arguments) == 1 else arguments
            )
        if is_first and KEYED.fullmatch(method) and self._keys(carrier, syntax.receiver(call)):
            return []
        if CUTS.fullmatch(method):
            raise carrier.declined("cuts the digest")
        raise carrier.declined(f"hands the digest to {called[-60:]}, which may depend on its value or length")

    def _called(self, carrier: Carrier, member: Node) -> list[Carrier]:
        call = member if member.type in syntax.CALLS else member.parent
        if call is None or call.type not in syntax.CALLS or syntax.receiver(call) != carrier.node:
            raise carrier.declined(f"uses the hash in {text(member)[-60:]}, which cannot be followed")
        method, arguments = syntax.callee(call), syntax.arguments(call)
        if FEEDS.fullmatch(method):
            return []
        # These write the digest into a buffer, or after other bytes.
        buffered = method in ("digest", "doFinal") and len(arguments) > 1
        if buffered or (method == "Sum" and text(arguments[0]) != "nil"):
            raise carrier.declined("writes the digest into a buffer")
        if KEEPS.fullmatch(method) and len(arguments) <= (1 if method == "toString" else 3):
            return [carrier.at(call)]
        if COMPARES.fullmatch(method):
            return self._compared(carrier, arguments)
        raise carrier.declined(
            "cuts the digest" if CUTS.fullmatch(method) else f"calls {method} on the digest"
        )

    def _indexed(self, carrier: Carrier, element: Node) -> list[Carrier]:
        owner = element.named_children[0]
        if owner == carrier.node:
            if text(element) == f"{text(owner)}[:]":
                return [carrier.at(element)]
            raise carrier.declined("cuts the digest, or takes it apart")
        if not self._keys(carrier, owner):
            raise carrier.declined(
                f"makes the digest a key in {text(owner)[-40:]}, which may outlive this run"
            )
        return []

    def _combined(self, carrier: Carrier, outer: Node) -> list[Carrier]:
        operators, operands = {child.type for child in outer.children}, syntax.items(outer)
        if operators & {"==", "!=", "===", "!==", "is", "is not"}:
            return self._compared(carrier, operands)
        if operators & {"in", "not in"} and outer.type in syntax.OPERATIONS:
            is_key = operands[0] == carrier.node and self._keys(carrier, operands[-1])
            return [] if is_key else self._compared(carrier, operands)
        if outer.type in syntax.SUBSTITUTIONS or (outer.type in syntax.OPERATIONS and operators & {"+", "%"}):
            return self._spliced(carrier, outer)
        if outer.type in syntax.LOOPS:
            raise carrier.declined("takes the digest apart, byte by byte")
        raise carrier.declined("puts the digest into a larger value, which cannot be followed")

    def _compared(self, carrier: Carrier, operands: list[Node]) -> list[Carrier]:
        deed = "checks a digest against a value that was made earlier or elsewhere, and would stop matching"
        self.assumed += [(carrier.at(operand), deed) for operand in operands]
        return []

    def _spliced(self, carrier: Carrier, whole: Node) -> list[Carrier]:
        while whole.parent and syntax.joins_text(whole.parent):
            whole = whole.parent
        call = syntax.receiving_call(whole)
        if call and LOGS.fullmatch(syntax.called(call)):
            return []
        if carrier.in_text or is_labelled(carrier.source, whole, carrier.node):
            return [Carrier(carrier.source, whole, in_text=True)]
        raise carrier.declined("makes the digest part of a name, an address or a message")

    def _keys(self, carrier: Carrier, collection: Node | None) -> bool:
        """Whether the collection starts empty, stays in its file, and has only digests for keys."""
        source, name = carrier.source, text(collection)
        values = source.values.get(name, [])
        if len(values) != 1 or kind(collection) != "identifier" or not EMPTY.fullmatch(text(values[0])):
            return False
        scope = syntax.scope_of(values[0])
        others = callers.readers(name, source, self.repository) if scope.parent is None else ()
        if not covers(scope, carrier.node) or any(other is not source for other in others):
            return False
        keys = [_key_of(node) for node in syntax.variables(scope, name) if not syntax.is_target(node)]
        deed = f"uses another value as a key in {name}, beside the digests"
        self.assumed += [(carrier.at(key), deed) for key in keys if key]
        return all(keys) and not syntax.shorthands(scope, name) and not syntax.is_exported(values[0])


def _key_of(collection: Node) -> Node | None:
    """The key in `seen[key]`, `key in seen` or `seen.add(key)`."""
    outer = collection.parent
    if outer is None:
        return None
    if outer.type in syntax.ELEMENTS and outer.named_children[0] == collection:
        return outer.named_children[-1]
    if outer.type in syntax.OPERATIONS and {"in", "not in"} & {child.type for child in outer.children}:
        return outer.named_children[0]
    call = next((node for node in ancestors(collection) if node.type in syntax.CALLS), None)
    if call and syntax.receiver(call) == collection and KEYED.fullmatch(syntax.callee(call)):
        return next(iter(syntax.arguments(call)), None)
    return None


def is_labelled(source: EditableFile, whole: Node, digest: Node) -> bool:
    """Whether the digest follows a label for people, in a string of any of the languages."""
    if FOR_MACHINES.search(" ".join(map(text, syntax.string_parts(whole)))):
        return False
    before = source.data[whole.start_byte : digest.start_byte].decode(errors="replace")
    formats = re.findall(r"[^%]*%[sxv]", text(whole))
    is_only_value = len(formats) == 1 and bool(LABEL.search(formats[0]))
    return is_only_value or bool(LABEL.search(before))
