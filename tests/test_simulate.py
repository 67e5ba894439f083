import daydream
from daydream.simulate import simulate
from daydream.support.paths import bundled


def test_the_committed_sample_is_what_the_simulator_writes(tmp_path):
    simulate(tmp_path)
    committed = {file.name: file.read_bytes() for file in bundled("data/sample").glob("*.jsonl")}
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == committed
    assert sum(map(len, committed.values())) < 2_000_000


def test_the_prompt_is_credited_and_the_release_is_not():
    evidence = daydream.load()
    assert evidence.runs["simulated"].all() and not evidence.problems.height and not evidence.matches.height
    evidence = daydream.assess(evidence.select())
    wording = ["noob_friendliness", "unjargonity", "readability"]
    prompt = daydream.compare(evidence, by="prompt", baseline="a1b2", candidate="c3d4", metrics=wording)
    release = daydream.compare(evidence, by="release", baseline="1.4.0", candidate="1.5.0", metrics=wording)
    assert prompt["verdict"].to_list() == ["better"] * 3
    assert release["verdict"].to_list() == ["inconclusive"] * 3
    assert daydream.changes(evidence)["candidate", "verdict", "basis"].rows() == [
        ("1.5.0", "inconclusive", "outcomes"),
        ("c3d4", "better", "outcomes"),
    ]
    assert (release["raw_difference"] > 1).all()
