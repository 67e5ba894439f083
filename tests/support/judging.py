"""Small evidence for the judges' tests, and scripted answers to their questions."""

import json
import re
from datetime import UTC, datetime

import polars as pl

from daydream.evidence.model import from_frames

NULL_USER = "`load_user` returns None for a deleted account, and `user.email` then raises AttributeError."
SQL_SEARCH = "The search term is concatenated into the SQL query, which allows SQL injection."
TYPO = "The README heading misspells the word installation."


def tables(days=(1, 2, 3)):
    """A run on each of these days of August 2026, with two findings and a diff."""
    ids = [f"run-{day}" for day in days]
    runs = pl.DataFrame(
        {
            "run_id": ids,
            "started_at": [datetime(2026, 8, day, 12, tzinfo=UTC) for day in days],
            "case_id": [f"shop#{day}" for day in days],
            "overview": [f"Change {day} adds account search." for day in days],
        }
    ).with_columns(finding_count=2, reviewer=pl.lit("bot"))
    findings = pl.DataFrame(
        [
            {"run_id": run_id, "finding_id": name, "body": body, "path": path, "start_line": line}
            for run_id in ids
            for name, body, path, line in (("a", NULL_USER, "users.py", 3), ("b", TYPO, None, None))
        ]
    )
    diff = {
        "kind": "diff",
        "path": "users.py",
        "text": "@@ -1,2 +1,3 @@\n user = load_user()\n \n+send(user.email)",
    }
    return {"runs": runs, "findings": findings, "context": pl.DataFrame([{"run_id": i, **diff} for i in ids])}


def history(days=(1, 2, 3), **changed):
    return from_frames(**tables(days) | changed)


def saved(folder, frames):
    """The frames as a folder of plain tables."""
    folder.mkdir(exist_ok=True)
    for name, frame in frames.items():
        frame.write_parquet(folder / f"{name}.parquet")
    return folder


def contest_tables(findings, gold, version="v1"):
    """One run against one case. Each finding and gold entry is a text or a row."""

    def rows(entries, key, prefix, **owner):
        bodies = [{"body": entry} if isinstance(entry, str) else entry for entry in entries]
        return pl.DataFrame([{**owner, key: f"{prefix}{n}", **body} for n, body in enumerate(bodies, 1)])

    run = {"run_id": "r", "case_id": "c", "reviewer": "bot", "run_kind": "benchmark"}
    return {
        "runs": pl.DataFrame([run | {"finding_count": len(findings)}]),
        "findings": rows(findings, "finding_id", "f", run_id="r"),
        "gold": rows(gold, "gold_id", "g", case_id="c", gold_version=version),
        "cases": pl.DataFrame([{"case_id": "c", "gold_version": version}]),
    }


def contest(findings, gold, version="v1", **more):
    return from_frames(**contest_tables(findings, gold, version) | more)


def edges(evidence):
    return sorted(evidence.matches.select("finding_id", "gold_id").iter_rows())


def fenced(request, name):
    """The value that the request holds between these tags, or None."""
    found = re.search(rf"<untrusted_{name}>\n(.*)\n</untrusted_{name}>", request.prompt)
    return found and json.loads(found[1])


def assessment(packet, score=7):
    """A valid reply of a model. The findings' importance is 6, 7, 6, 7 and so on."""
    targeting = {"score": score, "anchorExpected": True, "suggestionExpected": False}
    targeting |= {"anchorQuality": "On the changed line.", "suggestionQuality": "None is needed."}
    names = ("noobFriendliness", "unjargonity", "readability", "assessmentScope", "groundedness")
    return {
        "findings": [
            {"findingId": finding["id"], "importance": 6 + index % 2, "groundedness": score}
            | {"reason": "The diff shows it.", "targeting": dict(targeting)}
            for index, finding in enumerate(packet["reviewOutput"]["findings"])
        ],
        "categories": {name: {"score": score, "reason": "Scripted."} for name in names},
        "strengths": ["Short."],
        "weaknesses": [],
    }


def verdict(is_match, confidence=0.9):
    return {"match": is_match, "confidence": confidence, "reasoning": "Scripted."}


def answer(request):
    """Assess any packet, and match texts that are equal."""
    if packet := fenced(request, "packet"):
        return assessment(packet)
    return verdict(fenced(request, "finding").get("body") == fenced(request, "gold")["body"])


def asked_runs(provider):
    """The runs that were asked about since the last look, once for each request."""
    asked = sorted(fenced(request, "packet")["run"]["id"] for request in provider.requests)
    provider.requests.clear()
    return asked


def use(provider, monkeypatch, model="judge-1"):
    for name, value in {"MODEL": model, "BASE_URL": provider.url, "API_KEY": provider.key}.items():
        monkeypatch.setenv(f"DAYDREAM_JUDGE_{name}", value)
