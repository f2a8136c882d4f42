"""Values in, HTML out. Every value is escaped, and control characters are spelt out."""

import re
import shlex
from datetime import UTC, datetime
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup, escape

from shiproom.board.advice import advise, spoken_list
from shiproom.board.burndown import Burndown
from shiproom.board.programme import Programme
from shiproom.board.search import STATE_WORDS, UsedAlgorithms, algorithms_of, spellings, state_words
from shiproom.board.timeline import Timeline
from shiproom.board.waiting import batches
from shiproom.guard import mask
from shiproom.llm.providers import format_cost
from shiproom.verify.records import LOCAL_CHAT, ordered_by
from shiproom.workflow.campaigns import STANDINGS
from shiproom.workflow.outcomes import SETTLED, Row

SCRIPTS = ("search.js", "filters.js", "board.js")
ASSETS = {"board.css": "text/css", "icon.svg": "image/svg+xml", **dict.fromkeys(SCRIPTS, "text/javascript")}
GENERATOR = "shiproom board, format 1"
SPANS = (("day", 86_400_000), ("hour", 3_600_000), ("minute", 60_000))
LAST_MS = 253_402_300_799_000
_UNSEEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n|$)")
_LONG_WORD = re.compile(r"[^\s-]{25,}")
_PIECE = re.compile(r"[^/_.]{0,24}[/_.]|[^/_.]{1,24}")


def asset(name: str) -> str:
    return (files("shiproom.board") / "static" / name).read_text(encoding="utf-8")


def visible(text: str) -> str:
    return _UNSEEN.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _finalize(value: object) -> object:
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def breakable(text: str) -> Markup:
    """A path or a name that would fit no column may wrap between its parts."""
    # `visible` leaves no NUL, so that can mark the places until the text is escaped.
    marked = _LONG_WORD.sub(lambda word: "\0".join(_PIECE.findall(word[0])), visible(text))
    return Markup(str(escape(marked)).replace("\0", "<wbr>"))


def moment(time_ms: int, form: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(min(max(time_ms, 0), LAST_MS) / 1000, UTC).strftime(form)


def plural(number: int, noun: str, many: str = "") -> str:
    return f"{number:,} {noun if number == 1 else many or noun + 's'}"


def _span(duration_ms: int) -> str:
    spans = (plural(duration_ms // size, unit) for unit, size in SPANS if duration_ms >= size)
    return next(spans, "just now")


_jinja = Environment(
    loader=PackageLoader("shiproom.board"),
    autoescape=select_autoescape(["html.j2"]),
    undefined=StrictUndefined,
    finalize=_finalize,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)
_jinja.filters.update(
    moment=moment,
    plural=plural,
    span=_span,
    mask=mask,
    cost=format_cost,
    ordered_by=ordered_by,
    shell=shlex.quote,
    breakable=breakable,
    batches=batches,
    spoken_list=spoken_list,
    algorithms_of=algorithms_of,
    state_words=state_words,
)
_jinja.globals.update(
    SETTLED=SETTLED,
    GENERATOR=GENERATOR,
    LOCAL_CHAT=LOCAL_CHAT,
    SCRIPTS=SCRIPTS,
    STANDINGS=STANDINGS,
    STATE_WORDS=STATE_WORDS,
    burndown=Burndown.of,
    asset=asset,
    advise=advise,
    spellings=spellings,
)


def render(template: str, **values: object) -> str:
    return _jinja.get_template(f"{template}.j2").render(values)


def overview_page(programme: Programme, used: UsedAlgorithms | None = None, *, live: bool) -> str:
    return render("overview.html", programme=programme, used=used or {}, live=live, root="")


def missing_page(root: str, wanted: str) -> str:
    """`wanted` is the last part of the address, without its ending."""
    return render("missing.html", wanted=wanted, live=False, root=root)


def finding_page(programme: Programme, row: Row, timeline: Timeline, *, live: bool) -> str:
    return render("finding.html", programme=programme, row=row, timeline=timeline, live=live, root="../")
