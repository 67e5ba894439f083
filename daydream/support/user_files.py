"""YAML and JSON files that people type or edit, checked against a model. Every error names its line."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from daydream.errors import DaydreamError, unknown_name
from daydream.support.files import read_text

MAX_DEPTH = 64
Shape = TypeVar("Shape", bound=BaseModel)


class Typed(BaseModel):
    """A model of typed input: a key that it does not know is a mistake, and an empty key is an absent one."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in known:
                advice = str(unknown_name("key", str(key), known))
                raise PydanticCustomError("unknown_key", "{advice}", {"advice": advice, "key": key})
        return {key: value for key, value in data.items() if value is not None}


def _loader(*kinds: str) -> Any:
    """A safe loader that guesses only these types of an unquoted value."""
    base: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    resolvers = {
        first: [(tag, pattern) for tag, pattern in choices if tag.rpartition(":")[2] in kinds]
        for first, choices in base.yaml_implicit_resolvers.items()
    }
    return type("Loader", (base,), {"yaml_implicit_resolvers": resolvers})


# The model knows each value's type, so `title: no` stays text and `010` is not octal.
_AS_TEXT = _loader("null", "merge")
_GUESSING = _loader("null", "merge", "bool", "int", "float")


def _check_structure(text: str, path: Path) -> None:
    """Refuse repeated keys, which YAML parsers drop in silence, and nesting that would overflow theirs."""
    open_nodes: list[tuple[set[str] | None, list[int]]] = []
    for event in yaml.parse(text, _AS_TEXT):
        line = event.start_mark.line + 1 if event.start_mark else 1
        if isinstance(event, yaml.CollectionEndEvent):
            open_nodes.pop()
        elif isinstance(event, yaml.NodeEvent) and open_nodes:
            keys, seen = open_nodes[-1]
            if keys is not None and len(seen) % 2 == 0 and isinstance(event, yaml.ScalarEvent):
                if event.value in keys:
                    raise DaydreamError(
                        f"{path}, line {line}: the key {event.value!r} is repeated; keep one."
                    )
                keys.add(event.value)
            seen.append(line)
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((set() if isinstance(event, yaml.MappingStartEvent) else None, []))
            if len(open_nodes) > MAX_DEPTH:
                raise DaydreamError(f"{path}, line {line}: it is nested over {MAX_DEPTH} deep; flatten it.")


def _line(text: str, place: tuple[str | int, ...]) -> int:
    node = yaml.compose(text, _AS_TEXT)
    line = node.start_mark.line if node else 0
    children: dict[str | int, tuple[yaml.Node, yaml.Node]]
    for step in place:
        if isinstance(node, yaml.MappingNode):
            children = {key.value: (key, value) for key, value in node.value if isinstance(key.value, str)}
        elif isinstance(node, yaml.SequenceNode):
            children = {index: (item, item) for index, item in enumerate(node.value)}
        else:
            break
        if step in children:
            marker, node = children[step]
            line = marker.start_mark.line
    return int(line) + 1


def line_of(path: Path, *place: str | int) -> int:
    """The line of the value at a path of keys and indexes, or of the nearest value that holds it."""
    return _line(_text(path), place)


def _text(path: Path) -> str:
    text = read_text(path)
    # JSON may be indented with tabs, which YAML forbids. Inside a JSON string a tab is always escaped.
    return text.replace("\t", " ") if text.lstrip().startswith("{") else text


def _remedy(text: str, line: int) -> str:
    """The parser's own words do not name the usual causes, some of which cannot be seen."""
    near = "\n".join(["", *text.split("\n")[max(0, line - 2) : line]])
    causes = {
        "\t": "indent with spaces, not tabs",
        "\xa0": "replace the no-break spaces with plain ones",
        "```": "remove the code fence",
        " // ": "remove the comment",
        "\n// ": "remove the comment",
    }
    usual = "check the indentation, and put text with a colon or other marks in quotes"
    return next((remedy for sign, remedy in causes.items() if sign in near), usual)


def read_typed(path: Path, shape: type[Shape], *, guess_types: bool = False) -> Shape:
    """Read a file into a model. With ``guess_types``, free-form values become numbers and booleans too."""
    text = _text(path)
    try:
        _check_structure(text, path)
        data = yaml.load(text, _GUESSING if guess_types else _AS_TEXT)
    except yaml.MarkedYAMLError as error:
        # An unclosed quote or a key without its colon is noticed only further down.
        begun_earlier = str(error.context).endswith(("quoted scalar", "simple key"))
        mark = error.context_mark if begun_earlier else error.problem_mark
        line = mark.line + 1 if mark else 1
        raise DaydreamError(f"{path}, line {line}: {error.problem}; {_remedy(text, line)}.") from error
    except (yaml.YAMLError, ValueError) as error:
        if isinstance(error, DaydreamError):
            raise
        cause = str(error).splitlines()[0]
        raise DaydreamError(f"{path} is not valid YAML or JSON ({cause}); save it as plain text.") from error
    if data is None:
        raise DaydreamError(f"{path} is empty; check that it was saved.")
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        place, cause = first_fault(error)
        raise DaydreamError(f"{path}, line {_line(text, place)}: {cause}") from None


def first_fault(error: ValidationError) -> tuple[tuple[str | int, ...], str]:
    """Where a model's first complaint is, and the complaint as a sentence."""
    fault = error.errors()[0]
    place, kind = fault["loc"], fault["type"]
    name = next((f"`{step}`" for step in reversed(place) if isinstance(step, str)), "the file")
    if kind == "unknown_key":
        return (*place, fault["ctx"]["key"]), fault["msg"]
    if kind == "value_error":  # these are whole sentences here
        return place, f"{fault['ctx']['error']}".rstrip(".") + "."
    return place, fault_sentence(fault, name)


def fault_sentence(fault: ErrorDetails, name: str) -> str:
    """One of pydantic's complaints, as a sentence about the value with this name."""
    usual = {
        "missing": "is missing or empty; give it a value",
        "too_short": "needs at least one entry",
        "model_type": "should be an object, with keys and values",
        "dict_type": "should be an object, with keys and values",
    }
    if fault["type"] in usual and fault.get("ctx", {}).get("min_length", 1) == 1:
        return f"{name} {usual[fault['type']]}."
    complaint = re.sub(r"^(Value error, |Input |List |String )", "", fault["msg"])
    return f"{name} {complaint}, not {ascii(fault['input'])[:60]}."
