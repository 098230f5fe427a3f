"""`terraloop aggregate` at the size of a national campaign: labels, all agreements and alpha."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.commands import measured
from benchmarks.mask_data import data_folder

ANSWERS, TASKS, PEOPLE, CONTROLS = 2_088_515, 300_000, 335, 3000
WORDS = np.array(["No", "Yes", "Maybe"])


def simulated(folder, share=1):
    rng, answers, count = np.random.default_rng(0), int(share * ANSWERS), int(share * TASKS)
    truth, skill = rng.integers(2, size=count), rng.uniform(0.5, 0.95, PEOPLE)
    tasks = np.where(
        rng.random(answers) < 0.1, *rng.integers([[CONTROLS], [count]], size=(2, answers))
    )
    people = rng.choice(PEOPLE, answers, p=rng.dirichlet(np.full(PEOPLE, 0.5)))
    said = np.where(
        rng.random(answers) < skill[people], truth[tasks], rng.integers(3, size=answers)
    )
    rows = map(
        "chip-{},person-{},{}\n".format, tasks.tolist(), people.tolist(), WORDS[said].tolist()
    )
    (folder / "answers.csv").write_text("task,annotator,label\n" + "".join(rows))
    gold = "".join(f"chip-{task},{WORDS[truth[task]]}\n" for task in range(CONTROLS))
    (folder / "gold.csv").write_text("task,label\n" + gold)
    return folder / "answers.csv", "--gold", folder / "gold.csv"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        real = next((data_folder() / "crowd").glob("**/mapswipe_malawi/answers.csv*"))
        for title, inputs in (("MapSwipe", [real]), ("simulated", simulated(Path(name)))):
            for method in ("credibility", "dawid-skene"):
                output = "-o", Path(name, "labels.csv"), "--method", method
                _, seconds, peak = measured("aggregate", *inputs, *output)
                print(f"{title:10}{method:12}{seconds:5.1f} s{peak:6.2f} GB")
