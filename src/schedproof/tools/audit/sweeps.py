"""Two questions about many ranges at once, each answered in O(n log n) by whole-array steps."""

import numpy as np

from schedproof.tools.histories.doubts import Floats, Ints


def smaller_in_prefix(values: Floats, lengths: Ints, limits: Floats) -> Ints:
    """How many of `values[:length]` are below `limit`, for each pair. This is a wavelet matrix.

    The values' ranks are partitioned by each bit in turn, from the highest. Each question follows
    the range of those that agree with its limit so far, and counts those that fall below it.
    """
    distinct = np.unique(values)
    ranks, below = (np.searchsorted(distinct, each).astype(np.int32) for each in (values, limits))
    low, high = np.zeros(len(lengths), np.int32), lengths.astype(np.int32)
    counts, zeros = np.zeros(len(lengths), np.int32), np.zeros(len(values) + 1, np.int32)
    for bit in reversed(range(len(distinct).bit_length())):
        is_zero = ranks >> bit & 1 == 0
        np.cumsum(is_zero, out=zeros[1:])
        first, last, one = zeros.take(low), zeros.take(high), below >> bit & 1
        counts += one * (last - first)
        low = first + one * (zeros[-1] + low - 2 * first)
        high = last + one * (zeros[-1] + high - 2 * last)
        ranks = np.concatenate([ranks.compress(is_zero), ranks.compress(~is_zero)])
    return counts


def largest_covering(first: Ints, last: Ints, keys: Ints) -> Ints:
    """For each place from `min(first)` to `max(last)`, the largest key of a range that has it.

    It is -1 where none has. This is a sparse table run backwards: a range is two spans of a power
    of two, and each span hands its key down to its halves.
    """
    low, high = first - first.min(), last - first.min()
    is_edge = np.zeros(high.max() + 1, np.bool_)
    is_edge[low] = is_edge[high] = True
    edges, places = np.flatnonzero(is_edge), np.cumsum(is_edge, dtype=np.int32) - 1
    low, high = places[low], places[high]
    levels = (np.frexp(high - low)[1] - 1).astype(np.int8)
    spans = np.full(len(edges) - 1, -1, keys.dtype)
    for level in range(int(levels.max()), -1, -1):
        size, these = 1 << level, np.flatnonzero(levels == level)
        spans[size:] = np.maximum(spans[size:], spans[: len(spans) - size])
        np.maximum.at(spans, low[these], keys[these])
        np.maximum.at(spans, high[these] - size, keys[these])
    return np.repeat(spans, np.diff(edges))
