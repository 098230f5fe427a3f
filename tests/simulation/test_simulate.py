import csv
import json

import numpy as np
import pytest
from PIL import Image

from campaign.settings import Settings
from ml_backend.datasets import Dataset
from ml_backend.segmentation import Segmentation
from terraloop.simulation import plans, report
from terraloop.simulation.run import Milestone, simulate
from tests.support.bench import ScriptedLearner
from tests.support.lessons import land_cover
from tests.support.rasters import chips, geotiff
from tests.support.servers import terraloop

TEAM = ["careful", "careful", "careless"]


def settings(labels, **training):
    base = Settings(kind="change")
    return plans.changed(base, stopping={"labels": labels}, training=training)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    chips(folder / "train", 60)
    chips(folder / "test", 4, seed=1)
    return folder


def run(folder, plan, seed=0):
    learner = ScriptedLearner()
    learner.level = 110  # So that it is least sure where there is change.
    return list(simulate(Dataset.open(folder, "test"), plan, seed, learner))


def test_a_flawless_team_answers_each_tile_once_and_prelabels_save_its_drawing(folder):
    plan = plans.with_strategy("entropy", settings(24), ["flawless"])
    first, second, third = run(folder, plan)
    assert [(m.training_tiles, m.tiles, m.answers) for m in (first, second, third)] == [
        (n, n, n) for n in (6, 12, 24)
    ]
    assert 0 < third.objects - second.objects < second.objects - first.objects
    assert third.f1 == 1


def test_gold_validation_and_review_are_counted_within_the_answer_budget(folder):
    last = run(folder, plans.with_strategy("diverse", settings(0), TEAM, answers=70))[-1]
    assert last.training_tiles < last.tiles < last.answers == 70


@pytest.mark.parametrize("overlap", [1, 3])
def test_the_usual_way_labels_the_whole_pool_at_a_fixed_overlap(folder, overlap):
    last = run(folder, plans.usual_way(overlap, settings(12), TEAM))[-1]
    assert (last.training_tiles, last.answers) == (60, 60 * overlap)


def test_a_seed_repeats_exactly(folder):
    plan = plans.with_strategy("random", settings(12), TEAM)
    assert run(folder, plan) == run(folder, plan) != run(folder, plan, seed=1)


def test_single_images_of_several_classes_are_simulated_too(tmp_path):
    for split, count in (("train", 8), ("val", 2)):
        for index, tile in enumerate(land_cover(count, count)):
            geotiff(tmp_path / split / "image" / f"{index}.tif", tile.pixels.bands[0])
            geotiff(tmp_path / split / "label" / f"{index}.tif", tile.mask)
    plan = plans.with_strategy("diverse", settings(6, steps=60), ["flawless"])
    (only,) = simulate(Dataset.open(tmp_path, "val"), plan, 0, Segmentation())
    assert (only.tiles, only.objects) == (6, 12)
    assert only.f1 > 0.7


def test_seeds_are_averaged_from_their_last_training():
    rows = [(0, 6, 0.1), (0, 12, 0.5), (1, 12, 0.7)]
    (mean,) = report.means([Milestone("a", seed, n, n, n, n, f1) for seed, n, f1 in rows])
    assert (mean.tiles, mean.f1, mean.lowest_f1, mean.highest_f1) == (12, 0.6, 0.5, 0.7)


def test_the_command_writes_a_table_and_a_plot(folder, tmp_path):
    options = "--team", "Flawless", "--tiles", 12, "--steps", 2, "--json"
    done = terraloop("simulate", folder, "-o", tmp_path, *options, check=True)
    with (tmp_path / "curves.csv").open() as file:
        table = [(row["plan"], int(row["tiles"])) for row in csv.DictReader(file)]
    assert table == [(plan, tiles) for plan in ("diverse", "random") for tiles in (6, 12)]
    assert table == [(row["plan"], row["tiles"]) for row in json.loads(done.stdout)]
    assert np.std(Image.open(tmp_path / "curves.png").convert("L")) > 10
