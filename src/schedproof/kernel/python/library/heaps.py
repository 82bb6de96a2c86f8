"""The modules `heapq` and `bisect`.

A heap's layout decides the order of its ties, and can be seen, so these make the same comparisons
and the same moves as CPython's do.
"""
# mypy: ignore-errors

from collections import deque

from schedproof.kernel.python.intrinsics import give_up


def _require_list(heap):
    if not isinstance(heap, list):
        raise TypeError


def _rise(heap, top, at):
    while at > top and heap[at] < heap[(at - 1) // 2]:
        parent = (at - 1) // 2
        heap[at], heap[parent] = heap[parent], heap[at]
        at = parent


def _sink(heap, top):
    """Down to a leaf by the smaller children, and then up again as far as it belongs."""
    at = top
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[at], heap[child] = heap[child], heap[at]
        at = child
    _rise(heap, top, at)


def heappush(heap, item, /):
    _require_list(heap)
    heap.append(item)
    _rise(heap, 0, len(heap) - 1)


def heappop(heap, /):
    _require_list(heap)
    last = heap.pop()
    return heapreplace(heap, last) if heap else last


def heapreplace(heap, item, /):
    _require_list(heap)
    least = heap[0]
    heap[0] = item
    _sink(heap, 0)
    return least


def heappushpop(heap, item, /):
    _require_list(heap)
    return heapreplace(heap, item) if heap and heap[0] < item else item


def heapify(heap, /):
    _require_list(heap)
    if len(heap) > 2500:
        give_up("CPython builds a large heap in another order")
    for top in reversed(range(len(heap) // 2)):
        _sink(heap, top)


def _first(n, items, key, largest):
    if not isinstance(n, int) or n < 1:
        give_up("what is evaluated for such a count depends on the version of Python")
    # CPython takes each key as the item arrives, unless it knows that all items are wanted.
    if isinstance(items, list) and n > 1 and n >= len(items):
        return sorted(items, key=key, reverse=largest)[:n]
    if key is None:
        ordered = sorted(items, reverse=largest)
        _require_ties_to_be_equal(n, ordered)
        return ordered[:n]
    keyed = [(key(item), item) for item in items]
    _require_ties_to_be_equal(n, [rank for rank, _ in keyed])
    return [item for _, item in sorted(keyed, key=lambda pair: pair[0], reverse=largest)[:n]]


def _require_ties_to_be_equal(n, keys):
    """For more than one item, CPython keeps a heap of tuples in which a place follows each key.

    That is a stable sort only if such tuples have an order, and a sort of them gives up if not.
    Where it cannot give up, it is dead code.
    """
    if n > 1:
        sorted(keys, key=lambda key: (key, 0))


def nsmallest(n, iterable, key=None):
    return _first(n, iterable, key, False)


def nlargest(n, iterable, key=None):
    return _first(n, iterable, key, True)


def _bisect(items, low, high, key, goes_before):
    is_high_usual = high is None or (isinstance(high, int) and 0 <= high < 2**58)
    if not (isinstance(low, int) and abs(low) < 2**58 and is_high_usual):
        give_up("these bounds are not compiled")
    if not isinstance(items, list | tuple | deque):
        give_up("this is no sequence that is compiled")
    if low < 0:
        raise ValueError
    low, high = int(low), len(items) if high is None else int(high)
    while low < high:
        middle = (low + high) // 2
        if goes_before(items[middle] if key is None else key(items[middle])):
            high = middle
        else:
            low = middle + 1
    return low


def bisect_right(a, x, lo=0, hi=None, *, key=None):
    return _bisect(a, lo, hi, key, lambda item: x < item)


def bisect_left(a, x, lo=0, hi=None, *, key=None):
    return _bisect(a, lo, hi, key, lambda item: not item < x)


def insort_right(a, x, lo=0, hi=None, *, key=None):
    at = bisect_right(a, x if key is None else key(x), lo, hi, key=key)
    a.insert(at, x)


def insort_left(a, x, lo=0, hi=None, *, key=None):
    at = bisect_left(a, x if key is None else key(x), lo, hi, key=key)
    a.insert(at, x)
