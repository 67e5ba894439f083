"""What a reviewer read, against what changed and what its findings cite."""

import polars as pl

from daydream.evidence import model
from daydream.evidence.model import Evidence, with_columns_held
from daydream.evidence.readers.atif.tool_reads import OTHER_PHASES
from daydream.evidence.schema import FLAG, TEXT
from daydream.evidence.vocabulary import RECORDED

_ANYONE, _SWEEP = "*", "deep-uncovered"

_SOURCE_ENDINGS = (
    "c cc cfg cjs clj conf cpp cs css csv dart erl ex exs go gradle graphql h hpp hs html in ini ipynb java "
    "js json jsx kt lock lua md mjs php pl proto py pyi rb rs rst scala scss sh sql svelte swift tf toml ts "
    "tsx txt vue xml yaml yml zig"
)
# A whole word that ends like a file name, with the bracket after it if it is a call.
_WORD = r"[\w@~/.:+-]*\.[A-Za-z]\w*\(?"
# A dot inside the first part would make it a host name.
_LOOKS_LIKE_PATH = rf"^\.?[^./]*/.+\.(?:{'|'.join(_SOURCE_ENDINGS.split())})$"


def _name_in_run() -> pl.Expr:
    """A number for a file's name in one run. Joining on it is several times faster than on the texts."""
    return (pl.col("path").str.split("/").list.last().hash(1) ^ pl.col("run_id").hash(2)).alias("_name")


def _plain(path: str) -> pl.Expr:
    return pl.col(path).str.strip_prefix("./")


def reads(evidence: Evidence) -> pl.DataFrame:
    """``run_id``, ``agent``, ``path`` and whether it was ``reviewing``, for each file that was read."""
    reviewing = ~pl.col("phase").is_in(OTHER_PHASES).fill_null(False)
    return (
        model.scan(evidence, "tool_calls")
        .select("run_id", "agent", path="paths", reviewing=reviewing)
        .explode("path")
        .drop_nulls("path")
        .with_columns(_plain("path"), _name_in_run())
        .collect()
    )


def runs_with_known_reads(evidence: Evidence) -> pl.DataFrame:
    """A run with no tool calls read nothing if its trajectory is whole, and otherwise nobody knows."""
    reviews = evidence.runs.lazy().filter(pl.col("run_kind") != "task")
    runs = with_columns_held(reviews, reads_recorded=FLAG).select("run_id", "reads_recorded").collect()
    if runs["reads_recorded"].has_nulls():
        called = model.scan(evidence, "tool_calls").drop_nulls("paths").select(pl.col("run_id").unique())
        has_calls = pl.col("run_id").is_in(called.collect()["run_id"].implode())
        runs = runs.with_columns(pl.col("reads_recorded").fill_null(has_calls))
    return runs.filter("reads_recorded").select("run_id")


def _mark_read(
    wanted: pl.DataFrame, read: pl.DataFrame, by: list[str], *, short: bool = False
) -> pl.DataFrame:
    """Add ``read``: whether ``path`` was read. Paths are compared by whole parts.

    An absolute path may begin with an unknown checkout. With ``short``, ``path`` may lack leading folders.
    """
    read = read if wanted.height else read.clear()
    tail = pl.col("_read").str.ends_with("/" + pl.col("path"))
    absolute = pl.col("_read").str.contains("^(?:[A-Za-z]:)?/")
    key = pl.col("_name") ^ pl.col("reader").hash(3) if "reader" in by else pl.col("_name")
    hits = (
        wanted.lazy()
        .with_row_index("_place")
        .with_columns(_name_in_run())
        .select("_place", *by, "path", key)
        .join(read.lazy().select(*by, key, _read="path"), on="_name")
        .filter(pl.col(name) == pl.col(f"{name}_right") for name in by)
        .filter((pl.col("_read") == pl.col("path")) | (tail & (absolute | short)))
        .select("_place")
        .collect()
    )
    return wanted.with_columns(read=pl.row_index().is_in(hits["_place"].implode()))


