"""The sections of the built-in reports. Each takes the report and the frames that a notebook computed.

A function returns None when the evidence does not support its section, and ``Report.add`` skips that.
"""

from daydream.report.standard.digesting import about_period, digest
from daydream.report.standard.imported import misses
from daydream.report.standard.improving import about_reviewer, brief, next_change, proposals
from daydream.report.standard.judge_panel import agreement, disagreements, judge_effects, panel, write_sample
from daydream.report.standard.reviews import accuracy, answer, cost, outcomes, quality, question
from daydream.report.standard.same_cases import gained_and_lost, known_defects
from daydream.report.standard.single_run import one_run, run_files, run_findings, run_overview, run_timeline
from daydream.report.standard.task_attempts import each_task, readiness, reliability, task_verdict, tasks
from daydream.report.standard.two_sides import (
    by_repository,
    cases,
    comparison_title,
    findings_behind,
    verdict,
)

__all__ = [
    "about_period",
    "about_reviewer",
    "accuracy",
    "agreement",
    "answer",
    "brief",
    "by_repository",
    "cases",
    "comparison_title",
    "cost",
    "digest",
    "disagreements",
    "each_task",
    "findings_behind",
    "gained_and_lost",
    "judge_effects",
    "known_defects",
    "misses",
    "next_change",
    "one_run",
    "outcomes",
    "panel",
    "proposals",
    "quality",
    "question",
    "readiness",
    "reliability",
    "run_files",
    "run_findings",
    "run_overview",
    "run_timeline",
    "task_verdict",
    "tasks",
    "verdict",
    "write_sample",
]
