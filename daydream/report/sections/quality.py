"""The seven dimensions over time, and their means in each era."""

import polars as pl

from daydream.analysis.history.eras import LABELS, SMALL_ERA, eras
from daydream.analysis.labels import configurations, short
from daydream.analysis.metric_values import per_run
from daydream.evidence import model
from daydream.evidence.vocabulary import DIMENSIONS, OFFLINE
from daydream.report import markers
from daydream.report.document import Block, GroupMeans, Lane, Lanes, Paragraph, Section
from daydream.report.study import Study
from daydream.support.wording import days, listed

_KEYS = ["reviewer", *LABELS]
_MEANS = "Plain means, not adjusted for what was reviewed; n counts the runs that have the value."


def over_time(study: Study) -> Section | None:
    """The history of reviews."""
    dated = study.evidence.runs.filter(markers.on_timeline(study.evidence.runs))
    return _over_time(study, dated) if (dated["run_kind"] == "review").any() else None


def _over_time(study: Study, dated: pl.DataFrame) -> Section | None:
    blocks: list[Block] = []
    if _has_scores(study, dated):
        caption = (
            "A dot is a run; open it for its reasons. The line is a running mean that starts afresh at each "
            "marker, once it has five runs. No score is a gap, as for importance and targeting when a review "
            "found nothing."
        )
        blocks = [source(study), Lanes(study.lanes, "Scores of every review", caption)]
    lanes = (study.lanes if blocks else []) + _acceptance(study, dated)
    return Section("quality", "Quality over time", [*blocks, _eras(study, dated, lanes)]) if lanes else None


def without_history(study: Study) -> Section | None:
    """Where there is no scored history: benchmark runs over time if they span a change, else by reviewer."""
    runs = study.evidence.runs
    dated = runs.filter(markers.on_timeline(runs))
    if not study.lanes or _has_scores(study, dated.filter(run_kind="review")):
        return None
    if study.has_markers and _has_scores(study, dated):
        return _over_time(study, dated)
    reviews = runs.filter(pl.col("run_kind") != "task")
    members = reviews.select("run_id", group=configurations(reviews))
    groups = members.select(pl.col("group").unique().sort()).with_columns(Reviewer="group")
    table = GroupMeans(study.lanes, members, groups, SMALL_ERA, "Scores by reviewer", _MEANS)
    return Section("scores", "Quality of the reviews", [source(study), table])


def source(study: Study) -> Block:
    """Whose scores these are, and which dimensions no run has."""
    text = f"These scores, from 0 to 10, are by the judge {study.assessor}."
    if study.assessor == OFFLINE:
        text = (
            "These scores are rule-based estimates from 0 to 10, made offline from what can be measured: "
            "sentence shape, jargon, whether an anchor is in the diff. No model or person read the reviews."
        )
    held = {lane.values["metric"][0] for lane in study.lanes}
    if absent := [name.replace("_", " ") for name in DIMENSIONS if name not in held]:
        text += f" No run has the evidence for a score in {listed(absent)}."
    return Paragraph(text)


def _has_scores(study: Study, runs: pl.DataFrame) -> bool:
    if runs.height == study.evidence.runs.height:
        return any(lane.values.height for lane in study.lanes)
    ids = runs["run_id"].implode()
    return any(lane.values["run_id"].is_in(ids).any() for lane in study.lanes)


def _acceptance(study: Study, dated: pl.DataFrame) -> list[Lane]:
    if not dated["outcome"].count():
        return []
    values = per_run(model.with_tables(study.evidence, runs=dated), ["acceptance_rate"])
    return [Lane("Accepted by a person", values, "percent")] if values.height else []


def _eras(study: Study, dated: pl.DataFrame, lanes: list[Lane]) -> Block:
    table = eras(model.with_tables(study.evidence, runs=dated)).with_row_index("group")
    named = [key for key in _KEYS if (table[key].n_unique() > 1 if key == "reviewer" else table[key].count())]
    groups = table.select(
        "group",
        pl.Series("Era", [days(first, last) for first, last in table["first", "last"].rows()]),
        *(
            pl.Series(key.capitalize(), [value and short(key, value) for value in table[key]])
            for key in named
        ),
    )
    members = (
        dated.select("run_id", *_KEYS)
        .join(table.select("group", *_KEYS), on=_KEYS, nulls_equal=True, maintain_order="left")
        .select("run_id", "group")
    )
    caption = f"{_MEANS} An era of fewer than {SMALL_ERA} cases is marked small: its means say little."
    return GroupMeans(lanes, members, groups, SMALL_ERA, "Eras", caption)
