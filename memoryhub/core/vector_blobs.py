"""A vector as SQLite stores it: a scale, a byte for each number, and a closing mark.

The mark makes the length odd. A blob of even length is older, and holds float32.
"""

import struct

import numpy as np
from numpy.typing import NDArray

SCALE = struct.Struct("<f")
# The closing marks, for an even and for an odd count of numbers.
BYTES = b"b"
PADDED_BYTES = b"\0p"
# Closes an older blob of float16.
HALVES = b"h"


def encode(vector: NDArray[np.float32]) -> bytes:
    """A cosine with the result is off by less than a thousandth, as a rule."""
    largest = float(np.abs(vector).max(initial=0))
    steps = np.zeros_like(vector)
    scale = 0.0
    if largest > 0:
        steps = np.rint(vector / largest * 127)
        # This keeps the vector's length, which cosines rely on.
        scale = float(np.linalg.norm(vector) / np.linalg.norm(steps))
    mark = PADDED_BYTES if len(vector) % 2 else BYTES
    return SCALE.pack(scale) + steps.astype(np.int8).tobytes() + mark


def decode(blob: bytes) -> NDArray[np.float32]:
    if len(blob) % 2 == 0:
        return np.frombuffer(blob, dtype="<f4")
    if blob.endswith(HALVES):
        return np.frombuffer(blob[:-1], dtype="<f2").astype(np.float32)
    mark = BYTES if blob.endswith(BYTES) else PADDED_BYTES
    steps = np.frombuffer(blob[SCALE.size : -len(mark)], dtype=np.int8)
    (scale,) = SCALE.unpack_from(blob)
    return np.multiply(steps, scale, dtype=np.float32)
