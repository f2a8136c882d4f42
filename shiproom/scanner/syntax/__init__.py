"""Each language's grammar, seen through one small vocabulary of expressions and bindings."""

from shiproom.scanner.syntax.base import Syntax
from shiproom.scanner.syntax.go import Go
from shiproom.scanner.syntax.java import Java
from shiproom.scanner.syntax.javascript import JavaScript
from shiproom.scanner.syntax.python import Python

SYNTAXES: dict[str, Syntax] = {
    "python": Python(),
    "go": Go(),
    "java": Java(),
    **dict.fromkeys(("javascript", "typescript", "tsx"), JavaScript()),
}
