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
from terraloop.simulation.truth import true_value


def is_finished(loop: Loop, answers: int) -> bool:
    """Whether there are that many answers, or no tile that wants one."""
    with loop.campaign.session() as session:
        given = session.scalar(select(func.count()).where(Answer.counts)) or 0
        wanting = select(Entry.id).where(Entry.stage.in_([Stage.FRESH, Stage.DOUBTFUL]))
        wanting = wanting.where(Entry.question == loop.kind.learned.name)
        return given >= answers or session.scalar(wanting.limit(1)) is None


def against_truth(loop: Loop, truth: Mapping[str, Path]) -> dict[str, float]:
    """Pooled IoU of the merged labels, and of the average answer to the same tiles."""
    classes = len(loop.kind.learned.legend)
    of_labels, of_answers = np.zeros((2, classes, classes))
    with loop.campaign.session() as session:
        merged = select(Label).join(Entry).where(Label.source == Source.MERGED)
        for label in session.scalars(merged.where(Entry.question == loop.kind.learned.name)).all():
            mask = true_value(loop, label.entry, truth)
            answers = [a.value for a in queries.counted_answers(session, label.entry)]
            of_labels += confusion(label.value, mask, classes)
            of_answers += np.mean(
                [confusion(a, mask, classes) for a in answers if a is not None], axis=0
            )
    return {"label_iou": Accuracy.of(of_labels).iou, "answer_iou": Accuracy.of(of_answers).iou}
