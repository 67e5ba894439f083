"""Hits, false positives and misses of each run, by one judge and against the gold in force."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from daydream.analysis.judges import choice, offline_fallback
from daydream.analysis.labels import configurations
from daydream.errors import unknown_name
from daydream.evidence.model import Evidence, findings_for
from daydream.evidence.schema import COUNT, TEXT
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging.one_to_one import one_to_one

ONE_TO_ONE, PUBLISHED = COUNTINGS = ("one-to-one", "published")
_PAIRS = {"run_id": TEXT, "finding_id": TEXT, "gold_id": TEXT, "result": TEXT}
_FAILED_ATTEMPT = (pl.col("status") == "failed") & (pl.col("run_kind") != "review")
REQUIRED = ~(pl.col("optional") | pl.col("noise"))
"""The gold entries that a reviewer ought to find."""


@dataclass(frozen=True, eq=False)
class GoldBasis:
    """What accuracy is counted on: evidence, and the one judge whose matches are used."""

    evidence: Evidence
    judge: str | None
    notes: tuple[str, ...] = ()
    """How the judge was chosen, where there was a choice."""

    @cached_property
    def cases(self) -> pl.DataFrame:
        """The one version of each case's gold that is in force."""
        current = self.evidence.cases.filter("current").select("case_id", "gold_version")
        return current.sort("gold_version").unique("case_id", keep="last")

    @cached_property
    def incomplete(self) -> pl.Series:
        """The ids of the cases whose gold lists only some of their defects."""
        partial = self.evidence.cases.filter(~pl.col("complete"))
        return partial.join(self.cases, on=self.cases.columns, how="semi", nulls_equal=True)["case_id"]

    @cached_property
    def gold(self) -> pl.DataFrame:
        return self.evidence.gold.join(
            self.cases, on=["case_id", "gold_version"], how="semi", nulls_equal=True
        )

    @cached_property
    def runs(self) -> pl.DataFrame:
        """The runs that have gold or recorded counts, each with its ``state`` under this judge."""
        judgments = choice.match_judgments(self.evidence)
        counted = judgments.filter(pl.col("tp").is_not_null())["run_id"].implode()
        own = judgments.filter(pl.col("judge").eq_missing(self.judge)).select(
            "run_id", "state", "tp", "fp", "fn", judged_version="gold_version"
        )
        runs = self.evidence.runs.filter(
            pl.col("case_id").is_in(self.cases["case_id"].implode()) | pl.col("run_id").is_in(counted)
        )
        outdated = (pl.col("judged_version") != pl.col("gold_version")).fill_null(False)
        state = (
            pl.when(_FAILED_ATTEMPT & pl.col("has_gold"))
            .then(pl.lit("scored"))
            .when(pl.col("state").is_null())
            .then(
                pl.when(pl.col("status") == "unscored").then(pl.lit("unscored")).otherwise(pl.lit("unjudged"))
            )
            .when(outdated)
            .then(pl.lit("stale"))
            # A run is unscored because its own judge failed. Another judge may have scored it since.
            .when(pl.col("state") == "scored")
            .then(pl.lit("scored"))
            .otherwise(pl.lit("unscored"))
        )
        return (
            runs.select("run_id", "case_id", "status", "run_kind", reviewer=configurations(runs))
            .join(self.cases.with_columns(has_gold=True), on="case_id", how="left")
            .join(own, on="run_id", how="left")
            .with_columns(pl.col("has_gold").fill_null(False))
            .with_columns(state=state, failed=_FAILED_ATTEMPT & pl.col("has_gold"))
            .sort("run_id", pl.col("state") == "scored")
            .unique("run_id", keep="last", maintain_order=True)
        )

    @cached_property
    def findings(self) -> pl.DataFrame:
        """The ids of the findings that count. A failed attempt has none."""
        runs = self.runs.filter(~pl.col("failed"), "has_gold", state="scored").select("run_id", "case_id")
        return findings_for(self.evidence, self.judge).select("run_id", "finding_id").join(runs, on="run_id")

    @cached_property
    def edges(self) -> pl.DataFrame:
        """The pairs that the judge took for one defect, the most confident first."""
        return (
            self.evidence.matches.filter(pl.col("judge").eq_missing(self.judge))
            .join(self.findings, on=["run_id", "finding_id"])
            .join(self.gold.select("case_id", "gold_id", optional=~REQUIRED), on=["case_id", "gold_id"])
            .sort("run_id", -pl.col("confidence").fill_null(0), "finding_id", "gold_id")
            .select("run_id", "finding_id", "gold_id", "optional")
            .unique(maintain_order=True)
        )

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """What became of each finding that has an edge: a ``hit``, a ``duplicate`` or ``optional``."""
        shared = pl.any_horizontal(pl.len().over("run_id", end) > 1 for end in ("finding_id", "gold_id"))
        result = pl.when("optional").then(pl.lit("optional")).otherwise(pl.lit("hit"))
        plain = self.edges.filter(~shared).select("run_id", "finding_id", "gold_id", result=result)
        rows = []
        contested = self.edges.filter(shared).group_by("run_id").agg(pl.all())
        for run_id, findings, gold, optional in contested.iter_rows():
            excused = {entry for entry, flag in zip(gold, optional, strict=True) if flag}
            pairing = one_to_one(zip(findings, gold, strict=True), excused)
            for name, chosen in zip(("hit", "optional", "duplicate"), pairing, strict=True):
                rows += [(run_id, finding, entry, name) for finding, entry in chosen.items()]
        return pl.concat([plain, pl.DataFrame(rows, schema=_PAIRS, orient="row")])


