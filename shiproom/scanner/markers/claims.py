"""Whether the code bears out what a marker says. Each answer is an objection, or empty where it holds."""

from functools import cached_property

from tree_sitter import Node

from shiproom.scanner.algorithms import POST_QUANTUM, PUBLIC_KEY, words_of
from shiproom.scanner.compare import RELATIVES
from shiproom.scanner.detect.flow import Flow
from shiproom.scanner.detect.usage_context import callee_name
from shiproom.scanner.markers.branches import FORKS
from shiproom.scanner.markers.choices import Choices, Rank, is_value, names_old
from shiproom.scanner.markers.comments import Marker
from shiproom.scanner.markers.post_quantum import PostQuantumSearch
from shiproom.scanner.model import Use
from shiproom.scanner.resolve.callers import name_of
from shiproom.scanner.resolve.evaluator import Evaluator
from shiproom.scanner.resolve.module import Module
from shiproom.scanner.sighting import NAMES, OFFERED, Sighting
from shiproom.scanner.syntax.base import children, covers, enclosing

ALONE = (
    "fallback holds only where a post-quantum choice is preferred: earlier in the same list, "
    "in the same table, or in another arm of the same `if` or `switch`"
)
AHEAD = "fallback does not hold, since this is preferred to the post-quantum choice"
NOT_HARMLESS = "not-security does not hold on signatures, public-key encryption, key exchange or TLS"
NO_SECOND_KEY = "dual-sign holds only on a signing key, in a file that has a post-quantum one too"
OLD_KEYS = (
    "fallback holds on making a key only in an arm beside a post-quantum one, "
    "or in a function that nothing calls and whose name says that it is the old way"
)


def objection_to_setting(use: Use, operation: str, signs_twice: bool, marker: Marker) -> str:
    """For settings and keys. Only a script's command shows which way the data goes."""
    if use.language == "pem" and marker.status in ("legacy-read", "not-security"):
        return ""
    if use.purpose == "tls" or operation == OFFERED:
        if marker.status == "fallback":
            return "put a hybrid group first, and the classical ones need no marker"
        return "this serves new traffic too"
    is_key = use.purpose == "key" or operation in ("generate", "load")
    holds, objection = {
        "legacy-read": (use.side == "read", "legacy-read holds only where nothing new is written"),
        "not-security": (is_key or use.family not in PUBLIC_KEY, NOT_HARMLESS),
        "dual-sign": (signs_twice and use.purpose in ("signature", "key"), NO_SECOND_KEY),
        "fallback": (False, ALONE),
    }[marker.word]
    return "" if holds else objection


