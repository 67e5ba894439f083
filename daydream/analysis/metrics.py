"""What each metric is called, which way is good, and what kind of evidence it is."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from daydream.evidence.vocabulary import DIMENSIONS

Unit = Literal["points", "share", "usd", "seconds", "count", "number"]
Basis = Literal["gold", "outcomes", "person", "model", "rules", "recorded"]

BASES: tuple[Basis, ...] = ("gold", "outcomes", "person", "model", "rules", "recorded")
"""Kinds of evidence, the strongest first."""
DECIDING_BASES = BASES[:4]
"""The kinds that may decide a verdict on quality. Rules describe wording, and recorded facts the run."""
VOLUME, ACTED_ON_PER_CASE = "finding_count", "acted_on_per_case"
CODE_HEALTH = ("erosion", "verbosity")
"""These describe the checkout, so they say something of a reviewer only when it edited the code."""
NET_RECALL = "net_recall"
ACCURACY = ("f1", "precision", NET_RECALL, "recall")
OUTCOME_RATES = {"acted_on_rate": "acted_on", "dismissed_rate": "dismissed"}
"""Each is the share of settled findings that have this outcome."""


@dataclass(frozen=True)
class Metric:
    name: str
    label: str
    """What it is called in the middle of a sentence."""
    higher_is_better: bool | None = True
    """None when neither direction is good in itself."""
    family: Literal["quality", "cost"] = "quality"
    unit: Unit = "number"
    basis: Basis = "recorded"
    gain: str | None = None
    """What a change made reviews when this metric got better, where there are plain words for it."""
    loss: str | None = None

    @property
    def pooled(self) -> bool:
        """Whether it is a ratio of summed counts, rather than a mean of the runs' values."""
        return self.name in ACCURACY or self.name in OUTCOME_RATES or self.name == ACTED_ON_PER_CASE

    @property
    def decides(self) -> bool:
        """Whether it may decide if the reviews got better."""
        return self.basis in DECIDING_BASES

    @property
    def bounds(self) -> tuple[float, float] | None:
        if self.name == NET_RECALL:
            return -1.0, 1.0
        return {"points": (0.0, 10.0), "share": (0.0, 1.0)}.get(self.unit)


_QUALITIES = {
    "noob_friendliness": ("easier for a newcomer to follow", "harder for a newcomer to follow"),
    "unjargonity": ("plainer", "heavier with jargon"),
    "readability": ("easier to read", "harder to read"),
    "importance": ("more substantial", "less substantial"),
    "targeting": ("better aimed", "less well aimed"),
    "assessment_scope": ("more complete in their overview", "less complete in their overview"),
    "groundedness": ("better supported by evidence", "less well supported by evidence"),
}


def _dimension(name: str) -> Metric:
    gain, loss = _QUALITIES.get(name, (None, None))
    return Metric(name, name.replace("_", " "), unit="points", basis="model", gain=gain, loss=loss)


_KNOWN = (
    Metric("f1", "F1", unit="share", basis="gold"),
    Metric("precision", "precision", unit="share", basis="gold"),
    Metric(NET_RECALL, "recall net of chance", unit="share", basis="gold"),
    Metric("recall", "recall", unit="share", basis="gold"),
    Metric("reward", "reward", basis="gold"),
    Metric("success", "the success rate", unit="share", basis="gold"),
    Metric("false_completion", "the rate of false completions", False, unit="share", basis="gold"),
    Metric("acted_on_rate", "the share of findings acted on", unit="share", basis="outcomes"),
    Metric(ACTED_ON_PER_CASE, "findings acted on per pull request", basis="outcomes"),
    Metric("dismissed_rate", "the share of findings dismissed", False, unit="share", basis="outcomes"),
    Metric("acceptance_rate", "the share of runs accepted", unit="share", basis="person"),
    *map(_dimension, DIMENSIONS),
    Metric(VOLUME, "findings per review", None),
    Metric("coverage", "coverage of changed files", unit="share"),
    Metric("grounding_rate", "the share of grounded findings", unit="share"),
    Metric("erosion", "code erosion", False),
    Metric("verbosity", "code verbosity", False),
    Metric("human_interventions", "human interventions", False, basis="outcomes"),
    Metric("cost_usd", "cost per run", False, "cost", "usd"),
    Metric("duration_s", "time per run", False, "cost", "seconds"),
    Metric("input_tokens", "input tokens", False, "cost", "count"),
    Metric("output_tokens", "output tokens", False, "cost", "count"),
    Metric("cached_tokens", "cached tokens", True, "cost", "count"),
    Metric("tp", "true positives per run", basis="gold"),
    Metric("fp", "false positives per run", False, basis="gold"),
    Metric("fn", "misses per run", False, basis="gold"),
)
METRICS = {metric.name: metric for metric in _KNOWN}
"""The metrics whose direction is known, the strongest evidence first."""
ON_REQUEST = ("cached_tokens", "human_interventions", "tp", "fp", "fn")
"""Compared only when named: more of these is not plainly better or worse, or accuracy already tells it."""


def describe(name: str, lower_is_better: Collection[str] = (), dimensions: Collection[str] = ()) -> Metric:
    """A metric by name. One of the user's own is a measure of quality, and higher is better unless listed.

    If it is among ``dimensions``, it is scored from 0 to 10 like the seven.
    """
    own = _dimension(name) if name in dimensions else Metric(name, name, basis="person")
    metric = METRICS.get(name) or own
    if name in lower_is_better and metric.higher_is_better is not False:
        return replace(metric, higher_is_better=False, gain=metric.loss, loss=metric.gain)
    return metric
