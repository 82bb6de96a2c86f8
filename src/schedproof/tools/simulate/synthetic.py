"""Random workloads: Poisson arrivals, and durations whose mean is the unit of time."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.simulate.workload import MAX_TICKS, Floats, Ints, Workload, in_ticks

DEFAULT_SCALE = 1_000_000
FINEST_SCALE = 1_000_000_000
"""Rounding at the default can swap two events, and under noise that moves EASY's mean by 10%."""
WARM_UP = 0.2
SHAPES = {"lognormal": 0.0, "pareto": 1.0, "weibull": 0.05}
"""The distributions that take a shape, which must be above this."""
DURATIONS = ("exponential", "constant", *SHAPES)
NOISES = ("mean", "median")


def theta_needs(gpus: int, theta: float) -> dict[int, float]:
    """The powers of two that fit the pool, each `theta` times as likely as the one before."""
    return {1 << power: theta**power for power in range(gpus.bit_length())}


@dataclass(frozen=True, kw_only=True)
class Mix:
    """Needs, priorities and tenants are independent. Each maps its values to their weights."""

    gpus: int
    needs: Mapping[int, float]
    load: float
    durations: str = "exponential"
    shape: float = 0.0
    """Sigma of a lognormal, alpha of a Pareto (type II), or k of a Weibull distribution."""
    sigma: float = 0.0
    """Of the lognormal error in estimates."""
    noise: str = "mean"
    """Whether the mean or the median of an estimate is the duration."""
    priorities: Mapping[int, float] = field(default_factory=dict)
    tenants: Mapping[int, float] = field(default_factory=dict)
    tenants_from_scope: bool = False
    """The simulator draws them from a model's scope, and `tenants` has their shares of the work."""

    def __post_init__(self) -> None:
        if max(self.needs) > self.gpus:
            raise BadInput(None, f"a need of {max(self.needs)} cannot fit {self.gpus} GPUs")
        if self.durations not in DURATIONS or self.noise not in NOISES:
            raise ValueError(f"durations are among {DURATIONS}, and noise among {NOISES}")
        if self.durations in SHAPES and not self.shape > SHAPES[self.durations]:
            raise BadInput(None, f"{self.durations} needs a shape above {SHAPES[self.durations]:g}")

    @property
    def shares(self) -> dict[int, float]:
        """The probability of each need."""
        return dict(zip(self.needs, _normalised(self.needs).tolist(), strict=True))

    @property
    def rate(self) -> float:
        """Arrivals in a unit of time."""
        return self.load * self.gpus / sum(need * share for need, share in self.shares.items())

    def draw(
        self, jobs: int, seed: int, scale: float = DEFAULT_SCALE, warm_up: float = WARM_UP
    ) -> Workload:
        """Whole vectors are drawn, in this order, so what is added later changes none before."""
        random = np.random.default_rng(seed)
        arrival = in_ticks(np.cumsum(random.exponential(1 / self.rate, jobs)), scale)
        need = _choice(random, self.needs, jobs)
        sizes = self._sizes(random, jobs)
        more = {}
        if self.sigma > 0:
            bias = self.sigma**2 / 2 if self.noise == "mean" else 0
            factors = np.exp(self.sigma * random.standard_normal(jobs) - bias)
            more["estimate"] = in_ticks(
                np.minimum(sizes * factors, MAX_TICKS / 2 / scale), scale, 1
            )
        tenants = {} if self.tenants_from_scope else self.tenants
        for name, weights in (("priority", self.priorities), ("tenant", tenants)):
            if weights:
                more[name] = _choice(random, weights, jobs)
        duration = in_ticks(sizes, scale, least=1)
        return Workload(arrival, need, duration, more, scale, int(warm_up * jobs), scale)

    def load_as_drawn(self, scale: float) -> float:
        """Durations are rounded to whole ticks, of which each has at least one.

        What that adds to their mean is measured on a sample, to about 0.001 ticks.
        """
        sizes = self._sizes(np.random.default_rng(0), 200_000) * scale
        return self.load * (1 + float((np.maximum(np.rint(sizes), 1) - sizes).mean()) / scale)

    def _sizes(self, random: np.random.Generator, jobs: int) -> Floats:
        shape = self.shape
        match self.durations:
            case "constant":
                return np.ones(jobs)
            case "lognormal":
                return random.lognormal(-(shape**2) / 2, shape, jobs)
            case "pareto":
                return random.pareto(shape, jobs) * (shape - 1)
            case "weibull":
                return random.weibull(shape, jobs) / math.gamma(1 + 1 / shape)
        return random.exponential(1.0, jobs)


def _normalised(weights: Mapping[int, float]) -> Floats:
    values = np.array(list(weights.values()), np.float64)
    return values / float(values.sum())


def _choice(random: np.random.Generator, weights: Mapping[int, float], jobs: int) -> Ints:
    return random.choice(np.array(list(weights), np.int64), jobs, p=_normalised(weights))