class Reading:
    """The reads of the runs that recorded them, and the measures that follow."""

    def __init__(self, evidence: Evidence, runs: pl.DataFrame | None = None) -> None:
        self.runs = runs_with_known_reads(evidence) if runs is None else runs
        self.evidence = model.only_runs(evidence, self.runs["run_id"])
        self.reads = reads(self.evidence)
        self._by_reader = pl.concat(
            [
                self.reads.select("run_id", "path", "_name", reader=reader_of_agent()),
                self.reads.filter("reviewing").select("run_id", "path", "_name", reader=pl.lit(_ANYONE)),
            ]
        )
        self._context = with_columns_held(
            model.scan(self.evidence, "context"), stack=TEXT, record_id=TEXT, title=TEXT, confidence=TEXT
        )
        changed = self._context.filter(pl.col("kind") == "diff").select("run_id", _plain("path"))
        self.changed = changed.drop_nulls().unique(maintain_order=True).collect()

    def files(self) -> pl.DataFrame:
        """Each changed file, and whether it was ``read`` while reviewing."""
        return _mark_read(self.changed, self.reads.filter("reviewing"), ["run_id"])

    def shipped(self, without: pl.DataFrame | None = None) -> pl.DataFrame:
        """The final findings, but for some runs', checked against all that was read while reviewing."""
        findings = self.evidence.findings.filter(pl.col("extractor").is_null())
        if without is not None:
            findings = findings.join(without, on="run_id", how="anti", maintain_order="left")
        return self._grounded(
            findings.select(
                "run_id", "finding_id", "title", "confidence", "path", text="body", reader=pl.lit(_ANYONE)
            )
        )

    def candidates(self) -> pl.DataFrame:
        """Each stack's findings before merging, checked against what that stack's own agent read."""
        slug = pl.col("stack").str.to_lowercase().str.replace_all("[^a-z0-9]+", "-").str.strip_chars("-")
        records = (
            self._context.filter(pl.col("kind") == "record")
            .select("run_id", "stack", "title", "confidence", "path", "text", finding_id="record_id")
            .with_columns(reader="deep-" + slug)
            .collect()
        )
        if not records.height:
            return self._grounded(records)
        # An agent's steps follow one another, and dropping those first is far quicker than `unique`.
        opens = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
        agents = model.scan(self.evidence, "steps").select("run_id", "agent").filter(opens)
        present = agents.select("run_id", reader=reader_of_agent(), present=True).unique()
        # A stack without an agent of its own was reviewed by the root.
        return self._grounded(
            records.lazy()
            .join(present, on=["run_id", "reader"], how="left", maintain_order="left")
            .with_columns(reader=pl.when("present").then("reader").otherwise(pl.lit(_ANYONE)))
            .drop("present")
            .collect()
        )

    def _grounded(self, findings: pl.DataFrame) -> pl.DataFrame:
        """Add ``file_was_read``, the ``unread`` files that the text names, and ``grounded``."""
        findings = findings.with_columns(_plain("path")).with_row_index("_row")
        unread = self._unread_mentions(findings).group_by("_row").agg(unread=pl.col("path").sort())
        return (
            _mark_read(findings, self._by_reader, ["run_id", "reader"])
            .join(unread, on="_row", how="left", maintain_order="left")
            .with_columns(
                pl.col("unread").fill_null([]), grounded=pl.col("read") & pl.col("unread").is_null()
            )
            .rename({"read": "file_was_read"})
            .drop("_row")
        )

    def _unread_mentions(self, findings: pl.DataFrame) -> pl.DataFrame:
        """The unread files that each text names: known files of the run, or paths with a folder."""
        path = pl.col("path")
        words = (
            findings.select("_row", "run_id", "reader", path=pl.col("text").str.extract_all(_WORD))
            .explode("path")
            .filter(~path.str.contains(r"://|\($"))
            .with_columns(path.str.replace(r"^.*:", "").str.strip_prefix("./"))
            .unique()
        )
        unread = _mark_read(words, self._by_reader, ["run_id", "reader"], short=True).filter(~pl.col("read"))
        if not unread.height:
            return unread.drop("read")
        named = pl.concat(
            frame.select("run_id", "path", _name_in_run()) for frame in (self.changed, findings)
        )
        known = pl.concat([named, self.reads.select(named.columns)])
        marked = _mark_read(unread.drop("read"), known, ["run_id"], short=True)
        return marked.filter(pl.col("read") | path.str.contains(_LOOKS_LIKE_PATH)).drop("read")

    def scores(self) -> pl.DataFrame:
        """``coverage`` and ``grounding_rate`` of each run that has changed files, and findings."""
        candidates = self.candidates().select("run_id", "grounded")
        shipped = self.shipped(without=candidates)
        return pl.concat(
            [
                _shares(self.files(), "read", "coverage", "{} of {} changed files were read."),
                _shares(
                    candidates,
                    "grounded",
                    "grounding_rate",
                    "{} of {} findings before merging rest on files read.",
                ),
                _shares(shipped, "grounded", "grounding_rate", "{} of {} findings rest on files read."),
            ]
        )


def reader_of_agent() -> pl.Expr:
    """The sweep of uncovered files is one stack, shared among numbered agents."""
    return pl.when(pl.col("agent").str.starts_with(f"{_SWEEP}-")).then(pl.lit(_SWEEP)).otherwise("agent")


def _shares(frame: pl.DataFrame, flag: str, metric: str, sentence: str) -> pl.DataFrame:
    counts = frame.group_by("run_id", maintain_order=True).agg(hits=pl.col(flag).sum(), all=pl.len())
    return counts.select(
        "run_id",
        judge=pl.lit(RECORDED),
        metric=pl.lit(metric),
        value=(pl.col("hits") / pl.col("all")).round(4),
        reason=pl.format(sentence, "hits", "all"),
    )


def with_measures(evidence: Evidence) -> Evidence:
    """Add recorded ``coverage`` and ``grounding_rate`` scores. Those that a source gave are kept."""
    runs = runs_with_known_reads(evidence)
    if not runs.height:
        return evidence
    scores = Reading(evidence, runs).scores()
    new = scores.join(evidence.scores, on=["run_id", "judge", "metric"], how="anti", maintain_order="left")
    return model.with_rows(evidence, scores=new)


def were_read(evidence: Evidence, files: pl.DataFrame) -> pl.Series:
    """For each ``run_id`` and ``path``, whether the run read it. Null where its reads were not recorded."""
    evidence = model.only_runs(evidence, files["run_id"].unique())
    marked = _mark_read(files.select("run_id", _plain("path")), reads(evidence), ["run_id"])
    is_known = pl.col("run_id").is_in(runs_with_known_reads(evidence)["run_id"].implode())
    return marked.select(pl.when(is_known, pl.col("path").is_not_null()).then("read")).to_series()
