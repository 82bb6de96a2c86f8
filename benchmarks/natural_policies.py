"""Policies as people write them, each beside a twin that uses only integers, lists and tuples."""

import bisect
import heapq
from collections import defaultdict, deque
from dataclasses import dataclass
from fractions import Fraction

from schedspec import Decision, Job, Serial, View


@dataclass
class Account:
    service: float = 0.0
    ran: float = 0.0
    pending: float = 0.0


class Levels:
    """Least attained service in three levels. A job that has waited long starts afresh."""

    def __init__(self) -> None:
        self.limits, self.patience = (2.0, 8.0), 2.0
        self.accounts: dict[int, Account] = defaultdict(Account)

    def __call__(self, view: View) -> list[Job]:
        levels = defaultdict(list)
        for job in view.jobs:
            account = self.accounts[job.id]
            if account.ran and account.pending >= self.patience * account.ran:
                account = self.accounts[job.id] = Account()
            levels[bisect.bisect_right(self.limits, account.service)].append(job)
        free, run = view.gpus, []
        for job in [job for level in sorted(levels) for job in levels[level]]:
            account = self.accounts[job.id]
            if job.need <= free:
                free -= job.need
                run.append(job)
                account.service += job.need
                account.ran, account.pending = account.ran + 1, 0.0
            else:
                account.pending += 1
        return run


levels = Levels()


@dataclass(frozen=True)
class Row:
    id: Serial
    service: int = 0
    ran: int = 0
    pending: int = 0


def levels_in_integers(view: View, *, memory: tuple[Row, ...] = ()) -> Decision:
    rows = []
    for job in view.jobs:
        row = Row(job.id)
        for old in memory:
            if old.id == job.id and not (old.ran and old.pending >= 2 * old.ran):
                row = old
        rows.append(row)
    free, run = view.gpus, []
    for level in range(3):
        for job, row in zip(view.jobs, rows, strict=True):
            if (row.service >= 2) + (row.service >= 8) == level and job.need <= free:
                free -= job.need
                run.append(job)
    after = [
        Row(job.id, row.service + job.need, row.ran + 1)
        if job in run
        else Row(job.id, row.service, row.ran, row.pending + 1)
        for job, row in zip(view.jobs, rows, strict=True)
    ]
    return Decision(run, memory=tuple(after))


def shares(view: View) -> list[Job]:
    """The tenant with the least weighted share starts its oldest job, until one does not fit."""
    run = [job for job in view.jobs if job.running]
    used, waiting = defaultdict(int), defaultdict(deque)
    for job in view.jobs:
        if job.running:
            used[job.tenant] += job.need
        else:
            waiting[job.tenant].append(job)
    heap = [(Fraction(used[each], view.tenants[each].weight), each) for each in waiting]
    heapq.heapify(heap)
    while heap:
        _, tenant = heapq.heappop(heap)
        job = waiting[tenant].popleft()
        if job.need + sum(used.values()) > view.gpus:
            break
        run.append(job)
        used[tenant] += job.need
        if waiting[tenant]:
            heapq.heappush(heap, (Fraction(used[tenant], view.tenants[tenant].weight), tenant))
    return run


def shares_in_integers(view: View) -> list[Job]:
    run = [job for job in view.jobs if job.running]
    waiting = [job for job in view.jobs if not job.running]
    while waiting:
        used = [sum(job.need for job in run if job.tenant == tenant) for tenant in (0, 1)]
        first = int(used[1] * view.tenants[0].weight < used[0] * view.tenants[1].weight)
        job = ([job for job in waiting if job.tenant == first] or waiting)[0]
        if job.need + used[0] + used[1] > view.gpus:
            break
        run.append(job)
        waiting = [other for other in waiting if other.id != job.id]
    return run
