"""The sections that say what to change next."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from textwrap import shorten

import polars as pl

from daydream.analysis.advice.clauses import SERIOUS_SQL
from daydream.analysis.advice.facts import WEAK_SIGNS
from daydream.analysis.advice.reviewers import reviewers, runs_of
from daydream.analysis.advice.rules import Rule, save_rules
from daydream.errors import DaydreamError
from daydream.evidence.model import only_runs
from daydream.report import parameters
from daydream.report.document import (
    Block,
    Code,
    Column,
    Details,
    Link,
    Markdown,
    Note,
    Paragraph,
    Rows,
    Section,
    Table,
    Verdict,
)
from daydream.report.notebook import Report
from daydream.support.files import write_atomic
from daydream.support.paths import output_folder
from daydream.support.wording import counted, formatted

_EXAMPLES = 5
_BADGES = {"filter": "Filter", "coverage": "Misses", "prompt": "Prompt", "spend": "Spend"}
_NOISE_CAVEATS = {
    "gold": "A hit is a finding that reports a known defect, and noise is any other. The known defects are "
    "seldom all that there are, so noise may hold real bugs. Read the examples before you drop anything.",
    "outcomes": "Noise is a comment that developers dismissed or ignored. They pass over true comments too, "
    "so noise may hold real bugs. Read the examples before you drop anything.",
}


def about_reviewer(report: Report, reviewer: str | None = None) -> str:
    """Make the report about one reviewer: its title, and the runs and findings that it lists.

    Args:
        report: A report whose evidence is loaded. The evidence that you already have keeps every reviewer.
        reviewer: A reviewer's name in your sources. By default the first of ``advice.reviewers``.

    Returns:
        The name in the report's evidence, which in a shared report is an opaque one.

    Example:
        >>> from daydream.report import Report, standard
        >>> standard.about_reviewer(Report("mine", sources="data/sample"))
        'house-bot'
    """
    study = report.study
    if reviewer is not None:
        name = report.label("reviewer", str(reviewer))
    elif (known := reviewers(study.evidence)).height:
        name = known["reviewer"][0]
    else:
        raise DaydreamError(
            "No reviewer here has gold or outcomes, so nothing tells good findings from noise. "
            "Get gold with `daydream replay`, or outcomes with `daydream import`."
        )
    own = only_runs(study.evidence, runs_of(study.evidence, name)["run_id"])
    report.study = replace(study, evidence=own, history=own, judge=report.matcher or study.judge)
    report.title = f"What should change in {name}?"
    return name


def proposals(report: Report, proposals: pl.DataFrame, rules: pl.DataFrame, rated: pl.DataFrame) -> Section:
    """The proposals with their examples, and every rule that was tried. A proposed rule is saved as a file.

    Args:
        report: The report. The file goes in the ``advice`` folder of its ``output_dir``, unless it is shared.
        proposals: The result of ``advice.proposals``.
        rules: The result of ``daydream.advise``.
        rated: The result of ``advice.rated_findings``.

    Returns:
        The section.

    Example:
        >>> from daydream import advice
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> steps = advice.proposals, daydream.advise, advice.rated_findings
        >>> standard.proposals(report, *(step(report.evidence(), "house-bot") for step in steps)).title
        'What to change'
    """
    blocks: list[Block] = []
    for row in proposals.iter_rows(named=True):
        examples = pl.DataFrame(row["examples"], schema=proposals["examples"].explode().struct.schema)
        workings = _examples(examples)
        summary = "Read the examples"
        if row["keep"]:
            workings += _how_to_apply(report, row["keep"], f"{row['headline']} {row['effect']}")
            summary = "Read what it drops, and how to apply it"
        badge, details = _BADGES.get(row["action"], "Idea"), Details(summary, workings)
        blocks.append(
            Verdict(badge, row["headline"], [row["effect"], *_small_print(row["keep"])], workings=details)
        )
    cases = counted(rated["case_id"].n_unique(), "pull request")
    if not blocks:
        why = (
            f"On {counted(rated.height, 'finding')} in {cases}, no filter proved itself, no sort of defect "
            "stands out among the misses, and no spend is clearly wasted. More pull requests may show more."
        )
        blocks.append(Verdict("No change", "Nothing worth changing was found.", [why]))
    elif not rules["recommended"].any():
        blocks.append(Paragraph(_no_filter(rules, cases)))
    if rated.height:
        blocks.append(Note(_NOISE_CAVEATS[rated["basis"][0]]))
    if rules.height:
        blocks.append(Details("Every filter that was tried", _rules_tried(rules)))
    return Section("proposals", "What to change", blocks)


def _small_print(keep: str | None) -> list[str]:
    """What a rule's words leave out."""
    sentences = []
    if keep and "weak_signs" in keep:
        sentences.append(f"A finding has a weak sign for each of these: {'; '.join(WEAK_SIGNS)}.")
    if keep and keep.endswith(SERIOUS_SQL):
        sentences.append("Security findings and critical ones always stay.")
    return sentences


