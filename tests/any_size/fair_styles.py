"""Policies that starve no job, written in the ways in which people write them."""

import itertools
from collections import deque
from operator import attrgetter

from schedspec import Job, View


def tutorial(view: View) -> list[Job]:
    run = [job for job in view.jobs if job.running]
    free = view.gpus - sum(job.need for job in run)
    for job in view.jobs:
        if job.running:
            continue
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif job.waited >= 2:
            break
    return run


def _split(view):
    running = [job for job in view.jobs if job.running]
    waiting = [job for job in view.jobs if not job.running]
    return running, waiting, view.gpus - sum(job.need for job in running)


def while_with_index(view):
    run, queue, free = _split(view)
    i = 0
    while i < len(queue):
        job = queue[i]
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif job.waited > 5:
            break
        i += 1
    return run


def while_with_pop(view):
    run, queue, free = _split(view)
    while queue and queue[0].need <= free:
        job = queue.pop(0)
        free -= job.need
        run.append(job)
    return run


def with_a_flag(view):
    free = view.gpus - sum(job.need for job in view.jobs if job.running)
    run, blocked = [], False
    for job in view.jobs:
        if job.running:
            run.append(job)
        elif not blocked and job.need <= free:
            run.append(job)
            free -= job.need
        elif job.age >= 3:
            blocked = True
    return run


def _fits(job, run, gpus):
    return sum(other.need for other in run) + job.need <= gpus


def _is_starving(job):
    return job.waited >= 10


def with_helpers(view):
    run = [job for job in view.jobs if job.running]
    for job in view.jobs:
        if job in run:
            continue
        if _fits(job, run, view.gpus):
            run.append(job)
        elif _is_starving(job):
            return run
    return run


def longest_waiting_first(view):
    run, queue, free = _split(view)
    queue.sort(key=lambda job: job.waited, reverse=True)
    for job in queue:
        if job.need > free:
            break
        run.append(job)
        free -= job.need
    return run


def shortest_first_unless_starving(view):
    run, waiting, free = _split(view)
    starving = [job for job in waiting if job.waited >= 6]
    others = sorted((job for job in waiting if job.waited < 6), key=lambda job: job.estimate)
    for job in starving:
        if job.need > free:
            return run
        run.append(job)
        free -= job.need
    for job in others:
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def guards_the_head(view):
    run, waiting, free = _split(view)
    if waiting and waiting[0].waited >= 4 and waiting[0].need > free:
        return run
    for job in waiting:
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def by_ids(view):
    chosen = {job.id for job in view.jobs if job.running}
    free = view.gpus - sum(job.need for job in view.jobs if job.running)
    for job in sorted(view.jobs, key=lambda job: job.id):
        if job.running:
            continue
        if job.need > free:
            break
        chosen.add(job.id)
        free -= job.need
    return [job for job in view.jobs if job.id in chosen]


def picks_the_most_urgent(view):
    run, queue, free = _split(view)
    while queue:
        best = max(queue, key=lambda job: 3 * job.priority + job.waited)
        if best.need > free:
            break
        queue.remove(best)
        run.append(best)
        free -= best.need
    return run


def preempts_for_elders(view):
    run, free = [], view.gpus
    for job in view.jobs:
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def one_comprehension(view):
    return [
        job
        for job in view.jobs
        if sum(other.need for other in view.jobs if other.id <= job.id) <= view.gpus
    ]


