"""The recipe for OpenSSH's servers and clients: offer ML-KEM ahead of the present key exchanges."""

import re
from dataclasses import replace

from shiproom.roles.migrator.recipes import products
from shiproom.roles.migrator.recipes.source import Edit, EditableFile, NotMechanical, RecipeChange, SourceTree
from shiproom.roles.migrator.recipes.steps import not_covered, value_of
from shiproom.scanner.model import OPEN, ScanFinding, Use

METHOD = "mlkem768x25519-sha256"


def applies(finding: ScanFinding) -> bool:
    return finding.purpose == "key-exchange" and any(map(_is_method_list, finding.uses))


def offer_hybrid_exchange(finding: ScanFinding, repository: SourceTree) -> RecipeChange:
    edits = [_prepend(repository.source(use.path), use) for use in finding.uses if use.status in OPEN]
    products.check_pins("openssh", finding.path, repository)
    plan = (
        f"In {finding.path}: offer {METHOD} first, and keep the present methods after it for older peers. "
        "The client's order decides which is used, and host keys stay classical."
    )
    # A pin does not settle it: the same file often serves hosts that the repository never names.
    questions = tuple(
        replace(question, needed_because="A mistake here can lock you out")
        for question in products.questions_for("openssh")
    )
    return RecipeChange(edits, plan, questions, f"Offer hybrid SSH key exchange in {finding.path}")


def _is_method_list(use: Use) -> bool:
    return use.language == "openssh" and use.api.lower() == "kexalgorithms"


def _prepend(source: EditableFile, use: Use) -> Edit:
    value = value_of(source, use)
    if _is_method_list(use) and value.text.startswith("+"):
        raise NotMechanical(
            f"{use.path}:{use.line} adds an old method to OpenSSH's own list, so some peer may need it. "
            "Remove the line once none does"
        )
    if _is_method_list(use) and value.text.startswith("-"):
        raise NotMechanical(
            f"{use.path}:{use.line} takes the hybrids out of OpenSSH's own list, so some peer or firewall "
            "may fail on them. Remove the line once none does"
        )
    listed = re.fullmatch(r"(\^?)([\w@.,-]+)", value.text)
    if not (_is_method_list(use) and listed):
        raise not_covered(use)
    rest = [name for name in listed[2].split(",") if name != METHOD]
    return replace(value, text=listed[1] + ",".join([METHOD, *rest]))
