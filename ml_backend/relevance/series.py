"""The tiles to ask about before there is a classifier: the paper's series A to G."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml_backend.selection.clusters import Clusters


class Series(NamedTuple):
    top: float  # The share of the ranking, from either end.
    bottom: float
    typical: int  # Of each cluster.


SHARES = (0.05, 0.15, 0.25)
# The paper's text gives E 10%, but the counts in its tables are those of 15%.
ENDS = {"C": (0, 0), "D": (0.05, 0), "E": (0.15, 0), "F": (0.05, 0.05), "G": (0.15, 0.15)}
SERIES = {
    **{f"A{n}": Series(share, 0, 0) for n, share in enumerate(SHARES, 1)},
    **{f"B{n}": Series(share, share, 0) for n, share in enumerate(SHARES, 1)},
    **{f"{letter}{n}": Series(*ends, n) for letter, ends in ENDS.items() for n in (1, 2, 3)},
}


def seeds(name: str, scores: NDArray[np.float64], clusters: Clusters) -> list[int]:
    """Indices, the highest change score first."""
    series, ranking = SERIES[name], np.argsort(-scores, kind="stable")
    places, count = np.arange(len(ranking)), len(ranking)
    is_end = (places < round(series.top * count)) | (places >= count - round(series.bottom * count))
    return list(ranking[is_end | (clusters.typicality[ranking] < series.typical)].tolist())
