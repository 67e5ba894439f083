"""Progress bars and notices, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def notice(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    notice(f"Warning: {message}")


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar by a count. The bar is drawn only on a terminal."""
    if not sys.stderr.isatty() or total == 0:
        yield lambda count: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda count: bar.advance(task, count)
