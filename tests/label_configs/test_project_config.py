import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_studio_sdk.label_interface import LabelInterface
from PIL import Image, ImageDraw

from label_configs.errors import ConfigError, ResultError
from label_configs.links import file_name
from label_configs.project_config import ProjectConfig
from label_configs.tracing import MOST_CORNERS
from quality_plugins.accuracy import iou

SHAPE = (120, 200)
LABELS = '<Label value="Roof"/><Label value="Open water" alias="water"/>'
TOOLS = ["Brush", "Bitmask", "Polygon", "Vector", "Rectangle", "Ellipse"]


def config(controls, images='<Image name="img" value="$image"/>'):
    return f"<View>{images}{controls}</View>"


def labelled(tool, more=""):
    return config(f'<{tool}Labels name="tag" toName="img" {more}>{LABELS}</{tool}Labels>')


def drawing(xml):
    return ProjectConfig.parse(xml).questions[-1]


def painted(*shapes):
    picture = Image.new("L", SHAPE[::-1])
    for shape, points, number in shapes:
        getattr(ImageDraw.Draw(picture), shape)(points, fill=number)
    return np.asarray(picture)


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("has_own_labels", [True, False])
def test_a_prelabel_fits_the_config_and_reads_back(tool, has_own_labels):
    beside = f'<{tool} name="tag" toName="img"/><Labels name="kind" toName="img">{LABELS}</Labels>'
    xml = labelled(tool) if has_own_labels else config(beside)
    shape = "ellipse" if tool == "Ellipse" else "rectangle"
    mask = painted((shape, (0, 0, 60, 40), 1), (shape, (120, 60, 199, 119), 2))
    result = drawing(xml).to_result(mask)
    prediction = {"result": result, "score": 0.5, "model_version": "1"}
    assert LabelInterface(xml).validate_prediction(prediction, return_errors=True) == []
    assert drawing(xml).legend == ("background", "Roof", "water")
    assert iou(drawing(xml).from_result(result, SHAPE), mask) > 0.95


@pytest.mark.parametrize("tool", ["Polygon", "Vector"])
def test_outlines_are_few_enough_corners_to_edit_and_keep_their_holes(tool):
    ring = painted(("ellipse", (20, 5, 180, 115), 1), ("ellipse", (80, 40, 120, 80), 0))
    question = drawing(labelled(tool))
    result = question.to_result(ring)
    corners = [len(r["value"].get("points") or r["value"]["vertices"]) for r in result]
    assert max(corners) <= MOST_CORNERS
    drawn = question.from_result(result, SHAPE)
    assert (iou(drawn, ring) > 0.96, drawn[50:70, 90:110].any()) == (True, False)


def test_a_box_is_turned_to_fit_unless_the_config_forbids_it():
    slanted = painted(("polygon", [(60, 10), (150, 70), (135, 92), (45, 32)], 1))
    turning, upright = (drawing(labelled("Rectangle", x)) for x in ("", 'canRotate="false"'))
    assert iou(turning.from_result(turning.to_result(slanted), SHAPE), slanted) > 0.88
    assert [region["value"]["rotation"] for region in upright.to_result(slanted)] == [0]


@given(
    st.sampled_from(TOOLS),
    st.lists(st.tuples(st.integers(-20, 220), st.integers(-20, 140)), min_size=3, max_size=9),
)
def test_label_studio_accepts_the_prelabel_of_any_shape(tool, corners):
    xml = labelled(tool)
    result = drawing(xml).to_result(painted(("polygon", corners, 1)))
    prediction = {"result": result, "score": 0.5, "model_version": "1"}
    assert LabelInterface(xml).validate_prediction(prediction, return_errors=True) == []


def vector(vertices, closed):
    value = {"vertices": vertices, "closed": closed, "vectorlabels": ["Roof"]}
    return drawing(labelled("Vector")).from_result(
        [{"type": "vectorlabels", "value": value}], (100, 100)
    )


def test_a_vector_follows_its_links_and_is_a_line_until_it_is_closed():
    def vertex(name, previous, x, y):
        return {"id": name, "prevPointId": previous, "x": x, "y": y}

    # The second corner was inserted last.
    square = [vertex("a", None, 10, 10), vertex("c", "b", 50, 50), vertex("d", "c", 10, 50)]
    square.append(vertex("b", "a", 50, 10))
    assert vector(square, closed=True).sum() == 40 * 40
    line = vector(square, closed=False)
    assert (line[10, 30], line[30, 30], line[30, 10]) == (1, 0, 0)
    square[0] |= {"isBezier": True, "controlPoint2": {"x": 30, "y": -5}}
    assert vector(square, closed=True)[6, 28]


def test_a_pair_is_read_in_the_configs_order_and_smart_boxes_are_not_answers():
    images = '<image name="old" value="$dates.a"/><Image name="img" value="$b"/>'
    controls = f"""<RectangleLabels name="box" toName="img" smart="true">{LABELS}</RectangleLabels>
        <PolygonLabels name="tag" toname="img">{LABELS}</PolygonLabels>"""
    parsed = ProjectConfig.parse(config(controls, images))
    assert parsed.links({"dates": {"a": " x.png"}, "b": 3}) == ["x.png", ""]
    value = {"x": 0, "y": 0, "width": 50, "height": 50, "rectanglelabels": ["water"]}
    box = [{"type": "rectanglelabels", "from_name": "box", "to_name": "old", "value": value}]
    question = parsed.questions[-1]
    assert not question.from_result(box, SHAPE).any()
    prompt = question.prompt(box)
    assert (prompt.date, prompt.pen.label, prompt.box) == (0, "water", (0, 0, 0.5, 0.5))


def test_several_ticks_are_one_class_and_a_lone_switch_is_no_question():
    controls = """<Choices name="sky" toName="img" choice="multiple">
        <Choice value="Haze"/><Choice value="Cloud"/></Choices>
        <Choices name="flip" toName="img" choice="multiple"><Choice value="Before"/></Choices>"""
    (sky,) = ProjectConfig.parse(config(controls)).questions

    def ticked(*choices):
        return sky.from_result(
            [{"type": "choices", "from_name": "sky", "value": {"choices": choices}}], SHAPE
        )

    assert (sky.legend[ticked("Haze", "Cloud").item()], ticked()) == ("Cloud + Haze", None)
    assert sky.from_result(sky.to_result(ticked("Haze")), SHAPE) == ticked("Haze")
    with pytest.raises(ResultError, match="Snow"):
        ticked("Snow")


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("<View", "not XML"),
        (config("", '<Image name="img" valueList="$images"/>'), "a value such as"),
        (config('<TextArea name="t" toName="img"/>'), "has no brush"),
        (config('<BrushLabels name="t" toName="img" value="$labels"/>'), "come from each task"),
        (
            labelled("Brush").replace(LABELS, "".join(f'<Label value="{n}"/>' for n in range(64))),
            "Keep it to 63",
        ),
    ],
)
def test_a_config_that_cannot_be_used_says_why(xml, cause):
    with pytest.raises(ConfigError, match=cause):
        ProjectConfig.parse(xml)


@pytest.mark.parametrize(
    ("link", "name"),
    [
        ("/data/upload/3/0a1b2c3d-field%201.jpg", "field 1.jpg"),
        ("/data/local-files/?d=a/b.png", "b.png"),
        ("s3://bucket/c.png?signature=x/y", "c.png"),
        ("https://host/..%5C..%5Cup.png", ""),
        ("data:image/png;base64,AAAA/BBBB", ""),
    ],
)
def test_a_link_gives_a_name_that_is_safe_for_a_file(link, name):
    assert file_name(link).name == name
