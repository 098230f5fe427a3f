import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
from PIL import Image

from quality_plugins import registry
from tests.support.rasters import UTM, geotiff, origin

ARGUMENTS = "in", "-o", "out"


def bar(width, value=255):
    mask = np.zeros((8, 16), np.uint8)
    mask[:, :width] = value
    return mask


def save(name, mask):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(mask).save(name)


def written(task):
    with Image.open(f"out/{task}.png") as image:
        return np.asarray(image).tolist()


@pytest.fixture
def answers(aggregate):
    for task in ("t1", "t.2"):
        save(f"in/{task}/ana.png", bar(7))
        save(f"in/{task}/ben.png", bar(8, value=1))
        save(f"in/{task}/cy.jpg", bar(8))
    save("in/t1/Truth.png", bar(4))
    Path("in/t1/.DS_Store").touch()
    Path("in/unanswered").mkdir()


@pytest.mark.usefixtures("answers")
@pytest.mark.parametrize("method", registry.names(registry.MASKS))
def test_masks_in_any_spelling_are_merged_and_truth_never_votes(aggregate, method):
    report = aggregate.report(*ARGUMENTS, "--method", method)

    assert sorted(path.name for path in Path("out").iterdir()) == ["t.2.png", "t1.png"]
    assert written("t1") == written("t.2") == bar(8).tolist()
    assert {each["name"]: each["error_rate"] for each in report["annotators"]} == {
        "ana": 1 / 8,
        "ben": 0,
        "cy": 0,
    }
    assert report["gold_tasks"] == 0
    assert report["alpha"] == pytest.approx(1 - 767 * 16 / (368 * 400))
    assert "'unanswered'" in report["notes"][0]


@pytest.mark.usefixtures("answers")
@pytest.mark.parametrize("gold", ["in", "gold"])
def test_gold_in_either_layout_scores_people_and_is_the_label(aggregate, gold):
    save("gold/t1.png", bar(4))
    report = aggregate.report(*ARGUMENTS, "--gold", gold)

    assert written("t1") == bar(4).tolist()
    assert (report["method"], report["gold_tasks"]) == ("pooled", 1)
    assert report["annotators"][1]["agreement"]["iou_with_gold"] == 0.5


def test_class_maps_keep_their_numbers_and_their_nodata(aggregate):
    classes = bar(4, 1) + bar(8, 2)
    classes[0] = 255
    for name in ("ana", "ben"):
        save(f"in/t1/{name}.png", classes)
    save("in/t2/ana.png", bar(3, 1))
    aggregate.report(*ARGUMENTS)

    assert (written("t1"), written("t2")) == (classes.tolist(), bar(3, 1).tolist())
    assert json.loads(Path("out/legend.json").read_text())["3"] == "class 3"


def test_ground_that_nobody_labelled_stays_grey(aggregate):
    mask = bar(8)
    mask[0] = 128
    save("in/t1/ana.png", mask)
    assert "ana" in aggregate.screen(*ARGUMENTS)
    assert written("t1") == mask.tolist()


@pytest.mark.usefixtures("answers")
@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (bar(8)[:4], "In task t1, the answer of di has shape (4, 16)"),
        (bar(8, 200) + bar(4, 3), "di.png holds the value 200"),
        (np.dstack([bar(8), bar(4), bar(2)]), "di.png has several colours"),
    ],
)
def test_a_bad_mask_is_named_before_anything_is_written(aggregate, mask, cause):
    save("in/t1/di.png", mask)
    assert cause in aggregate.error(*ARGUMENTS)
    assert not Path("out").exists()


@pytest.mark.usefixtures("answers")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in -o in", "part of the input"),
        ("in -o in/t1", "part of the input"),
        ("in -o gold --gold gold", "one of the inputs"),
        ("in -o out.csv", "need a folder"),
        ("in/t1 -o out", "<task>/<annotator>.png"),
        ("in -o out --gold in/t1", "no truth for any task"),
        ("in -o out --gold gold/t1.png", "is a folder of <task>.png"),
    ],
)
def test_paths_that_cannot_work_say_why(aggregate, arguments, cause):
    save("gold/t1.png", bar(4))
    assert cause in aggregate.error(*arguments.split())


def test_georeferenced_masks_are_merged_on_the_ground_and_keep_their_place(aggregate):
    geotiff(Path("in/t/ana.tif"), bar(8))
    for name in ("ben", "cy"):  # The same ground, in files that start four pixels further east.
        geotiff(Path(f"in/t/{name}.tif"), bar(4), origin(x=500_040))
    aggregate.report(*ARGUMENTS)
    with rasterio.open("out/t.tif") as file:
        assert (file.crs, file.transform) == (UTM, origin())
        assert file.read(1).tolist() == bar(8).tolist()

    geotiff(Path("in/t/cy.tif"), bar(8), origin(x=900_000))
    assert "cy.tif does not overlap" in aggregate.error(*ARGUMENTS)
