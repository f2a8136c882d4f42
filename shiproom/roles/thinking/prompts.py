"""Prompts are data in templates/prompts. A missing variable is an error."""

import re
from collections.abc import Mapping
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined


def fence(text: str) -> str:
    """A block that the text inside cannot close."""
    bar = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{bar}\n{text.rstrip()}\n{bar}"


def one_line(text: str) -> str:
    """Also without control characters, which a terminal would obey."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("shiproom", "templates/prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(fence=fence, one_line=one_line)
    return environment


def render(name: str, block: str, variables: Mapping[str, object]) -> str:
    template = _environment().get_template(f"{name}.md.j2")
    return "".join(template.blocks[block](template.new_context(dict(variables)))).strip()
