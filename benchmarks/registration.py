"""Known shifts, put into real pairs and measured again. Errors are from the pair's own shift."""

import numpy as np
from scipy import ndimage

from benchmarks.mask_data import data_folder
from imagery.registration import measure
from imagery.scene import Pixels, open_scene

PAIRS = ("oscd/*/A/[a-z]*.tif", "landsat_taizhou/A/*", "levir_cd/scenes/A/*")
MOST = 10


def real_pairs(imagery):
    for path in sorted(path for pattern in PAIRS for path in imagery.glob(pattern)):
        with open_scene([path, path.parents[1] / "B" / path.name]) as scene:
            yield path.stem, scene.read(), scene.tiles(256)


def measured(pixels, windows, shift=(0, 0)):
    after = [ndimage.shift(b.astype(np.float32), shift[::-1], order=3) for b in pixels.bands[1]]
    valid = pixels.valid & ndimage.shift(pixels.valid, shift[::-1], order=0)
    bands, whole = np.stack([pixels.bands[0], after]), windows[0]._replace(left=0, top=0)
    return measure([Pixels(bands[w.within(whole)], valid[w.within(whole)]) for w in windows])


def errors(pixels, windows, trials, rng):
    own, shifts = measured(pixels, windows), rng.uniform(-MOST, MOST, (trials, 2))
    found = [measured(pixels, windows, shift) or (np.inf, np.inf) for shift in shifts]
    return own, np.hypot(*(found - shifts - own).T)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for name, pixels, windows in real_pairs(data_folder() / "imagery"):
        own, found = errors(pixels, windows, 20, rng)
        before, after = pixels.bands
        unrelated = [np.roll(after[:, ::-1], n, axis=2) for n in range(0, 200, 20)]
        false = sum(
            bool(measured(Pixels(np.stack([before, x]), pixels.valid), windows)) for x in unrelated
        )
        known = found[np.isfinite(found)]
        typical = f"median {np.median(known):.2f}, worst {known.max():.2f} in {len(known)} found"
        print(f"{name:12} own shift {own}, error {typical}, {false} of 10 unrelated pairs matched")
