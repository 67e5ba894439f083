import json

import polars as pl

import daydream
from daydream.judging.match_inputs import contests, matchable
from daydream.judging.matching import pair_keys
from daydream.judging.model.packets import packets, packets_with_digests
from tests.support.judging import NULL_USER, TYPO, contest, history, tables


def packet_of(**changed):
    [(_, packet)] = packets(history([1], **changed), "model:m")
    return packet


def test_a_packet_is_blind_to_the_configuration():
    labels = {
        name: pl.lit(f"HIDDEN-{name}") for name in ("reviewer", "model", "prompt", "release", "outcome")
    }
    assert "HIDDEN" not in json.dumps(packet_of(runs=tables([1])["runs"].with_columns(**labels)))


def test_credentials_are_redacted_even_where_a_text_is_cut():
    secret = "ghp_" + "a1B2" * 9
    frames = tables([1])
    packet = packet_of(
        runs=frames["runs"].with_columns(overview=pl.lit("x" * 5990 + f" {secret} and more")),
        findings=frames["findings"].with_columns(suggestion=pl.lit(f"token = {secret} in /home/someone/app")),
        context=frames["context"].with_columns(text=pl.lit(f"+{secret}")),
    )
    assert "ghp_" not in json.dumps(packet)
    assert "someone" not in json.dumps(packet)


def test_a_huge_run_is_bounded_keeps_every_finding_and_says_what_was_cut():
    filler = "+ a line of the change\n" * 1000
    context = [
        {
            "run_id": "run-1",
            "kind": kind,
            "path": f"file{number:03}.py",
            "text": f"@@ -1 +1,1000 @@\n{filler}",
        }
        for kind in ("diff", "inspection", "discussion", "instructions")
        for number in range(300)
    ]
    context[299]["text"] += "@@ -5000 +5000,2 @@\n+the cited line\n"
    finding = {
        "run_id": "run-1",
        "body": filler,
        "suggestion": filler,
        "path": "file299.py",
        "start_line": 5001,
    }
    findings = pl.DataFrame([finding | {"finding_id": f"f{number}"} for number in range(100)])
    packet = packet_of(context=pl.DataFrame(context), findings=findings)
    assert len(json.dumps(packet)) < 170_000
    assert len(packet["reviewOutput"]["findings"]) == 100
    assert "the cited line" in packet["codeReview"]["changedFiles"][0]["diff"]
    assert packet["sessionEvidence"]["inspectionEvidence"][0]["path"] == "file299.py"
    assert "Only 150 of the 300 changed files are listed." in packet["absent"]
    assert "297 pieces of recorded inspection were left out for size." in packet["absent"]


def test_a_review_of_101_findings_is_unscored_without_a_call(provider):
    findings = pl.DataFrame([{"run_id": "run-1", "finding_id": f"f{n}", "body": "Nit."} for n in range(101)])
    rows = daydream.assess(history([1], findings=findings), "model").judgments
    assert (rows["error"].to_list(), provider.requests) == (["the review has more than 100 findings"], [])


def test_packets_of_a_reviewphin_export_hold_its_evidence_and_no_canary(samples):
    evidence = daydream.load(samples / "reviewphin").select()
    made = dict(packets(evidence, "model:m"))
    theirs = json.loads((samples / "reviewphin" / "example-packet.json").read_text())
    ours = made[theirs["runId"]]
    for key in ("id", "title", "severity"):
        assert [finding[key] for finding in ours["reviewOutput"]["findings"]] == [
            finding[key] for finding in theirs["evidence"]["reviewOutput"]["findings"]
        ]
    assert len(made) == evidence.runs.height
    assert "CANARY-" not in json.dumps(made)


def test_the_packets_shape_is_fixed_since_any_change_would_cost_users_their_cached_scores():
    frames = tables([1])
    blank = {"severity": None, "title": None, "suggestion": None, "diffHunk": None}
    anchor = {"path": "users.py", "startLine": 3, "endLine": None, "side": "new"}
    assert packet_of() == {
        "run": {"id": "run-1", "promptMode": None},
        "codeReview": {
            "title": None,
            "description": None,
            "changedFiles": [{"path": "users.py", "diff": frames["context"]["text"][0]}],
            "instructions": [],
            "discussions": [],
        },
        "reviewOutput": {
            "overview": "Change 1 adds account search.",
            "findingsRecorded": True,
            "findings": [
                blank | {"id": "a", "body": NULL_USER, "anchor": anchor},
                blank | {"id": "b", "body": TYPO, "anchor": None},
            ],
        },
        "sessionEvidence": {"filesRead": [], "inspectionEvidence": []},
        "absent": [
            "The change has no recorded description.",
            "Which files the reviewer read was not recorded.",
            "No result of the reviewer's tools was recorded.",
        ],
    }


def test_a_better_redaction_changes_what_is_sent_and_no_key():
    """The digests are those of the first release, which took this setting for a secret."""
    evidence = contest(['SSO_AUTH="DISABLED" turns the check off.'], ["The check is off."])
    [(_, packet, key)] = packets_with_digests(evidence, "j")
    [pair_key] = pair_keys(*contests(evidence, "j", matchable(evidence)), "j", "p").values()
    assert "DISABLED" in packet["reviewOutput"]["findings"][0]["body"]
    assert (key[:16], pair_key[:16]) == ("089c5bf1ae141df9", "7af494fd5c3035d9")
