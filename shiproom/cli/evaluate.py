"""`shiproom eval`"""

import json
import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from shiproom.demo.eval.results import Evaluation, FixScore, ReviewScore


def evaluate(
    provider: Annotated[str, typer.Option(metavar="P", help="Who writes the fixes.")] = "rules",
    review_provider: Annotated[
        str | None, typer.Option(metavar="Q", help="Who reviews. The default is the same provider.")
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="CASE", help="Run just this case; repeatable.")
    ] = None,
    at_once: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many cases run at a time. The default is 3.")
    ] = None,
    model_seconds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How long a reply may take. The default is 300.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure a migrator and a reviewer on the example service. Needs no workspace.

    Exits with 0 when every case was scored, whatever the scores, and with 2 when one could not be.

    Example: shiproom eval --provider gemini --review-provider claude
    """
    from shiproom.demo import eval
    from shiproom.llm.providers import ProviderSpec

    pairing = ProviderSpec.parse(provider), ProviderSpec.parse(review_provider or provider)
    measured = eval.evaluate(
        *pairing, only or (), show_progress, at_once=at_once or 0, model_seconds=model_seconds or 0
    )
    if as_json:
        print(json.dumps(measured.to_json(), indent=2))
    else:
        show(measured)
    if not measured.complete:
        raise typer.Exit(2)


def show_progress(result: "FixScore | ReviewScore") -> None:
    if sys.stderr.isatty():
        print(f"{result.name}: {result.outcome}", file=sys.stderr)


def show(measured: "Evaluation") -> None:
    from rich.console import Console
    from rich.table import Table

    fixes = Table("Problem", "Hidden tests", "Approved", "Rounds", "Tokens", "Seconds", box=None)
    for fix in measured.fixes:
        approved = "yes" if fix.approved else "no"
        fixes.add_row(fix.name, fix.outcome, approved, str(fix.rounds), *spent(fix))
    reviews = Table("Patch", "Review", "Right", "Tokens", "Seconds", box=None)
    for review in measured.reviews:
        reviews.add_row(review.name, review.outcome, "yes" if review.right else "NO", *spent(review))
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(
        f"Migrator: {measured.provider}", fixes, f"\nReviewer: {measured.review_provider}", reviews, ""
    )
    for name, score in measured.scores().items():
        console.print(f"{name.replace('_', ' ').capitalize()}: {score['count']} of {score['of']}")
    console.print(f"{measured.tokens:,} tokens in {measured.seconds:.0f} s")
    for detail in dict.fromkeys(result.detail for result in measured.results if result.outcome == "error"):
        console.print(f"Not scored: {detail}")


def spent(result: "FixScore | ReviewScore") -> tuple[str, str]:
    return f"{result.cost.tokens:,}", f"{result.cost.seconds:.1f}"
