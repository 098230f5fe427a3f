"""A table of answers, reduced to one vote per person and task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, Self, TypeAlias

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from quality_plugins.errors import QualityError
from quality_plugins.values import Counts, Floats

Indices: TypeAlias = NDArray[np.int32]
Names: TypeAlias = Sequence[str] | Sequence[int] | NDArray[Any]

UNKNOWN: Final = -1


@dataclass(frozen=True, eq=False)
class Votes:
    """Everything is sorted, so that no result depends on the order of the table's rows."""

    tasks: NDArray[Any]
    annotators: tuple[str, ...]
    classes: int
    task: Indices  # (votes,) into `tasks`
    annotator: Indices  # (votes,) into `annotators`
    label: Indices  # (votes,)
    truth: Indices  # (tasks,) the class of a gold task, else UNKNOWN
    repeats: Indices  # (repeats, 3) annotator, their previous label for the task, and this one

    @classmethod
    def of(
        cls,
        tasks: Names,
        annotators: Names,
        labels: ArrayLike,
        classes: int,
        gold: Mapping[Any, int] | None = None,
    ) -> Self:
        """Read three columns, oldest answer first. Labels and gold are class indices.

        A person's repeated answers to a task become their commonest, and of those their latest.
        """
        label = _class_indices(labels, classes, "labels")
        if not len(tasks) == len(annotators) == len(label):
            raise QualityError(
                f"there are {len(tasks)} tasks, {len(annotators)} annotators and {len(label)} "
                "labels: give one of each for every answer."
            )
        task_names, task = _encode(tasks, "tasks")
        names, annotator = _encode(annotators, "annotators")
        rows, repeats = _one_each(task.astype(np.int64) * len(names) + annotator, label, classes)
        truth = np.full(len(task_names), UNKNOWN, np.int32)
        if gold:
            _class_indices(list(gold.values()), classes, "gold labels")
            truth[:] = [gold.get(name, UNKNOWN) for name in task_names.tolist()]
        return cls(
            tasks=task_names,
            annotators=tuple(map(str, names.tolist())),
            classes=classes,
            task=task[rows],
            annotator=annotator[rows],
            label=label[rows],
            truth=truth,
            repeats=np.column_stack([annotator[repeats[1]], *label[repeats]]),
        )

    @cached_property
    def sizes(self) -> Counts:
        """(tasks,) how many people voted on each."""
        return np.bincount(self.task, minlength=len(self.tasks))

    @cached_property
    def ballots(self) -> "scipy.sparse.csr_array":
        """Sparse (tasks, annotators x classes): 1 where that person gave that label."""
        starts = np.concatenate([[0], self.sizes.cumsum()]).astype(np.int32)
        columns = self.annotator * self.classes + self.label
        shape = len(self.tasks), len(self.annotators) * self.classes
        return scipy.sparse.csr_array((np.ones(len(columns)), columns, starts), shape)

    def tally(self, weights: Floats | None = None) -> Floats:
        """(tasks, classes) votes, each counting 1 or its annotator's weight."""
        cells = self.task.astype(np.intp) * self.classes + self.label
        each = None if weights is None else weights[self.annotator]
        totals = np.bincount(cells, each, minlength=len(self.tasks) * self.classes)
        return totals.reshape(-1, self.classes).astype(np.float64)


def _class_indices(values: ArrayLike, classes: int, name: str) -> Indices:
    if classes < 2:
        raise QualityError(f"classes is {classes}: a question needs at least 2.")
    array = np.asarray(values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "biu"):
        raise QualityError(
            f"the {name} are {array.dtype} of shape {array.shape}: give a list of class indices."
        )
    stray = array[(array < 0) | (array >= classes)]
    if stray.size:
        raise QualityError(f"the {name} hold {stray[0]}: use 0 to {classes - 1}.")
    return array.astype(np.int32)


def _encode(values: Names, name: str) -> tuple[NDArray[Any], Indices]:
    """The distinct values in order, and which of them each value is."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iu":
        numbers, index = np.unique(values, return_inverse=True)
        return numbers, index.astype(np.int32)
    # Hashing text is several times faster than sorting it, as np.unique would.
    listed = values.tolist() if hasattr(values, "tolist") else values
    try:
        distinct = sorted(set(listed))
    except TypeError:
        raise QualityError(
            f"the {name} are of mixed types, or some are missing: name all by text or by number."
        ) from None
    position = {value: number for number, value in enumerate(distinct)}
    positions = np.fromiter(map(position.__getitem__, listed), np.int32, len(listed))
    return np.array(distinct, dtype=object), positions


def _one_each(pair: Counts, label: Indices, classes: int) -> tuple[Counts, Counts]:
    """The row that counts for each (task, annotator) pair, and (2, repeats) consecutive rows."""
    order = np.argsort(pair)
    again = np.zeros(len(pair) + 1, bool)
    again[1:-1] = np.diff(pair[order]) == 0
    rows = order[again[:-1] | again[1:]]  # Repeats are rare, so only they pay for a full sort.
    rows = rows[np.lexsort((rows, pair[rows]))]
    first = np.diff(pair[rows], prepend=-1) != 0
    follows = np.flatnonzero(~first)

    _, same, times = np.unique(
        pair[rows] * classes + label[rows], return_inverse=True, return_counts=True
    )
    best_first = rows[np.lexsort((-rows, -times[same], pair[rows]))]
    order[again[1:] & ~again[:-1]] = best_first[first]
    return order[~again[:-1]], np.stack([rows[follows - 1], rows[follows]])
