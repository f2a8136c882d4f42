"""The words by which the page finds a finding: its states, and its algorithms in the scanner's spellings."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import get_args

from sqlalchemy import Connection, select

from shiproom.board.programme import PROTECTED
from shiproom.scanner.algorithms import BOUNDARY, GLUED, read_name, rule_file, vocabulary
from shiproom.state.findings import Finding, State
from shiproom.state.schema import findings
from shiproom.workflow.outcomes import CHANGE, OUTCOMES, SETTLED, Row

# By a finding's number: the scanner's algorithms, and their call sites, which may name a curve.
UsedAlgorithms = Mapping[int, Iterable[str]]
# Every word of `status`, under the headings of the filter's menu.
STATE_WORDS = {
    "Outcome": ("unsettled", "protected", *OUTCOMES),
    "Step": tuple(state for state in get_args(State) if state not in OUTCOMES),
    "Other": ("queued", "carries a risk", "disagreement", CHANGE, "dropped"),
    "In a campaign": ("waiting for answers", "under way", "declined", "open again"),
}


def state_words(row: Row, standings: Iterable[str]) -> list[str]:
    finding, outcome = row.finding, row.outcome
    holds = {
        outcome: True,
        finding.state: True,
        "unsettled": outcome not in (*SETTLED, CHANGE),
        "protected": outcome in PROTECTED,
        "queued": finding.queued,
        "carries a risk": finding.risk,
        "disagreement": row.disagreements,
        "dropped": outcome == CHANGE and finding.state == "dismissed",
    }
    holds |= {standing: True for standing in standings if standing in STATE_WORDS["In a campaign"]}
    return [word for word in holds if holds[word]]


def read_algorithms(db: Connection) -> UsedAlgorithms:
    return {
        number: {use[key] for use in detail.get("uses", ()) for key in ("algorithm", "snippet")}
        for number, detail in db.execute(select(findings.c.number, findings.c.detail))
    }


def algorithms_of(finding: Finding, used: UsedAlgorithms) -> list[str]:
    """Names and families. A finding that a person raised has only its title to go by."""
    texts = (finding.family, finding.title.removesuffix(finding.path), *used.get(finding.number, ()))
    return sorted({name for text in texts for name in _named_in(text)})


@lru_cache(maxsize=50_000)
def _named_in(text: str) -> frozenset[str]:
    parsed = map(read_name, re.findall(r"[\w-]+", text))
    found = [algorithm for name in parsed if name.pure for algorithm in name.algorithms]
    allowed = re.findall(r"^(TLS \d\.\d|SSL \d) allowed", text)
    return frozenset(name for algorithm in found for name in (algorithm.name, algorithm.family)).union(
        allowed
    )


@cache
def spellings() -> str:
    """For `search.js`, which reads a name as `scanner.algorithms.read_name` does."""
    return json.dumps(
        {
            "boundary": BOUNDARY.pattern,
            "glued": GLUED.pattern,
            "algorithms": [[each["match"], each["name"]] for each in rule_file("algorithms")["algorithms"]],
            "fillers": sorted(vocabulary("protocol_words") | vocabulary("other_words")),
        }
    )
