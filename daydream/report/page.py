"""A document as one HTML file that makes no request."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from daydream import __version__
from daydream.report import figures, markup, payloads
from daydream.report.document import Document, Figure, GroupMeans, Lane, Lanes, RunList, walk
from daydream.report.payloads import POSITION
from daydream.report.run_data import RunData

SCRIPTS = ("common", "state", "lanes", "tables", "dialog", "charts", "main")


class _Page:
    """Collects the data that the blocks need in the browser, while the template lays them out."""

    def __init__(self, document: Document, data: RunData) -> None:
        blocks = walk(document.sections)
        self._figures = [block for block in blocks if isinstance(block, Figure)]
        self._groups = [block for block in blocks if isinstance(block, GroupMeans)]
        with_lanes = [block for block in blocks if isinstance(block, Lanes | GroupMeans | RunList)]
        self._lanes = list(dict.fromkeys(lane for block in with_lanes for lane in block.lanes))
        self._data = data
        positions = data.runs.select("run_id").with_row_index(POSITION)
        self.details = payloads.detail_chunks(positions, data.details)
        self.left_out = max(data.runs.height - len(self.details) * payloads.CHUNK, 0)
        self.has_figures = bool(self._figures)

    def figure(self, figure: Figure) -> int:
        return self._figures.index(figure)

    def groups(self, block: GroupMeans) -> int:
        return self._groups.index(block)

    def lanes(self, lanes: Sequence[Lane]) -> list[int]:
        return [self._lanes.index(lane) for lane in lanes]

    def _column(self, name: str, values: pl.DataFrame) -> pl.Series:
        runs = self._data.runs.select("run_id")
        once = values.select("run_id", "value").unique("run_id", keep="first")
        return runs.join(once, on="run_id", how="left", maintain_order="left")["value"].alias(name)

    def json(self) -> str:
        value = pl.col("value").cast(pl.Float64).fill_nan(None).round_sig_figs(4)
        measures = [(f"lane{index}", lane.values) for index, lane in enumerate(self._lanes)]
        measures += [(f"score{index}", score.values) for index, score in enumerate(self._data.scores)]
        columns = [self._column(name, values.with_columns(value)) for name, values in measures]
        for index, block in enumerate(self._groups):
            numbered = block.members.join(
                block.groups.select("group").with_row_index("value"), on="group", nulls_equal=True
            )
            columns.append(self._column(f"group{index}", numbered))
        runs = self._data.runs.with_columns(*columns, pl.col("started_at").dt.epoch("s"))
        rest: dict[str, Any] = {
            "chunk": payloads.CHUNK,
            "figures": [figures.prepared(figure) for figure in self._figures],
            "lanes": [
                {"label": lane.label, "format": lane.format, "hint": lane.hint} for lane in self._lanes
            ],
            "scores": [score.description for score in self._data.scores],
            "strips": self._data.strips,
            "groups": [
                {
                    "headings": block.groups.drop("group").columns,
                    "labels": block.groups.drop("group").rows(),
                    "small": block.small,
                }
                for block in self._groups
            ],
        }
        return f'{{"runs":{payloads.columnar(runs)},{json.dumps(rest, allow_nan=False)[1:]}'


def _styles() -> str:
    dark = markup.colours(":root:not([data-theme=light], .printing)", dark=True)
    chosen = markup.colours(":root[data-theme=dark]:not(.printing)", dark=True)
    themes = f"{markup.colours(':root', dark=False)}@media screen and (prefers-color-scheme:dark){{{dark}}}"
    return "\n".join([themes, chosen, markup.asset("styles/blocks.css"), markup.asset("styles/page.css")])


def render(document: Document, data: RunData, scratch: Path) -> str:
    """The page. ``scratch`` keeps the compressed plotly.js from one report to the next."""
    page = _Page(document, data)
    script = "\n".join(markup.asset(f"scripts/{name}.js") for name in SCRIPTS)
    allowed = [payloads.script_hash(script.encode())]
    carried = {"data": payloads.packed(page.json().encode())}
    if page.has_figures:
        token, carried["plotly"] = payloads.plotly_library(scratch)
        allowed.append(token)
    carried |= {f"details-{index}": chunk for index, chunk in enumerate(page.details)}
    policy = (
        f"default-src 'none'; script-src {' '.join(allowed)}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    template = markup.templates().get_template("page.html")
    return template.render(
        document=document,
        page=page,
        version=__version__,
        policy=Markup(policy),
        styles=Markup(_styles()),
        script=Markup(script),
        payloads={name: Markup(payload) for name, payload in carried.items()},
    )
