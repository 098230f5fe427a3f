"""Training within a budget of time or of steps."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

import numpy as np
import torch

from ml_backend.calibration import calibrate
from ml_backend.crops import Crops, WholeChips
from ml_backend.device import lanes, side_by_side
from ml_backend.errors import ModelError
from ml_backend.learner import Lesson
from ml_backend.model import Description, SegmentationModel
from ml_backend.objective import f1_on, loss_on
from ml_backend.optimiser import Optimiser
from ml_backend.progress import Progress, quietly
from ml_backend.recipe import FAST, Point, Record
from ml_backend.samples import Sample, count_with_objects, digest
from ml_backend.scaling import Scaling, Shrink, fitting_shrink, is_upright
from ml_backend.validation import Trial, new_to

SMALLEST_BATCH, LARGEST_BATCH = 8, 64
CROPS_A_LANE = {"cpu": 4, "cuda": 64}
CHIPS_A_LANE = 16
CROP, UPRIGHT_CROP = 96, 128  # As the network sees them.
WARM_UP = 0.05  # Share of the budget.

# Each point on the curve is also a checkpoint, and costs about as much as two steps.
POINT_EVERY = 1 / 40  # Of the budget.
FEWEST_STEPS_A_POINT = 50
WATCHED_CROPS = 32


def train(lesson: Lesson, progress: Progress = quietly) -> SegmentationModel:
    """The schedule follows the budget, so any machine finishes a whole one."""
    _check(lesson)
    rng, data = np.random.default_rng(lesson.recipe.seed), digest(lesson.training)
    torch.manual_seed(rng.integers(2**32))
    model = _resumed(lesson, data) or _begun(lesson)
    model = model.recorded(
        device=model.device.type,
        batch=sum(_shares(model)),
        training_tiles=len(lesson.training),
        data=data,
        legend=tuple(lesson.legend),
        seen=tuple(sorted({*model.record.seen, *(s.fingerprint for s in lesson.training)})),
    )
    lesson = replace(lesson, validation=new_to([model], lesson.validation))
    model = model.recorded(validation_tiles=len(lesson.validation))
    model = _fit(model, lesson, rng, progress)
    model.network.eval()
    calibration, optimism = calibrate(model, lesson.validation)
    model = model.described(calibration=calibration)
    scores = Trial.of(model, lesson.validation).scores if lesson.validation else None
    return model.recorded(scores=scores, optimism=optimism)


def _fit(
    model: SegmentationModel, lesson: Lesson, rng: np.random.Generator, progress: Progress
) -> SegmentationModel:
    crops = _crops(model, lesson.training, lesson, rng)
    watched = lesson.validation and _crops(model, lesson.validation, lesson, rng).draw(
        WATCHED_CROPS
    )
    rate = model.network.rate
    optimiser, losses = Optimiser(model.network.train()), []
    step, seconds = max(((p.step, p.seconds) for p in model.record.curve), default=(0, 0.0))
    began = monotonic() - seconds
    spent = spent_by_last_point = lesson.recipe.spent(step, seconds)
    while spent < 1:
        losses.append(_backward(model, crops, rng))
        optimiser.step(rate * min(0.02 + spent / WARM_UP, (1 - spent) / (1 - WARM_UP)))
        step, seconds = step + 1, monotonic() - began
        spent = lesson.recipe.spent(step, seconds)
        is_due = len(losses) >= FEWEST_STEPS_A_POINT and spent - spent_by_last_point >= POINT_EVERY
        if is_due or spent == 1:
            if not math.isfinite(loss := float(torch.stack(losses).mean())):
                raise ModelError(
                    "Training overflowed. Tag any fill value in the imagery as nodata."
                )
            f1 = f1_on(model, watched) if watched else None
            point = Point(step=step, seconds=seconds, loss=loss, f1=f1)
            model = model.recorded(curve=(*model.record.curve, point))
            losses, spent_by_last_point = [], spent
            if lesson.checkpoint:
                model.save(lesson.checkpoint)
        progress(spent)
    return model


def _crops(
    model: SegmentationModel, samples: Sequence[Sample], lesson: Lesson, rng: np.random.Generator
) -> Crops | WholeChips:
    if lesson.recipe.classifies:
        return WholeChips(samples, CROP, rng)
    scaling, stride = model.description.scaling, model.network.stride
    typical = np.median([min(sample.mask.shape) for sample in lesson.training]) / scaling.shrink
    # In a photo, what a thing is depends on where it stands, and so on more of the picture.
    most, turns = (UPRIGHT_CROP, 1) if scaling.is_upright else (CROP, 4)
    side = scaling.shrink * min(most, max(2, round(typical / stride)) * stride)
    return Crops(samples, side, rng, turns)


def _shares(model: SegmentationModel) -> list[int]:
    """How many crops of a batch each core takes."""
    device = model.device
    each = max(CROPS_A_LANE[device.type], CHIPS_A_LANE * model.record.recipe.classifies)
    count = min(lanes(device), LARGEST_BATCH // each)
    return [max(each, SMALLEST_BATCH // count)] * count


def _backward(
    model: SegmentationModel, crops: Crops | WholeChips, rng: np.random.Generator
) -> torch.Tensor:
    """Add up the gradients of one batch, and give its loss."""
    sizes = _shares(model)

    def learn_from(share: tuple[list[Sample], np.random.Generator]) -> torch.Tensor:
        loss = loss_on(model, *share) / len(sizes)
        loss.backward()
        return loss.detach()

    shares = zip(map(crops.draw, sizes), rng.spawn(len(sizes)), strict=True)
    return torch.stack(list(side_by_side(learn_from, shares, model.device))).sum()


def _resumed(lesson: Lesson, data: str) -> SegmentationModel | None:
    """The optimiser's averages are not kept: they fill again within a few steps."""
    try:
        model = SegmentationModel.load(lesson.checkpoint) if lesson.checkpoint else None
    except ModelError:
        return None
    recipe = lesson.recipe
    if model is None or model.record.recipe.model_copy(update={"seed": recipe.seed}) != recipe:
        return None
    if model.record.data == data:
        return model
    # Labels that have come since must be learned too, so at least half of the budget is left.
    first_half = (p for p in model.record.curve if recipe.spent(p.step, p.seconds) <= 0.5)
    return model.recorded(curve=tuple(first_half))


