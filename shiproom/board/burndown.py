"""The burn-down: what was open over time, under one band for each way of settling a finding."""

from bisect import bisect_right
from collections.abc import Collection
from dataclasses import dataclass

from shiproom.board.snapshot import MINUTE_MS
from shiproom.workflow.outcomes import SETTLED, Row

OPEN = "open"
BANDS = (OPEN, *SETTLED)
# The drawing is STEPS wide and `top` high, and the page stretches it.
STEPS = 120
TABLE_ROWS = 8


@dataclass(frozen=True)
class Burndown:
    times: list[int]
    # For each band, its height at each of the times.
    series: dict[str, list[int]]

    @classmethod
    def of(cls, rows: Collection[Row], now_ms: int) -> "Burndown":
        """A finding counts as open until it reached today's outcome, so one that came back never left."""
        settled = {band: sorted(row.settled_ms for row in rows if row.outcome == band) for band in SETTLED}
        # After a lost database, a finding's record is older than its row.
        found = sorted(
            min(row.finding.created_ms, row.settled_ms) if row.outcome in SETTLED else row.finding.created_ms
            for row in rows
        )
        end = max(now_ms + MINUTE_MS, *(times[-1] for times in (found, *settled.values()) if times))
        times = [found[0] + (end - found[0]) * step // (STEPS - 1) for step in range(STEPS)]
        series = {band: [bisect_right(settled[band], time) for time in times] for band in SETTLED}
        still_open = [
            bisect_right(found, time) - sum(heights[at] for heights in series.values())
            for at, time in enumerate(times)
        ]
        return cls(times, {OPEN: still_open, **series})

    @property
    def top(self) -> int:
        """Even, so that the middle line has a whole number."""
        total = sum(heights[-1] for heights in self.series.values())
        return total + total % 2

    @property
    def view_box(self) -> str:
        return f"0 0 {STEPS} {self.top}"

    @property
    def samples(self) -> list[int]:
        return [(STEPS - 1) * row // (TABLE_ROWS - 1) for row in range(TABLE_ROWS)]

    def edge(self, band: str) -> str:
        """The band's upper edge, as an SVG path from left to right."""
        stacked = [self.series[name] for name in BANDS[: BANDS.index(band) + 1]]
        depths = [self.top - sum(column) for column in zip(*stacked, strict=True)]
        turns = "".join(f"H{at}V{y}" for at, y in enumerate(depths) if at and y != depths[at - 1])
        return f"M0 {depths[0]}{turns}H{STEPS}"
