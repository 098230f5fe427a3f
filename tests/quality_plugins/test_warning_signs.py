import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from benchmarks.mask_data import crowd_tiles
from quality_plugins.values import NODATA
from quality_plugins.warning_signs import Habit, warning_signs

TASKS = 60


def honest_mask(task, name):
    changed = task % 3 == 0
    return Habit(
        str(task),
        name,
        seconds=40 if changed else 4,
        difficulty=task / TASKS,
        painted=0.05 if changed else 0.0,
        digest=f"{task} by {name}" if changed else "blank",
        untouched=task % 4 == 0 if changed else None,
    )


def honest_choice(task, name):
    slips = (task + ord(name[0])) % 7 == 0
    return Habit(str(task), name, seconds=1, choice="xyz"[(task + slips) % 3])


def team(answer, change=None):
    """Three honest people, and zed, whose answers are changed by `change(task)`."""
    honest = [answer(task, name) for task in range(TASKS) for name in ("ann", "bob", "cat")]
    own = [replace(answer(t, "zed"), **(change(t) if change else {})) for t in range(TASKS)]
    return honest + own


def flagged(records):
    signs = warning_signs(records)
    return {name: [sign.name for sign in own] for name, own in signs.items() if own}


@pytest.mark.parametrize("answer", [honest_mask, honest_choice])
def test_an_honest_team_has_no_signs(answer):
    assert warning_signs(team(answer)) == {"ann": [], "bob": [], "cat": [], "zed": []}


@pytest.mark.parametrize(
    ("answer", "change", "name", "evidence"),
    [
        (honest_mask, lambda _: {"painted": 0.0}, "blank", "60 of 60 masks are blank, against 67%"),
        (honest_mask, lambda _: {"painted": 1.0, "seconds": 30}, "paint_all", "60 of 60"),
        (honest_mask, lambda _: {"seconds": 0.5}, "speed", "60 of 60"),
        (honest_mask, lambda t: {"untouched": t % 3 == 0 or None}, "untouched", "20 of 20"),
        (honest_mask, lambda t: {"skipped": t >= 40}, "skips_hard", "20 of 30 harder"),
        (honest_choice, lambda _: {"choice": "x"}, "uniform", "100% of 60 choices are 'x'"),
        (honest_choice, lambda t: {"choice": "xyz"[t // 3 % 3]}, "random", "would give 33%"),
    ],
)
def test_each_habit_is_named_with_its_evidence(answer, change, name, evidence):
    records = team(answer, change)
    assert flagged(records) == {"zed": [name]}
    assert evidence in warning_signs(records)["zed"][0].evidence


def test_both_ends_of_a_copy_are_flagged():
    records = team(honest_mask, lambda task: {"digest": honest_mask(task, "bob").digest})
    assert flagged(records) == {"bob": ["copying"], "zed": ["copying"]}
    assert "15 of 15 drawings match those of bob" in warning_signs(records)["zed"][0].evidence


@pytest.mark.parametrize(
    "shared",
    [{"painted": 0.0}, {"painted": 1.0}, {"seconds": 0.5}, {"untouched": True, "digest": "model"}],
)
def test_what_everyone_does_is_no_sign(shared):
    assert not flagged([replace(record, **shared) for record in team(honest_mask)])


def test_skipping_at_every_difficulty_is_not_skipping_what_is_hard():
    assert not flagged(team(honest_mask, lambda task: {"skipped": task % 3 > 0}))


def test_one_task_submitted_many_times_counts_once():
    assert not flagged(team(honest_mask) + [Habit("0", "new", painted=0.0)] * 100)


def test_nobody_and_a_team_of_one_have_no_signs():
    assert warning_signs([]) == {}
    assert not flagged([honest_mask(task, "ann") for task in range(TASKS)])


def test_a_habit_is_read_off_a_mask_and_survives_json():
    answer = np.array([[1, 0, 0, 0, NODATA]], dtype=np.uint8)
    habit = Habit.of_mask("t", "ann", answer, answer.astype(np.int64), seconds=3)
    assert (habit.painted, habit.untouched) == (0.25, True)
    assert Habit(**json.loads(json.dumps(asdict(habit)))) == habit
    assert Habit.of_mask("t", "ann", answer, np.ones_like(answer)).untouched is False
    assert Habit.of_mask("t", "ann", answer * 0, answer * 0).untouched is None


@pytest.mark.usefixtures("real_data")
def test_a_real_team_on_hard_imagery_has_no_signs():
    tiles = enumerate(crowd_tiles("irrigation_zambia"))
    records = [Habit.of_mask(str(i), *pair) for i, tile in tiles for pair in tile.answers.items()]
    assert warning_signs(records) == {"a1": [], "a2": [], "a3": []}