def choose_gold_basis(
    evidence: Evidence, judge: str | None = None, sides: Sequence[pl.Series] = ()
) -> GoldBasis:
    """Choose the judge of accuracy, and match offline when no judge's verdicts will do.

    ``sides`` holds the run ids of each side of a comparison, all of which one judge must cover.
    """
    present = choice.judges_of(evidence, "match")
    if judge is not None:
        chosen = choice.choose_judge(evidence, "match", judge)
        if chosen is None and judge != OFFLINE:
            raise choice.unknown_judge(evidence, judge)
        return _offline(evidence) if chosen in (None, OFFLINE) else GoldBasis(evidence, chosen)
    grounds = {name: GoldBasis(evidence, name) for name in present if name != OFFLINE}
    if not grounds:
        return _offline(evidence)
    # Runs that the judge failed on count here: they are shown as unscored, not handed to a weaker judge.
    seen = pl.concat(
        each.runs.filter(~pl.col("failed"), pl.col("state").is_in(["scored", "unscored"])).select(
            "run_id", "state", judge=pl.lit(name)
        )
        for name, each in grounds.items()
    )
    best = grounds[choice.best_judge(seen.filter(state="scored"), list(grounds), sides) or min(grounds)]
    parts = [best.runs.filter(pl.col("run_id").is_in(side.implode())) for side in sides] or [best.runs]
    if any(_mostly_unseen(part) for part in parts):
        why = "against other gold" if (best.runs["state"] == "stale").any() else "by another judge or none"
        note = f"Many runs were scored {why}, so all were matched again offline against the current gold."
        return _offline(evidence, note)
    if len(present) > 1:
        return GoldBasis(evidence, best.judge, (f"Accuracy is by the judge {best.judge}. {choice.RULE}",))
    return best


def _mostly_unseen(runs: pl.DataFrame) -> bool:
    runs = runs.filter(~pl.col("failed"))
    return 2 * runs.filter("has_gold", pl.col("state").is_in(["stale", "unjudged"])).height > runs.height


def _offline(evidence: Evidence, *notes: str) -> GoldBasis:
    held = GoldBasis(evidence, OFFLINE, notes)
    if not held.runs.filter("has_gold", pl.col("state").is_in(["stale", "unjudged"])).height:
        return held
    return GoldBasis(offline_fallback.matched(evidence), OFFLINE, notes)


def check_counting(counting: str) -> None:
    if counting not in COUNTINGS:
        raise unknown_name("counting", counting, COUNTINGS)


