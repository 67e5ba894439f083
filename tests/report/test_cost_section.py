from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import daydream
from daydream.analysis.gold.counting import choose_gold_basis
from daydream.evidence.model import from_frames
from daydream.report.document import Figure, Lanes, Note, Table, Tiles, walk
from daydream.report.sections import cost


def blocks(section, kind):
    return [block for block in walk(section.blocks) if isinstance(block, kind)]


def tiles(section):
    return {tile.label: (tile.value, tile.detail) for tile in blocks(section, Tiles)[0].tiles}


def bars(section, title):
    (figure,) = (figure for figure in blocks(section, Figure) if figure.title == title)
    return dict(zip(figure.spec["layout"]["yaxis"]["ticktext"], figure.spec["data"][0]["x"], strict=True))


def runs(count, **columns):
    start = datetime(2026, 8, 1, tzinfo=UTC)
    times = [start + timedelta(days=day) for day in range(count)]
    return pl.DataFrame({"run_id": [f"r{n}" for n in range(count)], "started_at": times, **columns})


def test_there_is_no_section_without_cost_time_or_tokens():
    assert cost.section(daydream.load(runs(3, model="m"))) is None


def test_a_total_that_lacks_runs_says_so_and_ratios_use_the_same_runs():
    usage = {"input_tokens": [100, 300, 600], "cached_tokens": [100, 0, None], "output_tokens": 1}
    section = cost.section(
        daydream.load(runs(3, model="acme-9", cost_usd=[1.0, 2.0, None], finding_count=[0, 4, 50], **usage))
    )
    assert section.lead.startswith("The cost is known for 2 of 3 runs: $3.00")
    shown = tiles(section)
    assert shown["Spend"] == ("$3.00", "2 runs; 1 more unknown")
    assert shown["Per finding"] == ("$0.75", "4 findings in 2 runs")
    assert shown["Cache hit rate"][0] == "25%"
    assert "no known price (acme-9)" in blocks(section, Note)[0].text


def test_spend_follows_each_steps_model_and_adds_up(samples):
    section = cost.section(daydream.load(samples / "daydream-archive").select())
    by_model, by_phase = bars(section, "Spend by model"), bars(section, "Spend by phase")
    assert [sum(by_model.values()), sum(by_phase.values())] == pytest.approx([0.583191 + 0.5164315] * 2)
    assert by_model["claude-haiku-4-5"] == pytest.approx(0.025049)
    assert [lane.label for lane in blocks(section, Lanes)[0].lanes] == [
        "Cost",
        "Cost per finding",
        "Latency",
        "Cache hit rate",
        "Coverage",
        "Grounding",
    ]


def test_cost_per_true_positive_pays_for_the_misses_too():
    evidence = from_frames(
        runs=runs(2, case_id="c", reviewer="bot", run_kind="benchmark", cost_usd=[1.0, 2.0]),
        findings=pl.DataFrame({"run_id": "r0", "finding_id": ["a", "b"]}),
        gold=pl.DataFrame({"case_id": "c", "gold_version": "1", "gold_id": ["x", "y"]}),
        judgments=pl.DataFrame({"run_id": ["r0", "r1"], "judge": "j", "job": "match", "gold_version": "1"}),
        matches=pl.DataFrame({"run_id": "r0", "judge": "j", "finding_id": ["a", "b"], "gold_id": ["x", "y"]}),
    )
    assert tiles(cost.section(evidence, choose_gold_basis(evidence)))["Per true positive"] == (
        "$1.50",
        "2 hits in 2 runs",
    )


def test_an_outlier_is_far_above_the_runs_of_its_own_model():
    usual = [0.9, 1.0, 1.1] * 3
    table = runs(
        20, model=["cheap"] * 10 + ["dear"] * 10, cost_usd=[*usual, 5.0, *(9 * value for value in usual), 9.0]
    )
    (outliers,) = (
        table for table in blocks(cost.section(daydream.load(table)), Table) if table.title == "Outlier runs"
    )
    assert outliers.frame.select("run_id", "why").rows() == [("r9", "5.0× the usual cost")]


def test_task_attempts_are_not_pooled_with_reviews():
    evidence = from_frames(runs=runs(2, run_kind=["review", "task"], cost_usd=[1.0, 50.0]))
    assert tiles(cost.section(evidence))["Spend"][0] == "$1.00"
    assert not blocks(cost.section(from_frames(runs=runs(3, run_kind="task", cost_usd=1.0))), Lanes)
