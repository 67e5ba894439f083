"""Applying a function to batches: here, in worker processes, or on a Dask cluster."""

import atexit
import gc
import marshal
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from daydream.errors import DaydreamError

Batch = TypeVar("Batch")
Result = TypeVar("Result")

MAX_WORKERS = 8
_SLOW_MODULES = ("scipy.special", "genai_prices.data")


def local_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_WORKERS)


def collect_garbage_rarely() -> None:
    """For Daydream's own processes: rows and modules are many and hold no cycles worth looking for."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # nor when the process ends


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_rarely()


@contextmanager
def _processes() -> Iterator[tuple[Any, int]]:
    # loky, unlike multiprocessing, neither forks Polars' threads nor runs the caller's script again.
    from loky import ProcessPoolExecutor

    workers = local_workers()
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, env={"POLARS_MAX_THREADS": "1"})
    try:
        yield pool, workers
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Any, int]]:
    try:
        from distributed import Client
    except ImportError as error:
        raise DaydreamError("--scheduler needs Dask; install Daydream with its `cluster` extra.") from error
    try:
        client: Any = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise DaydreamError(f"No Dask scheduler answers at {address}; check the address.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=30)
        except TimeoutError as error:
            raise DaydreamError(f"The Dask scheduler at {address} has no workers; start some.") from error
        yield client.get_executor(pure=False), sum(client.nthreads().values())


def spread(
    function: Callable[[Batch], Result],
    batches: Iterable[Batch],
    *,
    processes: bool = False,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Yield the results in order. Only a few batches are drawn ahead, which bounds the memory."""
    if not scheduler and not (processes and local_workers() > 1):
        yield from map(function, batches)
        return
    with _cluster(scheduler) if scheduler else _processes() as (executor, workers):
        running: deque[Any] = deque()
        for batch in batches:
            running.append(executor.submit(function, batch))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def while_importing(*calls: partial[Any]) -> list[Any]:
    """Make each call in a new interpreter, and meanwhile import the slow modules that a report will need.

    All of that would hold one interpreter's lock. A function's module may import only the standard library;
    its arguments are texts and its result is of built-in types. A call that fails there is made again here.
    """
    import subprocess

    with ExitStack() as stack:
        children = []
        for call in calls:
            program = (
                "import gc, marshal, sys; gc.disable(); sys.path.append(sys.argv[1]); "
                f"from {call.func.__module__} import {call.func.__name__} as function; "
                "sys.stdout.buffer.write(marshal.dumps(function(*sys.argv[2:])))"
            )
            command = [sys.executable, "-I", "-S", "-c", program, str(Path(__file__).parents[2]), *call.args]
            child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            children.append(stack.enter_context(child))
        for module in _SLOW_MODULES:
            import_module(module)
        outputs = [child.communicate()[0] for child in children]
    return [
        call() if child.returncode else marshal.loads(output)
        for call, child, output in zip(calls, children, outputs, strict=True)
    ]
