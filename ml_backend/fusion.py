"""Four published networks that vote on each pixel, kept as one model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import tee
from pathlib import Path
from statistics import fmean

import numpy as np

from imagery.scene import Layout, Pixels
from ml_backend.learner import Lesson
from ml_backend.model import SegmentationModel, load_members, save_members
from ml_backend.prediction import Prediction
from ml_backend.progress import Progress, part_of
from ml_backend.recipe import VOTERS, Record
from ml_backend.training import train
from ml_backend.validation import Trial, new_to

TIE_BREAK = 0.5  # Of one vote: the say of the mean probability.


@dataclass(frozen=True)
class FusedModel:
    """Its probabilities are shares of the votes, so its entropy is the networks' disagreement."""

    members: Sequence[SegmentationModel]
    record: Record

    @property
    def layout(self) -> Layout:
        return self.members[0].layout

    @property
    def window(self) -> int:
        return self.members[0].window

    def predict(self, tiles: Iterable[Pixels]) -> Iterator[Prediction]:
        copies = zip(self.members, tee(tiles, len(self.members)), strict=True)
        return map(fused, zip(*(member.predict(copy) for member, copy in copies), strict=True))

    def save(self, path: Path) -> None:
        save_members(path, self.members, self.record)


def fused(predictions: Sequence[Prediction]) -> Prediction:
    votes = TIE_BREAK * np.mean([each.probability for each in predictions], axis=0)
    classes = np.arange(len(votes))[:, None, None]
    for each in predictions:
        votes += each.mask * each.valid == classes
    first = predictions[0]
    return Prediction(
        votes / (len(predictions) + TIE_BREAK), first.valid, signature=first.signature
    )


def train_fusion(lesson: Lesson, progress: Progress) -> FusedModel:
    """The networks share the time, and each takes all the steps."""
    recipe, members = lesson.recipe, []
    earlier = load_members(lesson.start)[0] if isinstance(lesson.start, Path) else []
    starts = {member.record.recipe.network: member for member in earlier}
    checkpoints = [lesson.checkpoint and Path(f"{lesson.checkpoint}.{name}") for name in VOTERS]
    for index, (name, checkpoint) in enumerate(zip(VOTERS, checkpoints, strict=True)):
        seed = None if recipe.seed is None else recipe.seed + index
        share = {"network": name, "seconds": recipe.seconds / len(VOTERS), "seed": seed}
        own = replace(
            lesson,
            recipe=recipe.model_copy(update=share),
            start=starts.get(name),
            checkpoint=checkpoint,
        )
        members.append(train(own, part_of(progress, index, len(VOTERS))))
    for checkpoint in filter(None, checkpoints):
        checkpoint.unlink()
    optimism = fmean(member.record.optimism for member in members)
    record = members[0].record.model_copy(update={"recipe": recipe, "optimism": optimism})
    model = FusedModel(members, record)
    validation = new_to(members, lesson.validation)
    scores = Trial.of(model, validation).scores if validation else None
    return replace(model, record=record.model_copy(update={"scores": scores}))
