"""The compiled kernel that enters successors into the table of states. It is trusted.

A table entry is some bits of a key's hash and the state's number from 1. The key itself is always
compared, so two states never pass for one.
"""

from typing import Any

from schedproof.kernel.python.intrinsics import mix, prefetch
from schedproof.kernel.search import rows

(
    KEY_WORDS,
    TABLE_MASK,
    STATES,
    ENTERED,
    KEEPS_EDGES,
    EDGES,
    SOURCES,
    LABELS_END,
    MOST_LIVE,
    CLASSES,
    _HASHES,
) = range(11)

LABEL_CACHE, EDGE_CACHE = 1 << 18, 1 << 12
"""The two parts of `cache`. They forget, which costs only a second copy of a label or an edge."""
MAX_CLASSES = 4096
_INDEX_BITS = 31
_INDEX_MASK = (1 << _INDEX_BITS) - 1
_AHEAD = 32
COUNTER_WORDS = _HASHES + _AHEAD

Memory = Any


def _hash(words: Memory, start: int, count: int) -> int:
    code = 0x2545F4914F6CDD1
    for at in range(start, start + count):
        code = mix(code, words[at])
    return code


def _same(left: Memory, at: int, right: Memory, start: int, count: int) -> bool:
    differences = 0
    for offset in range(count):
        differences |= left[at + offset] ^ right[start + offset]
    return differences == 0


def _refill(counters: Memory, table: Memory, keys: Memory) -> None:
    words, mask, states = counters[KEY_WORDS], counters[TABLE_MASK], counters[STATES]
    for state in range(counters[ENTERED], states):
        prefetch(table, _hash(keys, min(state + _AHEAD, states - 1) * words, words) & mask)
        code = _hash(keys, state * words, words)
        slot = code & mask
        while table[slot]:
            slot = slot + 1 & mask
        table[slot] = code & ~_INDEX_MASK | state + 1


def _label_at(
    counters: Memory,
    cache: Memory,
    labels: Memory,
    classes: Memory,
    out: Memory,
    at: int,
    size: int,
) -> int:
    """Where the label is kept."""
    slot = _hash(out, at, size) & LABEL_CACHE - 1
    start = int(cache[slot])
    if start and _same(labels, start, out, at, size):
        return start
    start = int(counters[LABELS_END])
    cache[slot] = start
    for offset in range(size):
        labels[start + offset] = out[at + offset]
    counters[LABELS_END] = start + size
    live, arrived = out[at + rows.LIVE], out[at + rows.ARRIVED] & rows.COUNT_MASK
    counters[MOST_LIVE] = max(counters[MOST_LIVE], live + arrived)
    for arrival in range(arrived):
        job_class, known = out[at + rows.FATES + live + 2 * arrival + 1], counters[CLASSES]
        if known <= MAX_CLASSES and all(classes[index] != job_class for index in range(known)):
            classes[known] = job_class
            counters[CLASSES] = known + 1
    return start


def enter(
    counters: Memory,
    table: Memory,
    keys: Memory,
    parents: Memory,
    first_edges: Memory,
    edges: Memory,
    cache: Memory,
    labels: Memory,
    classes: Memory,
    out: Memory,
    size: int,
) -> int:
    """An edge is two cells: its target, and where its label is kept."""
    _refill(counters, table, keys)
    words, mask, states = counters[KEY_WORDS], counters[TABLE_MASK], counters[STATES]
    row = ahead = entered = hashed = 0
    while row < size:
        # The table and the keys are far larger than any cache, so ask for them well ahead.
        while hashed < entered + _AHEAD and ahead < size:
            counters[_HASHES + hashed % _AHEAD] = code = _hash(out, ahead + rows.KEY, words)
            prefetch(table, code & mask)
            ahead += rows.KEY + words + out[ahead + rows.LABEL_WORDS]
            hashed += 1
        soon = counters[_HASHES + (entered + _AHEAD // 2) % _AHEAD]
        if (entry := table[soon & mask]) ^ soon <= _INDEX_MASK:
            prefetch(keys, ((entry & _INDEX_MASK) - 1) * words)
        key, source = row + rows.KEY, out[row + rows.SOURCE]
        code = counters[_HASHES + entered % _AHEAD]
        entered += 1
        slot, target = code & mask, states
        while entry := table[slot]:
            state = (entry & _INDEX_MASK) - 1
            if entry ^ code <= _INDEX_MASK and _same(keys, state * words, out, key, words):
                target = state
                break
            slot = slot + 1 & mask
        if target == states:
            table[slot] = code & ~_INDEX_MASK | states + 1
            parents[states] = source
            for offset in range(words):
                keys[states * words + offset] = out[key + offset]
            states += 1
        length = out[row + rows.LABEL_WORDS]
        if counters[KEEPS_EDGES]:
            edge = counters[EDGES]
            while counters[SOURCES] <= source:
                first_edges[counters[SOURCES]] = edge
                counters[SOURCES] += 1
            label = _label_at(counters, cache, labels, classes, out, key + words, length)
            # Outcomes that differ only in jobs that leave are one edge.
            slot = LABEL_CACHE + (mix(target << _INDEX_BITS, label) & EDGE_CACHE - 1)
            twin = cache[slot]
            is_own = first_edges[source] <= twin < edge
            if not (is_own and edges[2 * twin] == target and edges[2 * twin + 1] == label):
                edges[2 * edge], edges[2 * edge + 1], cache[slot] = target, label, edge
                edge += 1
            counters[EDGES] = first_edges[counters[SOURCES]] = edge
        row = key + words + length
    counters[STATES] = counters[ENTERED] = states
    return 0
