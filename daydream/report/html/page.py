"""A document as one HTML file that makes no request."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from daydream import __version__
from daydream.analysis.labels import noun
from daydream.report import figures, plotly_json
from daydream.report.document import Block, Document, Figure, GroupMeans, Lane, Lanes, RunList, Verdict, walk
from daydream.report.html import markup, payloads, sampling, terms
from daydream.report.html.finding_data import LISTED
from daydream.report.html.row_sets import RowSets
from daydream.report.html.run_data import RunData

SCRIPTS = (
    "common",
    "state",
    "rail",
    "lane_canvas",
    "lanes",
    "tables",
    "lists",
    "sources",
    "run",
    "dialog",
    "charts",
    "main",
)
STYLES = ("blocks", "page", "rail", "lists")


def _by_run(values: pl.DataFrame, ids: pl.Series) -> pl.Series:
    """Each run's first ``value``, in the order of ``ids``."""
    if values["run_id"].equals(ids):
        return values["value"]
    wanted = values.lazy().select("run_id", "value").filter(pl.col("run_id").is_in(ids.implode()))
    first = wanted.unique("run_id", keep="first")
    return (
        ids.to_frame().lazy().join(first, on="run_id", how="left", maintain_order="left").collect()["value"]
    )


def _with_values(runs: pl.DataFrame, columns: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    return runs.hstack([_by_run(values, runs["run_id"]).alias(name) for name, values in columns.items()])


def _numbers(values: pl.DataFrame) -> pl.DataFrame:
    return values.select("run_id", pl.col("value").cast(pl.Float64).fill_nan(None))


def _numbered(block: GroupMeans) -> pl.DataFrame:
    """Each member's ``run_id``, with its group's place in the table as its ``value``."""
    numbers = block.groups.select("group").with_row_index("value")
    return block.members.join(numbers, on="group", nulls_equal=True, maintain_order="left")


class _Page:
    """Collects the data that the blocks need in the browser, while the template lays them out."""

    def __init__(self, document: Document, data: RunData) -> None:
        blocks = walk(document.sections)
        self._figures = [block for block in blocks if isinstance(block, Figure)]
        self._groups = [block for block in blocks if isinstance(block, GroupMeans)]
        with_lanes = [block for block in blocks if isinstance(block, Lanes | GroupMeans | RunList)]
        self._lanes = list(dict.fromkeys(lane for block in with_lanes for lane in block.lanes))
        self._verdicts = [block for block in blocks if isinstance(block, Verdict)]
        self._data, self._command = data, document.command
        self._lane_values = {f"lane{index}": _numbers(lane.values) for index, lane in enumerate(self._lanes)}
        self._group_numbers = {f"group{index}": _numbered(block) for index, block in enumerate(self._groups)}
        self.held = frozenset(data.runs["run_id"])
        self.sampled_from = None if data.population is None else data.population.height
        self._totals, self._cases = self._summaries(blocks)
        self.rows = RowSets(data.runs, data.findings.listed, sampled=data.population is not None)
        self.has_figures = bool(self._figures)
        self.kinds = {trace.get("type", "scatter") for each in self._figures for trace in each.spec["data"]}

    def figure(self, figure: Figure) -> int:
        return self._figures.index(figure)

    def opened_by(self, figure: Figure) -> str:
        """For each row of a chart, the number of the rows that it opens, as JSON."""
        labels = figure.spec.get("layout", {}).get("yaxis", {}).get("ticktext", [])
        titles = [f"{figure.title}: {label}" for label in labels] or [figure.title] * len(figure.opens)
        return json.dumps([self.rows.number(*each) for each in zip(figure.opens, titles, strict=False)])

    def groups(self, block: GroupMeans) -> int:
        return self._groups.index(block)

    def lanes(self, lanes: Sequence[Lane]) -> list[int]:
        return [self._lanes.index(lane) for lane in lanes]

    def _runs(self) -> pl.DataFrame:
        """The runs, with a column for each lane, score and grouping."""
        scores = {f"score{index}": _numbers(score.values) for index, score in enumerate(self._data.scores)}
        measures = self._lane_values | scores
        return _with_values(self._data.runs, measures | self._group_numbers).with_columns(
            pl.col("started_at").dt.epoch("s"), pl.col(list(measures)).round_sig_figs(4)
        )

    def _summaries(self, blocks: Sequence[Block]) -> tuple[pl.DataFrame | None, dict[str, dict[int, int]]]:
        """Beside a sample: the totals of all runs, and the cases in each group of each table of means."""
        if self._data.population is None:
            return None, {}
        averaged = [lane for block in blocks if isinstance(block, Lanes | GroupMeans) for lane in block.lanes]
        lanes = {f"lane{index}": self._lane_values[f"lane{index}"] for index in self.lanes(averaged)}
        runs = _with_values(self._data.population, lanes | self._group_numbers)
        cases = {name: sampling.cases_by_group(runs, name) for name in self._group_numbers}
        return sampling.totals(runs, list(self._group_numbers), list(lanes)), cases

    def without_filter(self) -> list[str]:
        """The labels that have too many values for the page to hold their totals."""
        if self._totals is None:
            return []
        return [noun(label) for label in sampling.FILTERS if label not in self._totals.columns]

    def json(self) -> str:
        rest: dict[str, Any] = {
            "chunk": payloads.CHUNK,
            "matcher": self._data.matcher,
            "reviewerLabel": self._data.reviewer_label,
            "slices": {
                "command": self._command,
                "renamedArms": self._data.renamed_arms,
                "verdicts": [
                    {"label": "tenant", "value": repository, "about": verdict.context, "text": text}
                    for verdict in self._verdicts
                    for repository, text in verdict.by_repository
                ],
            },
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
                    "cases": self._cases.get(name),
                }
                for name, block in zip(self._group_numbers, self._groups, strict=True)
            ],
        }
        runs = payloads.columnar(self._runs())
        totals = "null" if self._totals is None else payloads.columnar(self._totals)
        return f'{{"runs":{runs},"totals":{totals},{json.dumps(rest, allow_nan=False)[1:]}'


