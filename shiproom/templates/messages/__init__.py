"""What the agents say, as data. Every value is masked and made inert unless a filter has already done so."""

import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined, pass_context
from markupsafe import Markup

from shiproom.chat import markdown
from shiproom.guard import mask
from shiproom.templates.packaged import load_yaml

# Text that we wrote, or that is already inert.
Markdown = Markup
_FENCE_OR_GAP = re.compile(r"(^(`{3,})[^\n`]*\n.*?^\2$)|\n{3,}", re.MULTILINE | re.DOTALL)


@pass_context
def _inert(_context: object, value: object) -> str:
    if isinstance(value, Markdown):
        return value
    # A space at either end joins the value to its neighbours.
    text = mask(str(value))
    return Markdown(f"{' ' * text.startswith(' ')}{markdown.inline(text)}{' ' * text.endswith(' ')}")


def _tidy(text: str) -> str:
    """Sections that turned out empty leave gaps. Code blocks keep theirs."""
    return _FENCE_OR_GAP.sub(lambda found: found[1] or "\n\n", text).strip()


def _filter(render: Callable[..., str]) -> Callable[..., Markdown]:
    return lambda value, *options: Markdown(render(mask(str(value)), *options))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@cache
def _sources(group: str) -> dict[str, str]:
    return dict(load_yaml(files(__name__).joinpath(f"{group}.yaml").read_text(encoding="utf-8")))


def _source(name: str) -> str:
    group, _, key = name.partition(".")
    return _sources(group)[key]


@lru_cache(maxsize=8)
def _environment(accounts: frozenset[tuple[str, str]]) -> Environment:
    """Shared, since it holds the messages that have been compiled."""
    jinja = Environment(
        loader=FunctionLoader(_source),
        undefined=StrictUndefined,
        finalize=_inert,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # This makes what a macro returns recognisable as ours. Nothing is escaped as HTML.
        autoescape=True,
    )
    jinja.filters.update(
        code=_filter(markdown.code),
        cell=_filter(markdown.cell),
        block=_filter(markdown.block),
        quote=_filter(markdown.quote),
        fence=_filter(markdown.fence),
        short=_filter(lambda commit: markdown.code(commit[:10])),
        # Only for names that the chat server gave us.
        ping=_filter(lambda name: f"@{name}"),
        count=_count,
    )
    jinja.globals["words"] = lambda agent, *words: Markdown(
        markdown.code(" ".join([f"@{dict(accounts)[agent]}", *filter(None, map(str, words))]))
    )
    jinja.globals["parts"] = jinja.get_template("parts.macros").module
    jinja.globals["campaigns"] = jinja.get_template("campaign.macros").module
    return jinja


class Messages:
    def __init__(self, accounts: Mapping[str, str]) -> None:
        """`accounts` gives the account name for each role and agent key."""
        self._jinja = _environment(frozenset(accounts.items()))

    def render(self, name: str, /, **values: Any) -> str:
        return _tidy(self._jinja.get_template(name).render(values))
