"""How many characters a coding agent reads and writes for a short review, under each edition of the rubric.

    python benchmarks/judges/effort.py HUMAN_LABELS

The reviews are 100 CRScore comments. Edition 1 is taken one packet at a time, from the manifest, and
edition 2 in batches. Both count their instructions once. The answers are the least that `store` accepts, with
every text the same sentence, and without indentation.
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

import data
from daydream.evidence import model
from daydream.judging.agent import prepare
from daydream.judging.agent_answers import store
from daydream.judging.model.assessment_schema import ENVELOPE

REVIEWS = 100
TEXT = "It names the changed call, but not what follows."


def one_by_one(manifest):
    """The files that are read, and the answers by the file that each goes to."""
    read, answers = {"benchmark-report/tmp/manifest.json", manifest["pendingRuns"][0]["instructions"]}, {}
    aim = {
        "anchorExpected": True,
        "suggestionExpected": False,
        "anchorQuality": TEXT,
        "suggestionQuality": TEXT,
    }
    names = ("noobFriendliness", "unjargonity", "readability", "assessmentScope", "groundedness")
    for entry in manifest["pendingRuns"]:
        read.add(entry["packet"])
        packet = json.loads(Path(entry["packet"]).read_text())
        scores = {"reason": TEXT, "importance": 5, "groundedness": 5, "targeting": aim | {"score": 5}}
        answers[entry["assessment"]] = {name: packet[name] for name in ENVELOPE} | {
            "findings": [
                {"findingId": each["id"], **scores} for each in packet["evidence"]["reviewOutput"]["findings"]
            ],
            "categories": {name: {"reason": TEXT, "score": 5} for name in names},
            "strengths": [],
            "weaknesses": [],
        }
    return read, answers


def in_batches(manifest):
    read, answers = set(), {}
    finding = {"why": TEXT, "targeting": 5, "groundedness": 5, "importance": 5}
    whole = {"why": TEXT, "noobFriendliness": 5, "unjargonity": 5, "readability": 5}
    for batch in manifest["batches"]:
        read |= {batch["packet"], batch["instructions"]}
        items = json.loads(Path(batch["packet"]).read_text())["items"]
        answers[batch["answerFile"]] = {
            "batch": batch["batch"],
            "answers": {
                number: {"findings": [finding] * len(item["reviewOutput"]["findings"]), **whole}
                for number, item in items.items()
            },
        }
    return read, answers


def main():
    evidence = data.load(Path(sys.argv[1]).resolve(), "crscore")
    evidence = model.only_runs(evidence, sorted(evidence.runs["run_id"], key=data.draw)[:REVIEWS])
    for edition, way in (("1", one_by_one), ("2", in_batches)):
        os.environ["DAYDREAM_JUDGE_RUBRIC"] = edition
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            files, answers = way(prepare(evidence, "agent", None)[1])
            read = sum(len(Path(file).read_text()) for file in files)
            written = sum(Path(file).write_text(json.dumps(answer)) for file, answer in answers.items())
            assert store([], None)["pending"] == 0
        print(
            f"Edition {edition}: {read // REVIEWS:,} characters read and {written // REVIEWS:,} written "
            f"for each review, in {len(files) + len(answers)} files"
        )


if __name__ == "__main__":
    main()
