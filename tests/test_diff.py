from daydream.support.diff import parse_diff
from tests.support.reviews import commit, git, make_checkout


def test_renames_deletions_modes_and_a_diff_inside_a_diff(tmp_path):
    base = {
        "old name.txt": "one\ntwo\nthree\n",
        "gone.txt": "-- a comment\n",
        "run.sh": "true\n",
        "link": "x\n",
    }
    checkout = make_checkout(tmp_path / "shop", base=base)
    git(checkout, "mv", "old name.txt", "new b é.txt")
    git(checkout, "rm", "-q", "gone.txt", "link")
    (checkout / "link").symlink_to("README.md")
    (checkout / "run.sh").chmod(0o755)
    git(checkout, "add", ".")
    commit(checkout, {"a b/c.patch": "diff --git a/x b/x\n@@ -1 +1 @@\n"})
    text = git(checkout, "diff", "main") + "\n"

    files = parse_diff(text)

    assert "".join(file.text for file in files) == text
    assert {file.path: [(hunk.start, len(hunk)) for hunk in file.hunks] for file in files} == {
        "a b/c.patch": [(1, 2)],
        "gone.txt": [(0, 0)],
        "link": [(0, 0), (1, 1)],
        "new b é.txt": [],
        "run.sh": [],
        "shop/cart.py": [(1, 6)],
    }
    counts = [line.split("\t")[:2] for line in git(checkout, "diff", "--numstat", "main").splitlines()]
    assert [file.lines_changed for file in files] == [int(added) + int(removed) for added, removed in counts]
