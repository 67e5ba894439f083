"""What stands under a report's title: what it covers, and what a reader must know before anything else."""

import polars as pl

from daydream.analysis import slices
from daydream.judging.assess_and_match import left_by_agents
from daydream.report.document import Note
from daydream.report.parameters import ReportSettings
from daydream.report.study import Study
from daydream.support.wording import counted, days

_CASES = {"review": ("of", "pull request"), "benchmark": ("on", "case"), "task": ("at", "task")}
_KINDS = {"review": "review", "benchmark": "benchmark run", "task": "task attempt"}


def facts(study: Study) -> list[str]:
    runs = study.evidence.runs
    times = runs["started_at"].drop_nulls().sort()
    found = [days(times[0], times[-1])] if len(times) else []
    for kind, noun in _KINDS.items():
        own = runs.filter(run_kind=kind)
        if own.height:
            cases = 0 if own["case_id"].has_nulls() else own["case_id"].n_unique()
            preposition, case_noun = _CASES[kind]
            about = f" {preposition} {counted(cases, case_noun)}" if cases else ""
            found.append(counted(own.height, noun) + about)
    tenants = runs["tenant"].drop_nulls().unique()
    if len(tenants):
        found.append(tenants[0] if len(tenants) == 1 else counted(len(tenants), "repository", "repositories"))
    return found


def slice_named(settings: ReportSettings) -> list[str]:
    """What ``--where`` narrowed the report to. A shared report does not name it."""
    if not settings.where:
        return []
    return ["a slice of the runs" if settings.share else f"only {slices.in_words(settings.where)}"]


def unscored(study: Study) -> int:
    """Runs whose environment or judge failed. They have no score, which is not a score of 0."""
    evidence = study.evidence
    in_use = [judge for judge in (study.assessor, study.ground and study.ground.judge) if judge]
    failed = evidence.judgments.filter(pl.col("judge").is_in(in_use), state="failed")["run_id"]
    return evidence.runs.filter(
        (pl.col("status") == "unscored") | pl.col("run_id").is_in(failed.implode())
    ).height


def notices(study: Study, shared: bool) -> list[Note]:
    evidence = study.evidence
    total = evidence.runs.height
    found = []
    if simulated := evidence.runs["simulated"].sum():
        which = (
            "This data is simulated"
            if simulated == total
            else f"{simulated:,} of {total:,} runs are simulated"
        )
        found.append(Note(f"{which}: it shows how the report reads, and describes nothing real.", "warning"))
    if missing := unscored(study):
        found.append(
            Note(f"{missing:,} of {counted(total, 'run')} unscored: no score, which is not 0.", "warning")
        )
    found += [Note(sentence, "warning") for sentence in left_by_agents(evidence)]
    if exposed := (~evidence.runs["isolated"]).sum():
        found.append(
            Note(f"{counted(int(exposed), 'run')} not isolated: the gold was within reach.", "warning")
        )
    if evidence.problems.height:
        problems = f"{counted(evidence.problems.height, 'problem')} in reading the sources"
        if serious := evidence.problems["affects_verdict"].sum():
            share = "which" if serious == evidence.problems.height else f"of which {serious:,}"
            found.append(
                Note(f"{problems}, {share} could change a verdict: see Limits and method.", "warning")
            )
        else:
            found.append(Note(f"{problems}: see Limits and method."))
    if shared:
        found.append(Note("Shared copy: names are replaced by labels, and texts are left out."))
    return found
