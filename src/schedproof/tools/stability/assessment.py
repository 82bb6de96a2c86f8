"""Whether each class's backlog stays bounded for ever: by theory if possible, or by long runs."""

from collections.abc import Callable
from dataclasses import replace

from schedproof.tools.simulate.simulator import Simulator
from schedproof.tools.stability.arrivals import Arrivals
from schedproof.tools.stability.statistical import DEFAULT_EFFORT, StatisticalTest
from schedproof.tools.stability.theory import by_theory
from schedproof.tools.stability.verdicts import ClassVerdict, Judgement, Stability
from schedspec.records import Policy

SLIGHT = 0.001
"""A change of the load by rounding that is not worth a word."""
_SAMPLING = 0.005
"""Ticks by which a sample may miss the mean of the rounded durations."""


def judge(
    policy: Policy,
    simulator: Simulator,
    arrivals: Arrivals,
    *,
    by: str = "need",
    seed: int = 0,
    effort: int = DEFAULT_EFFORT,
    exact: bool = True,
    progress: Callable[[str], None] = lambda text: None,
) -> Judgement:
    """`simulator` runs `policy`. Without `exact`, no theorem is used."""
    if exact and (known := by_theory(policy, simulator, arrivals, by)):
        return known
    found = StatisticalTest(simulator, arrivals, by, seed, effort, progress).judge()
    # The load as drawn is estimated, so it overrules the stated one only if they clearly differ.
    load, drawn = arrivals.load, arrivals.load_as_drawn
    if abs(drawn - load) > SLIGHT * load and abs(drawn - 1) * arrivals.mean_duration > _SAMPLING:
        load = drawn
    if not exact or load < 1 or simulator.rules.rejects:
        return found
    classes = found.classes
    if set(classes.values()) == {ClassVerdict.STABLE}:
        classes = dict.fromkeys(classes, ClassVerdict.UNDETERMINED)
    return replace(
        found,
        verdict=Stability.OVERLOADED,
        reason=f"at a load of {load:.4g}, no policy can keep up with the work",
        classes=classes,
        method="exact",
        rests_on="the machine turns no job away. Which classes pay is read from the runs",
    )
