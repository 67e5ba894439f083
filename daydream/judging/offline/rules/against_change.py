"""The dimensions that compare a review with its change: targeting, assessment scope, groundedness."""

import polars as pl

from daydream.judging.offline.rules import lexicon, shared_words
from daydream.judging.offline.rules.text_only import scored
from daydream.support.diff import HUNK_HEADER

NEAR_LINES = 3
WIDE_ANCHOR = 30
SCOPE_FILES = 8
"""An overview need not name more files than this to cover a large change."""
_WORD = r"[A-Z]?[a-z]{3,}|[A-Z]{3,}"

_PATH = pl.col("path").str.strip_prefix("./")
_FILE = ["run_id", "path"]


def _hunks(diffs: pl.DataFrame) -> pl.DataFrame:
    """The lines that each hunk spans, on the old and on the new side."""
    headers = (
        diffs.select(*_FILE, header=pl.col("text").str.extract_all(HUNK_HEADER.pattern))
        .explode("header")
        .drop_nulls("header")
    )
    sides = []
    for side, sign in (("old", "-"), ("new", r"\+")):
        first = pl.col("header").str.extract(rf" {sign}(\d+)").cast(pl.Int64, strict=False)
        length = pl.col("header").str.extract(rf" {sign}\d+,(\d+)").cast(pl.Int64, strict=False).fill_null(1)
        sides.append(
            headers.select(*_FILE, side=pl.lit(side), first=first, last=first + (length - 1).clip(0))
        )
    return pl.concat(sides)


def _anchors(findings: pl.DataFrame, diffs: pl.DataFrame) -> pl.DataFrame:
    """Each finding with ``changed`` (its file is) and ``inside`` (null when the file's hunks are unknown)."""
    touches = (pl.col("start_line") <= pl.col("last") + NEAR_LINES) & (
        pl.col("end_line") >= pl.col("first") - NEAR_LINES
    )
    cited = diffs.join(findings, on=_FILE, how="semi")
    inside = (
        findings.select("finding", *_FILE, "side", "start_line", "end_line")
        .join(_hunks(cited), on=[*_FILE, "side"])
        .group_by("finding")
        .agg(inside=touches.any())
    )
    changed = cited.select(*_FILE, changed=True).unique()
    return findings.join(inside, on="finding", how="left").join(changed, on=_FILE, how="left")


def _targeting(anchors: pl.DataFrame) -> pl.DataFrame:
    lines, changed = pl.col("start_line").is_not_null(), pl.col("changed").fill_null(False)
    points = (
        pl.when(pl.col("path").is_null())
        .then(2.0)
        .when(~changed)
        .then(3.0)
        .when(~lines | ~pl.col("inside"))
        .then(5.0)
        .when(pl.col("inside").is_null())
        .then(7.0)
        .otherwise(8.0)
    )
    wide = (pl.col("end_line") - pl.col("start_line") > WIDE_ANCHOR).fill_null(False)
    suggested = pl.col("suggestion").is_not_null()
    marked = anchors.with_columns(points=points - 1.5 * wide + 2.0 * suggested, suggested=suggested)
    return marked.group_by("run_id").agg(
        pl.col("inside", "changed", "suggested").sum(), findings=pl.len(), targeting=pl.col("points").mean()
    )


def _scope(runs: pl.DataFrame, diffs: pl.DataFrame) -> pl.DataFrame:
    """Whether the overview has a word of each file's name, of its folder's, and of the change's title."""
    overviews = runs.select("run_id", overview=pl.col("overview").str.to_lowercase())
    # Words are cut to a stem, so that "retry" is found in "retries".
    stem = pl.col("word").str.to_lowercase().str.replace(r"^(.{4,}?)(?:ies|ing|es|ed|s|y|e)$", "${1}")
    named = pl.col("overview").str.contains(stem, literal=True)
    parts = pl.concat(
        diffs.select(*_FILE, word=pl.col("path").str.extract(part).str.extract_all(_WORD), worth=worth)
        for part, worth in ((r"([^/]+?)(?:\.[A-Za-z0-9]+)?$", 1.0), (r"([^/]+)/[^/]*$", 0.5))
    )
    files = (
        parts.explode("word")
        .join(overviews, on="run_id")
        .with_columns(worth=pl.col("worth") * (named & ~pl.col("word").is_in(lexicon.GENERIC_PARTS)))
        .group_by(_FILE)
        .agg(pl.col("worth").max())
        .group_by("run_id")
        .agg(
            named_files=(pl.col("worth") == 1).sum(),
            named_folders=(pl.col("worth") == 0.5).sum(),
            files=pl.len(),
        )
    )
    title = (
        runs.select("run_id", word=pl.col("title").str.extract_all(r"[A-Za-z]{4,}"))
        .explode("word")
        .join(overviews, on="run_id")
        .with_columns(named=named)
        .group_by("run_id")
        .agg(title_words=pl.col("named").mean())
    )
    concluded = overviews.select("run_id", concludes=pl.col("overview").str.contains(lexicon.CONCLUSION))
    return concluded.join(files, on="run_id", how="left").join(title, on="run_id", how="left")


