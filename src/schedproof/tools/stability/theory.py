"""Exact answers, and how we tell that a theorem applies to a policy."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from schedproof.tools.simulate.run import SimulatedRun, StopReason
from schedproof.tools.simulate.simulator import AT_EVENTS, Simulator
from schedproof.tools.simulate.workload import Workload
from schedproof.tools.stability.arrivals import Arrivals, DrawnArrivals, with_burst
from schedproof.tools.stability.criteria import FEWEST_JOBS
from schedproof.tools.stability.observation import FINE_SCALE
from schedproof.tools.stability.verdicts import ClassVerdict, Judgement, Stability
from schedspec.policies import fcfs
from schedspec.records import Policy
from schedspec.transition import initial_state

_PROBES = (300, 6_000)
"""Jobs. Most policies part from a theorem within the first."""
_ITSELF = "the policy is the very function that the theorem is about"
_MOST_STEPS = 200_000_000


def fcfs_capacity(gpus: int, needs: Mapping[int, float]) -> float | None:
    """As a load, for exponential durations. None if the pool is too large to work it out.

    The greatest arrival rate is 1/E[1/N], where N independent needs fit the pool as a prefix.
    """
    total, unit = sum(needs.values()), math.gcd(*needs)
    shares = {need // unit: weight / total for need, weight in needs.items() if weight}
    room = gpus // unit
    mean = sum(need * share for need, share in shares.items())
    if room * len(shares) * (room // min(shares)) > _MOST_STEPS:
        return None
    used = np.zeros(room + 1)
    used[0] = 1
    reciprocal = 0.0
    for count in range(room // min(shares) + 1):
        more = np.zeros(room + 1)
        for need, share in shares.items():
            more[need:] += share * used[: room + 1 - need]
        if count:
            reciprocal += float(used.sum() - more.sum()) / count
        used = more
    return mean * unit / gpus / reciprocal


def by_theory(policy: Policy, simulator: Simulator, stream: Arrivals, by: str) -> Judgement | None:
    """None where no theorem is known to apply."""
    # A policy that holds times against its own numbers may change its ways after any probe.
    if simulator.counts_ticks or simulator.rules.rejects or stream.mean_duration < FINE_SCALE:
        return None
    # So may one that can count its calls.
    if initial_state(stream.gpus, policy=policy).memory is not None:
        return None
    found = _as_fcfs(policy, simulator, stream) or _as_full(simulator, stream)
    if found is None:
        return None
    capacity, theorem, rests_on = found
    is_stable = stream.load < capacity * (1 - 1e-9)
    # Rounding adds up to a tick to a drawn duration, and so to the load that the machine gets.
    most = stream.load * (1 + 1 / stream.mean_duration)
    if is_stable and isinstance(stream, DrawnArrivals) and most >= capacity:
        return None
    return Judgement(
        verdict=Stability.STABLE if is_stable else Stability.OVERLOADED,
        reason=f"the load of {stream.load:.4g} is {'' if is_stable else 'not '}below the "
        f"capacity of {capacity:.4f}, {theorem}",
        classes=dict.fromkeys(
            stream.work_shares(by), ClassVerdict.STABLE if is_stable else ClassVerdict.GROWING
        ),
        method="exact" if rests_on == _ITSELF else "conditional",
        rests_on=rests_on,
        capacity=capacity,
    )


def _as_fcfs(
    policy: Policy, simulator: Simulator, stream: Arrivals
) -> tuple[float, str, str] | None:
    if not isinstance(stream, DrawnArrivals):
        return None
    mix = stream.mix
    is_known = mix.durations == "exponential" or len(stream.work_shares("need")) == 1
    capacity = fcfs_capacity(mix.gpus, mix.needs) if is_known else None
    if capacity is None:
        return None
    theorem = "which is that of first come, first served"
    function = policy.func if isinstance(policy, partial) else policy
    if function is fcfs and simulator.rules == AT_EVENTS:
        return capacity, theorem, _ITSELF
    standard, runs = None, []
    for run in _probes(simulator, stream):
        if run.why_not_native or (np.diff(run.start[run.start >= 0]) < 0).any():
            return None
        standard = standard or Simulator(fcfs, mix.gpus)
        expected = standard.run(run.workload, backlog=run.backlog)
        if not (np.array_equal(run.start, expected.start) and (run.end == expected.end).all()):
            return None
        runs.append(run)
    conduct = "starts and ends each job when first come, first served does"
    return capacity, theorem, _seen(conduct, runs)


def _as_full(simulator: Simulator, stream: Arrivals) -> tuple[float, str, str] | None:
    """Above a load of 1, this theorem does not tell which classes pay."""
    if stream.load >= 1:
        return None
    runs = []
    for run in _probes(simulator, stream):
        if run.why_not_native or run.ending is not StopReason.DRAINED or not _wastes_nothing(run):
            return None
        runs.append(run)
    conduct = "either runs every live job or does useful work on every GPU"
    return 1.0, "which a policy has if it wastes no GPU while a job waits", _seen(conduct, runs)


def _wastes_nothing(run: SimulatedRun) -> bool:
    """Work is never done faster than min(demand, pool), so equal totals mean equal rates."""
    need = run.column("need")
    times = np.concatenate([run.arrival, run.end])
    order = np.argsort(times, kind="stable")
    usable = np.minimum(np.cumsum(np.concatenate([need, -need])[order]), run.gpus)
    possible = usable[:-1].astype(object) @ np.diff(times[order]).astype(object)
    return bool(possible == need.astype(object) @ run.column("duration").astype(object))


def _probes(simulator: Simulator, stream: Arrivals) -> Iterator[SimulatedRun]:
    """The jobs as they come and all at once; the same with rare classes made common; a long run.

    Only native code is trusted with them, since what runs in CPython can keep state anywhere.
    """
    for jobs in _PROBES:
        usual = stream.draw(jobs, seed=jobs)
        random = np.random.default_rng(jobs)
        need, priority, tenant = (
            random.permutation(np.resize(list(stream.work_shares(by)), jobs))
            for by in ("need", "priority", "tenant")
        )
        more = {**usual.more, "priority": priority, "tenant": tenant}
        even = replace(usual, need=need, more={name: more[name] for name in usual.more})
        workloads: list[Workload] = [with_burst(even, jobs), with_burst(usual, jobs), even, usual]
        for workload in workloads:
            yield simulator.run(workload, backlog=jobs)
    yield simulator.run(stream.draw(FEWEST_JOBS, seed=0), backlog=_PROBES[-1])


def _seen(conduct: str, runs: list[SimulatedRun]) -> str:
    jobs, peak = sum(len(run.end) for run in runs), max(run.peak for run in runs)
    return (
        f"the policy always {conduct}. That was observed, not proved: it held to the tick for "
        f"{jobs:,} jobs, with up to {peak:,} live at once"
    )
