import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from label_configs.results import Tool
from label_configs.tracing import Pen, trace

SIZE = {"original_width": 20, "original_height": 10}
LEFT = np.tile(np.arange(20) < 10, (10, 1))
TO_TABLE = "in.json", "-o", "out.csv", "--method", "majority"
TO_FOLDER = "in.json", "-o", "out", "--method", "majority"


def save(content):
    Path("in.json").write_text(json.dumps(content))


def task(number, *annotations, image="/data/upload/1/0a1b2c3d-field.jpg"):
    return {"id": number, "data": {"image": image}, "annotations": annotations}


def by(person, *result, **more):
    return {"completed_by": person, "result": result, **more}


def choice(*labels, control="cover"):
    return {"type": "choices", "from_name": control, "value": {"choices": labels}}


def region(kind, **value):
    return {"type": kind, "from_name": "outline", "value": value, **SIZE}


def box(label="Roof", x=0):
    return region("rectanglelabels", x=x, y=0, width=50, height=100, rectanglelabels=[label])


def flat(number, person, **controls):
    return {"image": "a.png", "id": number, **controls, "annotator": person, "annotation_id": 1}


def rows():
    return Path("out.csv").read_text().splitlines()[1:]


def written(name="field"):
    with Image.open(f"out/{name}.png") as image:
        return np.asarray(image).tolist()


def test_skips_and_earlier_thoughts_are_not_votes_and_ground_truth_is_gold(aggregate):
    skips = [by(person, choice("crop"), was_cancelled=True) for person in (3, 4)]
    later = by(2, choice("wood"), created_at="2025-02-01T00:00:00Z")
    earlier = by(2, choice("crop"), created_at="2025-01-01T00:00:00Z")
    save(
        [
            task(1, by({"id": 1, "email": "ana@example.org"}, choice("wood")), later, earlier),
            task(2, by(2, choice("wood", "crop")), *skips),
            task(3, by(2, choice("wood")), by(9, choice("crop"), ground_truth=True)),
            task(4),
        ]
    )
    report = aggregate.report(*TO_TABLE)

    assert rows() == ["1,wood,1.0000", "2,crop + wood,1.0000", "3,crop,1.0000"]
    assert [person["name"] for person in report["annotators"]] == ["2", "ana@example.org"]
    assert report["gold_tasks"] == 1


def test_json_min_tells_the_answer_from_the_tasks_data(aggregate):
    unlabelled = {"image": "b.png", "id": 8, "annotator": None, "annotation_id": None}
    save([flat(7, person, cover=label) for person, label in enumerate("aab")] + [unlabelled])
    aggregate.report(*TO_TABLE)
    assert rows() == ["7,a,0.6667"]


def test_json_min_with_sorted_keys_still_ignores_the_image(aggregate):
    row = flat(7, 1, cover="wood") | {"image": "/data/upload/1/a.png"}
    save([dict(sorted(row.items()))])
    aggregate.report(*TO_TABLE)
    assert rows() == ["7,wood,1.0000"]


def test_one_of_several_questions_must_be_named(aggregate):
    save([task(1, by(1, choice("wood"), choice("hazy", control="sky")))])
    assert "'cover', 'sky'. Choose one with --question" in aggregate.error(*TO_TABLE)
    assert "Choose from 'cover', 'sky'" in aggregate.error(*TO_TABLE, "--question", "soil")

    save([task(1, by(1, box(), choice("hazy", control="sky")))])
    assert "--question" in aggregate.error(*TO_TABLE)
    aggregate.report(*TO_TABLE, "--question", "sky")
    assert rows() == ["1,hazy,1.0000"]


CORNERS = [[0, 0], [50, 0], [50, 100], [0, 100]]
DRAWINGS = {
    **{
        tool: trace(LEFT.view(np.uint8), {1: Pen(tool, "outline", "image", "Roof")}, "")
        for tool in (Tool.BRUSH, Tool.BITMASK, Tool.VECTOR)
    },
    "polygon": [region("polygonlabels", points=CORNERS, polygonlabels=["Roof"])],
    "rectangle": [box()],
    "no labels": [region("polygon", points=CORNERS)],
    "separate labels": [
        region("polygon", points=CORNERS),
        region("labels", points=CORNERS, labels=["Roof"]),
    ],
}


