"""Rules about a candidate that the signer applies before approving, and the verifier again afterwards."""

from shiproom.errors import Refused
from shiproom.signing.changes import RawChange, Trees
from shiproom.signing.commits import RawCommit, read_commit
from shiproom.signing.records import RISK_FILE, Review


def check_independence(reviewer: str, review: Review) -> None:
    if reviewer.casefold() == review.author.casefold():
        raise Refused("self-review", "The change's author cannot be its reviewer.")
    if review.author_model and not review.reviewer_model:
        raise Refused("model-unreviewed", "A fix that a model wrote needs a model's review too.")


def check_candidate(trees: Trees, candidate: RawCommit, base: str, base_is_on_line: bool) -> list[RawChange]:
    """The candidate's change."""
    if not base_is_on_line:
        raise Refused("base-not-on-main", "The change is not based on the protected branch's own line.")
    if candidate.parents != (base,):
        raise Refused("bad-candidate", "A candidate is exactly one commit on its base.")
    changes = trees.changes(read_commit(trees.objects, base).tree, candidate.tree)
    if not changes:
        raise Refused("empty-change", "The candidate changes nothing.")
    if any(change.path.lower().split(b"/")[0] == RISK_FILE.lower().encode() for change in changes):
        raise Refused("protected-path", f"Only `accept risk` may change {RISK_FILE}.")
    return changes