def run_counts(ground: GoldBasis, counting: str = ONE_TO_ONE) -> pl.DataFrame:
    """``tp``, ``fp`` and ``fn`` of each run. They are null unless its ``state`` is ``scored``.

    Where a run's gold is not ``complete``, ``fp`` counts only the known noise that it repeated, and is null
    if its case has none. ``findings`` is how many it made in all.

    ``published`` takes the counts that a source recorded. Where it recorded none, they are made its way: a
    finding may satisfy several gold entries, and a duplicate counts as nothing.
    """
    check_counting(counting)
    if counting == ONE_TO_ONE:
        credit = ground.pairs.group_by("run_id").agg(
            hits=(pl.col("result") == "hit").sum(), sound=(pl.col("result") != "duplicate").sum()
        )
    else:
        credit = ground.edges.group_by("run_id").agg(
            hits=pl.col("gold_id").filter(~pl.col("optional")).n_unique(),
            sound=pl.col("finding_id").n_unique(),
        )
    required = ground.gold.group_by("case_id").agg(required=REQUIRED.sum(), has_noise=pl.col("noise").any())
    repeated = _noise_repeated(ground).group_by("run_id").len("repeated")
    runs = (
        ground.runs.join(credit, on="run_id", how="left", maintain_order="left")
        .join(
            ground.findings.group_by("run_id").len("found"),
            on="run_id",
            how="left",
            maintain_order="left",
        )
        .join(required, on="case_id", how="left", maintain_order="left")
        .join(repeated, on="run_id", how="left", maintain_order="left")
        .with_columns(pl.col("hits", "sound", "found", "required", "repeated").cast(COUNT).fill_null(0))
        .with_columns(complete=~pl.col("case_id").is_in(ground.incomplete.implode()).fill_null(False))
    )
    only_counts = ~pl.col("has_gold") | (pl.col("found") == 0) | ((pl.col("sound") == 0) & (pl.col("tp") > 0))
    recorded = pl.col("tp").is_not_null() & ~pl.col("failed") & (only_counts | (counting == PUBLISHED))
    made = {
        "tp": pl.col("hits"),
        "fp": pl.when("complete")
        .then(pl.col("found") - pl.col("sound") + pl.col("repeated"))
        .when("has_noise")
        .then("repeated"),
        "fn": pl.col("required") - pl.col("hits"),
    }
    counts = [
        pl.when(pl.col("state") == "scored")
        .then(pl.when(recorded).then(pl.col(name).fill_null(0)).otherwise(value))
        .alias(name)
        for name, value in made.items()
    ]
    return runs.select("run_id", "case_id", "reviewer", *counts, "state", "complete", findings="found")


def _noise_repeated(ground: GoldBasis) -> pl.DataFrame:
    """The ids of the findings that say again what developers dismissed or ignored."""
    noise = ground.gold.filter("noise").select("case_id", "gold_id")
    excused = ground.pairs.filter(result="optional").join(
        ground.runs.select("run_id", "case_id"), on="run_id"
    )
    return excused.join(noise, on=["case_id", "gold_id"], how="semi").select("run_id", "finding_id")


def ratio_parts(metric: str) -> tuple[pl.Expr, pl.Expr]:
    """The numerator and denominator of precision, recall or F1, from the columns of ``run_counts``.

    A run on incomplete gold has no precision or F1, so both parts are null for it.
    """
    tp, fp, fn = pl.col("tp"), pl.col("fp"), pl.col("fn")
    if metric == "recall":
        return tp, tp + fn
    top, bottom = {"precision": (tp, tp + fp), "f1": (2 * tp, 2 * tp + fp + fn)}[metric]
    return pl.when("complete").then(top), pl.when("complete").then(bottom)


def finding_outcomes(ground: GoldBasis) -> pl.DataFrame:
    """Each counted finding's ``result``: ``hit``, ``duplicate``, ``optional`` or ``false_positive``.

    It is null where incomplete gold cannot say.
    """
    result, keys = pl.col("result"), ["run_id", "finding_id"]
    is_open = pl.col("case_id").is_in(ground.incomplete.implode()) & result.fill_null("duplicate").eq(
        "duplicate"
    )
    return (
        ground.findings.join(ground.pairs, on=keys, how="left")
        .join(_noise_repeated(ground).with_columns(is_noise=True), on=keys, how="left")
        .select(
            *keys,
            "gold_id",
            result=pl.when("is_noise")
            .then(pl.lit("false_positive"))
            .when(~is_open)
            .then(result.fill_null("false_positive")),
        )
        .sort(keys)
    )


def gold_outcomes(ground: GoldBasis) -> pl.DataFrame:
    """For each scored run and required gold entry, whether it was ``found``, and by which finding."""
    gold = ground.gold.filter(REQUIRED)
    return (
        ground.runs.filter(state="scored")
        .select("run_id", "reviewer", "case_id")
        .join(
            gold.select("case_id", "gold_id", "severity", "title", "body", "path", "start_line"), on="case_id"
        )
        .join(ground.pairs.filter(result="hit").drop("result"), on=["run_id", "gold_id"], how="left")
        .with_columns(found=pl.col("finding_id").is_not_null())
        .sort("case_id", "gold_id", "reviewer", "run_id")
    )
