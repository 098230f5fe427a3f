"""Training within a budget of time or of steps."""

from dataclasses import dataclass
from time import monotonic

import numpy as np
import torch

from ml_backend.calibration import calibrate
from ml_backend.crops import Crops
from ml_backend.device import lanes, side_by_side
from ml_backend.errors import ModelError
from ml_backend.learner import Lesson
from ml_backend.model import Description, SegmentationModel
from ml_backend.objective import f1_on, loss_on
from ml_backend.optimiser import Optimiser
from ml_backend.progress import Progress, quietly
from ml_backend.recipe import FAST, Point, Recipe, Record
from ml_backend.samples import Sample, count_with_objects, digest
from ml_backend.scaling import Scaling, Shrink, fitting_shrink
from ml_backend.validation import Trial

SMALLEST_BATCH, LARGEST_BATCH = 8, 64
CROPS_A_LANE = {"cpu": 4, "cuda": 64}
CROP = 96  # As the network sees it.
LEARNING_RATE = 3e-3
WARM_UP = 0.05  # Share of the budget.

# Each point on the curve is also a checkpoint, and costs about as much as two steps.
MOST_POINTS = 40
FEWEST_STEPS_A_POINT = 50
WATCHED_CROPS = 32


@dataclass
class _Budget:
    recipe: Recipe
    step: int
    began: float

    @property
    def seconds(self) -> float:
        return monotonic() - self.began

    @property
    def spent(self) -> float:
        recipe = self.recipe
        return min(self.step / recipe.steps if recipe.steps else self.seconds / recipe.seconds, 1)


def train(lesson: Lesson, progress: Progress = quietly) -> SegmentationModel:
    """The schedule follows the budget, so any machine finishes a whole one."""
    _check(lesson)
    rng = np.random.default_rng(lesson.recipe.seed)
    torch.manual_seed(rng.integers(2**32))
    model = _fit(_resumed(lesson) or _begun(lesson), lesson, rng, progress)
    model.network.eval()
    model = model.described(calibration=calibrate(model, lesson.validation))
    return model.recorded(
        device=model.device.type,
        training_tiles=len(lesson.training),
        validation_tiles=len(lesson.validation),
        data=digest(lesson.training),
        scores=Trial.of(model, lesson.validation).scores if lesson.validation else None,
    )


def _fit(
    model: SegmentationModel, lesson: Lesson, rng: np.random.Generator, progress: Progress
) -> SegmentationModel:
    shrink, stride = model.description.scaling.shrink, model.network.stride
    typical = np.median([min(sample.mask.shape) for sample in lesson.training]) / shrink
    side = shrink * min(CROP, max(2, round(typical / stride)) * stride)
    crops = Crops(lesson.training, side, rng)
    watched = lesson.validation and Crops(lesson.validation, side, rng).draw(WATCHED_CROPS)

    optimiser, losses = Optimiser(model.network.train()), []
    last = model.record.curve[-1] if model.record.curve else Point(step=0, seconds=0, loss=0, f1=0)
    budget = _Budget(lesson.recipe, last.step, monotonic() - last.seconds)
    spent = spent_by_last = budget.spent
    while spent < 1:
        losses.append(_backward(model, crops))
        optimiser.step(LEARNING_RATE * min(0.02 + spent / WARM_UP, (1 - spent) / (1 - WARM_UP)))
        budget.step += 1
        spent = budget.spent
        is_due = len(losses) >= FEWEST_STEPS_A_POINT and spent - spent_by_last >= 1 / MOST_POINTS
        if is_due or spent == 1:
            point = Point(
                step=budget.step,
                seconds=budget.seconds,
                loss=float(torch.stack(losses).mean()),
                f1=f1_on(model, watched) if watched else None,
            )
            model = model.recorded(curve=(*model.record.curve, point))
            losses, spent_by_last = [], spent
            if lesson.checkpoint:
                model.save(lesson.checkpoint)
        progress(spent)
    return model


def _backward(model: SegmentationModel, crops: Crops) -> torch.Tensor:
    """Add up the gradients of one batch, which is shared among the cores. Gives its loss."""
    each = CROPS_A_LANE[model.device.type]
    count = min(lanes(model.device), LARGEST_BATCH // each)

    def learn_from(share: list[Sample]) -> torch.Tensor:
        loss = loss_on(model, share) / count
        loss.backward()
        return loss.detach()

    shares = (crops.draw(max(each, SMALLEST_BATCH // count)) for _ in range(count))
    return torch.stack(list(side_by_side(learn_from, shares, model.device))).sum()


def _resumed(lesson: Lesson) -> SegmentationModel | None:
    """The optimiser's averages are not kept: they fill again within a few steps."""
    if not (lesson.checkpoint and lesson.checkpoint.exists()):
        return None
    model = SegmentationModel.load(lesson.checkpoint)
    was_asked = model.record.recipe.model_copy(update={"seed": lesson.recipe.seed})
    return model if was_asked == lesson.recipe else None


def _begun(lesson: Lesson) -> SegmentationModel:
    record = Record(recipe=lesson.recipe)
    shrink: Shrink = 2 if lesson.recipe.network == FAST else fitting_shrink(lesson.training)
    start = SegmentationModel.load(lesson.start) if lesson.start else None
    if start is None or start.record.recipe.architecture != lesson.recipe.architecture:
        scaling = Scaling.fit(lesson.training, shrink)
        return SegmentationModel.pretrained(Description(record=record, scaling=scaling))
    scaling = start.description.scaling.model_copy(update={"shrink": shrink})
    return SegmentationModel(start.network, Description(record=record, scaling=scaling))


def _check(lesson: Lesson) -> None:
    lesson.recipe.check()
    if not count_with_objects(lesson.training):
        raise ModelError("No training label holds any change. Add some that do, and train again.")
    layouts = {sample.pixels.layout for sample in (*lesson.training, *lesson.validation)}
    if len(layouts) > 1:
        raise ModelError(
            f"The imagery mixes {' and '.join(sorted(map(str, layouts)))}. Train on one kind."
        )
