"""Cases from an imported history: each reviewed commit, with what developers did about its comments."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from daydream.errors import DaydreamError
from daydream.evidence.model import Evidence, findings_for
from daydream.evidence.readers.workspace import defects
from daydream.evidence.readers.workspace.shapes import CaseOrigin, Gold, Location, Provenance, RecordedReview
from daydream.execution.benchmark.gold.local_cases import NewCase
from daydream.execution.benchmark.mining import history
from daydream.execution.benchmark.mining.history import History
from daydream.sources import load
from daydream.support.dates import to_second
from daydream.support.progress import notice, warn
from daydream.support.wording import counted

Row = dict[str, Any]
_COMMIT = ["case_id", "head_sha"]
_SETTLED = ("acted_on", "dismissed", "ignored")


def is_history(folder: Path) -> bool:
    return (folder / ".import").is_dir() or (folder / "daydream-tables.json").is_file()


@contextmanager
def as_cases(
    folder: Path, since: datetime | None, limit: int, *, reviewed_by: str | None = None
) -> Iterator[list[NewCase]]:
    """At most ``limit`` cases, the newest first among those with a settled comment, and then among the rest.

    Their commits can be read until the block ends. ``reviewed_by`` keeps the commits that one bot reviewed.
    """
    evidence = load(folder)
    reviews, comments = _reviews(evidence), _comments(evidence)
    commits = _commits(evidence, reviews, comments)
    if since:
        commits = commits.filter(pl.col("at") >= since)
    if reviewed_by:
        commits = commits.join(reviews.filter(reviewer=reviewed_by), on=_COMMIT, how="semi")
    cases: list[NewCase] = []
    lost = 0
    with ExitStack() as stack:
        opened = cache(lambda mirror: stack.enter_context(history.opened(folder / mirror, needs_head=False)))
        for commit in commits.iter_rows(named=True):
            if len(cases) == limit:
                break
            code = (
                opened(commit["mirror"])
                if commit["mirror"] and (folder / commit["mirror"]).is_dir()
                else None
            )
            if code and code.has_change(commit["base_sha"], commit["head_sha"]):
                own = {name: commit[name] for name in _COMMIT}
                cases.append(_case(code, commit, reviews.filter(**own), comments.filter(**own)))
            else:
                lost += 1
        if not cases:
            raise DaydreamError(
                f"{folder} holds no reviewed commit with its code{' in that period' if since else ''}; "
                "run `daydream import` into it again, which fetches the commits too."
            )
        if lost:
            warn(f"The import lacks the code of {counted(lost, 'reviewed commit')}, so they are left out.")
        gold = [entry for case in cases for entry in case.gold]
        noise = sum(entry.noise for entry in gold)
        notice(
            f"Took {counted(len(cases), 'reviewed commit')}, with {counted(len(gold) - noise, 'comment')} "
            f"acted on and {noise:,} dismissed or ignored."
        )
        yield cases


def bots_of(folder: Path) -> list[str]:
    return sorted(_reviews(load(folder))["reviewer"].unique())


def _reviews(evidence: Evidence) -> pl.DataFrame:
    runs = evidence.runs
    if "base_sha" not in runs.columns:
        runs = runs.with_columns(base_sha=pl.lit(None, pl.String))
    return runs.filter(pl.col("skip_reason").is_null(), status="complete").drop_nulls([*_COMMIT, "reviewer"])


def _comments(evidence: Evidence) -> pl.DataFrame:
    """The bots' comments, which name their ``reviewer``, and then people's."""
    bots = findings_for(evidence, None).join(
        _reviews(evidence).select("run_id", *_COMMIT, "reviewer"), on="run_id", maintain_order="left"
    )
    people = evidence.people_comments.rename({"comment_id": "finding_id"}).drop_nulls(_COMMIT)
    return pl.concat([bots, people], how="diagonal_relaxed")


def _commits(evidence: Evidence, reviews: pl.DataFrame, comments: pl.DataFrame) -> pl.DataFrame:
    """A row for each commit that a bot reviewed or a person commented on, in the order of taking."""
    described = (
        evidence.context.filter(kind="description").select("run_id", description="text").unique("run_id")
    )
    by_bots = reviews.join(described, on="run_id", how="left").select(
        *_COMMIT, "base_sha", "title", "description", "url", at="started_at"
    )
    by_people = evidence.people_comments.select(*_COMMIT, "base_sha", "at", "url").drop_nulls(_COMMIT)
    settled = comments.filter(pl.col("outcome").is_in(_SETTLED)).select(*_COMMIT, is_settled=True).unique()
    pulls = evidence.pull_requests.select("case_id", "tenant", "mirror").unique("case_id")
    known = pl.col("base_sha", "title", "description", "url").drop_nulls().first()
    return (
        pl.concat([by_bots, by_people], how="diagonal_relaxed")
        .group_by(_COMMIT)
        .agg(known, pl.col("at").max())
        .with_columns(pl.col("title", "description").fill_null(strategy="max").over("case_id"))
        .join(pulls, on="case_id", how="left")
        .join(settled, on=_COMMIT, how="left")
        .sort("is_settled", "at", "head_sha", "case_id", descending=True, nulls_last=True)
        .unique("head_sha", keep="first", maintain_order=True)
    )


def _case(code: History, commit: Row, reviews: pl.DataFrame, comments: pl.DataFrame) -> NewCase:
    head = commit["head_sha"]

    @cache
    def line_count(path: str) -> int:
        return len((code.read(head, path) or b"").splitlines())

    def fitted(comment: Row) -> Row:
        last = comment["end_line"] or comment["start_line"]
        is_at_head = (
            last and comment["path"] and comment["side"] != "old" and last <= line_count(comment["path"])
        )
        return defects.fitted(comment if is_at_head else comment | {"start_line": None})

    said = [(comment, fitted(comment)) for comment in comments.iter_rows(named=True)]
    recorded = [
        RecordedReview(
            reviewer=reviewer,
            started_at=to_second(at),
            findings=[
                {"candidate_id": comment["finding_id"], **finding}
                for comment, finding in said
                if comment["reviewer"] == reviewer
            ],
        )
        for reviewer, at in reviews.group_by("reviewer")
        .agg(pl.col("started_at").min())
        .sort("reviewer")
        .rows()
    ]
    gold = [_gold(comment, finding) for comment, finding in said if comment["outcome"] in _SETTLED]
    return NewCase(
        origin=CaseOrigin(kind="history", head_commit=head, repository=commit["tenant"]),
        repository=code.folder,
        base=commit["base_sha"],
        head=head,
        title=commit["title"] or code.log("-1", head)[0].subject,
        body=commit["description"] or "",
        gold=sorted(gold, key=lambda entry: entry.noise),
        url=commit["url"],
        recorded_reviews=recorded,
    )


def _gold(comment: Row, finding: Row) -> Gold:
    place = {name: finding[name] for name in Location.model_fields}
    return Gold(
        title=finding["title"],
        body=finding["body"],
        severity="high" if finding["severity"] == "critical" else finding["severity"],
        location=Location(**place) if place["path"] else None,
        provenance=Provenance(kind="historical"),
        promoted_from=comment["reviewer"],
        noise=comment["outcome"] != "acted_on",
    )
