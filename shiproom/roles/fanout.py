"""Runs one function for several names, two at a time. One failure leaves the other results standing."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def fan_out(names: Sequence[str], work: Callable[[str], T], host: Any) -> dict[str, T | Exception]:
    def attempt(name: str) -> T | Exception:
        try:
            return work(name)
        except Exception as error:
            return error

    with ThreadPoolExecutor(2) as pool:
        return dict(zip(names, pool.map(attempt, names), strict=True))
