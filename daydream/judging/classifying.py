"""``daydream.classify``: give findings and gold a kind and a theme."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import polars as pl

from daydream.evidence import model
from daydream.evidence.kinds import KINDS, THEMES
from daydream.evidence.model import Evidence
from daydream.evidence.schema import SCHEMAS
from daydream.evidence.vocabulary import OFFLINE
from daydream.judging import names
from daydream.judging.cache import ScoreCache
from daydream.judging.model.asking import Invalid
from daydream.judging.model.budget import Budget
from daydream.judging.model.prompting import clipped
from daydream.judging.offline.kinds.model import predict
from daydream.judging.questions import KIND, Answers, QuestionType, ask_judge
from daydream.judging.resolve import Options

_COLUMNS = {name: SCHEMAS["findings"][name] for name in ("kind", "kind_probability", "theme")}
_TABLES = ("findings", "gold")


class Classification(msgspec.Struct, forbid_unknown_fields=True):
    kind: Annotated[str, msgspec.Meta(extra_json_schema={"enum": [*KINDS]})]
    probability: Annotated[float, msgspec.Meta(ge=0, le=1)]
    theme: Annotated[str, msgspec.Meta(extra_json_schema={"enum": [*THEMES]})]


def _check(_: dict[str, Any], answer: Classification) -> None:
    if answer.kind not in KINDS or answer.theme not in THEMES:
        raise Invalid("the kind and the theme must be ones that the schema lists")


_QUESTION = QuestionType(
    name="classify",
    purpose="Classifying findings",
    prompt="You sort comments from code reviews by the problem that they claim, right or wrong. "
    "Where a comment names several problems, go by the one that it leads with. The kinds are:\n\n"
    + "\n".join(f"- {kind}: {meaning}" for kind, meaning in KINDS.items())
    + "\n\nGive the kind, the probability that it is right, and the closest theme (`other` if none fits).",
    answer=Classification,
    expected_tokens=30,
    check=_check,
)


def classify(
    evidence: Evidence,
    judge: str = OFFLINE,
    *,
    output_dir: str | Path | None = None,
    force: bool = False,
    max_cost: float | None = None,
    cached_only: bool = False,
) -> Evidence:
    """Say what each finding and each gold entry is about.

    A ``kind`` or ``theme`` that came with the sources stays if it is on Daydream's lists, and otherwise
    moves to ``recorded_kind`` or ``recorded_theme``. The reviewer's own ``category`` is left alone.

    Args:
        evidence: The runs whose findings and gold to classify.
        judge: ``offline`` (a small bundled model, for English), ``model``, ``model:NAME`` or ``agent:NAME``.
            For an agent, what it has yet to answer is written to batches in ``output_dir``.
        output_dir: Where a model's or agent's answers are cached; by default ``benchmark-report``.
        force: Ask again, although an answer is cached.
        max_cost: The most to spend on a model, in US dollars.
        cached_only: Use the cached answers, and ask for no others.

    Returns:
        New evidence whose ``findings`` and ``gold`` have ``kind`` (``defect``, ``security``, ``performance``,
        ``maintainability``, ``tests``, ``docs``, ``style`` or ``other``), ``kind_probability`` and a finer
        ``theme``. They are null where the judge gave no answer; offline, that is any text not in English.

    Example:
        >>> findings = [{"body": "A race: two threads write at once."}, {"body": "Please add a test."}]
        >>> evidence = daydream.load(pl.DataFrame([{"run_id": "r1", "findings": findings}]))
        >>> daydream.classify(evidence).findings.select("kind", "theme").rows()
        [('defect', 'concurrency'), ('tests', 'missing tests')]
    """
    tables = {name: frame for name in _TABLES if (frame := model.table(evidence, name)).height}
    if judge == OFFLINE:
        found = {name: predict(frame) for name, frame in tables.items()}
    else:
        answers = ask_about(
            evidence, judge, Options(output_dir, force, Budget(max_cost), cached_only=cached_only)
        )
        found = {name: _as_frame(answers, name, frame.height) for name, frame in tables.items()}
    return model.with_tables(evidence, **{name: _filled(tables[name], found[name]) for name in tables})


def with_cached_kinds(evidence: Evidence, judge: str | None, output_dir: str | Path | None) -> Evidence:
    """Use the kinds that a report's model or agent has already given, if it has classified every finding."""
    kind, named = names.split(judge or OFFLINE)
    if kind not in (names.MODEL, names.AGENT) or evidence.findings.is_empty():
        return evidence
    with ScoreCache(output_dir) as cache:
        if not cache.keys(KIND):
            return evidence
    # A bare `model` or `agent` stands for the one that has just judged these runs.
    resolved = (
        judge if named else names.resolve(kind, evidence.judgments["judge"].drop_nulls().unique().sort())
    )
    if not resolved:
        return evidence
    classified = classify(evidence, resolved, output_dir=output_dir, cached_only=True)
    left = classified.findings.filter(pl.col("kind").is_null(), pl.coalesce("title", "body").is_not_null())
    return evidence if left.height else classified


def ask_about(evidence: Evidence, judge: str, options: Options) -> Answers[tuple[str, int], Classification]:
    """A model's or agent's answers, by table and row."""
    inputs = {
        (name, row): {"comment": text}
        for name in _TABLES
        for row, (title, body, is_given) in enumerate(
            model.table(evidence, name)
            .select("title", "body", _is_given("kind") & _is_given("theme"))
            .iter_rows()
        )
        if not is_given and (text := clipped(f"{title or ''}\n{body or ''}", 10_000))
    }
    return ask_judge(_QUESTION, inputs, judge, options)


def _as_frame(answers: Answers[tuple[str, int], Classification], table: str, height: int) -> pl.DataFrame:
    found = (answers.values.get((table, row)) for row in range(height))
    rows = [(each.kind, each.probability, each.theme) if each else (None, None, None) for each in found]
    return pl.DataFrame(rows, schema=_COLUMNS, orient="row")


def _is_given(column: str) -> pl.Expr:
    """Whether the sources gave a value that is on the list. A judge's comes with a probability."""
    listed = [*KINDS] if column == "kind" else [*THEMES]
    return (pl.col(column).is_in(listed) & pl.col("kind_probability").is_null()).fill_null(False)


def _filled(defects: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    for column, listed in (("kind", KINDS), ("theme", THEMES)):
        unlisted = defects.select(pl.when(~pl.col(column).is_in([*listed])).then(column)).to_series()
        if unlisted.count():
            defects = defects.with_columns(unlisted.alias(f"recorded_{column}"))
    return defects.with_columns(
        kind=pl.when(_is_given("kind")).then("kind").otherwise(found["kind"]),
        kind_probability=pl.when(~_is_given("kind")).then(found["kind_probability"]),
        theme=pl.when(_is_given("theme")).then("theme").otherwise(found["theme"]),
    )
