"""How Daydream's judges stand against people's labels, always beside counting words.

    python benchmarks/judges/against_people.py HUMAN_LABELS [--part unseen] [--scores FILE...]

HUMAN_LABELS holds `crscore/`, `aacr/` and `bcbench/` as plain tables. The offline judge is run here. A coding
agent's scores are read from `scores/`, where `rubric.py` put them. Intervals are 95%, from resampling changes
or repositories. `kinds.py` measures the classifier.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, roc_auc_score

import data
import daydream
from daydream.evidence import model

RATINGS = ("relevance", "comprehensiveness", "conciseness")
DIMENSIONS = ("groundedness", "importance", "targeting", "noob_friendliness", "readability", "unjargonity")


def table(title, head, rows):
    print(f"\n{title}\n")
    for cells in (head, ["---"] * len(head), *rows):
        print(f"| {' | '.join(cells)} |")


def estimate(statistic, frame, labels, scores, groups):
    """A statistic with its interval. A comment without a score counts as the lowest, so none drops out."""
    truth, said = frame[labels].to_numpy(), frame[scores].cast(pl.Float64).fill_null(-1).to_numpy()
    draws = [statistic(truth[rows], said[rows]) for rows in data.resamples(frame[groups], 500)]
    return "{:.2f} ({:.2f} to {:.2f})".format(statistic(truth, said), *np.nanquantile(draws, [0.025, 0.975]))


def rank_correlation(truth, said):
    return spearmanr(truth, said).statistic


def with_words(evidence):
    words = evidence.findings.select("run_id", word_count=pl.col("body").str.count_matches(r"\S+"))
    return evidence.runs.join(words, on="run_id", how="left", maintain_order="left")


def with_estimates(evidence):
    scores = (
        daydream.assess(evidence)
        .scores.filter(judge="offline")
        .pivot("metric", index="run_id", values="value")
    )
    return with_words(evidence).join(scores, on="run_id", maintain_order="left")


def against_crscore(title, frame):
    rows = [
        [name, *(estimate(rank_correlation, frame, f"human_{rating}", name, "case_id") for rating in RATINGS)]
        for name in (*DIMENSIONS, "word_count")
        if frame[name].n_unique() > 1
    ]
    changes = frame["case_id"].n_unique()
    table(
        f"{title}: Spearman, {frame.height} CRScore comments on {changes} changes", ["Score", *RATINGS], rows
    )


def against_aacr(frame):
    two_kinds = frame.filter(
        pl.col("human_kind").str.contains("^(Code Defect|Maintainability)")
    ).with_columns(is_defect=pl.col("human_kind") == "Code Defect")
    rows = [
        [
            name,
            estimate(roc_auc_score, frame, "human_correct", name, "tenant"),
            estimate(roc_auc_score, two_kinds, "is_defect", name, "tenant"),
        ]
        for name in ("importance", "word_count")
    ]
    head = ["Score", "Is it correct?", "Defect or maintainability?"]
    table(f"Offline rules: AUC, {frame.height} AACR comments", head, rows)


def against_bcbench(folder, part):
    evidence, rows = data.load(folder, "bcbench"), []
    placeless = model.with_tables(
        evidence, findings=evidence.findings.with_columns(path=pl.lit(None, pl.String))
    )
    pairs = evidence.runs.join(evidence.findings, on="run_id").join(
        evidence.gold, on="case_id", suffix="_gold"
    )
    ours, theirs = (
        pl.col(name).str.to_lowercase().str.extract_all(r"\w{4,}") for name in ("body", "body_gold")
    )
    said = {
        "offline": pl.col("run_id").is_in(daydream.match(evidence).matches["run_id"].implode()),
        "offline, without locations": pl.col("run_id").is_in(
            daydream.match(placeless).matches["run_id"].implode()
        ),
        "two shared words of four letters or more": ours.list.set_intersection(theirs).list.len() >= 2,
    }
    in_part = pl.col("run_id").is_in(data.load(folder, "bcbench", part).runs["run_id"].implode())
    for name, is_match in said.items():
        verdicts = pairs.select(truth=pl.col("human_match") == 1, said=is_match, in_part=in_part)
        right = [
            f"{(each['truth'] == each['said']).sum()} of {each.height}"
            for each in (verdicts, verdicts.filter("in_part"))
        ]
        rows.append([name, *right, f"{cohen_kappa_score(verdicts['truth'], verdicts['said']):.2f}"])
    table("Matching: BC-Bench's pairs", ["Judge", "Right", f"Right, {part}", "Kappa"], rows)


def after_edits(title, scores):
    """The mean change of each score when a comment is edited. A score that an edit removes is no gain."""
    edited = scores.filter(pl.col("edit") != "none").join(
        scores.filter(edit="none"), on="run_id", suffix="_before"
    )
    rows = []
    for (edit,), part in edited.group_by("edit", maintain_order=True):
        changes = [(part[name] - part[f"{name}_before"]).drop_nulls() for name in DIMENSIONS]
        cells = [
            f"{each.mean():+.1f} ± {2 * each.std() / len(each) ** 0.5:.1f}" if len(each) > 1 else "no score"
            for each in changes
        ]
        rows.append([edit, *cells])
    count = edited["run_id"].n_unique()
    table(f"{title}: change in points, ± 2 standard errors, {count} comments", ["Edit", *DIMENSIONS], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=data.PARTS, default="unseen")
    parser.add_argument("--scores", nargs="+", type=Path, help="show only these scores of an agent")
    arguments = parser.parse_args()
    if not arguments.scores:
        against_crscore(
            "Offline rules", with_estimates(data.load(arguments.folder, "crscore", arguments.part))
        )
        against_aacr(with_estimates(data.load(arguments.folder, "aacr", arguments.part)))
        against_bcbench(arguments.folder, arguments.part)
    rated = with_words(data.load(arguments.folder, "crscore"))
    for path in arguments.scores or sorted(Path(__file__).with_name("scores").glob(f"{arguments.part}*.csv")):
        scores = pl.read_csv(path, comment_prefix="#")
        if scores["edit"].n_unique() > 1:
            after_edits(f"Agent, {path.stem}", scores)
        else:
            against_crscore(f"Agent, {path.stem}", rated.join(scores, on="run_id", maintain_order="left"))


if __name__ == "__main__":
    main()
