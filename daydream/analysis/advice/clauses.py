"""The short conditions that rules are made of, such as "its theme is naming" or "it is the sixth"."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from daydream.analysis.advice.conditions import quoted
from daydream.support.wording import listed

SUBJECT, RATING, PLACE, VOLUME, WORDING = FAMILIES = ("subject", "rating", "place", "volume", "wording")

SERIOUS = (pl.col("kind") == "security") | (pl.col("severity") == "critical")
SERIOUS_SQL = "kind = 'security' or severity = 'critical'"

_LEAST_CASES = 4
"""A clause must apply on this many pull requests. Fewer make an anecdote, not a habit."""
_MOST_VALUES = 30
_MOST_WORDS = 150
_WORD_DOUBT = 5.0
"""Among so many words some fit the noise by chance, so a word needs more evidence than other clauses."""
_POSITIONS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50)
_PLAIN_WORDS = (
    "the and for are but not you all any can has was its now via per this that with from will have been when "
    "which while where there their then than they them into also only does these those such both each after "
    "before because being were what here same other more some should would line lines use used uses using "
    "doesn't don't isn't won't can't aren't"
)


@dataclass(frozen=True)
class Clause:
    """Something that is true of some findings. Clauses with one ``form`` merge into one list of values."""

    family: str
    form: str
    """The SQL, with ``{}`` for the list of values."""
    phrase: str
    """The same in words, to follow "findings"."""
    value: str | None = None
    doubt: float = 2.0
    """The clause starts with this many made-up hits at the usual rate, so that a small one proves little."""


def _values(findings: pl.DataFrame, value: pl.Expr, most: int = _MOST_VALUES) -> list[str]:
    """The commonest values that occur on enough pull requests."""
    counts = findings.select("case_id", value=value).drop_nulls().unique().group_by("value").len()
    common = counts.filter(pl.col("len") >= _LEAST_CASES).sort("len", "value", descending=[True, False])
    return common["value"].head(most).to_list()


def _labels(own: pl.DataFrame) -> Iterator[tuple[Clause, pl.Expr]]:
    labelled = (
        (SUBJECT, "kind", "of the kind {}"),
        (SUBJECT, "theme", "on the theme {}"),
        (SUBJECT, "category", "in the category {}"),
        (SUBJECT, "rule", "of the rule {}"),
        (RATING, "severity", "of {} severity"),
        (WORDING, "title", "titled {}"),
    )
    for family, column, phrase in labelled:
        for value in _values(own, pl.col(column)):
            yield Clause(family, f"{column} in ({{}})", phrase, value), pl.col(column) == value
    for severity in _values(own, pl.col("severity")):
        is_rated = pl.col("severity") == severity
        for kind in _values(own.filter(is_rated), pl.col("kind")):
            form = f"(severity = {quoted(severity)} and kind in ({{}}))"
            clause = Clause(RATING, form, f"of {severity} severity and the kind {{}}", kind)
            yield clause, is_rated & (pl.col("kind") == kind)
    for kind in _values(own, pl.col("kind")):
        form = "(kind in ({}) and kind_probability >= 0.7)"
        is_clear = (pl.col("kind") == kind) & (pl.col("kind_probability") >= 0.7)
        yield Clause(SUBJECT, form, "that are clearly of the kind {}", kind), is_clear


def _places(own: pl.DataFrame) -> Iterator[tuple[Clause, pl.Expr]]:
    path = pl.col("path")
    for pattern in (r"^([^/]+/)", r"^([^/]+/[^/]+/)"):
        for folder in _values(own, path.str.extract(pattern)):
            yield Clause(PLACE, "starts_with(path, {})", "under {}", folder), path.str.starts_with(folder)
    for ending in _values(own, path.str.extract(r"((?:[._](?:test|spec))?\.\w+)$")):
        yield (
            Clause(PLACE, "ends_with(path, {})", "in files that end in {}", ending),
            path.str.ends_with(ending),
        )


def _after(last: int) -> str:
    return "after the first in a review" if last == 1 else f"after the first {last} in a review"


def _thresholds(own: pl.DataFrame) -> Iterator[tuple[Clause, pl.Expr]]:
    for last in _POSITIONS:
        yield Clause(VOLUME, f"position > {last}", _after(last)), pl.col("position") > last
    for most, times in enumerate(("once", "twice", "three times"), 1):
        phrase = f"that the review has already made {times}"
        yield Clause(VOLUME, f"repetition > {most}", phrase), pl.col("repetition") > most
    for least in (2, 3, 4):
        is_weak = pl.col("weak_signs") >= least
        phrase = f"with {least} or more weak signs"
        yield Clause(WORDING, f"weak_signs >= {least}", phrase), is_weak
        for last in (1, 3, 5):
            clause = Clause(
                WORDING,
                f"(weak_signs >= {least} and position > {last})",
                f"{phrase} that come {_after(last)}",
            )
            yield clause, is_weak & (pl.col("position") > last)
    scores = own["confidence_score"].drop_nulls()
    for least in scores.sort().gather_every(max(len(scores) // 20, 1)).unique(maintain_order=True):
        clause = Clause(RATING, f"confidence_score < {least}", f"with a confidence under {least:g}")
        yield clause, pl.col("confidence_score") < least


def candidates(findings: pl.DataFrame, is_own: pl.Expr) -> tuple[list[Clause], sparse.csr_array]:
    """Clauses that suit this reviewer, and a matrix with a row per clause and a 1 for each finding it fits.

    Whether a finding was useful plays no part here.
    """
    own = findings.filter(is_own)
    tests = [*_labels(own), *_places(own), *_thresholds(own)]
    fits = findings.select(
        test.arg_true().implode().alias(str(index)) for index, (_, test) in enumerate(tests)
    )
    members = [column[0].to_numpy() for column in fits]

    said = findings.select("case_id", row=pl.row_index(), own=is_own, word=pl.col("words").list.unique())
    said = said.explode("word").filter(~pl.col("word").is_in(_PLAIN_WORDS.split()))
    words = _values(said.filter("own"), pl.col("word"), _MOST_WORDS)
    rows = dict(said.filter(pl.col("word").is_in(words)).group_by("word").agg("row").iter_rows())
    members += [np.array(rows[word]) for word in words]

    clauses = [clause for clause, _ in tests]
    clauses += [
        Clause(WORDING, "list_has_any(words, [{}])", "that say {}", word, _WORD_DOUBT) for word in words
    ]
    starts = np.cumsum([0, *map(len, members)])
    matrix = (np.ones(starts[-1]), np.concatenate(members).astype(np.int64), starts)
    return clauses, sparse.csr_array(matrix, shape=(len(clauses), findings.height))


def _merged(clauses: Sequence[Clause]) -> dict[tuple[str, str], list[str]]:
    values: dict[tuple[str, str], list[str]] = defaultdict(list)
    for clause in clauses:
        values[clause.form, clause.phrase] += [] if clause.value is None else [clause.value]
    return values


def as_condition(clauses: Sequence[Clause], *, protect: bool) -> str:
    """The ``keep`` condition that drops what any of the clauses fits. An unknown value drops nothing."""
    parts: list[str] = []
    for (form, _), values in _merged(clauses).items():
        literals = [quoted(value) for value in values]
        # The tests of a path take one value each.
        parts += map(form.format, literals) if "(path," in form else [form.format(", ".join(literals))]
    keep = f"({' or '.join(parts)}) is not true"
    return f"{keep} or {SERIOUS_SQL}" if protect else keep


def in_words(clauses: Sequence[Clause]) -> str:
    """What the clauses drop, such as "findings of low severity; and those under docs/"."""
    parts = [
        phrase.format(listed([f"“{value}”" for value in values], most=10, joint="or"))
        for (_, phrase), values in _merged(clauses).items()
    ]
    *others, last = [f"findings {parts[0]}", *(f"those {part}" for part in parts[1:])]
    return f"{'; '.join(others)}; and {last}" if others else last
