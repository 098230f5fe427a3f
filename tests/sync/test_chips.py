import csv
import io
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from campaign.schema import Answer, Chip, Entry, Label, Tile
from campaign.states import Purpose, Role, Stage
from imagery.errors import ImageryError
from imagery.features import write_features
from imagery.projection import reproject
from ml_backend.datasets import Dataset
from ml_backend.prediction import Prediction
from ml_backend.recipe import Record
from sync import area, team
from sync.addition import Sampling
from sync.agreement import agreements
from sync.channels.memory import MemoryChannel
from sync.chips import results
from sync.chips.intake import add
from sync.errors import SyncError
from sync.export import export
from sync.pictures import picture as served
from sync.retrain import retrain
from sync.status import status
from tests.support.bench import Bench, Brightening, ScriptedLearner, new_loop
from tests.support.rasters import UTM, box_of, geotiff, layer, origin, picture

LEGEND = ("10 = Water", "20 = Forest $1", "30 = Crops <&>")
TRUTH = np.repeat([[0, 1, 1, 2]], 400, axis=0).repeat(100, axis=1).astype(np.uint8)


class ByBrightness(Brightening):
    def predict(self, tiles):
        for pixels in tiles:
            chances = np.eye(3, dtype=np.float32)[int(np.median(pixels.bands) // 80)] * 0.7 + 0.1
            yield Prediction(chances[:, None, None], np.ones((1, 1), bool))


class ChipLearner(ScriptedLearner):
    def train(self, lesson, progress):
        self.lessons.append(lesson)
        self.model = ByBrightness(0, Record(recipe=lesson.recipe))
        return self.model

    def load(self, path):
        return self.model


class Chips(Bench):
    """Water, forest and crops in stripes. The prior map takes the eastern forest for crops."""

    def __init__(self, folder, **settings):
        settings["imagery"] = {"validation_share": 0}
        settings["quality"] = {"overlap": 1, "audit_share": 0, **settings.get("quality", {})}
        loop = new_loop(
            folder / "campaign", kind="chips", legend=LEGEND, chips={"metres": 40}, **settings
        )
        self.loop = replace(loop, kind=replace(loop.kind, learner=ChipLearner()))
        self.session, self.question, self.channel = (
            loop.campaign.session,
            loop.kind.learned,
            MemoryChannel(),
        )
        self.image = geotiff(folder / "scenes" / "2024-05-01.tif", np.stack([TRUTH * 80 + 40] * 3))
        self.true = geotiff(folder / "truth.tif", 10 + 10 * TRUTH)
        prior = TRUTH.copy()
        prior[:, 250:] = 2
        self.prior = geotiff(folder / "prior.tif", 10 + 10 * prior)
        self.sync()

    def draw_sample(self, count, gold=False, **how):
        sampling = Sampling(self.prior, count, **how)
        return add(self.loop, [self.image.parent], sampling, self.true if gold else None)

    def class_of(self, entry):
        (tile,) = self.all(Tile, Tile.id == entry.tile_id)
        return int(np.median(TRUTH[tile.top, tile.left : tile.left + tile.width]) + 0.5)

    def answer(self, person, count, is_right=True):
        """Gives the assignments, cards among them."""
        done = []
        while len(done) < count and (waiting := self.queue(person, "verify")):
            entry = self.entry(task := waiting[0])
            self.draw(task, person, np.uint8((entry.proposed == self.class_of(entry)) == is_right))
            done.append(self.assignment(task))
            self.sync()
        return done


@pytest.fixture
def chips(tmp_path):
    return lambda **settings: Chips(tmp_path, **settings)


def test_a_sample_is_in_proportion_to_class_and_region_and_piles_can_be_chosen(chips, tmp_path):
    campaign, halves = chips(), [box_of(0, 0, 400, 100), box_of(0, 100, 400, 400)]
    added = campaign.draw_sample(
        320, regions=layer(tmp_path / "r.gpkg", halves, NAME=["North", "South"])
    )
    piles = Counter(entry.pile for entry in campaign.all(Entry))
    assert added.chips + added.without_imagery == 320
    assert [
        piles["Water, North"],
        piles["Water, South"],
        piles["Forest $1, South"],
    ] == pytest.approx([20, 60, 90], abs=4)
    campaign.join("ann")
    task = campaign.queue("ann")[0]
    assert task.offer.fields["where"].startswith("2024-05-01 · ")
    assert {"value": "Water, North"} in task.offer.fields["piles"]
    choice = {"type": "choices", "from_name": "pile", "value": {"choices": ["Water, North"]}}
    campaign.channel.submit(task, "ann", [*campaign.question.to_result(np.uint8(1)), choice])
    campaign.sync()
    after = [
        campaign.all(Entry, Entry.id == a.entry_id)[0].pile for a in campaign.answer("ann", 30)
    ]
    assert set(after[2:16]) == {"Water, North"} != set(after[-5:])


@pytest.mark.storage
def test_examples_come_first_and_each_control_is_followed_by_a_card_and_is_then_final(chips):
    campaign = chips()
    campaign.draw_sample(200, gold=True)
    campaign.join("ann", "bo")
    done = campaign.answer("ann", 40)
    assert [a.purpose for a in done[:4]] == [Purpose.CARD] * 3 + [Purpose.WORK]
    controls = [n for n, a in enumerate(done[:-1]) if a.purpose == Purpose.GOLD]
    assert all(done[n + 1].note.startswith("Right") for n in controls)
    assert {a.entry_id for a in done[:3]}.isdisjoint(done[n].entry_id for n in controls)
    points = campaign.person("ann").points
    assert points >= len(controls) > 3

    wrong = campaign.answer("bo", 12, is_right=False)
    control = next(a for a in wrong if a.purpose == Purpose.GOLD)
    assert any(f"Leading: ann {points}" in (a.note or "") for a in wrong)
    (first,) = campaign.all(Answer, Answer.assignment_id == control.id)
    task = next(
        tasks[control.key] for tasks in campaign.channel.queues.values() if control.key in tasks
    )
    campaign.draw(task, "bo", np.uint8(1 - first.choice), editing=first.submission)
    campaign.sync()
    assert campaign.person("bo").score["accuracy"] == 0 > campaign.person("bo").points


def test_repeats_measure_stability_and_all_three_agreements_are_reported(chips):
    campaign = chips(quality={"overlap": 2, "repeat_share": 0.4})
    campaign.draw_sample(150, gold=True)
    campaign.join("ann", "bo")
    for _ in range(14):
        campaign.answer("ann", 8), campaign.answer("bo", 8)
    found = agreements(campaign.loop)["verify"]
    rows = {row.pile: row for row in found.people if row.annotator == "ann"}
    assert (found.alpha, len(rows)) == (1, 4)
    measures = rows["all"].with_controls, rows["all"].with_others, rows["all"].with_self
    assert all(each.compared == each.agreed > 2 for each in measures)
    counted = Counter((a.entry_id, a.annotator_id) for a in campaign.all(Answer, Answer.counts))
    assert set(counted.values()) == {1}


@pytest.mark.parametrize(("count", "depth"), [(250, 30), (60, 10)])
def test_a_quick_person_gets_a_deeper_queue_unless_chips_are_few(chips, count, depth):
    campaign = chips()
    campaign.draw_sample(count)
    campaign.join("ann", "bo")
    for person, seconds in (("ann", 1), ("bo", 20)):
        for task in campaign.queue(person)[:4]:
            campaign.draw(task, person, np.uint8(1), seconds=seconds)
    campaign.sync()
    assert (len(campaign.queue("ann")), len(campaign.queue("bo"))) == (depth, 10)


@pytest.mark.storage
def test_a_quick_persons_webhook_pulls_the_front_and_the_next_sweep_the_rest(chips):
    campaign = chips()
    campaign.draw_sample(60)
    campaign.join("ann")
    tasks = campaign.queue("ann")
    first = campaign.draw(tasks[0], "ann", np.uint8(1), seconds=1)
    campaign.sync()
    campaign.draw(tasks[0], "ann", np.uint8(0), editing=first)
    campaign.draw(tasks[1], "ann", np.uint8(1), seconds=1)
    assert [campaign.sync(only=1), campaign.sync()] == [1, 1]


@pytest.mark.storage
def test_the_classifier_learns_from_accepted_chips_and_proposes_the_refused_anew(chips, tmp_path):
    campaign = chips()
    added = campaign.draw_sample(60)
    campaign.join("ann")
    campaign.answer("ann", 99)
    refused = len(campaign.all(Label, Label.choice == 0))
    campaign.learn()
    taught = campaign.loop.kind.learner.lessons[-1].training
    assert len(taught) == added.chips - refused < added.chips
    assert all(s.mask.item() == np.median(s.pixels.bands) // 80 for s in taught)
    retrain(campaign.loop, force=True)
    campaign.learn()
    assert len(campaign.answer("ann", 99)) == refused
    write_features(tmp_path / "chips.csv", results.features(campaign.loop))
    rows = list(csv.DictReader((tmp_path / "chips.csv").read_text().splitlines()))
    assert len({row["id"] for row in rows if row["class"]}) == len({row["id"] for row in rows})
    export(campaign.loop, tmp_path / "data")
    assert len(list((tmp_path / "data" / "train").glob("*/*.tif"))) == added.chips
    assert Dataset.open(tmp_path / "data").legend == campaign.loop.kind.classes.names


@pytest.mark.storage
def test_labels_that_come_later_or_are_corrected_reach_the_export(chips, tmp_path):
    campaign = chips()
    count = campaign.draw_sample(30).chips
    campaign.join("ann")
    for truth, classes in ((10 + 10 * TRUTH, 3), (0 * TRUTH + 10, 1)):
        labels = geotiff(tmp_path / "labels.tif", truth)
        assert add(campaign.loop, [campaign.image], Sampling(), labels=labels).chips == 0
        export(campaign.loop, tmp_path / "data")
        files = list((tmp_path / "data" / "train").glob("*/*.tif"))
        assert (count - 1 <= len(files) <= count, len({f.parent for f in files})) == (True, classes)


@pytest.mark.storage
def test_three_experts_label_by_more_than_half_and_only_they_assess_the_map(chips, tmp_path):
    campaign, experts = chips(), ["a", "b", "c"]
    geotiff(campaign.image.with_name("2020-01-01.tif"), np.stack([TRUTH * 9 + 9] * 3))
    height = geotiff(tmp_path / "height.tif", TRUTH[::2, ::2] + np.float32(1), origin(metres=20))
    campaign.draw_sample(30)
    campaign.draw_sample(90, for_experts=True, layers=[height])
    campaign.join("ann", *experts)
    for name in experts:
        team.decide(campaign.loop, name, expert=True)
    campaign.sync()
    campaign.answer("ann", 30, is_right=False)
    first = campaign.queue("a", "expert")[0]
    sheet = Image.open(io.BytesIO(served(campaign.loop, first.offer.key, "chip")))
    assert (sheet.size, campaign.queue("ann", "expert")) == ((972, 676), [])
    split, question = campaign.entry(first).id, campaign.loop.kind.question("expert")
    while tasks := [(n, task) for n in range(3) for task in campaign.queue(experts[n], "expert")]:
        for n, task in tasks:
            entry = campaign.entry(task)
            said = n if entry.id == split else (campaign.class_of(entry) + (n == 2)) % 3
            campaign.channel.submit(task, experts[n], question.to_result(np.uint8(said)))
        campaign.sync()
    assert {e.votes for e in campaign.all(Entry, Entry.question == "expert")} == {3}
    found = area.report(campaign.loop)
    forest = found.estimate.classes[1]
    assert found.labelled == found.points - 1
    assert forest.mapped == pytest.approx(600, 0.01)
    assert forest.mapped < forest.area.low < 800 < forest.area.high


def test_a_lone_expert_s_sample_is_reported_as_waiting_for_more(chips):
    campaign = chips()
    campaign.draw_sample(12, for_experts=True)
    campaign.join("a")
    team.decide(campaign.loop, "a", expert=True)
    campaign.sync()
    while tasks := campaign.queue("a", "expert"):
        water = campaign.loop.kind.question("expert").to_result(np.uint8(0))
        campaign.channel.submit(tasks[0], "a", water)
        campaign.sync()
    report = area.report(campaign.loop)
    assert report.stalled == report.points
    with campaign.session() as session:
        assert "wait for more experts" in " ".join(status(session, campaign.loop.campaign).notes)


def test_folders_that_are_no_classes_are_named(chips, tmp_path, caplog):
    for name in ("water", "Highway"):
        picture(tmp_path / "chips" / name / "1.png", np.full((16, 16, 3), 40, np.uint8))
    add(chips().loop, [tmp_path / "chips"], Sampling())
    assert "The folders 'Highway' are not classes" in caplog.text


def test_a_table_of_points_as_a_spreadsheet_saves_it(chips, tmp_path, caplog):
    campaign, table = chips(), tmp_path / "points.csv"
    places = reproject(np.array([origin() @ (x, 50) for x in (50, 150, 999)]), UTM, "EPSG:4326")
    cells = [f"{y};{x}".replace(".", ",") for x, y in places]
    table.write_text(
        f"Field visit\n\nID;Lat;Long;Class\na;{cells[0]};WATER\nb;{cells[1]};\nc;{cells[2]};20\n"
    )
    added = add(campaign.loop, [campaign.image], Sampling(points=table))
    assert (added.chips, added.without_imagery) == (2, 1)
    assert [(c.name, c.is_guess) for c in campaign.all(Chip)] == [("a", False), ("b", True)]
    cut = [(t.name, t.left, t.top, t.width) for t in campaign.all(Tile)]
    assert cut == [("a", 48, 48, 4), ("b", 148, 48, 4)]
    assert "No scene covers the whole of 'c'" in caplog.text
    assert add(campaign.loop, [campaign.image], Sampling(points=table)).chips == 0
    table.write_text(f"lat;lon;class\n{cells[0]};Desert\n")
    with pytest.raises(ImageryError, match="line 2: 'Desert' is not in the legend"):
        add(campaign.loop, [campaign.image], Sampling(points=table))


def test_a_folder_of_chips_is_proposed_by_its_subfolders_and_can_be_its_own_gold(chips, tmp_path):
    campaign, folder = chips(), tmp_path / "chips"
    for number, name in enumerate(["water", "20"]):
        for index in range(10):
            picture(
                folder / name / f"{index}.png", np.full((16, 16, 3), 40 + 80 * number, np.uint8)
            )
    assert add(campaign.loop, [folder], Sampling(), gold=folder).gold == 4
    work = campaign.all(Entry, Entry.role == Role.WORK, Entry.stage == Stage.FRESH)
    names = {chip.entry_id: chip.name for chip in campaign.all(Chip)}
    assert [e.proposed for e in work] == [int(names[e.id].startswith("20")) for e in work]
    assert sorted(label.choice for label in campaign.all(Label)) == [0, 0, 1, 1]
    assert add(campaign.loop, [folder], Sampling()).chips == 0
    other = picture(tmp_path / "more" / "water-1.png", np.zeros((16, 16, 3), np.uint8))
    with pytest.raises(SyncError, match="Another chip is named like"):
        add(campaign.loop, [other.parent], Sampling())