@pytest.mark.parametrize("regions", DRAWINGS.values(), ids=DRAWINGS)
def test_each_tool_gives_the_same_mask_from_either_format(aggregate, regions):
    save([task(1, by(1, *regions))])
    aggregate.report(*TO_FOLDER)
    save([flat(1, 1, outline=[each["value"] | SIZE for each in regions])])
    aggregate.report(*TO_FOLDER)
    assert written("field") == written("a") == (LEFT * 255).tolist()


def test_an_empty_annotation_votes_for_nothing_and_a_skip_does_not_vote(aggregate):
    skips = [by(person, box(), was_cancelled=True) for person in (4, 5)]
    save([task(1, by(1, box()), by(2), by(3), *skips), task(2, by(1), image="/x/?d=a%20b/c.png")])
    aggregate.report(*TO_FOLDER)
    assert written("field") == written("c") == np.zeros((10, 20)).tolist()


def test_several_labels_give_one_class_map_and_a_legend(aggregate):
    save([task(1, by(1, box("Roof"), box("Pond", x=50)))])
    aggregate.report(*TO_FOLDER)

    assert written() == (LEFT + 1).tolist()
    legend = json.loads(Path("out/legend.json").read_text())
    assert legend == {"0": "background", "1": "Pond", "2": "Roof"}


def test_an_untouched_prelabel_counts_for_less_than_a_correction(aggregate):
    shown = {"prediction": {"result": [box()]}}
    save([task(1, by(1, box(), **shown), by(2, box(), **shown), by(3, box(x=50), **shown))])
    aggregate.report("in.json", "-o", "out")
    assert written() == (~LEFT * 255).tolist()


@pytest.mark.parametrize("image", ["..\\..\\up.png", "b/Field.png", "...png", "x" * 300 + ".png"])
def test_image_names_that_clash_or_escape_give_way_to_ids(aggregate, image):
    save([task(1, by(1, box())), task(2, by(1, box()), image=image)])
    aggregate.report(*TO_FOLDER)
    assert sorted(path.as_posix() for path in Path().rglob("*.png")) == ["out/1.png", "out/2.png"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "holds no annotations"),
        ({"images": []}, "not a Label Studio export"),
        ([task("../up", by(1, box()))], "entry 1.id"),
        ([task(1, by(1, {"type": "textarea", "value": {"text": ["hi"]}}))], "holds no choices"),
        ([task(1, by(1, region("bitmasklabels", imageDataURL="data:,x")))], "not a PNG"),
        ([task(1, by(1, box(), box() | {"original_width": 30}))], "2 image sizes"),
        ([task(1, by(1, {"value": box()["value"]}))], "no image sizes"),
        ([task(1, by(1, region("brushlabels", rle=[1], brushlabels=["Roof"])))], "In task field"),
        ([task(1, by(1, region("polygon", points=[["a"]])))], "In task 1, the result is malformed"),
    ],
)
def test_an_export_that_cannot_be_merged_says_why(aggregate, content, cause):
    save(content)
    assert cause in aggregate.error(*TO_FOLDER)


def test_a_cut_off_export_says_so(aggregate):
    Path("in.json").write_text('[{"id": 1, "annot')
    assert "not valid JSON" in aggregate.error(*TO_TABLE)


@pytest.mark.parametrize(
    ("name", "tasks", "people"),
    [
        ("boxes_reviews_2022", 2, 1),
        ("boxes_two_annotators_2022", 2, 2),
        ("brush_2025", 3, 1),
        ("choices_three_annotators_2025_min", 20, 3),
        ("polygons_2023", 1, 1),
        ("polygons_2024", 1, 1),
    ],
)
def test_real_exports(aggregate, real_data, name, tasks, people):
    report = aggregate.report(real_data / "crowd" / "label_studio" / f"{name}.json", "-o", "out")
    assert (report["tasks"], len(report["annotators"])) == (tasks, people)


def test_an_old_gzipped_export_without_image_sizes_is_read(aggregate, real_data):
    aggregate.report(real_data / "crowd/label_studio/brush_2021_editor.json.gz", "-o", "out")
    (path,) = Path("out").glob("*.png")
    painted = np.asarray(Image.open(path)) > 0
    # At any other width, the rows of the one stroke would not join up.
    assert ndimage.label(painted)[1] == 1
    assert 0.5 < painted.shape[1] / painted.shape[0] < 2


def test_an_export_of_text_is_refused_by_name(aggregate, real_data):
    path = real_data / "crowd/label_studio/legacy_completions.json"
    assert f"{path} holds no choices, and nothing drawn" in aggregate.error(path, "-o", "out")
