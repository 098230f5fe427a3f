"""A team's own Label Studio project: its config is the question, and its tasks are the pool."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from campaign import facts
from campaign.folder import Campaign
from imagery.acquisition import Acquisition
from imagery.pictures import Pictures
from label_configs.legend import Legend
from label_configs.project_config import ProjectConfig
from ml_backend.segmentation import Segmentation
from sync.kinds.kind import Kind, no_scenes


def project(campaign: Campaign) -> Kind:
    with campaign.session() as session:
        stored = facts.PROJECT.get(session)
    config = ProjectConfig.parse(stored.config, stored.legends)
    classes = Legend(config.questions[-1].legend, colours=())
    remedy = "A project's imagery is its tasks. Import more in Label Studio."
    return Kind(config.questions, classes, no_scenes(remedy), Segmentation(), _open)


def _open(dates: Sequence[Acquisition]) -> AbstractContextManager[Pictures]:
    return nullcontext(Pictures([Path(date.files[0]) for date in dates]))
