"""Optimus (EuroSys '18): hand out GPUs one at a time, by the largest marginal gain."""

import heapq
from collections import Counter


def speed(workers, theta=(1.0, 0.1, 0.02)):
    """The fitted training speed: compute shrinks with the workers, and communication grows."""
    compute, fixed, sync = theta
    return 1.0 / (compute / workers + fixed + sync * workers)


def time_left(job, workers):
    return job.estimated_remaining / speed(workers) if workers else float("inf")


def optimus(view):
    def gain(job):
        have = alloc[job.id]
        return (time_left(job, have) - time_left(job, have + 1)) / (job.need / view.gpus)

    alloc = Counter()
    heap = [(-gain(job), i, job) for i, job in enumerate(view.jobs)]
    heapq.heapify(heap)
    free = view.gpus
    while heap and free:
        neg_gain, i, job = heapq.heappop(heap)
        if neg_gain >= 0:
            break
        alloc[job.id] += 1
        free -= 1
        if alloc[job.id] < job.need:
            heapq.heappush(heap, (-gain(job), i, job))

    # Jobs are gangs here, so those nearest to their whole need go first.
    ranked = sorted(view.jobs, key=lambda j: (-alloc[j.id] / j.need, time_left(j, j.need)))
    run, free = [], view.gpus
    for job in ranked:
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run
