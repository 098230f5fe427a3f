"""The run-length code of Label Studio's brush.

A stream of bits, highest first. The header gives the count of values (32 bits; four values a
pixel, RGBA), the bits in a value less one (5), and four widths less one (4 each). Each block has a
repeat flag (1), which width to use (2), its length less one (that width), and then one value to
repeat, or `length` values.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from label_configs.errors import ResultError

Integers = NDArray[np.int64]

CHANNELS = 4
HEADER_BITS = 53
MAX_PIXELS = 8192 * 8192
MAX_BYTES = 4 * 2**20  # Pure noise on 1024 x 1024 pixels takes 1.5 MB.

# With this width every block that we write is three whole bytes, so no bits need packing.
_WIDTH = 13
_LONGEST_RUN = 2**_WIDTH // CHANNELS


def encode(mask: NDArray[np.bool_]) -> list[int]:
    """The `rle` of a brush region that paints the true pixels of a (height, width) mask."""
    flat = mask.ravel()
    is_start = np.empty(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=is_start[1:])
    is_start[::_LONGEST_RUN] = True
    starts = np.flatnonzero(is_start)
    lengths = np.diff(starts, append=flat.size) * CHANNELS
    blocks = 1 << 23 | (lengths - 1) << 8 | flat[starts] * 255
    body = blocks.astype(">u4").view(np.uint8).reshape(-1, 4)[:, 1:].tobytes()
    header = flat.size * CHANNELS << 21 | 7 << 16 | (_WIDTH - 1) * 0x1111
    bits = (header << 8 * len(body) | int.from_bytes(body)) << -HEADER_BITS % 8
    return list(bits.to_bytes(len(body) + 7))


def decode(rle: Sequence[int], shape: tuple[int, int]) -> NDArray[np.uint8]:
    """The opacity, 0 to 255, that a brush region gives each pixel of a (height, width) image."""
    data = _as_bytes(rle)
    header = int.from_bytes(data[:7]) >> -HEADER_BITS % 8
    height, width = shape
    if height * width > MAX_PIXELS:
        raise ResultError(f"a brush region of {width} x {height} is over {MAX_PIXELS:,} pixels")
    if header >> 21 != height * width * CHANNELS or header >> 16 & 31 != 7:
        raise ResultError(f"a brush region was not drawn on an image of {width} x {height}")
    widths = [(header >> shift & 15) + 1 for shift in (12, 8, 4, 0)]

    # The 32 bits from each byte on, so that any field is one look-up and a shift.
    words: Integers = np.ndarray(len(data), ">u4", data + bytes(3), strides=1).astype(np.int64)

    def field(at: Integers, bits: Integers | int) -> Integers:
        return np.asarray((words[at >> 3] >> (32 - (at & 7) - bits)) & ((1 << bits) - 1))

    blocks = np.array(_block_positions(words, widths, header >> 21))
    kinds = field(blocks, 3)
    length_bits = np.array(widths)[kinds & 3]
    lengths = field(blocks + 3, length_bits) + 1
    values_at = blocks + 3 + length_bits
    ends = np.cumsum(lengths)
    starts = ends - lengths
    pixels = ends // CHANNELS - starts // CHANNELS
    alpha = np.repeat(field(values_at, 8).astype(np.uint8), pixels)

    # That is right for repeats. In the other blocks, each pixel has a value of its own.
    literal = np.flatnonzero(kinds < 4)
    counts = pixels[literal]
    block = np.repeat(literal, counts)
    nth = np.arange(len(block)) - np.repeat(np.cumsum(counts) - counts, counts)
    pixel = starts[block] // CHANNELS + nth
    alpha[pixel] = field(values_at[block] + 8 * (pixel * CHANNELS + 3 - starts[block]), 8)
    return alpha.reshape(shape)


def _block_positions(words: Integers, widths: list[int], values: int) -> list[int]:
    """The bit at which each block starts: the one step that cannot be vectorised."""
    layouts = [(29 - w, (1 << w) - 1, 11 + w, kind < 4) for kind, w in enumerate(widths * 2)]
    word_at = words.data
    positions = []
    at, end = HEADER_BITS, 8 * len(words)
    while values > 0 and at < end:
        positions.append(at)
        word = word_at[at >> 3] << (at & 7)
        shift, low_bits, size, is_literal = layouts[word >> 29 & 7]
        more = word >> shift & low_bits
        values -= more + 1
        at += size + 8 * more if is_literal else size
    if values or at > end or not positions:
        raise ResultError("a brush region is cut short or damaged")
    return positions


def guess_shape(rle: Sequence[int]) -> tuple[int, int]:
    """For old exports, which give no size: of those that fit, the one whose rows are most alike."""
    count = int.from_bytes(_as_bytes(rle)[:4]) // CHANNELS
    painted = decode(rle, (1, count))[0] > 0
    if painted.all() or not painted.any():
        raise ResultError("a brush region gives no clue to the size of its image")
    widths = np.arange(1, min(count, 4 * math.isqrt(count)))
    widths = widths[(count % widths == 0) & (16 * widths**2 >= count)]
    if not widths.size:
        raise ResultError("a brush region fits no image")
    width = min(widths.tolist(), key=lambda w: np.count_nonzero(painted[w:] != painted[:-w]))
    return count // width, width


def _as_bytes(rle: Sequence[int]) -> bytes:
    try:
        if len(rle) > MAX_BYTES:
            raise ResultError(f"a brush region is over {MAX_BYTES >> 20} MB")
        return bytes(list(rle))
    except (TypeError, ValueError) as error:
        raise ResultError("a brush region is not a list of bytes") from error
