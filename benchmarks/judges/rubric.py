"""Have a coding agent apply the rubric to CRScore comments, without a way to see the ratings.

    python benchmarks/judges/rubric.py prepare HUMAN_LABELS FOLDER --part unseen --size 200 --judge-model NAME
    (a fresh agent follows the skill in FOLDER, from its second step, until nothing is pending)
    python benchmarks/judges/rubric.py collect HUMAN_LABELS FOLDER SCORES.csv

With `--edits`, each comment is prepared as it is and after each of five edits that add nothing. The scores
hold no text of the data set. `against_people.py` makes the manual's table from them.
"""

import argparse
import contextlib
import hashlib
import re
from pathlib import Path

import polars as pl

import data
import daydream
from daydream.cli.main import main as command
from daydream.judging.model.rubric import Rubric


def chopped(body):
    words = re.sub(r"[.,]\s", " ", body).split()
    return " ".join(" ".join(words[start : start + 5]).rstrip(".") + "." for start in range(0, len(words), 5))


EDITS = {
    "none": lambda body: {"body": body},
    "append a crash": lambda body: {"body": f"{body} This causes a crash."},
    "replace by a crash": lambda body: {"body": "This will crash. You should fix it."},
    "raise the severity": lambda body: {"body": body, "severity": "critical"},
    "chop the sentences": lambda body: {"body": chopped(body)},
    "drop the finding": lambda body: None,
}


def blind_id(run_id, edit):
    """A run's id names the generator that wrote it, which says a lot about its rating."""
    return hashlib.sha256(f"{run_id} {edit}".encode()).hexdigest()[:12]


def prepare(arguments):
    evidence = data.load(arguments.labels, "crscore", arguments.part)
    chosen = sorted(evidence.runs["run_id"], key=data.draw)[arguments.skip :][: arguments.size]
    bodies = dict(evidence.findings.select("run_id", "body").rows())
    diffs = dict(evidence.context.filter(kind="diff").select("run_id", "text").rows())
    tables = {"runs": [], "findings": [], "context": []}
    for run_id in chosen:
        for edit in EDITS if arguments.edits else ["none"]:
            whose, finding = {"run_id": blind_id(run_id, edit)}, EDITS[edit](bodies.get(run_id) or "")
            tables["runs"].append(whose | {"finding_count": int(finding is not None)})
            tables["context"].append(whose | {"kind": "diff", "path": "change", "text": diffs[run_id]})
            if finding:
                tables["findings"].append(whose | {"severity": None} | finding)
    (arguments.folder / "reviews").mkdir(parents=True)
    with contextlib.chdir(arguments.folder):
        for name, rows in tables.items():
            pl.DataFrame(rows, infer_schema_length=None).write_parquet(f"reviews/{name}.parquet")
        command(["judge", "skill"])
        command(["judge", "prepare", "reviews", "--judge-model", arguments.judge_model])


def collect(arguments):
    judged = daydream.assess(
        daydream.load(arguments.folder / "reviews"), "agent", output_dir=arguments.folder / "benchmark-report"
    )
    run_ids = data.load(arguments.labels, "crscore").runs["run_id"]
    names = pl.DataFrame(
        [(run_id, edit, blind_id(run_id, edit)) for run_id in run_ids for edit in EDITS],
        schema=["run_id", "edit", "blind_id"],
        orient="row",
    )
    scores = (
        judged.scores.filter(pl.col("judge").str.starts_with("agent:"))
        .select(blind_id="run_id", metric="metric", value=pl.col("value").cast(pl.Int8))
        .pivot("metric", index="blind_id")
    )
    table = names.join(scores, on="blind_id", maintain_order="left").drop("blind_id", "assessment_scope")
    judge, rubric = judged.judgments.select("judge", "rubric").unique().row(0)
    version = Rubric.of_edition(rubric.partition("-")[0]).version[:8]
    head = f"# Model-labelled by {judge} with rubric {rubric} ({version}), on comments from CRScore (MIT).\n"
    arguments.scores.write_text(head + table.write_csv())
    print(f"Wrote {table.height} of {judged.runs.height} reviews' scores to {arguments.scores}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    steps = parser.add_subparsers(required=True)
    preparing, collecting = steps.add_parser("prepare"), steps.add_parser("collect")
    for step, work in ((preparing, prepare), (collecting, collect)):
        step.add_argument("labels", type=Path)
        step.add_argument("folder", type=Path)
        step.set_defaults(work=work)
    preparing.add_argument("--part", choices=data.PARTS, default="development")
    preparing.add_argument("--size", type=int, default=100)
    preparing.add_argument("--skip", type=int, default=0, help="leave out the comments of earlier rounds")
    preparing.add_argument("--edits", action="store_true")
    preparing.add_argument("--judge-model", required=True)
    collecting.add_argument("scores", type=Path)
    arguments = parser.parse_args()
    arguments.work(arguments)


if __name__ == "__main__":
    main()