def _were_read(files: pl.DataFrame, reads: pl.DataFrame) -> pl.DataFrame:
    """The files that the run read. A read path may be longer than the cited one, by whole folders."""
    name = pl.col("path").str.extract(r"([^/]*)$").alias("name")
    pairs = files.select(*_FILE, name).join(reads.select("run_id", name, read="path"), on=["run_id", "name"])
    same = (pl.col("read") == pl.col("path")) | pl.col("read").str.ends_with("/" + pl.col("path"))
    return pairs.filter(same).select(*_FILE, read=True).unique()


def _support(anchors: pl.DataFrame, reads: pl.DataFrame, context: pl.DataFrame) -> pl.DataFrame:
    """A finding is supported by a file that was read (by half, by its diff), and by the code's own words."""
    file = (
        pl.when("read")
        .then(1.0)
        .when(pl.col("inside"))
        .then(0.5)
        .when(pl.col("path").is_not_null())
        .then(0.0)
    )
    return (
        anchors.join(_were_read(anchors, reads), on=_FILE, how="left")
        .join(shared_words.measure(anchors, context), on="finding", how="left")
        .with_columns(support=pl.coalesce(0.6 * file + 0.4 * pl.col("wording"), file, "wording"))
        .group_by("run_id")
        .agg(
            pl.col("read", "names", "names_seen", "shared").sum(),
            cited=pl.col("path").count(),
            support=pl.col("support").mean(),
        )
    )


def estimate(
    runs: pl.DataFrame, findings: pl.DataFrame, context: pl.DataFrame, calls: pl.DataFrame
) -> pl.DataFrame:
    """For each run, a value and a ``_reason`` column for each of the three dimensions."""
    column = pl.col
    findings = findings.with_row_index("finding").with_columns(
        _PATH, column("side").fill_null("new"), column("end_line").fill_null(column("start_line"))
    )
    diffs = context.filter(column("kind") == "diff").select("run_id", _PATH, "text").drop_nulls("path")
    # A comment on a pull request carries the hunk that it was made on.
    commented = findings.select(*_FILE, text="diff_hunk").drop_nulls()
    reads = calls.select("run_id", path="paths").explode("path").drop_nulls().with_columns(_PATH)
    anchors = _anchors(findings, pl.concat([diffs, commented]))
    opened = _were_read(diffs, reads).group_by("run_id").agg(files_read=pl.len())

    measured = runs.select("run_id", "overview", "finding_count")
    for measures in (_targeting(anchors), _scope(runs, diffs), _support(anchors, reads, context), opened):
        measured = measured.join(measures, on="run_id", how="left", maintain_order="left")

    def among(run_ids: pl.Series) -> pl.Expr:
        return column("run_id").is_in(run_ids.unique().implode())

    def missing(*cases: tuple[pl.Expr, str]) -> pl.Expr:
        return pl.coalesce(pl.when(test).then(pl.lit(text)) for test, text in cases)

    watched = among(calls["run_id"]) | among(
        context.filter(column("kind").is_in(["inspection", "prompt"]))["run_id"]
    )
    count, files, files_read = column("findings"), column("files"), column("files_read").fill_null(0)
    clean = count.is_null() & (column("finding_count") == 0)
    unrecorded = (count.is_null() & ~clean.fill_null(False), "No findings are recorded.")
    no_change = "The change under review is not recorded."
    expected = files.clip(1, SCOPE_FILES)
    covered = ((column("named_files") + 0.5 * column("named_folders")) / expected).clip(0, 1)
    estimates = {
        "targeting": (
            missing(
                (clean, "The review has no findings."),
                unrecorded,
                (files.is_null() & ~among(commented["run_id"]), no_change),
            ),
            column("targeting"),
            pl.format(
                "Of {} findings, {} are anchored in a changed file, {} inside the recorded diff, "
                "and {} carry a suggestion.",
                count,
                "changed",
                "inside",
                "suggested",
            ),
        ),
        "assessment_scope": (
            missing((column("overview").is_null(), "No overview is recorded."), (files.is_null(), no_change)),
            6 * covered + 2 * column("title_words").fill_null(covered) + 2 * column("concludes"),
            pl.format(
                "Of {} changed files the overview names {}, and the folder of {} more{}; it {} a conclusion.",
                files,
                "named_files",
                "named_folders",
                pl.format(
                    "; it has {}% of the title's words", (100 * column("title_words")).round().cast(pl.Int64)
                ).fill_null(""),
                pl.when("concludes").then(pl.lit("states")).otherwise(pl.lit("lacks")),
            ),
        ),
        "groundedness": (
            missing(
                (~watched, "What the reviewer read is not recorded."),
                unrecorded,
                (clean & files.is_null(), no_change),
                (
                    ~clean & column("support").is_null(),
                    "No finding cites a file, and there is no code to check its words against.",
                ),
            ),
            10 * pl.when(clean).then((files_read / expected).clip(0, 1)).otherwise("support"),
            pl.when(clean)
            .then(
                pl.format(
                    "The review reports nothing after reading {} of {} changed files.", files_read, files
                )
            )
            .otherwise(
                pl.format(
                    "{} of {} cited files were read; {} of {} names of code are in the recorded evidence; "
                    "the findings share {} words with the diff.",
                    "read",
                    "cited",
                    "names_seen",
                    "names",
                    "shared",
                )
            ),
        ),
    }
    return measured.select(
        "run_id", *(part for name, parts in estimates.items() for part in scored(name, *parts))
    )