def priority_by_steps(view):
    run, queue, free = _split(view)
    for job in sorted(queue, key=lambda job: (-(job.priority + job.waited // 5), job.id)):
        if job.need <= free:
            run.append(job)
            free -= job.need
        else:
            free = 0
    return run


def patient_for_500(view):
    run, queue, free = _split(view)
    for job in queue:
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif job.waited >= 500:
            break
    return run


def with_a_deque(view):
    run, waiting, free = _split(view)
    queue = deque(waiting)
    while queue and queue[0].need <= free:
        job = queue.popleft()
        run.append(job)
        free -= job.need
    return run


def shortest_with_aging(view):
    run, waiting, free = _split(view)
    for job in sorted(waiting, key=lambda job: job.estimate - job.waited):
        if job.need > free:
            break
        run.append(job)
        free -= job.need
    return run


def narrowest_with_aging(view):
    run, waiting, free = _split(view)
    waiting.sort(key=lambda job: (2 * job.need - job.waited, job.id))
    for job in waiting:
        if job.need > free:
            break
        run.append(job)
        free -= job.need
    return run


def patience_by_size(view):
    run, waiting, free = _split(view)
    for job in waiting:
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif job.waited >= 2 * job.estimate:
            break
    return run


def takes_turns(view):
    run, free = [], view.gpus
    for job in sorted(view.jobs, key=lambda job: -job.waited):
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def preemptive_aging(view):
    run, free = [], view.gpus
    for job in sorted(view.jobs, key=lambda job: (-(4 * job.priority + job.age), job.id)):
        if job.need > free:
            break
        run.append(job)
        free -= job.need
    return run


def evicts_for_the_starving(view):
    starving = [job for job in view.jobs if job.waited >= 5]
    rest = [job for job in view.jobs if job.waited < 5]
    rest.sort(key=lambda job: (not job.running, -job.priority))
    run, used = [], 0
    for job in starving + rest:
        if used + job.need <= view.gpus:
            run.append(job)
            used += job.need
    return run


def in_batches(view):
    run, waiting, free = _split(view)
    if run:
        return run
    for job in waiting:
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def oldest_by_max(view):
    run, waiting, free = _split(view)
    if not waiting:
        return run
    oldest = max(waiting, key=attrgetter("waited"))
    if oldest.waited >= 4:
        return [*run, oldest] if oldest.need <= free else run
    for job in sorted(waiting, key=attrgetter("need"), reverse=True):
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def oldest_by_min_id(view):
    run, waiting, free = _split(view)
    while waiting:
        job = min(waiting, key=lambda j: j.id)
        if job.need > free:
            break
        waiting.remove(job)
        run.append(job)
        free -= job.need
    return run


def reserves_for_the_head(view):
    run, waiting, free = _split(view)
    reserved = 0
    for job in waiting:
        if job.need <= free - reserved:
            run.append(job)
            free -= job.need
        elif job.waited >= 3 and reserved == 0:
            reserved = job.need
    return run


def by_generator(view):
    run, waiting, free = _split(view)
    yield from run
    for job in waiting:
        if job.need > free:
            return
        free -= job.need
        yield job


class _Pool:
    def __init__(self, gpus):
        self.free = gpus
        self.jobs = []

    def fits(self, job):
        return job.need <= self.free

    def take(self, job):
        self.jobs.append(job)
        self.free -= job.need


def with_a_class(view):
    pool = _Pool(view.gpus)
    for job in view.jobs:
        if job.running:
            pool.take(job)
    for job in view.jobs:
        if job.running:
            continue
        if pool.fits(job):
            pool.take(job)
        elif job.waited > 3:
            break
    return pool.jobs


def short_backfill(view):
    run, waiting, free = _split(view)
    horizon = None
    for job in waiting:
        if horizon is None:
            if job.need <= free:
                run.append(job)
                free -= job.need
            else:
                horizon = min(other.remaining for other in run)
        elif job.need <= free and job.remaining <= horizon:
            run.append(job)
            free -= job.need
    return run


def shadow_backfill(view):
    run, waiting, free = _split(view)
    while waiting and waiting[0].need <= free:
        job = waiting.pop(0)
        run.append(job)
        free -= job.need
    if not waiting:
        return run
    head = waiting[0]
    available, shadow = free, 0
    for job in sorted(run, key=lambda job: job.estimated_remaining):
        available += job.need
        shadow = job.estimated_remaining
        if available >= head.need:
            break
    for job in waiting[1:]:
        if job.need <= free and job.estimated_remaining <= shadow:
            run.append(job)
            free -= job.need
    return run


def any_starving(view):
    run, waiting, free = _split(view)
    strict = any(job.waited >= 4 for job in waiting)
    order = waiting if strict else sorted(waiting, key=lambda job: -job.priority)
    for job in order:
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif strict:
            break
    return run


def by_next(view):
    run, waiting, free = _split(view)
    urgent = next((job for job in waiting if job.waited >= 3), None)
    if urgent is not None:
        if urgent.need > free:
            return run
        run.append(urgent)
        free -= urgent.need
    for job in waiting:
        if job != urgent and job.need <= free:
            run.append(job)
            free -= job.need
    return run


def by_slice(view):
    run, waiting, free = _split(view)
    count = 0
    for job in waiting:
        free -= job.need
        if free < 0:
            break
        count += 1
    return run + waiting[:count]


def with_a_window(view):
    run, waiting, free = _split(view)
    for position, job in enumerate(waiting):
        if job.need <= free:
            run.append(job)
            free -= job.need
        elif position == 0 and job.waited >= 3:
            break
    return run


def partitions_in_a_loop(view):
    running, old, young = [], [], []
    for job in view.jobs:
        if job.running:
            running.append(job)
        elif job.waited >= 5:
            old.append(job)
        else:
            young.append(job)
    free = view.gpus
    for job in running:
        free -= job.need
    young.sort(key=lambda job: job.need)
    started = []
    for job in old + young:
        if job.need > free:
            break
        started.append(job)
        free -= job.need
    return running + started


def decorated(view):
    run, waiting, free = _split(view)
    ranked = sorted((-job.priority - job.waited // 2, i) for i, job in enumerate(waiting))
    for _, i in ranked:
        job = waiting[i]
        if job.need > free:
            break
        run.append(job)
        free -= job.need
    return run


def by_takewhile(view):
    run, waiting, free = _split(view)

    def fits(job):
        nonlocal free
        free -= job.need
        return free >= 0

    return run + list(itertools.takewhile(fits, waiting))


def head_first_then_anything(view):
    if not view.jobs:
        return []
    head, *rest = view.jobs
    run, free = [head], view.gpus - head.need
    for job in sorted(rest, key=lambda job: job.remaining):
        if job.need <= free:
            run.append(job)
            free -= job.need
    return run


def spares_what_the_blocked_job_needs(view):
    run, waiting, free = _split(view)
    spare = None
    for job in waiting:
        if job.need <= free and (spare is None or job.need <= spare):
            run.append(job)
            free -= job.need
            spare = None if spare is None else spare - job.need
        elif spare is None:
            later = sum(other.need for other in view.jobs if other.running and other.id > job.id)
            spare = view.gpus - job.need - later
    return run