def _no_filter(rules: pl.DataFrame, cases: str) -> str:
    if rules.is_empty():
        return f"No filter is proposed: on {cases}, none was found that drops mostly noise."
    noise = formatted(rules["noise_removed"][0], "percent")
    return f"No filter is proposed. The best one removed {noise} of the noise. {rules['reason'][0]}"


def _examples(examples: pl.DataFrame) -> list[Block]:
    shown = examples.head(_EXAMPLES)
    texts = [shorten(text or "", 400, placeholder=" …") or None for text in shown["text"]]
    columns = [Column("case_id", "Pull request", run="run_id"), Column("text", "Example", "prose")]
    ids = [name for name in ("run_id", "finding_id", "gold_id") if examples[name].count()]
    table = Table(shown.with_columns(text=pl.Series(texts, dtype=pl.String)), columns, hide_unknown=True)
    return [table, Link(f"See {counted(examples.height, 'example')}", Rows(examples.select(ids)))]


def _how_to_apply(report: Report, keep: str, description: str) -> list[Block]:
    if report.settings.share:
        return []
    path = output_folder(report.settings.output_dir, "advice") / f"{Rule(keep).label}.yaml"
    save_rules(path, keep, description=description)
    return [
        Paragraph("The rule keeps the findings for which this holds:"),
        Code(keep),
        Paragraph("It is saved as a file. Copy that into your repository, and put it after your reviewer:"),
        Code(f"your-reviewer | daydream filter {shlex.quote(str(path))}"),
    ]


def _rules_tried(rules: pl.DataFrame) -> list[Block]:
    shares = [
        Column(name, label, "percent", interval=(f"{name}_low", f"{name}_high"), count=count)
        for name, label, count in (
            ("noise_removed", "Noise removed", "noise"),
            ("hits_kept", "Useful kept", "hits"),
        )
    ]
    judged = rules.with_columns(tone=pl.when("recommended").then(pl.lit("good")).otherwise(pl.lit("neutral")))
    columns = [Column("drops", "Drops", "prose"), *shares, Column("reason", "Result", "prose", tone="tone")]
    caption = (
        "One search could use any clause, and each of the others one family of clauses. Effects and their "
        f"95% intervals are from {counted(rules['cases'][0], 'pull request')} that the search did not see."
    )
    return [Table(judged, columns, caption=caption)]


def brief(report: Report, text: str, reviewer: str) -> Section:
    """The brief for whoever edits the prompt, in the page and as a file.

    Args:
        report: The report. The file goes in the ``advice`` folder of its ``output_dir``, unless it is shared.
        text: The result of ``advice.brief``.
        reviewer: The reviewer, for the file's name.

    Returns:
        The section.

    Example:
        >>> from daydream.report import Report, standard
        >>> standard.brief(Report("mine"), "# Brief\\n\\nLook for races.", "bot").title
        'A brief for the prompt'
    """
    blocks: list[Block] = [Details("Read the brief", [Markdown(text.partition("\n")[2])])]
    if not report.settings.share:
        name = re.sub(r"\W+", "-", reviewer).strip("-")[:80]
        path = write_atomic(
            Path(output_folder(report.settings.output_dir, "advice"), f"brief-{name}.md"), text
        )
        blocks.append(Paragraph(f"It is also saved as {path}.", quiet=True))
    lead = "The themes to stop raising and the defects to look for, with examples."
    return Section("brief", "A brief for the prompt", blocks, lead)


def next_change(report: Report, proposals: pl.DataFrame, reviewer: str) -> Section:
    """The best proposal for a reviewer, and the command for the report that explains it.

    Args:
        report: The report.
        proposals: The result of ``advice.proposals``.
        reviewer: The reviewer that they are for.

    Returns:
        The section.

    Example:
        >>> from daydream import advice
        >>> from daydream.report import Report, standard
        >>> report = Report("mine", sources="data/sample")
        >>> found = advice.proposals(report.evidence(), "house-bot")
        >>> standard.next_change(report, found, "house-bot").title
        'What to change next'
    """
    blocks: Sequence[Block] = []
    lead = f"Nothing worth changing was found in {reviewer}."
    if proposals.height:
        best = proposals.row(0, named=True)
        lead = f"For {reviewer}: {best['headline'][0].lower()}{best['headline'][1:]}"
        examples = pl.DataFrame(best["examples"], schema=proposals["examples"].explode().struct.schema)
        blocks = [Paragraph(" ".join([best["effect"], *_small_print(best["keep"])])), _examples(examples)[1]]
    pointer = Paragraph("The improve report has its noise, its misses and every proposal:", quiet=True)
    command = Code(parameters.command(report.settings, "improve", {"reviewer": reviewer}))
    return Section("next-change", "What to change next", [*blocks, pointer, command], lead)
