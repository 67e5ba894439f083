"""One comparison for a terminal, and as a pull request comment."""

import re

from daydream.analysis.comparing.amounts import amount, change, interval
from daydream.analysis.comparing.ci_gate import CiDecision
from daydream.analysis.comparing.comparison import Comparison
from daydream.analysis.comparing.verdicts import Result
from daydream.analysis.doubts import warning
from daydream.evidence.vocabulary import OFFLINE
from daydream.report.text import tables
from daydream.report.text.summary import escaped
from daydream.support.terminal import one_line


def _table(found: Comparison) -> list[list[str]]:
    """The rows as text, under their heading. Raw differences are shown where they were adjusted."""
    adjusted = any(result.effect.design != "paired" for result in found.results)
    heading = ["Metric", *found.setting.names, "Raw", "Difference", "95% interval", "Cases", "Verdict"]
    rows = [heading, *map(_row, found.results)]
    return rows if adjusted else [row[:3] + row[4:] for row in rows]


def _brief(difference: str) -> str:
    return re.sub(r" points?$", "", re.sub(r"percentage points?$", "pp", difference))


def _row(result: Result) -> list[str]:
    effect, metric = result.effect, result.effect.metric
    sides = (effect.baseline, effect.candidate)
    return [
        f"{metric.name} †" if effect.rule_based else metric.name,
        *(amount(side.value, metric) for side in sides),
        *(_brief(change(value, metric)) for value in (effect.raw_difference, result.difference)),
        interval(result.low, result.high, metric),
        " / ".join(f"{side.cases:,}" for side in sides[effect.design == "paired" :]),
        result.verdict.replace("_", " "),
    ]


def _notes(found: Comparison) -> list[str]:
    judges = sorted({result.effect.judge for result in found.results if result.effect.judge} - {OFFLINE})
    notes = list(found.notes)
    if any(result.effect.rule_based for result in found.results):
        notes.insert(0, "† A rule-based estimate. It measures wording, and takes no part in the verdict.")
    if found.lead and (repositories := found.by_repository()).p_value is not None:
        notes.append(repositories.sentence)
    if judges and not found.judging:
        notes.append(f"Judged by {' and '.join(judges)}.")
    return notes


def plain(found: Comparison, gate: CiDecision | None = None) -> str:
    rows = _table(found)
    table = tables.aligned(rows, right=range(1, len(rows[0]) - 1))
    parts = [one_line(found.headline), "\n".join(map(one_line, found.sentences)), table]
    if found.doubts:
        parts.insert(1, one_line(warning(found.doubts)))
    parts.append("\n".join(map(one_line, _notes(found))))
    return "\n\n".join(parts + ([one_line(gate.sentence)] if gate else []))


def markdown(found: Comparison, gate: CiDecision | None = None) -> str:
    heading, *rows = [list(map(escaped, row)) for row in _table(found)]
    for row, result in zip(rows, found.results, strict=True):
        row[-1] = f"**{row[-1]}**" if result.decided else row[-1]
    notes = "\n".join(f"- {escaped(note)}" for note in _notes(found))
    parts = [
        f"### {escaped(found.headline)}",
        *([f"> {escaped(warning(found.doubts))}"] if found.doubts else []),
        *([f"**{escaped(gate.sentence)}**"] if gate else []),
        " ".join(map(escaped, found.sentences)),
        tables.markdown([heading, *rows], right=range(1, len(heading) - 1)),
        f"<details><summary>Method and limits</summary>\n\n{notes}\n\n</details>",
    ]
    return "\n\n".join(parts)
