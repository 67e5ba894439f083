import pytest

from daydream import DaydreamError
from daydream.execution.review.stacks import plan_review
from daydream.support.diff import FileDiff


def file(path, size=10, binary=False):
    return FileDiff(path, "x" * size, (), 1, binary)


def test_a_large_stack_is_shared_out_and_one_pass_says_what_it_left_out():
    files = [file("a.py", 90_000), file("b.PY", 90_000), file("uv.lock", 50_000), file("c.tsx")]
    plan = plan_review(files, one_pass=False)
    assert {stack: list(share) for stack, share in plan.shares.items()} == {
        "generic": ["uv.lock"],
        "javascript": ["c.tsx"],
        "python#0": ["a.py"],
        "python#1": ["b.PY"],
    }
    assert list(plan.gaps) == ["uv.lock"]
    assert list(plan_review(files, one_pass=True).gaps) == ["b.PY", "uv.lock"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([file("a.png", binary=True)], "nothing to review"),
        ([file(f"{n}.py", 90_000) for n in range(25)], "25 reviewers"),
    ],
)
def test_a_change_with_no_text_or_too_much_is_refused(files, message):
    with pytest.raises(DaydreamError, match=message):
        plan_review(files, one_pass=False)
