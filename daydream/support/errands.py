"""Calls made in new interpreters, while this one is busy with its imports.

A function's module may import only the standard library. Its arguments are texts, and its result is of
built-in types.
"""

import marshal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

_waiting: dict[tuple[object, ...], "subprocess.Popen[bytes]"] = {}


def _start(call: partial[Any], stack: ExitStack) -> "subprocess.Popen[bytes]":
    program = (
        "import gc, marshal, sys; gc.disable(); sys.path.append(sys.argv[1]); "
        f"from {call.func.__module__} import {call.func.__name__} as function; "
        "sys.stdout.buffer.write(marshal.dumps(function(*sys.argv[2:])))"
    )
    command = [sys.executable, "-I", "-S", "-c", program, str(Path(__file__).parents[2]), *call.args]
    child = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
    stack.callback(child.kill)
    return child


@contextmanager
def begun(calls: Iterable[partial[Any]]) -> Iterator[None]:
    """Start calls that ``while_importing`` will probably be asked for in this block."""
    with ExitStack() as stack:
        stack.callback(_waiting.clear)
        _waiting.update({(call.func, call.args): _start(call, stack) for call in calls})
        yield


def while_importing(*calls: partial[Any]) -> list[Any]:
    """Make the calls, and meanwhile import what a report will need. One that fails is made again here."""
    with ExitStack() as stack:
        children = [_waiting.get((call.func, call.args)) or _start(call, stack) for call in calls]
        _waiting.clear()
        import_module("scipy.special")
        outputs = [child.communicate()[0] for child in children]
    return [
        call() if child.returncode else marshal.loads(output)
        for call, child, output in zip(calls, children, outputs, strict=True)
    ]
