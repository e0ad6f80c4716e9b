"""Names for the arrays that cross module borders, and the few helpers that everyone needs."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]  # uint8; OpenCV's stubs promise no dtype
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Box = tuple[float, float, float, float]  # left, top, right, bottom
ZIP_ENTRY_COUNT = slice(-12, -10)  # in the record that ends an archive


def unit(vectors: Floats) -> Floats:
    """Scale each row to length 1. A row of zeros stays as it is."""
    scaled: Floats = vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True) + 1e-12)
    return scaled


def overlap(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """For each box of `a` and each of `b`: intersection over union, and the share of the first that is covered."""
    sides = np.maximum(np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2]), 0)
    shared = sides[..., 0] * sides[..., 1]
    area_a, area_b = ((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]) + 1e-9 for boxes in (a, b))
    return shared / (area_a[:, None] + area_b - shared), shared / area_a[:, None]


def keep_large_blocks() -> None:
    """Freeing one large block teaches glibc to keep such blocks, and not to ask the kernel again for every array."""
    np.empty(24 << 20, np.uint8)


def unpack(content: bytes) -> dict[str, NDArray[Any]]:
    """The arrays of an .npz file. Raises ValueError for any damage."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            arrays = dict(stored)
    except Exception as error:  # zipfile, zlib and numpy's header parser raise a dozen kinds between them
        raise ValueError(error) from None
    # No checksum covers the archive's directory, where a damaged length hides the entries after it.
    if len(arrays) != int.from_bytes(content[ZIP_ENTRY_COUNT], "little"):
        raise ValueError("arrays are missing")
    return arrays
