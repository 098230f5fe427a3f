"""Each command from start to exit, on a small input and on one ten times the usual size.

Beside each group is the bare cost of its I/O: a Python that reads the same files and does no more.
Below a command is its peer, where it has one.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import national, synthetic
from benchmarks.commands import python
from benchmarks.large_scene import write_scene
from tests.support.rasters import chips, picture

READ_RASTERS = """import sys, rasterio
for file in map(rasterio.open, sys.argv[1:]):
    for top in range(0, file.height, 1024):
        file.read(window=((top, min(top + 1024, file.height)), (0, file.width)))"""
READ_DATABASE = """import sys, sqlite3, numpy, sqlalchemy.orm
for table in ("entry", "answer"):
    sqlite3.connect(sys.argv[1]).execute(f"SELECT * FROM {table} WHERE id + 0 < 0").fetchall()"""
READ_TABLE = "import csv, sys, numpy; sum(1 for _ in csv.reader(open(sys.argv[1])))"
READ_PICTURES = """import sys, pathlib, numpy, PIL.Image
for path in pathlib.Path(sys.argv[1]).rglob("*.png"):
    PIL.Image.open(path).load()"""

# The peers, as a user would script them.
CROWD_KIT_TABLE = """import sys, pandas
from crowdkit.aggregation import DawidSkene
table = pandas.read_csv(sys.argv[1]).rename(columns={"annotator": "worker"})
DawidSkene().fit_predict(table).to_csv(sys.argv[2])"""
CROWD_KIT_MASKS = """import sys, pathlib, numpy, pandas, PIL.Image
from crowdkit.aggregation import SegmentationEM
folder = pathlib.Path(sys.argv[1])
rows = [(p.parent.name, p.stem, numpy.array(PIL.Image.open(p)) > 0) for p in folder.glob("*/*.png")]
table = pandas.DataFrame(rows, columns=["task", "worker", "segmentation"])
for task, mask in SegmentationEM().fit_predict(table).items():
    PIL.Image.fromarray(mask).save(folder.parent / f"{task}.png")"""
SCIKIT_LEARN = """import sys, rasterio
from sklearn.metrics import confusion_matrix
print(confusion_matrix(*(rasterio.open(p).read(1).ravel() for p in sys.argv[1:])))"""


def scenes(folder, is_large, model):
    """A pair of 1,024 or 10,240 pixels a side, with its truth."""
    before, after, truth = write_scene(folder, 10_240 if is_large else 1024)
    here, found = ("-C", folder / "c"), folder / "map.tif"
    yield "bare read of the pair", ["-c", READ_RASTERS, before, after]
    yield "`--help`", ["--help"]
    yield "`init`", ["init", folder / "c"]
    yield "`add`", [*here, "add", before, after]
    yield "`add --gold --labels`", [*here, "add", "--gold", truth, "--labels", truth]
    yield "`export`, training data", [*here, "export", folder / "data"]
    yield "the same again", [*here, "export", folder / "data"]
    yield "`export --format coco`", [*here, "export", folder / "data", "--format", "coco"]
    yield "`train`, for 3 s", ["train", folder / "data", "-o", folder / "m", "--minutes", 0.05]
    yield "`models import`", [*here, "models", "import", model]
    yield "`export map.gpkg`", [*here, "export", folder / "own.gpkg"]
    yield "`area`, after that", [*here, "area"]
    yield "`predict`", ["predict", model, before, after, "-o", found]
    yield "`detect`", ["detect", before, after, "-o", folder / "any.tif"]
    yield "`polygons`", ["polygons", found, "-o", folder / "map.gpkg"]
    yield "`evaluate`", ["evaluate", found, truth]
    yield "scikit-learn's confusion matrix", ["-c", SCIKIT_LEARN, found, truth]
    yield "`models export`", [*here, "models", "export", "-o", folder / "live"]


def campaigns(folder, is_large, model):
    """1,000 tiles, 5 people and 2,500 answers, or 100,000, 300 and 250,000."""
    synthetic.build(folder, *((100_000, 300, 250_000) if is_large else (1000, 5, 2500)))
    yield "bare scan of the database", ["-c", READ_DATABASE, folder / "campaign.db"]
    for command in (
        "status",
        "annotators",
        "annotators expert person1@example.com",
        "leaderboard",
        "models",
        "password",
        "credentials",
        "database",
    ):
        yield f"`{' '.join(command.split()[:2])}`", ["-C", folder, *command.split()]


def answers(folder, is_large, model):
    """Tables of 20,000 or 2 million answers, and folders of 5 masks for 20 or 400 tasks."""
    table, *gold = national.simulated(folder, share=1 if is_large else 0.01)
    yield "bare read of the table", ["-c", READ_TABLE, table]
    yield "`aggregate`, a table", ["aggregate", table, *gold, "-o", folder / "labels.csv"]
    yield "crowd-kit's Dawid-Skene", ["-c", CROWD_KIT_TABLE, table, folder / "theirs.csv"]
    rng = np.random.default_rng(0)
    for task in range(400 if is_large else 20):
        for person, (top, left) in enumerate(rng.integers(40, 60, (5, 2))):
            mask = np.zeros((256, 256), np.uint8)
            mask[top : top + 99, left : left + 99] = 255
            picture(folder / "masks" / str(task) / f"{person}.png", mask)
    yield "bare read of the masks", ["-c", READ_PICTURES, folder / "masks"]
    yield "`aggregate`, masks", ["aggregate", folder / "masks", "-o", folder / "merged"]
    yield "crowd-kit's EM", ["-c", CROWD_KIT_MASKS, folder / "masks"]


def folders(folder, is_large, model):
    """30 or 1,000 pairs of PNG, 256 pixels a side."""
    before, after, truth = chips(folder, 1000 if is_large else 30, side=256)
    yield "bare read of the pictures", ["-c", READ_PICTURES, folder]
    python("-m", "terraloop", "init", folder / "c")
    yield "`add --gold`, folders", ["-C", folder / "c", "add", before, after, "--gold", truth]
    yield "`predict`, folders", ["predict", model, before, after, "-o", folder / "found"]
    yield "`evaluate`, folders", ["evaluate", folder / "found", truth]


def timed(group, is_large, model):
    with tempfile.TemporaryDirectory() as folder:
        for name, arguments in group(Path(folder), is_large, model):
            is_bare = arguments[0] == "-c"
            _, seconds, peak = python(*(() if is_bare else ("-m", "terraloop")), *arguments)
            yield name, f"{seconds:.1f} s, {peak:.2f} GB"


def main() -> None:
    groups = {group.__name__: group for group in (scenes, folders, campaigns, answers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="From `terraloop train` on LEVIR-CD.")
    parser.add_argument("--only", choices=groups, nargs="+", default=groups)
    options = parser.parse_args()
    print("| Command | Small | Large |\n| --- | --- | --- |")
    for group in map(groups.get, options.only):
        small = dict(timed(group, False, options.model))
        for name, large in timed(group, True, options.model):
            print(f"| {name} | {small[name]} | {large} |", flush=True)


if __name__ == "__main__":
    main()
