"""Shockwave (NSDI '23): pick the round that maximises Nash social welfare, with budgets that
grow with a job's finish-time unfairness."""

from itertools import chain, combinations
from math import log
from statistics import mean


def powerset(items):
    return chain.from_iterable(combinations(items, r) for r in range(len(items) + 1))


def shockwave(view, k=2, regulariser=1e-3, patience=6):
    jobs = view.jobs
    if not jobs:
        return []
    contention = max(1.0, sum(j.need for j in jobs) / view.gpus)

    def budget(job):
        finish = min(job.waited, patience) + job.estimate
        rho = finish / (job.estimate * contention)
        return rho**k

    def welfare(chosen):
        left = {j: j.estimated_remaining - (j in chosen) for j in jobs}
        nash = mean(budget(j) * log(1e-3 + 1 - left[j] / j.estimate) for j in jobs)
        makespan = max(sum(j.need * t for j, t in left.items()) / view.gpus, max(left.values()))
        return nash - regulariser * makespan

    feasible = (s for s in powerset(jobs) if sum(j.need for j in s) <= view.gpus)
    return list(max(feasible, key=welfare))