class Claims:
    def __init__(self, evaluator: Evaluator, module: Module, sightings: list[Sighting]) -> None:
        self.evaluator, self.module, self.sightings = evaluator, module, sightings
        self.search = PostQuantumSearch(evaluator, module, sightings)
        self._choices: dict[tuple[str, str], Choices] = {}

    def objection(self, sighting: Sighting, node: Node, marker: Marker) -> str:
        rules = {
            "legacy-read": self._legacy_read,
            "dual-sign": self._dual_sign,
            "fallback": self._fallback,
            "not-security": self._not_security,
        }
        return rules[marker.word](sighting, node)

    def _legacy_read(self, sighting: Sighting, node: Node) -> str:
        if self._only_reads(sighting, node):
            return ""
        if sighting.api == OFFERED:
            return "legacy-read does not hold on what is offered to a peer; fallback may"
        return "legacy-read holds only where nothing new is written"

    def _only_reads(self, sighting: Sighting, node: Node) -> bool:
        purpose = sighting.algorithm.purpose
        if sighting.side != "both" or purpose == "tls":
            return sighting.side == "read"
        sides = {each.node: each.side for each in self.sightings if each.node}
        fates = Flow(self.evaluator, sides).fates(self.module, node)
        if "write" in fates:
            return False
        if sighting.api in NAMES:
            return fates == {"read"}
        if sighting.operation == "load" or purpose == "key-exchange":
            return not self._meets_fresh_key(sighting, node, "read" in fates)
        # What a cipher that decrypts hands on is the plain text. A digest that gets out may be stored.
        is_cipher = purpose == "encryption" or sighting.api.endswith("Cipher.getInstance")
        return "read" in fates and (is_cipher or "escapes" not in fates)

    def _meets_fresh_key(self, sighting: Sighting, node: Node, is_read: bool) -> bool:
        """The side that writes has to make a fresh key. A handshake keeps it in a field for a later step."""
        made = [each for each in self.sightings if each.node and each.operation == "generate"]
        homes = {self.module.function_around(each.node) for each in made if each.node}
        if self.module.function_around(node) in homes:
            return True
        if is_read or sighting.algorithm.purpose != "key-exchange":
            return False
        # A key that is made beside a post-quantum one is half of a hybrid.
        hybrid = {self.module.function_around(e.node) for e in self._post_quantum if e.node}
        return any(
            each.node and kin(each) == kin(sighting) and self.module.function_around(each.node) not in hybrid
            for each in made
        )

    def _dual_sign(self, sighting: Sighting, node: Node) -> str:
        if sighting.algorithm.purpose not in ("signature", "key", "unknown"):
            return "dual-sign holds only on a signature or its key"
        here = [each for each in self._post_quantum if each.algorithm.purpose == "signature"]
        if any(e.algorithm.family == "unknown" and e.node != node for e in self.sightings if e.operation):
            # Node's calls do not say what key they take, so the file's name for it has to do.
            here += [
                e
                for e in self.sightings
                if e.algorithm.family in POST_QUANTUM and e.algorithm.purpose == "signature"
            ]
        function = self.module.function_around(node)
        scope = self.module.root if sighting.operation in ("generate", "load") else function
        if not (here or self.search.within(self.module, scope or self.module.root, "signature", names=False)):
            return (
                "dual-sign holds only where a post-quantum signature is made too, in this file or by a call"
            )
        if here and sighting.operation == "sign" and not self._signs_again(here):
            return "dual-sign does not hold, since the post-quantum key signs nothing here"
        if self._is_one_of_two(sighting, node):
            return "dual-sign does not hold where only one of the two is chosen; fallback may"
        return ""

    def _is_one_of_two(self, sighting: Sighting, node: Node) -> bool:
        signs = sighting.operation == "sign"
        if not signs and sighting.api != OFFERED:
            return False
        if self._choices_for(sighting).among_neighbours(self.module, node, signs) is Rank.ALONE:
            return False
        statement, fork = self.module.statement_around(node), enclosing(node, FORKS)
        if not signs or (fork and covers(statement, fork)):
            return True
        beside = (each for each in children(statement.parent) if each.type not in FORKS)
        return not any(self.search.within(self.module, each, "signature") for each in beside)

    def _signs_again(self, post_quantum: list[Sighting]) -> bool:
        """A key that comes in as a parameter shows no algorithm, so any further call that signs counts."""
        if any(each.operation in ("sign", "signature") for each in post_quantum):
            return True
        classical = {each.node for each in self.sightings if each.algorithm.family in PUBLIC_KEY}
        words = (each.decode() for each in self.module.source.vocabulary if b"sign" in each.lower())
        leaves = (leaf for word in words for leaf in self.module.leaves(word, self.module.root))
        return any(
            call.node not in classical
            and {"sign", "signature"} & set(words_of(callee_name(self.module, call)))
            for call in filter(None, map(self.module.call_of, leaves))
        )

    def _fallback(self, sighting: Sighting, node: Node) -> str:
        family, _, purpose, status = sighting.algorithm
        if purpose == "tls":
            return "put a hybrid group first, and the classical ones need no marker"
        if family not in (*PUBLIC_KEY, *POST_QUANTUM, "unknown") or status == "broken":
            return "fallback holds only on a public-key algorithm that is not broken today"
        rank = self._rank(sighting, node)
        if rank is not Rank.ALONE:
            return AHEAD if rank is Rank.AHEAD else ""
        # Keys and settings go with the code that they serve. So does a list that says it is of old methods.
        is_old = sighting.api == OFFERED and self._choices_for(sighting).is_opt_in(self.module, node)
        is_setting = sighting.api in NAMES and (sighting.api != OFFERED or is_value(node) or is_old)
        is_key = sighting.operation in ("generate", "load") or purpose == "key" or is_setting
        others = (each for each in self.sightings if kin(each) == kin(sighting) and each.node != node)
        if not is_key or not any(each.node and self._rank(each, each.node) is Rank.BEHIND for each in others):
            return ALONE
        return (
            OLD_KEYS if sighting.operation == "generate" and not self._is_on_request(sighting, node) else ""
        )

    def _is_on_request(self, sighting: Sighting, node: Node) -> bool:
        """Only a caller from outside who asks for the old algorithm by name gets it."""
        function = self.module.function_around(node)
        if function is None or not names_old(name_of(function)):
            return False
        return not self._choices_for(sighting).is_called_alone(self.module, function)

    def _rank(self, sighting: Sighting, node: Node) -> Rank:
        is_run = sighting.api not in NAMES and sighting.operation not in ("", "load")
        return self._choices_for(sighting).rank(self.module, node, is_run)

    def _choices_for(self, sighting: Sighting) -> Choices:
        key = sighting.algorithm.family, sighting.algorithm.purpose
        if key not in self._choices:
            self._choices[key] = Choices(self.search, sighting.algorithm)
        return self._choices[key]

    def _not_security(self, sighting: Sighting, node: Node) -> str:
        family, _, purpose, _ = sighting.algorithm
        protects = family in PUBLIC_KEY and (
            sighting.api == OFFERED or sighting.operation not in ("", "generate", "load")
        )
        if protects or purpose == "tls":
            return NOT_HARMLESS
        return ""

    @cached_property
    def _post_quantum(self) -> list[Sighting]:
        return [e for e in self.sightings if e.algorithm.family in POST_QUANTUM and e.api not in NAMES]


def kin(sighting: Sighting) -> str:
    return RELATIVES.get(sighting.algorithm.family, sighting.algorithm.family)
