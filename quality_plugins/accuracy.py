"""How well a mask matches the truth, from pixel counts that add up over tiles."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from quality_plugins.errors import QualityError
from quality_plugins.runs import runs
from quality_plugins.values import NODATA, Counts, as_masks


def confusion(answer: ArrayLike, truth: ArrayLike, classes: int = 2) -> Counts:
    """(classes, classes) pixel counts, indexed [truth, answer]. Nodata in either is left out."""
    masks = as_masks({"the answer": answer, "the truth": truth}, classes)
    (said, true), lengths = runs(masks)
    seen = (said != NODATA) & (true != NODATA)
    cells = true[seen].astype(np.intp) * classes + said[seen]
    counts = np.bincount(cells, lengths[seen], minlength=classes * classes)
    return counts.astype(np.int64).reshape(classes, classes)


def as_confusion(values: ArrayLike) -> Counts:
    """Read a confusion matrix, such as one that was stored as nested lists."""
    matrix = np.asarray(values)
    square = matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] >= 2
    if not square or matrix.dtype.kind not in "iuf" or not (matrix >= 0).all():
        raise QualityError(
            f"an array of shape {matrix.shape} is not a confusion matrix: "
            "give (classes, classes) pixel counts, none of them negative."
        )
    return matrix.astype(np.int64, copy=False)


def overlap(matrix: Counts) -> tuple[int, int]:
    """The pixels in the intersection and in the union, summed over the foreground classes."""
    hits = int(matrix.trace() - matrix[0, 0])
    return hits, int(matrix[1:].sum() + matrix[:, 1:].sum()) - hits


def iou(answer: ArrayLike, truth: ArrayLike) -> float:
    """Foreground IoU of two masks with any number of classes. Empty against empty is 1."""
    (said, true), lengths = runs(as_masks({"the answer": answer, "the truth": truth}))
    seen = lengths * ((said != NODATA) & (true != NODATA))
    hits = seen @ ((said == true) & (true > 0))
    union = seen @ (said > 0) + seen @ (true > 0) - hits
    return float(hits / union) if union else 1.0


@dataclass(frozen=True)
class Accuracy:
    """Precision, recall, F1 and IoU are of the foreground classes, pooled over their pixels.

    `accuracy` and `mean_iou` count the background too; the mean is over the classes that occur.
    Empty against empty scores 1 throughout.
    """

    accuracy: float
    precision: float
    recall: float
    f1: float
    iou: float
    mean_iou: float

    @classmethod
    def of(cls, confusion: ArrayLike) -> Self:
        matrix = as_confusion(confusion)
        hits, union = overlap(matrix)
        if union == 0:
            return cls(1.0, 1.0, 1.0, 1.0, 1.0, 1.0)
        true, said, right = matrix.sum(axis=1), matrix.sum(axis=0), matrix.diagonal()
        occurs = true + said > 0
        return cls(
            accuracy=float(right.sum() / matrix.sum()),
            precision=hits / max(int(said[1:].sum()), 1),
            recall=hits / max(int(true[1:].sum()), 1),
            f1=2 * hits / (union + hits),
            iou=hits / union,
            mean_iou=float(np.mean(right[occurs] / (true + said - right)[occurs])),
        )


def kappa(confusion: ArrayLike) -> float:
    """Cohen's kappa: 0 for someone who paints without looking, however much, and 1 at best.

    It is 1 where both sides use one and the same class throughout.
    """
    matrix = as_confusion(confusion)
    pixels, right = float(matrix.sum()), float(matrix.trace())
    if right == pixels:
        return 1.0
    by_chance = float((matrix.sum(axis=0) / pixels) @ matrix.sum(axis=1))
    return (right - by_chance) / (pixels - by_chance)
