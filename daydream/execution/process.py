"""Run a child program so that it can neither hang us, flood us nor outlive us. Standard library only."""

import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from daydream.support.files import MAX_FILE_BYTES, MEGABYTE

Stop = Literal["timeout", "cancelled", "overflow"]
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Finished:
    returncode: int
    stdout: bytes
    stderr: bytes
    """At most its last megabyte."""
    duration_s: float
    stopped: Stop | None
    """Why we ended the child, if we did."""

    @property
    def ok(self) -> bool:
        return self.returncode == 0 and self.stopped is None

    def complaint(self, limit: int = 600) -> str:
        """The end of what the child said, for an error message."""
        return " ".join((self.stderr.strip() or self.stdout).decode(errors="replace")[-limit:].split())


def run(
    command: Sequence[str | Path],
    *,
    cwd: str | Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
    cancel: threading.Event | None = None,
    on_line: Callable[[bytes], None] | None = None,
    merge_stderr: bool = False,
    max_output: int = MAX_FILE_BYTES,
    grace: float = 2.0,
) -> Finished:
    """Run ``command`` in a session of its own, and end whatever it started, however this call ends.

    ``env`` is the whole environment. With ``on_line``, standard output is handed over line by line and not
    kept. A stopped child gets SIGTERM, then after ``grace`` seconds SIGKILL. Raises ``OSError`` if the
    program cannot be started.
    """
    started = time.monotonic()
    output, errors = bytearray(), bytearray()
    stopped: Stop | None = None
    with tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge_stderr else subprocess.PIPE,
            start_new_session=True,
        )

    def read(wait: float) -> bool:
        ready = selector.select(wait)
        for key, _ in ready:
            if not (chunk := os.read(key.fd, MEGABYTE)):
                selector.unregister(key.fileobj)
            key.data.extend(chunk)
            if on_line and key.data is output and b"\n" in chunk:
                *lines, output[:] = output.split(b"\n")
                for line in lines:
                    on_line(bytes(line))
        del errors[:-MEGABYTE]
        return bool(ready)

    with child, selectors.DefaultSelector() as selector:
        try:
            for pipe, buffer in ((child.stdout, output), (child.stderr, errors)):
                if pipe:
                    selector.register(pipe, selectors.EVENT_READ, buffer)
            while child.poll() is None and not stopped:
                if selector.get_map():
                    read(_POLL_SECONDS)
                else:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_POLL_SECONDS)
                if cancel and cancel.is_set():
                    stopped = "cancelled"
                elif timeout is not None and time.monotonic() - started > timeout:
                    stopped = "timeout"
                elif len(output) > max_output:
                    stopped = "overflow"
        finally:
            end_tree(child, grace)
        while len(output) <= max_output and selector.get_map() and read(0):
            pass
    if len(output) > max_output:
        stopped = stopped or "overflow"
    elif on_line and output:
        on_line(bytes(output))
    kept = b"" if on_line else bytes(output)
    return Finished(child.returncode, kept, bytes(errors), time.monotonic() - started, stopped)


def end_tree(child: subprocess.Popen[bytes], grace: float = 2.0) -> None:
    """End a child that leads its own session, its group, and descendants that left the group."""
    groups = {child.pid}
    try:
        if child.poll() is None:
            family = _with_descendants([child.pid])
            groups |= set(family.values())
            _signal(groups, signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                child.wait(grace)
            groups |= set(_with_descendants(family).values())  # some may have left their group meanwhile
    finally:
        _signal(groups, signal.SIGKILL)
        child.wait()


def _signal(groups: set[int], number: signal.Signals) -> None:
    for group in groups - {os.getpgrp()}:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)


def _with_descendants(known: Collection[int]) -> dict[int, int]:
    """The group of each of these processes that still runs, and of their descendants."""
    table = list(_processes())
    found = {pid: group for pid, _, group in table if pid in known}
    while children := {pid: group for pid, parent, group in table if parent in found and pid not in found}:
        found |= children
    return found


def _processes() -> Iterator[tuple[int, ...]]:
    """Each process's id, parent and group. Slim containers have /proc and no ps; macOS is the reverse."""
    if Path("/proc/self/stat").exists():
        for path in Path("/proc").glob("[0-9]*"):
            with suppress(OSError, ValueError):
                parent, group = (path / "stat").read_bytes().rpartition(b")")[2].split()[1:3]
                yield int(path.name), int(parent), int(group)
    else:
        listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,pgid="], capture_output=True, check=False)
        yield from (tuple(map(int, line.split())) for line in listing.stdout.splitlines())


class Interruption(threading.Event):
    """Set when a signal has asked us to stop. Pass it to ``run`` as ``cancel``."""

    number = 0


@contextmanager
def deferring_signals() -> Iterator[Interruption]:
    """Turn SIGINT, SIGTERM and SIGHUP into an event, so that work stops where it can be recorded."""
    interruption = Interruption()
    if threading.current_thread() is not threading.main_thread():
        yield interruption
        return

    def note(number: int, _frame: object) -> None:
        if not interruption.number:
            interruption.number = number
            interruption.set()

    # Under nohup, a hang-up is meant to be ignored.
    hangup = [] if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN else [signal.SIGHUP]
    earlier = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM, *hangup)}
    try:
        yield interruption
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
