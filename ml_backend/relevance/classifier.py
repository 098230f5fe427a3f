"""Each tile's chance of being relevant."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Verdicts = NDArray[np.int8]
"""For each tile: 1 if it is relevant, 0 if it is not, or UNSEEN."""

UNSEEN = -1
CLASSIFIERS = ("nearest-neighbour", "svm", "cart", "forest")
MOST_VERDICTS = 2000  # That one fit learns from, so that it takes a second or two.
NEIGHBOURS = 0.25  # Their say. Change comes in patches, whose edges show little of it.
TIE_BREAK = 1e-3  # The say of the change score, since one tree or neighbour gives only 0 or 1.


@dataclass(frozen=True)
class Pool:
    features: NDArray[np.float32]  # (tiles, features).
    scores: Floats
    neighbours: "scipy.sparse.csr_array"  # Each row averages the tiles that share a side.

    @classmethod
    def of(
        cls,
        features: NDArray[np.floating[Any]],
        scores: Floats,
        places: Sequence[tuple[Hashable, int, int]],
    ) -> "Pool":
        """`places` are each tile's scene and its two coordinates there, in any unit."""
        values = features.astype(np.float32)
        spread = values.std(axis=0)
        standard = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
        return cls(standard, scores, _neighbours(places))

    def classify(self, verdicts: Verdicts, classifier: str) -> Floats:
        """What the classifier alone says of every tile. From a half up is relevant."""
        seen = np.random.default_rng(0).permutation(np.flatnonzero(verdicts != UNSEEN))
        # The rarer verdict is the last to be cut.
        sides = (seen[verdicts[seen] == side][: MOST_VERDICTS // 2] for side in (0, 1))
        chosen = np.concatenate(list(sides))
        fitted = _untrained(classifier).fit(self.features[chosen], verdicts[chosen])
        if classifier == "svm":
            return np.asarray(scipy.special.expit(2 * fitted.decision_function(self.features)))
        return np.asarray(fitted.predict_proba(self.features)[:, 1])

    def chances(self, verdicts: Verdicts, classifier: str) -> Floats:
        """To rank the unseen by: the same, with a say for each tile's neighbours."""
        own = self.classify(verdicts, classifier)
        around = self.neighbours @ np.where(verdicts == UNSEEN, own, verdicts)
        blend = own + NEIGHBOURS * (around - own)
        return np.asarray(blend + TIE_BREAK * (self.scores - blend))


def can_learn(verdicts: Verdicts, least: int = 1) -> bool:
    return all(np.count_nonzero(verdicts == side) >= least for side in (0, 1))


def _untrained(classifier: str) -> Any:
    from sklearn import ensemble, neighbors, svm, tree

    made = (
        neighbors.KNeighborsClassifier(1),
        svm.SVC(C=3, class_weight="balanced"),
        tree.DecisionTreeClassifier(random_state=0),
        ensemble.RandomForestClassifier(random_state=0),
    )
    return made[CLASSIFIERS.index(classifier)]


def _neighbours(places: Sequence[tuple[Hashable, int, int]]) -> "scipy.sparse.csr_array":
    """A tile with none stands in for them itself."""
    steps: dict[Hashable, list[dict[int, int]]] = {}
    for scene, *coordinates in sorted(places, key=lambda place: place[1]):
        rows, _ = steps.setdefault(scene, [{}, {}])
        rows.setdefault(coordinates[0], len(rows))
    for scene, _, x in sorted(places, key=lambda place: place[2]):
        steps[scene][1].setdefault(x, len(steps[scene][1]))
    cells = [(scene, steps[scene][0][y], steps[scene][1][x]) for scene, y, x in places]
    index = {cell: number for number, cell in enumerate(cells)}
    links = []
    for number, (scene, row, column) in enumerate(cells):
        sides = ((scene, row + y, column + x) for y, x in ((0, 1), (1, 0), (0, -1), (-1, 0)))
        found = [index[side] for side in sides if side in index] or [number]
        links += [(1 / len(found), number, other) for other in found]
    weights, starts, ends = zip(*links, strict=True)
    return scipy.sparse.csr_array((weights, (starts, ends)), (len(cells), len(cells)))
