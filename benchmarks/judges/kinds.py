"""Fit and measure the offline classifier on AACR-Bench's four kinds.

    python benchmarks/judges/kinds.py HUMAN_LABELS [--fit] [--unseen] [--original DATASET]

`--fit` writes the bundled weights, from the development repositories alone. The table is cross-validated
over those repositories; `--unseen` adds the repositories that nothing was fitted or tuned on.
`--original` names AACR-Bench's own `dataset` folder, whose further repositories are unseen too.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

import data
import daydream
from daydream.evidence.model import from_frames
from daydream.judging.offline.kinds import features, model

NAMES = {
    "Code Defect": "defect",
    "Security Vulnerability": "security",
    "Performance": "performance",
    "Maintainability and Readability": "maintainability",
}
CREDIT = "# Fitted by benchmarks/judges/kinds.py on AACR-Bench (alibaba/aacr-bench, Apache-2.0).\n"


def comments(folder, part):
    evidence = data.load(folder, "aacr", part)
    labels = evidence.runs.select("run_id", "tenant", label=pl.col("human_kind").replace_strict(NAMES))
    return evidence.findings.join(labels, on="run_id", maintain_order="left")


def further_comments(dataset, folder):
    """The comments of the original data set on repositories that HUMAN_LABELS does not have."""
    known = {name.lower() for name in data.load(folder, "aacr").runs["tenant"]}
    rows = [
        {"tenant": tenant, "body": comment["note"], "label": NAMES[comment["category"]]}
        for name in ("positive_samples.json", "negative_samples.json")
        for pull in json.loads((dataset / name).read_text())
        if (tenant := "/".join(pull["githubPrUrl"].lower().split("/")[3:5])) not in known
        for comment in pull["comments"]
    ]
    return pl.DataFrame(rows)


def fit(train):
    texts = features.plain_texts(features.whole_texts(train))
    rarity = (
        features.terms(texts)
        .group_by("term")
        .len()
        .filter(pl.col("len") >= 3)
        .select("term", rarity=1 + (train.height / pl.col("len")).log())
    )
    cells = model.features(texts, features.theme_scores(texts), rarity)
    names = cells.select("term").unique().sort("term").with_row_index("column")
    cells = cells.join(names, on="term")
    values, rows, columns = (cells[name].to_numpy() for name in ("value", "row", "column"))
    matrix = sparse.csr_matrix((values, (rows, columns)))
    # Rare kinds are weighted up by the root of their rarity: enough to be found, but not everywhere.
    weight = {kind: (train.height / 4 / count) ** 0.5 for kind, count in train["label"].value_counts().rows()}
    fitted = LogisticRegression(alpha=0.3, class_weight=weight, fit_intercept=False, max_iter=1000)
    fitted.fit(matrix, train["label"].to_numpy())
    weights = names.with_columns(**dict(zip(fitted.classes_, fitted.coef_, strict=True)))
    return weights.join(rarity, on="term", how="left").select("term", "rarity", *model.BROAD_KINDS)


def predictions(train, test, weights=None):
    """Daydream's answer and the baselines', each fitted on `train`."""
    ours = model.predict(test, fit(train) if weights is None else weights)
    plain = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, min_df=2, ngram_range=(1, 2)),
        LogisticRegression(alpha=0.1, class_weight="balanced", max_iter=1000),
    ).fit(train["body"], train["label"])

    def length(frame):
        return np.log1p(frame["body"].str.count_matches(r"\S+").to_numpy())[:, None]

    by_length = LogisticRegression().fit(length(train), train["label"])
    return test.select("label", "tenant").with_columns(
        daydream=ours["kind"].replace_strict(model.BROAD_KIND_OF).fill_null("unknown"),
        tf_idf=pl.Series(plain.predict(test["body"]).tolist()),
        word_count=pl.Series(by_length.predict(length(test)).tolist()),
    )


def show(title, rows):
    labels = rows["label"].to_numpy()
    resamples = data.resamples(rows["tenant"], 500)
    print(f"{title}: {rows.height} comments, {rows['tenant'].n_unique()} repositories")
    for name in ("daydream", "tf_idf", "word_count"):
        said = rows[name].to_numpy()
        codes = np.unique([*labels, *said], return_inverse=True)[1].reshape(2, -1)
        low, high = np.quantile([cohen_kappa_score(*codes[:, each]) for each in resamples], [0.025, 0.975])
        print(f"  {name:11} kappa {cohen_kappa_score(labels, said):.3f} ({low:.2f} to {high:.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--unseen", action="store_true")
    parser.add_argument("--original", type=Path, metavar="DATASET")
    arguments = parser.parse_args()
    known = comments(arguments.folder, "development")
    if arguments.fit:
        model.WEIGHTS.write_text(CREDIT + fit(known).sort("term").write_csv(float_precision=3))
    folds = GroupKFold(8).split(known, groups=known["tenant"])
    show("Cross-validated", pl.concat(predictions(known[train], known[test]) for train, test in folds))
    if arguments.unseen:
        unseen = comments(arguments.folder, "unseen")
        show("Unseen", predictions(known, unseen, model.bundled_weights()))
        if arguments.original:
            unseen = pl.concat(
                [unseen, further_comments(arguments.original, arguments.folder)], how="diagonal"
            )
            show(
                "Unseen, with the original's further repositories",
                predictions(known, unseen, model.bundled_weights()),
            )

    many = known.sample(10_000, with_replacement=True, seed=0).with_columns(
        body=pl.format("{} {}", "body", pl.int_range(pl.len()))
    )
    evidence = from_frames(findings=many.select("run_id", "body"))
    started, used = time.perf_counter(), time.process_time()
    daydream.classify(evidence)
    print(
        f"10,000 findings: {time.perf_counter() - started:.2f} s ({time.process_time() - used:.2f} s of CPU)"
    )


if __name__ == "__main__":
    main()
