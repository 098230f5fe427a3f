"""The brush's run-length code beside label-studio-sdk's, on whole LEVIR masks and on one tile.

Both sides decode what the SDK encoded. Times are the least of nine runs.
"""

import timeit

import numpy as np
from label_studio_sdk.converter import brush

from benchmarks.mask_data import levir_masks
from label_configs import rle


def milliseconds(work, *arguments):
    return 1000 * min(timeit.repeat(lambda: work(*arguments), number=1, repeat=9))


def main() -> None:
    masks = [(f"LEVIR scene {n}", mask) for n, mask in enumerate(levir_masks("scenes"), 1)]
    masks.append(("busiest test tile", max(levir_masks("test"), key=np.sum)))
    print(f"{'':20}{'':8}{'SDK, ms':>10}{'ours, ms':>10}{'ratio':>8}")
    for name, mask in masks:
        painted, grey = mask > 0, mask * np.uint8(255)
        code = brush.mask2rle(grey)
        assert np.array_equal(rle.decode(code, mask.shape), grey)
        assert np.array_equal(brush.decode_rle(rle.encode(painted))[3::4], grey.ravel())
        for step, theirs, ours in (
            ("encode", milliseconds(brush.mask2rle, grey), milliseconds(rle.encode, painted)),
            (
                "decode",
                milliseconds(brush.decode_rle, code),
                milliseconds(rle.decode, code, mask.shape),
            ),
        ):
            print(f"{name:20}{step:8}{theirs:10.2f}{ours:10.2f}{theirs / ours:8.0f}")


if __name__ == "__main__":
    main()
