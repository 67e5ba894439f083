"""Applying a function to batches: here, in worker processes, or on a Dask cluster."""

import atexit
import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib import import_module
from typing import Any, Self, TypeVar

from daydream.errors import DaydreamError

Batch = TypeVar("Batch")
Result = TypeVar("Result")

MAX_WORKERS = 8


def local_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_WORKERS)


def collect_garbage_rarely() -> None:
    """For Daydream's own processes: rows and modules are many and hold no cycles worth looking for."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # nor when the process ends


def _start_worker(*modules: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_garbage_rarely()
    for module in modules:
        import_module(module)


class Processes:
    """Worker processes, which start when they are first needed and end with the block."""

    def __init__(self) -> None:
        self._pool: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)

    def pool(self, *modules: str) -> Any:
        """The executor. If this starts its workers, they import these modules while they wait for work."""
        if not self._pool:
            # loky, unlike multiprocessing, neither forks Polars' threads nor runs the caller's script again.
            from loky import ProcessPoolExecutor

            self._pool = ProcessPoolExecutor(
                local_workers(), initializer=_start_worker, initargs=modules, env={"POLARS_MAX_THREADS": "1"}
            )
            self._pool.submit(int)  # workers are started by the first call
        return self._pool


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


def map_batches(
    function: Callable[[Batch], Result],
    batches: Iterable[Batch],
    *,
    processes: Processes | None = None,
    scheduler: str | None = None,
) -> Iterator[Result]:
    """Yield the results in order. Only a few batches are drawn ahead, which bounds the memory."""
    place: AbstractContextManager[tuple[Any, int]]
    if scheduler:
        place = _cluster(scheduler)
    elif processes and local_workers() > 1:
        place = nullcontext((processes.pool(), local_workers()))
    else:
        yield from map(function, batches)
        return
    with place as (executor, workers):
        running: deque[Any] = deque()
        for batch in batches:
            running.append(executor.submit(function, batch))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
