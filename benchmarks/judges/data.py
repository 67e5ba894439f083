"""The public data sets that people labelled, each cut into a part to work on and a part that stays unseen.

The cut is a hash of the repository (AACR) or of the change (CRScore, BC-Bench), so no repository or diff is
on both sides. About a third is unseen. Fit and tune on `development`; report on `unseen`.
"""

import hashlib
from pathlib import Path

import numpy as np
import polars as pl

import daydream
from daydream.evidence import model

PARTS = ("development", "unseen")
_GROUPED_BY = {"aacr": "tenant", "crscore": "case_id", "bcbench": "case_id"}


def draw(name):
    """A number that depends on nothing but the name."""
    return int(hashlib.sha256(f"unseen:{name}".encode()).hexdigest()[:12], 16)


def load(folder, name, part=None):
    """One data set of `human-labels/`, or one part of it, as evidence."""
    evidence = daydream.load(Path(folder) / name)
    if part is None:
        return evidence
    is_unseen = pl.col(_GROUPED_BY[name]).map_elements(lambda group: draw(group) % 3 == 0, pl.Boolean)
    return model.only_runs(evidence, evidence.runs.filter(is_unseen == (part == "unseen"))["run_id"])


def resamples(groups, count=1000):
    """Row numbers for each draw of a bootstrap that keeps the rows of a repository or a change together."""
    rows = [np.flatnonzero((groups == name).to_numpy()) for name in groups.unique().sort()]
    draws = np.random.default_rng(0).integers(len(rows), size=(count, len(rows)))
    return [np.concatenate([rows[index] for index in draw]) for draw in draws]
