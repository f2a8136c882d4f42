"""Measure a migrator and a reviewer on the example, through the functions that a workspace uses."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from threading import Event

from shiproom.config import Limits
from shiproom.demo import example
from shiproom.demo.eval.cases import EvalCase
from shiproom.demo.eval.data import patches
from shiproom.demo.eval.hooks import EvalHooks
from shiproom.demo.eval.results import Evaluation, FixScore, ReviewScore
from shiproom.demo.eval.steps import EvalRepository
from shiproom.errors import ShiproomError
from shiproom.llm.providers import ProviderSpec, Usage
from shiproom.repo import scratch_folder
from shiproom.sandbox import require_sandbox

SUNSET_DAYS = 365


def evaluate(
    migrator: ProviderSpec,
    reviewer: ProviderSpec,
    only: Collection[str] = (),
    progress: Callable[[FixScore | ReviewScore], None] = lambda _: None,
    *,
    at_once: int = 0,
    model_seconds: int = 0,
) -> Evaluation:
    """`only` names problems and patches. Left empty, every case runs. A limit of 0 is the default."""
    check_pairing(migrator, reviewer)
    sunset = date.today() + timedelta(days=SUNSET_DAYS)
    known = patches(sunset)
    if unknown := sorted(set(only) - set(known)):
        raise ShiproomError(f"No case is called {', '.join(unknown)}. Choose from: {', '.join(known)}.")
    require_sandbox()
    started, stop = time.monotonic(), Event()
    spent: list[Usage] = []
    with scratch_folder() as folder, ThreadPoolExecutor(at_once or Limits().parallel_jobs) as pool:
        eval_repo = EvalRepository.build(folder, sunset, stop, model_seconds)

        def case(name: str) -> EvalCase:
            return EvalCase(eval_repo, migrator, reviewer, EvalHooks(name, spent, stop))

        def fix(name: str) -> FixScore:
            progress(result := case(name).score_fix(name))
            return result

        def review(name: str) -> ReviewScore:
            progress(result := case(name).score_review(known[name]))
            return result

        names = [name for name in known if name in only or not only]
        try:
            fixes = pool.map(fix, [name for name in names if name in example.PROBLEMS])
            reviews = pool.map(review, names)
            return Evaluation(
                str(migrator),
                str(reviewer),
                tuple(fixes),
                tuple(reviews),
                round(time.monotonic() - started, 1),
            )
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def check_pairing(migrator: ProviderSpec, reviewer: ProviderSpec) -> None:
    if migrator.uses_model and not reviewer.uses_model:
        raise ShiproomError(
            "A fix that a model wrote needs a model's review. Name one with --review-provider."
        )
    if problems := dict.fromkeys(migrator.problems() + reviewer.problems()):
        raise ShiproomError("\n".join(problems))
