"""What was left out or could not be read, who judged, what more data would show, and how to repeat it."""

import polars as pl

from daydream.analysis import source_account
from daydream.evidence.vocabulary import OFFLINE
from daydream.report.document import (
    Beside,
    Block,
    Bullets,
    Code,
    Column,
    Details,
    Paragraph,
    Rows,
    Section,
    Table,
)
from daydream.report.sections import judge_spend
from daydream.report.study import Study
from daydream.support.wording import counted, sentence_case

HOLDS = "It holds titles, repository names, finding text and code; --share writes a copy without them."
_OPEN_UP_TO = 8


def section(study: Study, command: str, shared: bool, wide: bool) -> Section:
    """``wide`` is for the main report, which would have more sections if the runs had more fields."""
    evidence = study.evidence
    total = evidence.runs.height + evidence.excluded.height
    tables = [table for table in (_excluded(study), _limitations(study)) if table]
    privacy = (
        "This copy was built from an allow-list of numbers, dates and fixed words. Names are replaced by "
        "labels such as “repository 1”, apart from those that its author gave to changes."
        if shared
        else f"Take care where you send this file. {HOLDS} Credentials of known shapes are removed."
    )
    blocks: list[Block] = [
        Paragraph(
            f"{evidence.runs.height:,} of the {counted(total, 'run')} that were read are in this report."
            if evidence.excluded.height
            else f"Every run that was read is in this report ({total:,})."
        ),
        *([Beside(tables)] if tables else []),
        *_problems(study),
        *_account(study),
        Details("Who judged, and how", [*_method(study), *judge_spend.spend(evidence)], printed=True),
        *(_unlocks(study, shared) if wide else []),
        Details("Privacy", [Paragraph(f"{privacy} The page makes no request of any kind.")], printed=True),
        Details("To make this report again", [Code(command)], printed=True),
    ]
    return Section("limits", "Limits and method", blocks)


def _tally(values: pl.Series) -> pl.DataFrame:
    counts = values.drop_nulls().alias("text").value_counts().sort("count", "text", descending=[True, False])
    shown = pl.Series("shown", map(sentence_case, counts["text"].head(50)), pl.String)
    return counts.head(50).with_columns(shown)


def _excluded(study: Study) -> Table | None:
    tally = _tally(study.evidence.excluded["reason"])
    earlier = study.history.runs.height - study.evidence.runs.height
    caption = f"Of those before the period, {earlier:,} serve as a baseline for it." if earlier else None
    columns = [Column("shown", "Reason", "prose"), Column("count", "Runs", "count")]
    return Table(tally, columns, "Left out", caption) if tally.height else None


def _limitations(study: Study) -> Table | None:
    tally = _tally(study.evidence.runs["limitation"])
    runs = Rows(study.evidence.runs.select("run_id", text="limitation"), by=["text"])
    columns = [Column("shown", "Limitation", "prose"), Column("count", "Runs", "count", opens=runs)]
    return Table(tally, columns, "Kept, with evidence missing", limit=10) if tally.height else None


def _problems(study: Study) -> list[Block]:
    evidence = study.evidence
    if not evidence.problems.height:
        return []
    known = pl.col("run_id").is_in(evidence.runs["run_id"].implode())
    frame = evidence.problems.sort("affects_verdict", descending=True, maintain_order=True).with_columns(
        shown=pl.when(known).then("run_id"),
        place=pl.coalesce("path", "run_id"),
        serious=pl.when("affects_verdict").then(pl.lit("yes")).otherwise(pl.lit("no")),
    )
    columns = [
        Column("message", "Problem", "prose"),
        Column("serious", "Could change a verdict"),
        Column("place", "Where", "code", run="shown", missing=""),
    ]
    title = f"Could not be read or trusted ({frame.height:,})"
    if frame.height <= _OPEN_UP_TO:
        return [Table(frame, columns, title)]
    caption = "daydream check --json FILE lists them all."
    return [Details(title, [Table(frame, columns, caption=caption, limit=100)])]


def _method(study: Study) -> list[Block]:
    items = []
    if study.assessor == OFFLINE and study.lanes:
        items.append(
            "The seven dimensions are the offline judge's rule-based estimates. They measure the form of a "
            "review, and cannot tell whether a finding is true. With --judge model, a model reads them."
        )
    elif study.assessor:
        items.append(
            f"The seven dimensions were scored by {study.assessor}. Judges' scores are never pooled."
        )
    if study.ground:
        items += study.ground.notes
        items.append(
            "A finding that is not in gold counts as false, though it may be a real defect that the "
            "gold lacks. Precision is n/a when a reviewer raised nothing."
        )
    items.append(
        "Intervals are 95% limits, and treat all runs on one pull request or task as one case. Unknown "
        "values are left out of means and never counted as 0. There is no overall quality score."
    )
    return [Bullets(items)]


def _account(study: Study) -> list[Block]:
    """For a user's own tables. A shared copy has no account."""
    columns = source_account.columns(study.evidence)
    if not columns.height:
        return []
    files = source_account.files(study.evidence)
    hint = pl.format("--map {}={}", "lookalike", "name")
    blocks: list[Block] = [
        Table(
            files,
            [
                Column("path", "File", "code"),
                Column("table", "Table"),
                Column("rows", "Rows", "count"),
                Column("used", "Used", "count"),
            ],
        ),
        Table(
            columns.with_columns(hint=hint),
            [
                Column("table", "Table"),
                Column("heading", "Column", "code"),
                Column("name", "Our name", "code"),
                Column("read_as", "Read as"),
                Column("values", "Values", "count"),
                Column("unknown", "Taken as unknown", "count"),
                *(
                    [Column("hint", "If it is one of ours", "code", missing="")]
                    if columns["lookalike"].count()
                    else []
                ),
            ],
            caption="daydream check prints this account, with the files that were not read and what joined.",
            limit=100,
        ),
    ]
    return [Details("How the tables were read", blocks)]


def _unlocks(study: Study, shared: bool) -> list[Block]:
    # A shared copy lacks the texts on purpose.
    missing = [
        sentence
        for column, sentence in source_account.unlocks(study.evidence)
        if not (shared and column == "findings")
    ]
    return [Details("What more data would show", [Bullets(missing)], printed=True)] if missing else []
