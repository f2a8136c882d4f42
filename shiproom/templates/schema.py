"""The fields that each entry of a template may have, as pydantic models. `Fields.read` validates one."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, ValidationInfo
from pydantic_core import PydanticUseDefault

from shiproom.templates.fields import Fields, Word
from shiproom.templates.names import MAX_NAME
from shiproom.templates.template import Audience, RoleName

T = TypeVar("T")


def _from(read: Callable[[Fields, str], object]) -> BeforeValidator:
    """Gives pydantic the field with its conditions and params applied. An empty one takes its default."""

    def validator(_node: object, info: ValidationInfo) -> object:
        assert isinstance(info.context, Fields) and info.field_name
        if value := read(info.context, info.field_name):
            return value
        raise PydanticUseDefault

    return BeforeValidator(validator)


def _addressing(fields: Fields, name: str) -> str | list[Word]:
    node = fields.get(name)
    if node is None or isinstance(node.value, str):
        return fields.text(name).lower()
    # A rule that is dropped could be one that narrows, so nothing but `anyone_in` is accepted.
    if not isinstance(node.value, dict) or list(node.value) != ["anyone_in"]:
        fields.mistake(
            name, "`addressing` is `anyone`, `owner-agents`, `owner` or `{anyone_in: [ROOM, ...]}`."
        )
        return ""
    return fields.section(name).names("anyone_in") or "owner"


def _pattern(fields: Fields, name: str) -> re.Pattern[str] | None:
    # Not filled in: in a pattern, `{3}` is a count.
    source = fields.written[name].value
    if not isinstance(source, str | None):
        raise ValueError("Put it in quotes.")
    try:
        return None if source is None else re.compile(source)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"It is not a regular expression: {error}.") from None


Filled = Annotated[T, _from(Fields.text)]
# Unknown `{words}` may be meant as they stand.
Prose = Annotated[T, _from(lambda fields, name: fields.text(name, prose=True))]
Choice = Annotated[T, _from(lambda fields, name: fields.text(name).lower())]
Names = Annotated[list[Word], _from(Fields.names)]
Entries = Annotated[
    list[InstanceOf[Fields]],
    _from(lambda fields, name: [Fields(name, item, fields.scope) for item in fields.items(name)]),
]
# Left as it is written, since other fields decide whether and how it is read.
Later = object

ResourceKind = Literal["agent", "room", "group"]
ParamKind = Literal[
    "string", "number", "boolean", "enum", "user", "directory",
    "provider", "agent", "room", "bridge", "machine", "location",
]  # fmt: skip


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ParamEntry(Entry):
    type: Choice[ParamKind] = "string"
    required: Filled[bool | None] = None
    input: Choice[Literal["ask", "advanced", "fixed"]] = "ask"
    enum: Annotated[list[Word], _from(Fields.texts)] = []
    pattern: Annotated[re.Pattern[str] | None, _from(_pattern)] = None
    min: Filled[Decimal | None] = None
    max: Filled[Decimal | None] = None
    default: Later = None


class ResourceEntry(Entry):
    type: Choice[ResourceKind | None] = None


class AgentEntry(ResourceEntry):
    role: Choice[RoleName | None] = None
    name: Filled[str] = ""
    display_name: Filled[str] = ""
    description: Prose[str] = ""
    instructions: Prose[str] = ""
    # A word, or the rooms of `anyone_in`.
    addressing: Annotated[Audience | list[Word] | None, _from(_addressing)] = None
    provider: Later = None
    model: Later = None


class AdvisorEntry(AgentEntry):
    day_tokens: Filled[Annotated[int, Field(ge=1)] | None] = None
    ask_about_candidates: Prose[Annotated[bool | str, Field(union_mode="left_to_right")]] = False


class RoomEntry(ResourceEntry):
    name: Filled[Annotated[str, Field(max_length=MAX_NAME)]] = ""
    description: Prose[str] = ""
    instructions: Prose[str] = ""
    channel_type: Choice[Literal["channel_private", "channel_public"]] = "channel_private"
    agents: Names = []
    users: Names = []
    roles: Entries = []
    docs: Entries = []
    kickoff: Prose[str] = ""
    aliases: Later = None


class RoomRoleEntry(Entry):
    name: Filled[str] = ""
    instructions: Prose[str] = ""
    exclusive: Filled[bool] = False


class DocumentEntry(Entry):
    name: Filled[str] = ""
    description: Prose[str] = ""
    instructions: Prose[str] = ""
    content: Prose[str] = ""
