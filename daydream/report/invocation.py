"""What the running notebook was given from outside, by ``daydream report`` or by papermill.

A notebook passes its parameters to ``Report`` by name. This is only the record of what its user typed, which
the report needs in order to catch a mistyped name and to print the command that makes it again.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from daydream.report import jupyter, parameters


@dataclass
class Invocation:
    notebook: str | None = None
    """The notebook, as the user named it on the command line."""
    given: dict[str, Any] = field(default_factory=dict)
    """The options and parameters that the user set."""


_RUNNING: ContextVar[Invocation | None] = ContextVar("invocation", default=None)


@contextmanager
def running(invocation: Invocation) -> Iterator[None]:
    token = _RUNNING.set(invocation)
    try:
        yield
    finally:
        _RUNNING.reset(token)


def current(namespace: Mapping[str, Any] | None = None) -> Invocation:
    """``namespace`` holds the notebook's variables, where the caller has them."""
    if invocation := _RUNNING.get():
        return invocation
    if namespace is None:
        namespace = shell.user_ns if (shell := jupyter.kernel()) else {}
    return Invocation(given=parameters.injected(namespace))
