"""The model's versions: judging a new one, and which is live."""

import math
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts
from campaign.schema import Scene, Version
from campaign.states import Promotion
from imagery.scene import Layout
from ml_backend.learner import Model
from ml_backend.samples import Sample
from ml_backend.validation import TILES_WITH_CHANGE, Difference, Trial, can_tell, new_to
from quality_plugins.accuracy import Accuracy
from sync.errors import SyncError
from sync.loop import SYNC_LOCK, TRAINING_LOCK, Loop
from sync.study import validation_samples

HALF = 0.6  # A version counts as trained on half as many tiles up to this share.
MILESTONE = 1.25  # Old weights are kept each time that the labels grow by this factor.


@dataclass(frozen=True)
class Comparison:
    tiles: int
    scores: dict[int, Accuracy]
    savings: dict[int, float]
    difference: Difference  # The second version's F1, less the first's.


def judge(loop: Loop, model: Model, version: Version, validation: Sequence[Sample]) -> bool:
    """Fill in what validation says of a new version, and say whether it is now the best.

    Each is held to the best so far, not the last, so that small losses cannot add up.
    """
    with loop.campaign.session() as session:
        best = session.get(Version, facts.BEST_VERSION.get(session))
        half = _with_half_the_labels(loop, session, version)
    rivals = {other.id: loop.model(other.id) for other in (best, half) if other and validation}
    validation = new_to([model, *rivals.values()], validation)
    version.added_at = datetime.now(UTC)
    version.record = model.record.model_dump(mode="json", exclude={"seen"})
    version.validation_tiles, version.promotion = len(validation), Promotion.UNVALIDATED
    is_best = best is None or best.promotion == Promotion.UNVALIDATED
    if can_tell(validation):
        ours = Trial.of(model, validation)
        version.promotion, version.saving = Promotion.PASSED, ours.saving
        version.f1 = ours.scores.f1 - (0 if version.imported_from else model.record.optimism)
        leads = {n: ours.less(Trial.of(rival, validation)) for n, rival in rivals.items()}
        if best and leads[best.id].high < 0:
            version.promotion = Promotion.WORSE
        is_best = best is None or leads[best.id].f1 >= 0
        if half:
            version.gain = {"from_tiles": half.training_tiles, **asdict(leads[half.id])}
    return is_best


def store(
    loop: Loop, session: Session, model: Model, version: Version, is_best: bool, ranking: int
) -> None:
    """Number a judged version, and put it live unless it is worse. Hold SYNC_LOCK.

    `ranking` is as it stood before the version was made. If the admin has promoted or rolled back
    since, their choice stays live.
    """
    _prune(loop, session)
    version.id = (session.scalar(select(func.max(Version.id))) or 0) + 1
    model.save(loop.campaign.model_path(version.id))
    session.add(version)
    if version.promotion != Promotion.WORSE and facts.RANKING.get(session) == ranking:
        _go_live(session, version.id)
        if is_best:
            facts.BEST_VERSION.set(session, version.id)


def import_file(loop: Loop, path: Path) -> Version:
    """Add a model that was trained elsewhere. It is judged like any other."""
    model = loop.kind.learner.load(path)
    with loop.campaign.lock(TRAINING_LOCK), loop.campaign.session() as session:
        _check_fit(loop, session, model, path)
        ranking = facts.RANKING.get(session)
        version = Version(imported_from=path.name[:255], training_tiles=0, labels={})
        is_best = judge(loop, model, version, validation_samples(loop, session))
        with loop.campaign.lock(SYNC_LOCK):
            store(loop, session, model, version, is_best, ranking)
            session.commit()
    return version


