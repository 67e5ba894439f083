"""Very many runs, summed into bundles of like ones, so that a regression on them has few rows."""

import numpy as np

from daydream.analysis.stats.design import dense
from daydream.analysis.stats.intervals import Codes, Flags, Floats

MANY_RUNS = 50_000
"""With more runs than this, the regression is fitted to bundles."""
_CLUSTERS = 400


class Bundles:
    """A bundle's runs share a side, every factor, a size to within a factor of two, and a cluster.

    Each repository's pull requests are dealt out among its share of the clusters. All reviews of one stay
    together, so the clusters are as independent as the pull requests, and every run still counts.
    """

    def __init__(
        self,
        treated: Flags,
        case: Codes,
        factors: dict[str, Codes],
        size: Floats | None,
        counts: Floats | None,
    ) -> None:
        tenant = factors.get("tenant", np.zeros(len(case), np.intp))
        hands = np.ceil(_CLUSTERS * np.bincount(tenant) / len(case)).astype(np.intp)
        cluster = (np.cumsum(hands) - hands)[tenant] + dense(case) % hands[tenant]
        keys = [cluster, treated.astype(np.intp), *(factors[name] for name in factors if name != "tenant")]
        if size is not None:
            keys.append(np.nan_to_num(size / np.log(2) + 1).astype(np.intp))
        self.of_run = dense(*keys)
        # Reviews of one pull request are alike, so ten of them count for about two.
        self._weights = 2 / (1 + np.bincount(case)[case]) if counts is None else counts
        self.counts: Floats = np.bincount(self.of_run, self._weights).astype(float)
        member = np.zeros(len(self.counts), np.intp)
        member[self.of_run] = np.arange(len(case))
        self.treated, self.cluster = treated[member], cluster[member]
        self.factors = {name: codes[member] for name, codes in factors.items()}
        self.size = None if size is None else self.means(size)

    def means(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.of_run, values * self._weights) / self.counts)
