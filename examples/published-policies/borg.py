"""Borg (EuroSys '15): priority bands, quota for each user and band, and round robin over users
within a priority. Production jobs never preempt one another."""

from collections import Counter
from enum import IntEnum
from itertools import groupby, zip_longest
from operator import attrgetter


class Band(IntEnum):
    BEST_EFFORT = 0
    BATCH = 1
    PRODUCTION = 2


QUOTA = {Band.PRODUCTION: 2, Band.BATCH: 4}  # best effort has infinite quota


def band(job):
    return Band(min(job.priority, Band.PRODUCTION))


def scan_order(pending):
    by_priority = sorted(pending, key=attrgetter("priority"), reverse=True)
    for _, group in groupby(by_priority, key=attrgetter("priority")):
        per_user = {}
        for job in group:
            per_user.setdefault(job.tenant, []).append(job)
        for turn in zip_longest(*per_user.values()):
            yield from filter(None, turn)


def can_preempt(job, victim):
    return victim.priority < job.priority and band(victim) is not Band.PRODUCTION


def borg(view):
    placed = [job for job in view.jobs if job.running]
    usage = Counter()
    for job in placed:
        usage[job.tenant, band(job)] += job.need

    for job in scan_order(job for job in view.jobs if not job.running):
        account = job.tenant, band(job)
        if usage[account] + job.need > QUOTA.get(band(job), float("inf")):
            continue
        free = view.gpus - sum(j.need for j in placed)
        candidates = sorted((v for v in placed if can_preempt(job, v)), key=attrgetter("priority"))
        victims = []
        while free < job.need and candidates:
            victims.append(victim := candidates.pop(0))
            free += victim.need
        if free < job.need:
            continue
        for victim in victims:
            placed.remove(victim)
            usage[victim.tenant, band(victim)] -= victim.need
        placed.append(job)
        usage[account] += job.need
    return placed
