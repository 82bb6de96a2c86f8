"""The wait-for graph of a trace, as a figure."""

import cmath
import math

from schedproof.explain.story.data import Story
from schedproof.tools.paper.picture import LETTER, Picture, colour_of

_HEIGHT, _MARGIN, _BEND, _MOST_NAMES, _LONGEST_NAME = 16, 12, 14, 12, 24


def graph_of(story: Story) -> str | None:
    """That of the last step which has one. The arrows of a circular wait are red."""
    step = next((step for step in reversed(story.steps) if step.waits_for), None)
    if step is None:
        return None
    everyone = list(dict.fromkeys([*story.cycle, *(n for edge in step.waits_for for n in edge)]))
    names = everyone[:_MOST_NAMES]
    width = max(22.0, 10 + LETTER * min(max(map(len, names)), _LONGEST_NAME))
    radius = max(len(names) * (width + 26) / math.tau, width / 2 + 22)
    ring = [cmath.rect(radius, math.pi + math.tau * n / len(names)) for n in range(len(names))]
    corner = complex(min(p.real for p in ring), min(p.imag for p in ring))
    margin = complex(width / 2 + _MARGIN, _HEIGHT / 2 + _MARGIN)
    places = {name: point - corner + margin for name, point in zip(names, ring, strict=True)}
    cycle = set(zip(story.cycle, (*story.cycle[1:], *story.cycle[:1]), strict=True))
    picture = Picture()
    for waiter, holder in step.waits_for:
        if waiter != holder and waiter in places and holder in places:
            colour = "spAlarm" if (waiter, holder) in cycle else "spAxis"
            bend = _BEND * ((holder, waiter) in step.waits_for)
            _arrow(picture, colour, places[waiter], places[holder], width, bend)
    for name, centre in places.items():
        area = centre.real - width / 2, centre.imag - _HEIGHT / 2, width, _HEIGHT
        picture.fill(colour_of(story, name), *area)
        picture.frame("spAxis", *area)
        picture.label(centre.real, centre.imag, name[:_LONGEST_NAME])
    right = max(place.real for place in places.values()) + margin.real
    bottom = max(place.imag for place in places.values()) + margin.imag
    when = f"tick {step.tick}" if story.gpus else f"step {step.number}"
    others = f", and {len(everyone) - len(names)} more" * (len(everyone) > len(names))
    picture.label(right / 2, bottom, f"who waits for whom, {when}{others}", "spAxis")
    return picture.latex(right, bottom + 6)


def _arrow(
    picture: Picture, colour: str, start: complex, end: complex, width: float, bend: float
) -> None:
    control = (start + end) / 2 - 1j * bend * (end - start) / abs(end - start)

    def edge(centre: complex) -> tuple[complex, complex]:
        way = (control - centre) / abs(control - centre)
        reach = 1 / max(abs(way.real) / (width / 2 + 2), abs(way.imag) / (_HEIGHT / 2 + 2))
        return centre + way * reach, way

    (tail, _), (tip, back) = edge(start), edge(end)
    picture.curve(colour, tail, control, tip)
    for side in (2.2, -2.2):
        barb = tip + back * complex(5, side)
        picture.curve(colour, tip, (tip + barb) / 2, barb)
