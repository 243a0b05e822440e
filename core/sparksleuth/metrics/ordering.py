"""Sorting a million rows."""

import numpy as np

from sparksleuth.model.tasks import Codes, Ints, Rows


def stable_order(keys: Ints | Codes) -> Rows:
    """As a stable `argsort`, for keys from 0 up."""
    key_bits, place_bits = int(keys.max(initial=0)).bit_length(), len(keys).bit_length()
    if key_bits <= 8:  # NumPy sorts bytes by counting.
        return np.argsort(keys.astype(np.uint8), kind="stable")
    if key_bits + place_bits >= 64:
        return np.argsort(keys, kind="stable")
    # Sorting numbers that hold their own places is many times quicker.
    packed = keys.astype(np.int64)
    packed <<= place_bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << place_bits) - 1
    return packed
