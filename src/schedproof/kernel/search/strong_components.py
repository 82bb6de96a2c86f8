"""The compiled kernel that finds the strong components of the graph of states. It is trusted.

A node is a state, or a state and a job's position in it. Tarjan's algorithm finds the components
among the edges that are not barred, and on the way out gives each node a value: the longest wait
that is still to come, or how the node stands to the loops that have every wanted mark.
"""

from typing import Any

from schedproof.kernel.cpython.liveness_marks import MOST_MARKS
from schedproof.kernel.python.intrinsics import mark, prefetch, release
from schedproof.kernel.search import rows

(
    POSITIONS,
    SOURCES,
    FOLLOWS_JOB,
    MEASURES_WAITS,
    WEIGHS_BY_COST,
    BARRED,
    WANTED,
    ASKED,
    OUTSIDERS,
    ARRIVING,
    JOB_CLASS,
    HEEDS_KNOWN,
    WORST,
    WORST_FROM,
    STUCK,
    FIRST_ASKED,
    SEEN_AT_ZERO,
    SEEN_ABOVE_ZERO,
    CONTROL_WORDS,
) = range(19)
"""Jobs that arrive with the class ARRIVING, which may be a range, are followed as JOB_CLASS.

`known` has an earlier pass's value for each state. With HEEDS_KNOWN, waits count only on the way
to a state whose value is above 0, and a search for loops takes such a state to lead to one.
"""
ENDLESS = (1 << 31) - 2
LEADS_TO_LOOP, ON_LOOP = 1, 2
NO_NODE = 1 << 62
ARRIVALS, EVERY_POSITION = -1, -2

Memory = Any


def marks_of(labels: Memory, label: int) -> int:
    marks: int = labels[label + rows.ARRIVED] >> rows.COUNT_BITS
    return marks


def fate_of(control: Memory, labels: Memory, label: int, position: int) -> int:
    """As `Observer.fates`, and -1 for an edge that may not be taken."""
    if marks_of(labels, label) & control[BARRED]:
        return -1
    if not control[FOLLOWS_JOB]:
        return 2
    fate: int = labels[label + rows.FATES + position]
    if (narrowed := fate >> rows.NARROWED_SHIFT) and control[MEASURES_WAITS]:
        fate = fate if rows.includes(labels[label + narrowed], control[JOB_CLASS]) else -1
    if fate < 0:
        return -1
    return -1 if fate >> rows.FATE_BITS & control[OUTSIDERS] else fate & rows.FATE_MASK


def measure(
    control: Memory,
    first_edges: Memory,
    edges: Memory,
    labels: Memory,
    values: Memory,
    known: Memory,
    open_nodes: Memory,
    path: Memory,
    start: int,
    end: int,
    position: int,
) -> int:
    """Follow, from states `start` to `end`, the job at `position`, or those that it stands for.

    A cell of `values` is 0 until its node is seen, then the lowest place in `open_nodes` (from 1)
    that it reaches, and in the end -1 less its value.
    """
    positions, sources = control[POSITIONS], control[SOURCES]
    measures_waits, heeds_known = control[MEASURES_WAITS], control[HEEDS_KNOWN]
    graph = (first_edges, edges, labels)

    def edges_end(state: int) -> Any:
        return first_edges[state + 1] if state < sources else 0

    def close(first: int, last: int) -> None:
        """`open_nodes[first:last]` is a component, and all that it leads to is closed."""
        value, inside, seen, has_loop, least, asked = 0, 0, 0, False, NO_NODE, NO_NODE
        for place in range(first, last):
            state, position = open_nodes[2 * place], open_nodes[2 * place + 1]
            least = min(least, state * positions + position)
            if heeds_known and not measures_waits and known[state] < -1:
                value = max(value, LEADS_TO_LOOP)
            for edge in range(first_edges[state], edges_end(state)):
                target, label = edges[2 * edge], edges[2 * edge + 1]
                fate = fate_of(control, labels, label, position)
                if fate < 0 or (heeds_known and measures_waits and known[target] == -1):
                    continue
                marks = marks_of(labels, label)
                seen |= marks
                if fate:
                    later = values[target * positions + (fate >> 1) - 1]
                    # Edges of one state differ in what they choose, so the asking one must lead on.
                    if marks & control[ASKED] and later != -1:
                        asked = min(asked, state)
                    waited = fate & measures_waits
                    if control[WEIGHS_BY_COST]:
                        waited *= marks >> MOST_MARKS
                    if later < 0:
                        value = max(value, -1 - later + waited)
                    else:
                        inside, has_loop = inside | marks, True
                        value = ENDLESS if waited else value
        is_stuck = has_loop and inside & control[WANTED] == control[WANTED]
        if not measures_waits:
            value = ON_LOOP if is_stuck else min(value, LEADS_TO_LOOP)
        for place in range(first, last):
            node = open_nodes[2 * place] * positions + open_nodes[2 * place + 1]
            values[node] = -1 - min(value, ENDLESS)
        control[SEEN_ABOVE_ZERO if value else SEEN_AT_ZERO] |= seen
        if value:
            control[FIRST_ASKED] = min(control[FIRST_ASKED], asked)
        if is_stuck:
            control[STUCK] = min(control[STUCK], least)

    def visit(state: int, position: int) -> Any:
        node, depth, count = state * positions + position, 0, 0
        is_new = values[node] == 0
        while is_new or depth:
            if is_new:
                open_nodes[2 * count], open_nodes[2 * count + 1] = state, position
                path[2 * depth], path[2 * depth + 1] = count, first_edges[state]
                values[state * positions + position] = count + 1
                depth, count, is_new = depth + 1, count + 1, False
                for edge in range(first_edges[state], edges_end(state)):
                    prefetch(values, edges[2 * edge] * positions)
            place, edge = path[2 * depth - 2], path[2 * depth - 1]
            source, own = open_nodes[2 * place], open_nodes[2 * place + 1]
            low, last = values[source * positions + own], edges_end(source)
            while edge < last and not is_new:
                if (fate := fate_of(control, labels, edges[2 * edge + 1], own)) > 0:
                    state, position = edges[2 * edge], (fate >> 1) - 1
                    seen = values[state * positions + position]
                    is_new = seen == 0
                    low = seen if 0 < seen < low else low
                edge += not is_new
            values[source * positions + own], path[2 * depth - 1] = low, edge
            if not is_new:
                depth -= 1
                if low == place + 1:
                    close(place, count)
                    count = place
        return -1 - values[node]

    # Every call is inlined, so `visit` is called in one place, whatever the source of the roots.
    for state in range(start, end):
        used = mark()
        roots = [(state, position)] if position >= 0 else _roots(control, graph, state, position)
        for root in roots:
            if (value := visit(*root)) > control[WORST]:
                control[WORST], control[WORST_FROM] = value, state
        release(used)
    return 0


def _roots(control: Memory, graph: Any, state: int, which: int) -> list[tuple[int, int]]:
    first_edges, edges, labels = graph
    found = []
    for edge in range(first_edges[state], first_edges[state + 1]):
        label = edges[2 * edge + 1]
        live = labels[label + rows.LIVE]
        if which == EVERY_POSITION:
            return [(state, position) for position in range(live)]
        first = label + rows.FATES + live
        for arrival in range(labels[label + rows.ARRIVED] & rows.COUNT_MASK):
            if labels[first + 2 * arrival + 1] == control[ARRIVING]:
                found.append((edges[2 * edge], labels[first + 2 * arrival]))
    return found
