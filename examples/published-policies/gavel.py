"""Gavel (OSDI '20): a max-min fair allocation by water filling, realised in rounds."""

import math
from collections import defaultdict

EPS = 1e-9


def max_min_allocation(jobs, gpus):
    """The fraction of time for which each job should run."""
    share = dict.fromkeys((job.id for job in jobs), 0.0)
    active = set(jobs)
    capacity = float(gpus)
    while active and capacity > EPS:
        level = min(capacity / len(active), *((1 - share[j.id]) * j.need for j in active))
        for job in active:
            share[job.id] += level / job.need
        capacity -= level * len(active)
        active -= {job for job in active if math.isclose(share[job.id], 1.0)}
    return share


class Gavel:
    def __init__(self, reset_every=4):
        self.reset_every = reset_every
        self.rounds = 0
        self.received = defaultdict(int)

    def priority(self, job, target):
        got = self.received[job.id]
        if got == 0:
            return math.inf
        return target[job.id] / (got / self.rounds)

    def __call__(self, view):
        if self.rounds == self.reset_every:
            self.rounds = 0
            self.received.clear()
        for gone in self.received.keys() - {job.id for job in view.jobs}:
            del self.received[gone]

        target = max_min_allocation(view.jobs, view.gpus)
        order = sorted(view.jobs, key=lambda job: self.priority(job, target), reverse=True)
        free = view.gpus
        scheduled = []
        for job in order:
            if job.need > free:
                continue
            free -= job.need
            scheduled.append(job)
            self.received[job.id] += 1
        self.rounds += 1
        return scheduled


policy = Gavel()
