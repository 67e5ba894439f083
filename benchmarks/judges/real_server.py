"""Put each kind of question to a real OpenAI-compatible server. This tests the protocol, not the scores.

    llama-server -m MODEL.gguf --port 8080 -c 4096 &
    DAYDREAM_JUDGE_BASE_URL=http://127.0.0.1:8080/v1 DAYDREAM_JUDGE_MODEL=local \\
        python benchmarks/judges/real_server.py

A small model may well fail to give a valid answer. Its run must then be unscored, with the reason.
"""

import tempfile

import polars as pl

import daydream
from daydream.evidence.model import from_frames

FINDING = "load_user returns None for a deleted account, so reading user.email crashes."


def main():
    evidence = from_frames(
        runs=pl.DataFrame([{"run_id": "r", "case_id": "c", "finding_count": 1}]),
        findings=pl.DataFrame([{"run_id": "r", "finding_id": "f", "body": FINDING}]),
        gold=pl.DataFrame([{"case_id": "c", "gold_version": "1", "gold_id": "g", "body": FINDING}]),
        context=pl.DataFrame([{"run_id": "r", "kind": "diff", "path": "a.py", "text": "+send(user.email)"}]),
    )
    with tempfile.TemporaryDirectory() as folder:
        for job in (daydream.match, daydream.classify, daydream.assess):
            evidence = job(evidence, "model", output_dir=folder)
    for row in evidence.judgments.select("job", "state", "requests", "^.*_tokens$", "error").to_dicts():
        print(row)
    print(evidence.findings.select("kind", "kind_probability", "theme").row(0, named=True))


if __name__ == "__main__":
    main()
