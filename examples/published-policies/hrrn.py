"""Highest response ratio next, and its relatives WFP3 and UNICEP (Tang et al., 2009)."""

import math
from functools import partial
from itertools import accumulate, takewhile


def response_ratio(wait, runtime, size):
    return (wait + runtime) / runtime


def wfp3(wait, runtime, size):
    return (wait / runtime) ** 3 * size


def unicep(wait, runtime, size):
    return wait / (math.log2(max(size, 2)) * runtime)


SCORES = {"hrrn": response_ratio, "wfp3": wfp3, "unicep": unicep}


def score(formula, job):
    return formula(job.waited, job.estimate, job.need)


def hrrn(view, utility="wfp3"):
    try:
        formula = SCORES[utility.lower()]
    except KeyError:
        raise ValueError(f"unknown utility function {utility!r}") from None
    running = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in running)
    queue = [job for job in view.jobs if job not in running]
    queue.sort(key=partial(score, formula), reverse=True)
    fitting = takewhile(lambda total: total <= free, accumulate(job.need for job in queue))
    return [*running, *queue[: len(list(fitting))]]
