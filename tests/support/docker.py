"""The Docker engine that ``scripts/docker-engine`` starts for the tests."""

import ctypes
import os
from contextlib import contextmanager

from tests.support.needs import need

_NETWORK_NAMESPACE = 0x40000000


def base_image():
    """The name of an image with Python, git, Node and Pi. Without the engine the test is skipped."""
    need(os.environ.get("DAYDREAM_TEST_IMAGE"), 'run eval "$(scripts/docker-engine start)" first')
    return os.environ["DAYDREAM_TEST_IMAGE"]


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _NETWORK_NAMESPACE):
        raise OSError(ctypes.get_errno(), f"Cannot enter the network namespace {namespace.name}")


@contextmanager
def engine_network():
    """Share the engine's loopback: this thread does, and the servers and processes that it starts.

    A container with ``network_mode: host`` can then reach those servers. Nothing in there reaches the
    internet. The ``docker`` command itself works from anywhere, because it talks over a socket file.
    """
    base_image()
    with open("/proc/thread-self/ns/net") as ours, open(os.environ["DAYDREAM_TEST_NETNS"]) as engine:  # noqa: PTH123
        _enter(engine)
        try:
            yield
        finally:
            _enter(ours)
