"""Who gets paused, and what bad annotators cost a team. All but the Zambia rows are simulated."""

import numpy as np

from benchmarks.mask_data import crowd_tiles, levir_masks, oscd_masks
from benchmarks.mask_teams import (
    BAD,
    MODELS,
    GoldAnswer,
    Team,
    career,
    gold_answers,
    pick_gold,
    pooled_iou,
    split_gold,
)
from quality_plugins.masks.majority import Majority
from quality_plugins.masks.pooled import Pooled
from quality_plugins.qualification import Standing
from terraloop.simulation.annotators import PROFILES

PEOPLE = 400
TASKS = 500
TEAMS = 3


def report(who: str, careers) -> None:
    paused = np.array([(standing == Standing.BELOW_BAR, len(met)) for standing, met in careers])
    early, ever = np.mean(paused[:, 0] & (paused[:, 1] <= 10)), paused[:, 0].mean()
    print(f"{who:28}{early:16.1%}{ever:16.1%}{paused[:, 1].mean():12.1f}")


def simulated_careers(kind: str, masks, rng):
    """Half of the people work beside a weak model, and half beside a strong one."""
    changed = [mask.any() for mask in masks]
    for model in [*MODELS.values()] * (PEOPLE // len(MODELS)):
        gold = [masks[index] for index in pick_gold(changed, rng)]
        yield career(gold_answers(PROFILES[kind], gold, model, rng), TASKS)


def real_careers(name: str, tiles, rng):
    """One real person's answers, as gold drawn and ordered afresh each time."""
    answers = [GoldAnswer(tile.truth, None, tile.answers[name]) for tile in tiles]
    changed = [tile.truth.any() for tile in tiles]
    for _ in range(PEOPLE):
        yield career((answers[index] for index in rng.permutation(pick_gold(changed, rng))), TASKS)


def merged_iou(kinds, masks, seed: int, *, pausing: bool) -> list[float]:
    """IoU at overlap 3, by majority and by the default."""
    rng, model = np.random.default_rng(seed), MODELS["strong"]
    gold, work = split_gold(masks, rng)
    guesses = [model.draw(truth, None, rng) for truth in work]
    team = Team.hire(kinds, gold, model, rng)
    tiles = [
        team.answer(*pair, 3, rng, pausing=pausing) for pair in zip(work, guesses, strict=True)
    ]
    scores = []
    for method in Majority(), Pooled():
        snapshot = method.fit(team.gold + tiles, 2)
        scores.append(pooled_iou((method.merge(tile, 2, snapshot).mask for tile in tiles), work))
    return scores


def main() -> None:
    rng, levir = np.random.default_rng(0), levir_masks()
    print(f"{'paused':28}{'within 10 gold':>16}{f'in {TASKS} tasks':>16}{'gold met':>12}")
    for kind in (*BAD, "careful", "careless"):
        report(f"{kind}, LEVIR", simulated_careers(kind, levir, rng))
    report("careful, Sentinel-2", simulated_careers("careful", oscd_masks(), rng))
    zambia = crowd_tiles("irrigation_zambia")
    for name in zambia[0].answers:
        report(f"{name}, Zambia", real_careers(name, zambia, rng))

    print(f"\n{'merged IoU, team of 10':28}{'majority':>16}{'pooled':>16}")
    for title, kinds, pausing in (
        ("all careful", ["careful"] * 10, True),
        ("4 bad", ["careful"] * 6 + [*BAD], True),
        ("4 bad, nobody paused", ["careful"] * 6 + [*BAD], False),
    ):
        scores = [merged_iou(kinds, levir, seed, pausing=pausing) for seed in range(TEAMS)]
        print(f"{title:28}" + "".join(f"{score:16.3f}" for score in np.mean(scores, axis=0)))


if __name__ == "__main__":
    main()
