"""The compiled kernel that finds the loop with the most cost for each tick. It is trusted.

Given the best loop so far, with cost C in T ticks, an edge gains T for each unit of its cost and
loses C if it is a tick. Bellman and Ford's sweeps either come to rest, which shows that no loop
gains, or the edges that they choose close a loop, which is then a better one.
"""

from typing import Any

from schedproof.kernel.cpython.liveness_marks import MOST_MARKS, TICK
from schedproof.kernel.search.strong_components import ON_LOOP, marks_of

SOURCES, BARRED, COST, TICKS, CONTROL_WORDS = range(5)
AT_REST, STILL_GAINING, BETTER_LOOP = range(3)

Memory = Any


def sweep(
    control: Memory,
    first_edges: Memory,
    edges: Memory,
    labels: Memory,
    known: Memory,
    gains: Memory,
    chosen: Memory,
    walks: Memory,
) -> int:
    """Over the states that `known` has on fair loops. `chosen` counts edges from 1."""
    sources, outcome = control[SOURCES], AT_REST
    for back in range(sources):
        state = sources - 1 - back
        walks[state] = 0
        if known[state] != -1 - ON_LOOP:
            continue
        for edge in range(first_edges[state], first_edges[state + 1]):
            target, marks = edges[2 * edge], marks_of(labels, edges[2 * edge + 1])
            if marks & control[BARRED] or known[target] != -1 - ON_LOOP:
                continue
            gain = (marks >> MOST_MARKS) * control[TICKS] - (marks & TICK) * control[COST]
            if gains[target] + gain > gains[state]:
                gains[state], chosen[state] = gains[target] + gain, edge + 1
                outcome = STILL_GAINING
    for first in range(sources if outcome else 0):
        state = first
        while chosen[state] and not walks[state]:
            walks[state] = first + 1
            state = edges[2 * chosen[state] - 2]
        if chosen[state] and walks[state] == first + 1:
            start, cost, ticks, is_round = state, 0, 0, False
            while not is_round:
                marks = marks_of(labels, edges[2 * chosen[state] - 1])
                cost, ticks = cost + (marks >> MOST_MARKS), ticks + (marks & TICK)
                state = edges[2 * chosen[state] - 2]
                is_round = state == start
            if cost * control[TICKS] > control[COST] * ticks:
                control[COST], control[TICKS] = cost, ticks
                outcome = BETTER_LOOP
    return outcome
