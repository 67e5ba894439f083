import polars as pl
import pytest

import daydream
from daydream.evidence.model import from_frames, only_runs
from tests.support.reviewphin import FULL_RUN, edit, writable_copy

PLAIN = "`total` is cut off, so the bill will be wrong.\n\nRound it."
DENSE = (
    "Truncation semantics engender suboptimal monetary granularity, notwithstanding the canonical invariant."
)
DIFF = "@@ -9,2 +10,3 @@\n+total = int(net)\n"


def scores(findings=({},), overview="The tax change is safe to merge.", read=("/srv/app/tax.py",), diff=DIFF):
    base = {"run_id": "r", "body": PLAIN, "severity": "high", "path": "app/tax.py", "start_line": 11}
    changed = [("app/tax.py", diff), ("docs/notes.md", None)] if diff else []
    evidence = from_frames(
        runs=pl.DataFrame(
            [{"run_id": "r", "title": "Round tax", "overview": overview, "finding_count": len(findings)}]
        ),
        findings=pl.DataFrame(
            [base | {"finding_id": str(n)} | finding for n, finding in enumerate(findings)]
        ),
        context=pl.DataFrame(
            [{"run_id": "r", "kind": "diff", "path": path, "text": text} for path, text in changed]
        ),
        tool_calls=pl.DataFrame([{"run_id": "r", "paths": [path]} for path in read]),
    )
    table = daydream.assess(evidence).scores
    assert table["reason"].null_count() == 0 and table["judge"].unique().to_list() == ["offline"]
    return dict(table.select("metric", "value").rows())


def test_a_review_worked_out_by_hand():
    assert scores() == {
        "noob_friendliness": 10.0,  # a consequence 3.5, a next step 2.5, plain words 4
        "unjargonity": 10.0,
        "readability": 10.0,
        "importance": 9.0,  # high 6.5, a harm 1.5, a consequence 1
        "targeting": 8.0,  # inside the diff, with no suggestion
        "assessment_scope": 5.0,  # half of the files 3, none of the title's longer words 0, a conclusion 2
        "groundedness": 7.6,  # the file was read 6; one word of the changed lines, 4 x the root of 1/6
    }


def test_dense_wording_scores_lower():
    dense = scores([{"body": DENSE}])
    assert max(dense["noob_friendliness"], dense["unjargonity"]) < 3 and dense["readability"] < 8


@pytest.mark.parametrize(
    ("finding", "targeting"),
    [
        ({"suggestion": "x"}, 10),
        ({"start_line": 90}, 5),
        ({"path": "b.py"}, 3),
        ({"path": None}, 2),
        ({"end_line": 80}, 6.5),
    ],
)
def test_targeting_follows_the_anchor(finding, targeting):
    assert scores([finding])["targeting"] == targeting


def test_groundedness_needs_the_whole_path_and_real_quotes():
    assert scores(read=["app/syntax.py"])["groundedness"] == 4.6  # seen in the diff only 3, one word 1.6
    assert scores([{"body": "`invented` is wrong."}])["groundedness"] == 6


@pytest.mark.parametrize(
    ("body", "groundedness"),
    [
        ("The gross price, the shipping fee and the net total are all cut off.", 10),  # six changed words
        ("The gross price, the shipping fee and the net total go to `made_up`.", 5),
        ("The basket is never emptied.", 2),  # one unchanged word: the root of 0.25 / 6
        ("This will crash. You should fix it.", 0),
    ],
)
def test_groundedness_counts_all_the_words_that_a_finding_shares_with_the_diff(body, groundedness):
    diff = "@@ -9,2 +10,3 @@\n basket = load()\n+netTotal = int(gross_price + shipping_fee)\n"
    assert scores([{"body": body, "path": None}], diff=diff)["groundedness"] == groundedness


@pytest.mark.parametrize(
    ("absent", "gaps"),
    [
        ({"findings": []}, {"importance", "targeting"}),
        ({"read": []}, {"groundedness"}),
        ({"overview": None}, {"assessment_scope"}),
        ({"diff": None}, {"targeting", "assessment_scope"}),
        (
            {"overview": "Изменение безопасно.", "findings": [{"body": "Сумма округляется неверно."}]},
            {"noob_friendliness", "unjargonity", "readability", "importance"},
        ),
    ],
)
def test_absent_evidence_gives_a_gap_and_not_a_zero(absent, gaps):
    assert {metric for metric, value in scores(**absent).items() if value is None} == gaps


def test_a_run_is_scored_alone_and_once(samples):
    evidence = daydream.load(samples / "reviewphin").select()
    together = daydream.assess(daydream.assess(evidence)).scores.filter(judge="offline")
    alone = daydream.assess(only_runs(evidence, [FULL_RUN])).scores.filter(judge="offline")
    assert together.height == 30 * 7 and together["value"].is_between(0, 10).all()
    assert alone.rows() == together.filter(run_id=FULL_RUN).rows()


def test_cached_estimates_follow_the_evidence_but_not_the_outcome(samples, tmp_path):
    export = writable_copy(samples / "reviewphin", tmp_path / "export")

    def assessed(**options):
        evidence = daydream.assess(
            daydream.load(export, output_dir="out").select(), output_dir="out", **options
        )
        assert evidence.scores.rows() == daydream.assess(daydream.load(export).select()).scores.rows()
        return evidence.judgments.filter(~pl.col("reused"))["run_id"].to_list()

    assert len(assessed()) == 30
    edit(export, "update review_findings set status = 'resolved'")
    assert assessed() == []
    log = export / "run-logs" / FULL_RUN / "copilot/reviewer/session.json"
    log.write_text(log.read_text().replace("billing/search.py", "billing/other.py"))
    assert assessed() == [FULL_RUN]
    assert len(assessed(force=True)) == 30
