import sys
import threading
from pathlib import Path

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


def test_a_process_that_detaches_when_told_to_stop_is_killed_too():
    program = (
        "import os, signal, time; signal.signal(signal.SIGTERM, lambda *_: (os.setsid(), open('left', 'w')));"
        "print(os.getpid(), flush=True); time.sleep(600)"
    )
    script = 'trap \'until test -e left; do sleep 0.05; done; exit\' TERM; "$0" -c "$1" & wait'
    cancel, pids = threading.Event(), []
    process.run(
        ["sh", "-c", script, sys.executable, program],
        cancel=cancel,
        on_line=lambda line: (pids.append(line), cancel.set()),
        grace=60,
    )
    assert Path("left").exists() and ends(pids[0])
