"""The seven dimensions over time, and their means in each era."""

import polars as pl

from daydream.analysis.eras import LABELS, SMALL_ERA, eras
from daydream.analysis.labels import configurations, short
from daydream.evidence import model
from daydream.evidence.vocabulary import OFFLINE
from daydream.report import timeline
from daydream.report.document import Block, GroupMeans, Lane, Lanes, Paragraph, Section
from daydream.report.study import Study
from daydream.support.formats import days, sentence_case

_KEYS = ["reviewer", *LABELS]
_MEANS = "Plain means, not adjusted for what was reviewed; n counts the runs that have the score."


def section(study: Study) -> Section | None:
    runs = study.evidence.runs
    if not study.lanes:
        return None
    scored = pl.concat(lane.values["run_id"] for lane in study.lanes).unique().implode()
    dated = runs.filter(timeline.on_timeline(runs))
    if not dated["run_id"].is_in(scored).any():
        undated = runs.filter(pl.col("run_id").is_in(scored))
        lanes = [lane for lane in study.lanes if lane.values.height]
        return Section("quality", "Quality of the reviews", [_source(study), _by_reviewer(undated, lanes)])
    caption = (
        "A dot is a run; open it for its reasons. The line is a running mean that starts afresh at each "
        "marker. A run without a score leaves a gap: importance and targeting have none when it found nothing."
    )
    blocks = [_source(study), Lanes(study.lanes, "Scores of every review", caption), _eras(study, dated)]
    return Section("quality", "Quality over time", blocks)


def _source(study: Study) -> Block:
    if study.assessor == OFFLINE:
        return Paragraph(
            "These scores are rule-based estimates from 0 to 10, made offline from what can be measured, such "
            "as sentence shape, jargon and whether an anchor is in the diff. No model or person read the reviews."
        )
    return Paragraph(f"These scores, from 0 to 10, are by the judge {study.assessor}.")


def _eras(study: Study, dated: pl.DataFrame) -> Block:
    table = eras(model.with_tables(study.evidence, runs=dated)).with_row_index("group")
    named = [key for key in _KEYS if table[key].n_unique() > 1] or [
        key for key in LABELS if table[key].count()
    ]
    labels, notes = [], []
    for era in table.iter_rows(named=True):
        parts = [
            short(key, era[key]) if key == "reviewer" else f"{key} {short(key, era[key])}" for key in named
        ]
        label = ", ".join(parts) or "all runs"
        labels.append(label if "reviewer" in named else sentence_case(label))
        notes.append(days(era["first"], era["last"]))
    members = dated.join(table.select("group", *_KEYS), on=_KEYS, nulls_equal=True).select("run_id", "group")
    groups = table.select("group", label=pl.Series(labels), note=pl.Series(notes))
    lanes = list(study.lanes)
    if table["labelled"].sum():
        verdicts = {"accepted": 1.0, "contested": 0.0, "rejected": 0.0}
        accepted = pl.col("outcome").replace_strict(verdicts, default=None, return_dtype=pl.Float64)
        lanes.append(Lane("Accepted by a person", dated.select("run_id", value=accepted), "percent"))
    caption = f"{_MEANS} An era of fewer than {SMALL_ERA} cases is marked small: its means say little."
    return GroupMeans(lanes, members, groups, SMALL_ERA, "Eras", "Era", caption)


def _by_reviewer(runs: pl.DataFrame, lanes: list[Lane]) -> Block:
    members = runs.select("run_id", group=configurations(runs))
    groups = members.select(pl.col("group").unique().sort()).with_columns(
        label="group", note=pl.lit(None, pl.String)
    )
    caption = f"{_MEANS} These runs have no dates, so nothing is drawn over time."
    return GroupMeans(lanes, members, groups, SMALL_ERA, "Scores by reviewer", "Reviewer", caption)
