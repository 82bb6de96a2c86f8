"""Sums of shares of a GPU that lose nothing, however many are added and taken away again."""

from collections.abc import Callable

import numpy as np

from schedproof.tools.histories.doubts import Floats

_GRAINS = (1.0, 2.0**-26, 2.0**-52, 2.0**-78)
_SPELLING = 2.0**-50
"""The part of a share by which its float may differ from what the log says."""


def exactly(sums_of: Callable[[Floats], Floats], share: Floats) -> Floats:
    """`sums_of(share)`, for a function that only adds and subtracts its values.

    Each share is cut into pieces that are small multiples of one grain, which floats add without
    rounding. Ten floats of 0.1 then make a little over 1, so a sum is whole if only the spelling of
    its shares as floats keeps it from that.
    """
    total: Floats | float = 0.0
    for grain in _GRAINS:
        piece = np.floor(share / grain) * grain
        total, share = total + sums_of(piece), share - piece
        if not share.any():
            break
    whole = np.round(total)
    return np.where(abs(total - whole) <= whole * _SPELLING, whole, total)
