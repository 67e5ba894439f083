"""The JSON reader of every format."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import msgspec

from daydream.errors import DaydreamError
from daydream.support.files import decode, read_bytes

Shape = TypeVar("Shape")


_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(partial(msgspec.json.Decoder, strict=False))


@cache
def _fields(shape: Any) -> dict[str, Any]:
    return {field.name: field.type for field in msgspec.structs.fields(shape)}


def _standard(data: bytes) -> bytes:
    """Standard JSON from what other writers let slip: another encoding, NaN, half an emoji."""
    text = decode(data)
    try:
        value = json.loads(text, parse_constant=lambda name: None)
    except ValueError as error:
        raise DaydreamError(f"It is not valid JSON ({error}); restore it or remove it.") from error
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def parse_json(data: bytes, shape: Any = Any) -> Any:
    """With a ``msgspec.Struct`` as the shape, other fields are skipped quickly.

    Raises ``DaydreamError`` for what is not JSON, and ``msgspec.ValidationError`` for another shape.
    """
    try:
        return _decoder(shape).decode(data)
    except msgspec.ValidationError:
        raise
    except ValueError:
        return _decoder(shape).decode(_standard(data))


def read_json(path: str | Path, shape: Any = Any) -> Any:
    """``parse_json`` of a file."""
    return parse_json(read_bytes(path), shape)


def read_tolerant(path: str | Path, shape: type[Shape]) -> tuple[Shape, str | None]:
    """The file in this shape, and a sentence on the values that did not fit it, if any.

    A value of the wrong type costs that value only. Every field of the shape's structs needs a default.
    """
    data = read_bytes(path)
    with suppress(msgspec.ValidationError):
        return parse_json(data, shape), None
    dropped: list[str] = []
    salvaged = _salvage(_standard(data), shape, "", dropped)
    if salvaged is None:
        raise DaydreamError("It is JSON, but not of the expected shape; restore it or remove it.")
    more = f" and {len(dropped) - 3:,} more" if len(dropped) > 3 else ""
    note = f"Left unknown, as the value is not valid: {', '.join(dropped[:3])}{more}."
    return salvaged, note if dropped else None


def _salvage(data: bytes | msgspec.Raw, shape: Any, place: str, dropped: list[str]) -> Any:
    with suppress(msgspec.ValidationError):
        return _decoder(shape).decode(data)
    if bytes(data) == b"null":
        return None
    for option in get_args(shape) if get_origin(shape) in (Union, UnionType) else (shape,):
        with suppress(msgspec.ValidationError):
            if get_origin(option) is list:
                items = enumerate(_decoder(list[msgspec.Raw]).decode(data))
                kept = [_salvage(raw, get_args(option)[0], f"{place}[{n}]", dropped) for n, raw in items]
                return [item for item in kept if item is not None]
            if option is not NoneType and isinstance(option, type) and issubclass(option, msgspec.Struct):
                values = {
                    name: _salvage(raw, _fields(option)[name], f"{place}.{name}", dropped)
                    for name, raw in _decoder(dict[str, msgspec.Raw]).decode(data).items()
                    if name in _fields(option)
                }
                return option(**{name: value for name, value in values.items() if value is not None})
    dropped.append(place.lstrip("."))
    return None
