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
    COUNTER_WORDS,
) = range(11)

LABEL_CACHE = 1 << 16
MAX_CLASSES = 4096
_INDEX_BITS = 31
_INDEX_MASK = (1 << _INDEX_BITS) - 1
_AHEAD = 24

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
    """Where the label is kept. The cache forgets, which costs only a second copy."""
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
    row = ahead = lead = 0
    while row < size:
        # The table is far larger than any cache, so ask for its slots well before they are needed.
        while lead < _AHEAD and ahead < size:
            prefetch(table, _hash(out, ahead + rows.KEY, words) & mask)
            ahead += rows.KEY + words + out[ahead + rows.LABEL_WORDS]
            lead += 1
        lead -= 1
        key, source = row + rows.KEY, out[row + rows.SOURCE]
        code = _hash(out, key, words)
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
            edges[2 * edge] = target
            edges[2 * edge + 1] = _label_at(
                counters, cache, labels, classes, out, key + words, length
            )
            counters[EDGES] = edge + 1
            first_edges[counters[SOURCES]] = edge + 1
        row = key + words + length
    counters[STATES] = counters[ENTERED] = states
    return 0
