"""How a demo went, which only a simulation can know: its answers and labels against the truth."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from sqlalchemy import func, select

from campaign import queries
from campaign.schema import Answer, Entry, Label
from campaign.states import Source, Stage
from quality_plugins.accuracy import Accuracy, confusion
from sync.loop import Loop
from terraloop.simulation.truth import true_mask


def is_finished(loop: Loop, answers: int) -> bool:
    """Whether there are that many answers, or no tile that wants one."""
    with loop.campaign.session() as session:
        given = session.scalar(select(func.count()).where(Answer.counts)) or 0
        wanting = select(Entry.id).where(Entry.stage.in_([Stage.FRESH, Stage.DOUBTFUL]))
        return given >= answers or session.scalar(wanting.limit(1)) is None


def against_truth(loop: Loop, truth: Mapping[str, Path]) -> dict[str, float]:
    """Pooled IoU of the merged labels, and of the average answer to the same tiles."""
    of_labels, of_answers = np.zeros((2, 2, 2))
    with loop.campaign.session() as session:
        for label in session.scalars(select(Label).where(Label.source == Source.MERGED)).all():
            mask = true_mask(loop, label.entry.tile, truth)
            answers = [a.value for a in queries.counted_answers(session, label.entry)]
            of_labels += confusion(label.value, mask)
            of_answers += np.mean([confusion(a, mask) for a in answers if a is not None], axis=0)
    return {"label_iou": Accuracy.of(of_labels).iou, "answer_iou": Accuracy.of(of_answers).iou}