def export_file(loop: Loop, number: int | None, path: Path) -> int:
    """Copy out a version, or else the live one. Gives its number."""
    with loop.campaign.session() as session:
        number = _with_weights(loop, session, number)
    if path.exists():
        raise SyncError(f"{path} exists. Name a new file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(loop.campaign.model_path(number), path)
    return number


def compare(loop: Loop, first: int, second: int | None) -> Comparison:
    """Two versions on today's validation labels. The second is the live one if not given."""
    with loop.campaign.session() as session:
        first, second = (_with_weights(loop, session, each) for each in (first, second))
        models = {number: loop.model(number) for number in (first, second)}
        validation = new_to(models.values(), validation_samples(loop, session))
    if not can_tell(validation):
        raise SyncError(
            f"Fewer than {TILES_WITH_CHANGE} validation tiles hold any change and are new to both "
            "versions. Compare once more are labelled."
        )
    trials = {number: Trial.of(model, validation) for number, model in models.items()}
    return Comparison(
        len(validation),
        {number: trial.scores for number, trial in trials.items()},
        {number: trial.saving for number, trial in trials.items()},
        trials[second].less(trials[first]),
    )


def promote(loop: Loop, number: int) -> None:
    """Put a version live on the admin's word. Later ones must match it."""
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        # A file that does not load must not go live.
        loop.model(_with_weights(loop, session, number))
        _go_live(session, number)
        facts.BEST_VERSION.set(session, number)


def roll_back(loop: Loop) -> int:
    """Promote the version that was live before this one. Doing so again goes further back."""
    with loop.campaign.lock(SYNC_LOCK), loop.campaign.session() as session:
        if not (history := facts.EARLIER_VERSIONS.get(session)):
            raise SyncError("No version was live before this one. `terraloop models` lists them.")
        *earlier, number = history
        loop.model(_with_weights(loop, session, number))
        _go_live(session, number)
        facts.BEST_VERSION.set(session, number)
        facts.EARLIER_VERSIONS.set(session, earlier)
    return number


def find(session: Session, number: int | None) -> Version:
    """A version by its number, or else the live one."""
    version = session.get(Version, number or facts.LIVE_VERSION.get(session))
    if version is None:
        raise SyncError(f"There is no version {number or 'yet'}. `terraloop models` lists them.")
    return version


def _with_weights(loop: Loop, session: Session, number: int | None) -> int:
    number = find(session, number).id
    if not loop.campaign.model_path(number).exists():
        raise SyncError(
            f"The weights of version {number} are gone, as old ones are deleted. Name a newer one, "
            f"or restore {loop.campaign.model_path(number)} from a backup. "
            "To keep more from now on, raise training.versions_kept."
        )
    return number


def _prune(loop: Loop, session: Session) -> None:
    """Delete the weights that nothing needs. What is known of their versions stays."""
    count = loop.settings.training.versions_kept
    versions = session.execute(
        select(Version.id, Version.training_tiles, Version.imported_from).order_by(
            Version.id.desc()
        )
    ).all()
    # The first of each size, so that a later version has one with half its labels to be held to.
    milestones = {int(math.log(1 + tiles, MILESTONE)): number for number, tiles, _ in versions}
    kept = {
        *(number for number, _, _ in versions[:count]),
        *(number for number, _, imported_from in versions if imported_from),
        *milestones.values(),
        *facts.EARLIER_VERSIONS.get(session)[-count:],
        *(fact.get(session) for fact in (facts.LIVE_VERSION, facts.BEST_VERSION)),
        *(fact.get(session).version for fact in (facts.EDITION, facts.AREA_SAMPLE)),
    }
    for number in {number for number, _, _ in versions} - kept:
        loop.campaign.model_path(number).unlink(missing_ok=True)


def _go_live(session: Session, number: int) -> None:
    if (live := facts.LIVE_VERSION.get(session)) not in (0, number):
        facts.EARLIER_VERSIONS.set(session, [*facts.EARLIER_VERSIONS.get(session), live])
    facts.LIVE_VERSION.set(session, number)
    facts.RANKING.set(session, facts.RANKING.get(session) + 1)


def _check_fit(loop: Loop, session: Session, model: Model, path: Path) -> None:
    layout = session.scalar(select(Scene.layout).where(~Scene.is_layer).limit(1))
    if layout is None:
        raise SyncError("There is no imagery to check the model against. Add some first.")
    theirs, ours = model.record.recipe, loop.recipe
    if (model.layout, theirs.classes) != (Layout(*layout), ours.classes):
        raise SyncError(
            f"{path} maps {theirs.classes} classes on {model.layout}. "
            f"Import a model of {ours.classes} classes on {Layout(*layout)}."
        )
    if (named := model.record.legend) and named != loop.kind.classes.names:
        raise SyncError(
            f"{path} has the classes {', '.join(named)}. Import a model of this campaign's, in the "
            "same order, such as one that was trained on its export."
        )
    if theirs.architecture != ours.architecture:
        raise SyncError(
            f"{path} is {theirs.network} on {theirs.encoder}, which this campaign's training could "
            "not go on from. Set training.network and training.encoder to those first."
        )


def _with_half_the_labels(loop: Loop, session: Session, version: Version) -> Version | None:
    fewer = select(Version).where(
        Version.training_tiles.between(1, int(HALF * version.training_tiles))
    )
    newest_first = session.scalars(fewer.order_by(Version.id.desc())).all()
    return next((each for each in newest_first if loop.campaign.model_path(each.id).exists()), None)