def _styles() -> str:
    dark = markup.colours(":root:not([data-theme=light], .printing)", dark=True)
    chosen = markup.colours(":root[data-theme=dark]:not(.printing)", dark=True)
    themes = f"{markup.colours(':root', dark=False)}@media screen and (prefers-color-scheme:dark){{{dark}}}"
    return "\n".join([themes, chosen, *(markup.asset(f"styles/{name}.css") for name in STYLES)])


def render(document: Document, data: RunData, scratch: Path) -> str:
    """The page. ``scratch`` keeps the compressed plotly.js from one report to the next."""
    document = replace(document, sections=terms.explained(document.sections))
    page = _Page(document, data)
    script = "\n".join(markup.asset(f"scripts/{name}.js") for name in SCRIPTS)
    allowed = [payloads.script_hash(script.encode())]
    carried = {
        "data": payloads.packed(page.json().encode()),
        "findings": payloads.packed(payloads.columnar(data.findings.listed.select(LISTED)).encode()),
    }
    if page.has_figures:
        token, carried["plotly"] = payloads.plotly_library(scratch)
        allowed.append(token)
    if page.kinds & plotly_json.NEEDS_WEBGL:
        allowed.append("'unsafe-eval'")
    carried |= {f"details-{index}": chunk for index, chunk in enumerate(data.details)}
    template = markup.templates().get_template("page.html")
    policy = (
        f"default-src 'none'; script-src {' '.join(allowed)}; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    return template.render(
        document=document,
        page=page,
        left_out=max(data.runs.height - len(data.details) * payloads.CHUNK, 0),
        unlisted=data.findings.unlisted,
        # The template numbers the sets of rows as it goes, and asks for them at its end.
        row_sets=lambda: Markup(payloads.packed(json.dumps(page.rows.sets).encode())),
        version=__version__,
        policy=Markup(policy),
        styles=Markup(_styles()),
        script=Markup(script),
        payloads={name: Markup(payload) for name, payload in carried.items()},
    )
