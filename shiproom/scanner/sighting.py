"""An algorithm seen at a place, before markers and the profile have had their say."""

from typing import NamedTuple

from tree_sitter import Node

from shiproom.scanner.algorithms import Algorithm
from shiproom.scanner.model import Location, Side

SIDES: dict[str, Side] = {
    **dict.fromkeys(("verify", "decrypt"), "read"),
    **dict.fromkeys(("sign", "encrypt", "generate"), "write"),
}
# The `api` of an algorithm's name outside any call that we know: in a list, assigned, or as an argument.
# A chosen one counts only because a call elsewhere takes its algorithm from it, and follows that call.
NAMES = OFFERED, NAMED, PASSED, CHOSEN = "offered", "named", "passed", "chosen"
# The `api` of a call of the project's own code: code that computes the algorithm, or may pass the work on.
IMPLEMENTED, WRAPPED = "own implementation", "wrapper"
# Until all files are read: a wrapper whose name says that it does the work, as `hmac_md5` does.
PERFORMED = "performed"


class Sighting(NamedTuple):
    start: int
    end: int
    api: str
    algorithm: Algorithm
    operation: str = ""
    literal: Location | None = None
    node: Node | None = None
    snippet: str = ""
    shown_at: int | None = None
    via: Location | None = None
    other_literals: tuple[Location, ...] = ()

    @property
    def side(self) -> Side:
        return SIDES.get(self.operation, "both")
