"""Editable copies of the reference ReviewPhin export."""

import shutil
import sqlite3
from contextlib import closing

from polars.testing import assert_frame_equal

from daydream.evidence.schema import TABLES

FULL_RUN = "run_01M04HBF9MV2PTKXGB5YN25087"
"""A recent run with one finding, a snapshot of its own and an intact log."""


def writable_copy(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    for folder in (target, *target.rglob("*/")):
        folder.chmod(0o755)
    return target


def edit(export, script):
    with closing(sqlite3.connect(export / "review-worker.sqlite")) as connection:
        connection.executescript(script)


def assert_same_tables(one, other, tables=TABLES):
    for name in tables:
        assert_frame_equal(getattr(one, name), getattr(other, name))
