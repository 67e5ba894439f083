from daydream.execution import process
from tests.support.processes import ends


def test_output_arrives_line_by_line_with_its_unfinished_last_line():
    lines = []
    result = process.run(
        ["sh", "-c", "cat; echo oops >&2; exit 3"], stdin=b"a\n" * 100_000 + b"b", on_line=lines.append
    )
    assert lines == [b"a"] * 100_000 + [b"b"]
    assert (result.returncode, result.stopped, result.complaint()) == (3, None, "oops")


def test_a_child_left_in_the_background_neither_holds_us_up_nor_survives():
    result = process.run(["sh", "-c", "sleep 600 & echo $!"], timeout=300)
    assert result.ok
    assert ends(result.stdout)


def test_a_child_that_ignores_sigterm_is_killed():
    result = process.run(["sh", "-c", "trap '' TERM; while :; do sleep 1; done"], timeout=0.5, grace=0.1)
    assert (result.stopped, result.ok) == ("timeout", False)
