"""The wait-for graph: in layers from left to right, or in a ring if it has a cycle."""

import math
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from schedproof.explain.html.legend import Legend
from schedproof.explain.html.markup import Markup, joined, tag
from schedproof.explain.story.data import Story
from schedspec.words import listed

_Edges = Sequence[tuple[str, str]]
_HEIGHT, _MARGIN, _LAYER_GAP = 28, 14, 84


def wait_for_graph(story: Story, legend: Legend, edges: _Edges) -> Markup:
    names = list(dict.fromkeys(name for edge in edges for name in edge))
    width = max(36.0, 16 + 7.8 * max(map(len, names)))
    try:
        places, is_ring = _in_layers(edges, width), False
    except CycleError:
        places, is_ring = _in_a_ring(names, width), True
    # An arrow that skips a layer arches over it.
    arching = {(a, b) for a, b in edges if places[b][0] - places[a][0] > width + _LAYER_GAP + 1}
    bends = {edge: 14.0 if is_ring else 34.0 * (edge in arching) for edge in edges}
    left, top = (min(place[axis] for place in places.values()) for axis in (0, 1))
    top -= 20 * bool(arching and not is_ring)
    places = {
        name: (x - left + width / 2 + _MARGIN, y - top + _HEIGHT / 2 + _MARGIN)
        for name, (x, y) in places.items()
    }
    ring = set(zip(story.cycle, (*story.cycle[1:], *story.cycle[:1]), strict=True))
    closed = ring <= set(edges)
    shapes = [
        _arrow(places[a], places[b], width, bends[a, b], "ring" * (closed and (a, b) in ring))
        for a, b in edges
        if a != b
    ]
    for name, (x, y) in places.items():
        box = {"x": x - width / 2, "y": y - _HEIGHT / 2, "width": width, "height": _HEIGHT}
        shapes.append(tag("rect", legend.colour(name), None, rx=_HEIGHT / 2, **box))
        ink = "alarm" * (name in story.victims)
        shapes.append(tag("text", f"name middle {ink}", name, x=x, y=y + 4.5))
    right = round(max(x for x, _ in places.values()) + width / 2 + _MARGIN)
    bottom = round(max(y for _, y in places.values()) + _HEIGHT / 2 + _MARGIN)
    size = {"width": right, "height": bottom, "viewBox": f"0 0 {right} {bottom}"}
    return tag("svg", "graph", shapes, role="img", aria_label=in_words(edges), **size)


def in_words(edges: _Edges) -> str:
    waiters = dict.fromkeys(waiter for waiter, _ in edges)
    clauses = (f"{w} waits for {listed([b for a, b in edges if a == w])}" for w in waiters)
    return "; ".join(clauses) + "."


def _in_layers(edges: _Edges, width: float) -> dict[str, tuple[float, float]]:
    sorter = TopologicalSorter[str]()
    for waiter, holder in edges:
        sorter.add(holder, waiter)
    sorter.prepare()
    places: dict[str, tuple[float, float]] = {}
    x = 0.0
    while layer := sorter.get_ready():
        places |= {name: (x, 38 * (row - len(layer) / 2)) for row, name in enumerate(layer)}
        sorter.done(*layer)
        x += width + _LAYER_GAP
    return places


def _in_a_ring(names: list[str], width: float) -> dict[str, tuple[float, float]]:
    radius = max(len(names) * (width + 44) / math.tau, width / 2 + 44)
    angles = {name: math.pi + math.tau * place / len(names) for place, name in enumerate(names)}
    return {name: (radius * math.cos(a), radius * math.sin(a)) for name, a in angles.items()}


def _arrow(
    start: tuple[float, float], end: tuple[float, float], width: float, bend: float, look: str
) -> Markup:
    """Points are complex numbers here. A bend keeps the two arrows of a pair apart."""
    a, b = complex(*start), complex(*end)
    middle = (a + b) / 2 - 2j * bend * (b - a) / abs(b - a)

    def rim(centre: complex) -> tuple[complex, complex]:
        way = (middle - centre) / abs(middle - centre)
        reach = 1 / math.hypot(way.real / (width / 2 + 3), way.imag / (_HEIGHT / 2 + 3))
        return centre + way * reach, way

    def at(point: complex) -> str:
        return f"{point.real:.1f} {point.imag:.1f}"

    (tail, _), (tip, back) = rim(a), rim(b)
    barbs = (at(tip + back * complex(9, side)) for side in (4, -4))
    return joined(
        tag("path", f"edge {look}", d=f"M{at(tail)}Q{at(middle)} {at(tip + 7 * back)}"),
        tag("path", f"head {look}", d=f"M{at(tip)}L{'L'.join(barbs)}z"),
    )
