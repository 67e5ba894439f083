"""A plotly ``Figure`` as the plain values that a page carries, and the report's colours in both forms."""

import base64
import json
import re
import sys
from typing import Any

import numpy as np

from daydream.report import palette


class SafeSpec(dict[str, Any]):
    """Plotly's own JSON (``data``, ``layout`` and perhaps ``frames``), whose texts are already escaped."""


NEEDS_WEBGL = frozenset(
    {"cone", "isosurface", "mesh3d", "parcoords", "scatter3d", "splom", "streamtube", "surface", "volume"}
)
"""The kinds of trace for which plotly.js compiles code in the browser."""

_IN_SVG = {"scattergl": "scatter", "scatterpolargl": "scatterpolar"}
_LIGHT = {f"var(--{role})": light for role, (light, _) in palette.COLOURS.items()}
_FIRST_PLOTLY_COLOURS = "#636efa #ef553b #00cc96 #ab63fa #ffa15a #19d3f3 #ff6692 #b6e880"
_ROLE_OF = {
    **dict(zip(_FIRST_PLOTLY_COLOURS.split(), palette.SERIES, strict=True)),
    **{light: role for role, light in _LIGHT.items()},
}
_TAG_IN_DATA = re.compile(r"<(?!br>)(?=[a-zA-Z/])")
_TAG_IN_LABEL = re.compile(r"<(?!/?(?:br|b|i|sub|sup|extra)>)(?=[a-zA-Z/])")


def is_figure(value: object) -> bool:
    """Plotly is slow to import, and no figure exists until somebody has imported it."""
    module = sys.modules.get("plotly.basedatatypes")
    return module is not None and isinstance(value, module.BaseFigure)


def spec_of(figure: Any) -> SafeSpec:
    """The figure in the report's theme, unless its author chose a template. Its texts can hold no link."""
    import plotly.io

    spec = json.loads(figure.to_json())
    for trace in spec["data"]:
        kind = trace.get("type", "scatter")
        trace["type"] = _IN_SVG.get(kind, kind)
    template = spec["layout"].get("template", {})
    is_ours = template.get("layout", {}).get("colorway") == [_LIGHT[role] for role in palette.SERIES]
    if is_ours or not template.get("layout") or figure.layout.template == plotly.io.templates["plotly"]:
        spec["layout"].pop("template", None)
        spec = _recoloured(spec, _ROLE_OF)
    return SafeSpec(_as_text(spec, _TAG_IN_LABEL))


def in_light(value: Any) -> Any:
    """Part of a specification, with the light theme's colours in place of the page's colour roles."""
    return _recoloured(value, _LIGHT)


def _recoloured(value: Any, colours: dict[str, str], is_colour: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _recoloured(item, colours, is_colour or "color" in key) for key, item in value.items()}
    if isinstance(value, list):
        return [_recoloured(item, colours, is_colour) for item in value]
    return colours.get(value.lower(), value) if is_colour and isinstance(value, str) else value


def _as_text(value: Any, tag: re.Pattern[str]) -> Any:
    """Escape plotly's markup. Titles and templates keep bold and italics; the data keeps line breaks."""
    if isinstance(value, str):
        return tag.sub("&lt;", value)
    if isinstance(value, list):
        return [_as_text(item, _TAG_IN_DATA) for item in value]
    if not isinstance(value, dict):
        return value
    if "bdata" in value and "dtype" in value:
        return _unpacked(value)
    return {
        key: item
        if key in ("ids", "parents")
        else _as_text(item, _TAG_IN_DATA if key == "name" else _TAG_IN_LABEL)
        for key, item in value.items()
    }


def _unpacked(array: dict[str, str]) -> Any:
    """Plotly writes numbers as base64, which the page's own scripts do not read."""
    values = np.frombuffer(base64.b64decode(array["bdata"]), array["dtype"].removesuffix("c"))
    if "shape" in array:
        values = values.reshape([int(size) for size in array["shape"].split(",")])
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
