"""One comparison for a terminal, and as a pull request comment."""

import re

from daydream.analysis.comparing.amounts import amount, change, interval
from daydream.analysis.comparing.ci_gate import CiDecision
from daydream.analysis.comparing.comparison import Comparison
from daydream.analysis.comparing.verdicts import Result
from daydream.analysis.doubts import warning
from daydream.evidence.vocabulary import OFFLINE
from daydream.report.text.summary import escaped, printable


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
    rows = [list(map(printable, row)) for row in _table(found)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:-1], widths[1:-1]), row[-1]])
        for row in rows
    ]
    parts = [printable(found.headline), "\n".join(map(printable, found.sentences)), "\n".join(lines)]
    if found.doubts:
        parts.insert(1, printable(warning(found.doubts)))
    parts.append("\n".join(map(printable, _notes(found))))
    return "\n\n".join(parts + ([printable(gate.sentence)] if gate else []))


def markdown(found: Comparison, gate: CiDecision | None = None) -> str:
    heading, *rows = [list(map(escaped, row)) for row in _table(found)]
    for row, result in zip(rows, found.results, strict=True):
        row[-1] = f"**{row[-1]}**" if result.decided else row[-1]
    rule = ["---", *["--:"] * (len(heading) - 2), "---"]
    notes = "\n".join(f"- {escaped(note)}" for note in _notes(found))
    parts = [
        f"### {escaped(found.headline)}",
        *([f"> {escaped(warning(found.doubts))}"] if found.doubts else []),
        *([f"**{escaped(gate.sentence)}**"] if gate else []),
        " ".join(map(escaped, found.sentences)),
        "\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *rows)),
        f"<details><summary>Method and limits</summary>\n\n{notes}\n\n</details>",
    ]
    return "\n\n".join(parts)