def _begun(lesson: Lesson) -> SegmentationModel:
    record = Record(recipe=lesson.recipe)
    shrink: Shrink = 2 if lesson.recipe.network == FAST else fitting_shrink(lesson.training)
    start = SegmentationModel.load(lesson.start) if isinstance(lesson.start, Path) else lesson.start
    is_alike = start and start.record.recipe.architecture == lesson.recipe.architecture
    if not (is_alike and isinstance(start, SegmentationModel)):
        scaling = Scaling.fit(lesson.training, shrink)
        return SegmentationModel.pretrained(Description(record=record, scaling=scaling))
    scaling, record = (
        start.description.scaling,
        Record(recipe=lesson.recipe, seen=start.record.seen),
    )
    if len(lesson.training) >= start.record.training_tiles:  # A few tiles do not overrule many.
        scaling = scaling.model_copy(
            update={"shrink": shrink, "is_upright": is_upright(lesson.training)}
        )
    return SegmentationModel(start.network, Description(record=record, scaling=scaling))


def _check(lesson: Lesson) -> None:
    lesson.recipe.check()
    if not count_with_objects(lesson.training):
        raise ModelError(
            "No training label holds any change, or any class but the first. Add some that do."
        )
    layouts = {sample.pixels.layout for sample in (*lesson.training, *lesson.validation)}
    if len(layouts) > 1:
        raise ModelError(
            f"The imagery mixes {' and '.join(sorted(map(str, layouts)))}. Train on one kind."
        )
