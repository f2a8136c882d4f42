"""Frozen dataclasses to JSON and back, strictly. The hook starts too often to import pydantic."""

import json
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")
Reader = Callable[[Any], Any]


def dump(value: object) -> bytes:
    return json.dumps(value, default=_members, separators=(",", ":"), sort_keys=True).encode()


def parse(text: bytes) -> Any:
    """Raises ValueError unless the text is JSON in UTF-8 with no repeated key."""
    try:
        return _DECODER.decode(text.decode())
    except RecursionError:
        raise ValueError("nested too deeply") from None


def build(shape: type[T], data: object) -> T:
    """Raises ValueError on a missing, unknown or mistyped field."""
    value: T = _reader(shape)(data)  # type: ignore[arg-type]
    return value


def load(shape: type[T], text: bytes) -> T:
    return build(shape, parse(text))


def _members(value: Any) -> dict[str, Any]:
    """A field marked `optional` is left out while it is None, so values without it keep their old bytes."""
    members = ((each, getattr(value, each.name)) for each in fields(value))
    return {each.name: held for each, held in members if held is not None or "optional" not in each.metadata}


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("a key is repeated")
    return members


_DECODER = json.JSONDecoder(object_pairs_hook=_unique)


@cache
def _reader(shape: Any) -> Reader:
    origin, arguments = get_origin(shape), get_args(shape)
    if is_dataclass(origin or shape):
        return _dataclass_reader(origin or shape, arguments)
    if origin in (Union, UnionType):
        (present,) = (_reader(argument) for argument in arguments if argument is not NoneType)
        return lambda data: None if data is None else present(data)
    if origin is tuple:
        items, item = _reader(list), _reader(arguments[0])
        return lambda data: tuple(map(item, items(data)))

    def choice(data: Any) -> Any:
        if not any(type(data) is type(option) and data == option for option in arguments):
            raise ValueError(f"expected one of {arguments}")
        return data

    def plain(data: Any) -> Any:
        if type(data) is not shape:
            raise ValueError(f"expected {shape.__name__}")
        return data

    return choice if origin is Literal else plain


def _dataclass_reader(shape: Any, arguments: tuple[Any, ...]) -> Reader:
    bound = dict(zip(getattr(shape, "__parameters__", ()), arguments, strict=True))
    hints = get_type_hints(shape)
    shapes = {f.name: bound.get(hints[f.name], hints[f.name]) for f in fields(shape)}
    plan = [(name, inner, _reader(inner)) for name, inner in shapes.items()]
    absent = dict.fromkeys(f.name for f in fields(shape) if "optional" in f.metadata)

    def read(data: Any) -> Any:
        if absent and type(data) is dict:
            if any(data.get(name, "") is None for name in absent):
                raise ValueError("an optional field is left out, and never null")
            data = absent | data
        if type(data) is not dict or data.keys() != shapes.keys():
            raise ValueError(f"expected exactly the fields {', '.join(shapes)}")
        return shape(*[v if type(v := data[name]) is inner else reader(v) for name, inner, reader in plan])

    return read
