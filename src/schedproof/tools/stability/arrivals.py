"""Endless streams of jobs. Stability is a question about those, and no finite list has one."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.simulate.scenario import Scenario
from schedproof.tools.simulate.synthetic import Mix
from schedproof.tools.simulate.workload import Workload, in_ticks


class Arrivals(Protocol):
    """Independent jobs in a Poisson stream."""

    @property
    def gpus(self) -> int: ...

    @property
    def load(self) -> float: ...

    @property
    def load_as_drawn(self) -> float:
        """Of the jobs in whole ticks, which is what the machine gets."""

    @property
    def mean_duration(self) -> float:
        """In ticks."""

    def work_shares(self, by: str) -> dict[int, float]:
        """Each class's part of the load."""

    def draw(self, jobs: int, seed: int) -> Workload: ...


@dataclass(frozen=True)
class DrawnArrivals:
    mix: Mix
    mean_duration: float = 1_000_000

    @property
    def gpus(self) -> int:
        return self.mix.gpus

    @property
    def load(self) -> float:
        return self.mix.load

    @property
    def load_as_drawn(self) -> float:
        return self.mix.load_as_drawn(self.mean_duration)

    def work_shares(self, by: str) -> dict[int, float]:
        mix = self.mix
        by_need = {need: need * weight for need, weight in mix.needs.items()}
        weights = {"need": by_need, "priority": mix.priorities, "tenant": mix.tenants}[by] or {0: 1}
        total = sum(weights.values())
        return {value: weight / total for value, weight in sorted(weights.items()) if weight}

    def draw(self, jobs: int, seed: int) -> Workload:
        return self.mix.draw(jobs, seed, self.mean_duration, warm_up=0)


@dataclass(frozen=True)
class ResampledArrivals:
    """A trace's jobs, drawn with replacement. Its bursts and its daily rhythm are lost."""

    trace: Workload
    gpus: int
    load: float

    @property
    def load_as_drawn(self) -> float:
        return self.load

    @property
    def mean_duration(self) -> float:
        return float(self.trace.duration.mean())

    def work_shares(self, by: str) -> dict[int, float]:
        values, codes = np.unique(self.trace.column(by), return_inverse=True)
        work = np.bincount(codes, self.trace.need * self.trace.duration.astype(float))
        return dict(zip(values.tolist(), (work / work.sum()).tolist(), strict=True))

    def draw(self, jobs: int, seed: int) -> Workload:
        trace, random = self.trace, np.random.default_rng(seed)
        gap = _work(trace) / len(trace) / (self.load * self.gpus)
        chosen = random.integers(len(trace), size=jobs)
        return replace(
            trace,
            arrival=in_ticks(np.cumsum(random.exponential(gap, jobs)), 1),
            need=trace.need[chosen],
            duration=trace.duration[chosen],
            more={name: column[chosen] for name, column in trace.more.items()},
            warm_up=0,
        )


def arrivals_of(scenario: Scenario) -> Arrivals:
    if scenario.mix is not None:
        return DrawnArrivals(scenario.mix, scenario.scale)
    trace = scenario.workload(0)
    if trace.arrival[-1] == trace.arrival[0]:
        raise BadInput(None, "the trace's jobs all arrive at once, so it has no load")
    return ResampledArrivals(trace, scenario.gpus, load_of(trace, scenario.gpus))


def with_burst(workload: Workload, jobs: int) -> Workload:
    """The first `jobs` arrive at once, and the others at their usual pace."""
    start = workload.arrival[min(jobs, len(workload)) - 1] if jobs else 0
    return replace(workload, arrival=np.maximum(workload.arrival - start, 0))


def without_tail(workload: Workload, arrivals: Arrivals) -> Workload:
    """The longest hundredth of the jobs is cut, and all are stretched to make the stated load."""
    longest = int(np.quantile(workload.duration, 0.99))
    cut = replace(workload, duration=np.minimum(workload.duration, longest))
    stretch = arrivals.load / load_of(cut, arrivals.gpus)
    more = dict(workload.more)
    if "estimate" in more:
        more["estimate"] = in_ticks(np.minimum(more["estimate"], longest).astype(float), stretch, 1)
    return replace(cut, duration=in_ticks(cut.duration.astype(float), stretch, 1), more=more)


def load_of(workload: Workload, gpus: int) -> float:
    return _work(workload) / (gpus * max(int(workload.arrival[-1] - workload.arrival[0]), 1))


def _work(workload: Workload) -> float:
    return float((workload.need * workload.duration.astype(float)).sum())
