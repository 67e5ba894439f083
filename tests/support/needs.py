"""Tests skip when the machine lacks something, except in CI, where they fail."""

import os

import pytest


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
