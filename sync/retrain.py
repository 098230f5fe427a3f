"""Training a new version when enough labels are new."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from campaign import facts, queries
from campaign.project import Training
from campaign.schema import Entry, Label, Version
from campaign.states import Role, Source, Stage
from imagery.masks import has_objects
from ml_backend.learner import Lesson
from ml_backend.progress import Progress, part_of, quietly
from ml_backend.recipe import Recipe
from ml_backend.samples import Sample, count_with_objects
from ml_backend.validation import Trial, can_tell
from sync import versions
from sync.loop import SYNC_LOCK, TRAINING_LOCK, Loop
from sync.study import training_samples, validation_samples

FIRST_BATCH = 6  # The first labels teach the most, so batches start at this and double.
MOST_UNSEEN = 64


def retrain(loop: Loop, *, force: bool = False, progress: Progress = quietly) -> Version | None:
    """Gives the new version, or None if none is due or there is no change to learn from yet."""
    campaign = loop.campaign
    if not loop.kind.has_model:
        return None
    with campaign.lock(TRAINING_LOCK):
        with campaign.session() as session:
            if facts.TRAINING.get(session) == Training.DUE:
                facts.TRAINING.set(session, None)
                session.commit()
            elif not (force or _is_due(loop, session)):
                return None
            serial, ranking = facts.LABEL_SERIAL.get(session), facts.RANKING.get(session)
            training = training_samples(loop, session)
            if not count_with_objects(training.values()):
                facts.TRAINED_SERIAL.set(session, serial)
                return None
            live = _live_to_go_on_from(loop, session)
            validation = validation_samples(loop, session)
            committee = {} if facts.ENDED.get(session) else loop.committee
            saving = None if can_tell(validation) else _saving_of(loop, live, training)
            # A team that brings its labels may add no more until it has seen the model draw.
            is_unproven = saving is None and not can_tell(validation)
            kept_back = _keep_back(training) if is_unproven else []
            version = Version(
                started_from=live.id if live else None,
                training_tiles=len(training),
                labels={entry.tile.name: entry.label.serial for entry in training if entry.label},
                saving=saving,
            )

        checkpoint = campaign.model_path(f"unfinished/from-{version.started_from or 0}")
        recipe = loop.recipe.model_copy(update={"seed": int(loop.rng.integers(2**32))})
        start = campaign.model_path(live.id) if live else None
        legend = loop.kind.classes.names
        lesson = Lesson(list(training.values()), validation, recipe, start, checkpoint, legend)
        parts = 1 + len(committee)
        model = loop.kind.learner.train(lesson, part_of(progress, 0, parts))
        for index, (network, path) in enumerate(committee.items(), 1):
            member = _lesson_for_member(lesson, network, path)
            loop.kind.learner.train(member, part_of(progress, index, parts)).save(path)

        if kept_back:
            version.saving = Trial.of(model, kept_back).saving
        is_best = versions.judge(loop, model, version, validation)
        with campaign.lock(SYNC_LOCK), campaign.session() as session:
            versions.store(loop, session, model, version, is_best, ranking)
            facts.TRAINED_SERIAL.set(session, serial)
        for unfinished in checkpoint.parent.glob("*"):
            unfinished.unlink()
        return version


def _is_due(loop: Loop, session: Session) -> bool:
    work = Entry.question == loop.kind.learned.name, Entry.role == Role.WORK
    newer = queries.labelled_since(facts.TRAINED_SERIAL.get(session), *work)
    known = session.scalar(select(func.max(Version.training_tiles))) or 0
    batch = min(max(known, FIRST_BATCH), loop.settings.training.retrain_every)
    if queries.count_up_to(session, newer, batch) == batch:
        return True
    # The last few labels of a campaign are not left waiting for a full batch.
    still_open = select(Entry.id).where(*work, Entry.stage == Stage.FRESH)
    is_drawn = session.scalar(newer.where(Label.source != Source.TRIAGE).limit(1))
    return bool(is_drawn) and bool(
        facts.ENDED.get(session) or not session.scalar(still_open.limit(1))
    )


def _live_to_go_on_from(loop: Loop, session: Session) -> Version | None:
    live = session.get(Version, facts.LIVE_VERSION.get(session))
    is_alike = live and Recipe(**live.record["recipe"]).architecture == loop.recipe.architecture
    return live if is_alike else None


def _saving_of(loop: Loop, live: Version | None, training: Mapping[Entry, Sample]) -> float | None:
    """What the live version would have saved on tiles that it never saw.

    Until validation can tell, that stands in for the saving of the version that goes on from it.
    """
    if live is None:
        return None
    unseen = [sample for entry, sample in training.items() if entry.tile.name not in live.labels]
    if not can_tell(unseen[:MOST_UNSEEN]):
        return live.saving
    return Trial.of(loop.model(live.id), unseen[:MOST_UNSEEN]).saving


def _keep_back(training: dict[Entry, Sample]) -> list[Sample]:
    """Take out a fourth of a team's earlier labels, to try the model on. The next learns them."""
    theirs = [entry for entry in training if entry.inherited]
    drawn = [entry for entry in theirs if has_objects(training[entry].mask)]
    if len(drawn) < 2:
        return []
    empty = [entry for entry in theirs if not has_objects(training[entry].mask)]
    return [training.pop(entry) for entry in (*drawn, *empty)[: 4 * MOST_UNSEEN : 4]]


def _lesson_for_member(lesson: Lesson, network: str, path: Path) -> Lesson:
    """A member needs only to vote, so it gets half the model's budget and no validation."""
    recipe = lesson.recipe
    halved = {"network": network, "seconds": recipe.seconds / 2, "steps": (recipe.steps + 1) // 2}
    return replace(
        lesson,
        validation=[],
        recipe=recipe.model_copy(update=halved),
        start=path if path.exists() else None,
        checkpoint=None,
    )
